"""Each way that the real Claude Code can end gives the right word, its cause and its fix."""

import json
import os
import signal
import socket

import pytest

from tests.testbed.claude import call, install_claude, receipt
from tests.testbed.one_job import (
    apply_job,
    assert_fails,
    assert_ok,
    last_record,
    put,
    read,
    run_job,
    shell,
    write,
)
from tests.testbed.user import eventually


@pytest.fixture
def agent(agent):
    return agent | {"retries": 0}


def test_a_finished_run_is_ok_with_its_summary_and_the_cost_that_the_cli_reports(
    user, api, agent, claude_version
):
    api.play(receipt("3 new items") | {"usage": {"output_tokens": 20_000}})
    record = run_job(user, agent)
    reported = json.loads(user.folder("job").last_output.read_text())["total_cost_usd"]
    assert record.cost == pytest.approx(reported, abs=1e-6)
    assert reported > 0.1
    assert str(user.line("job")).endswith(f" : 3 new items (usage about ${reported:.2f})")
    assert (record.word, record.turns, record.cli_version) == ("OK", 1, claude_version)


def test_a_refused_command_fails_a_run_that_claims_success(user, api, agent):
    api.play(shell("touch x"), receipt())
    record = run_job(user, agent | {"allow": "git log"})
    assert_fails(record, "refused", "Bash(touch x)", "add `touch` to `allow`")


def test_a_tool_that_the_session_lacks_counts_as_refused(user, api, agent):
    api.play(call("WebSearch", query="news"), receipt())
    assert_fails(run_job(user, agent), "refused", "WebSearch(news)", "add `WebSearch` to `allow`")


def test_a_read_stopped_by_a_deny_rule_counts_as_refused(user, api, agent):
    api.play(read(put(user.work / "diary")), receipt())
    record = run_job(user, agent | {"deny": "Read(./diary)"})
    assert_fails(record, "refused", "Read(diary)", "`deny` rules out `diary`")


def test_tolerated_refusals_are_ok_and_still_recorded(user, api, agent):
    api.play(shell("touch x"), receipt())
    record = run_job(user, agent | {"refusals": "tolerate"})
    assert (record.word, record.refused) == ("OK", ("Bash(touch x)",))


def test_a_tool_error_that_the_agent_gets_over_is_no_failure(user, api, agent):
    api.play(read(user.work / "absent"), shell("false"), receipt())
    assert_ok(run_job(user, agent | {"allow": "false"}))
    assert [result["is_error"] for result in api.tool_results()] == [True, True]


def test_running_out_of_turns_names_max_turns(user, api, agent):
    api.play(call("Glob", pattern="*"))
    record = run_job(user, agent | {"max_turns": 3})
    assert_fails(record, "turns", "all 3 turns", "raise `max_turns`")
    assert len(api.requests) == 3


def test_passing_the_budget_names_it_and_is_charged(user, api, agent):
    api.play(write(user.work / "note") | {"usage": {"output_tokens": 100_000}}, receipt())
    record = run_job(user, agent | {"budget": {"run": 0.5}})
    assert_fails(record, "budget", "$0.50", "raise `budget.run`")
    assert record.cost > 0.5


def test_no_sign_in_says_how_to_sign_in(user, api, agent):
    del agent["env"]["CLAUDE_CODE_OAUTH_TOKEN"]
    assert_fails(run_job(user, agent), "sign-in", "not signed in", "claude auth login")
    assert api.requests == []


@pytest.mark.parametrize(
    ("status", "error", "message", "cause", "phrases"),
    [
        (401, "authentication_error", "expired", "sign-in", ["(401)", "claude auth login"]),
        (429, "rate_limit_error", "slow down", "service", ["(429)"]),
        (500, "api_error", "oops", "service", ["(500)"]),
        (529, "overloaded_error", "busy", "service", ["overloaded"]),
        (404, "not_found_error", "model: x", "model", ["claude-sonet", "correct `model`"]),
        (400, "invalid_request_error", "bad image", "api", ["bad image", "heartbeats logs job"]),
        (400, "invalid_request_error", "Your credit balance is too low", "billing", ["credit"]),
    ],
)
def test_an_api_error_is_named_and_free(user, api, agent, status, error, message, cause, phrases):
    api.play({"status": status, "error": error, "message": message})
    record = run_job(user, agent | {"model": "claude-sonet"})
    assert_fails(record, cause, *phrases)
    assert record.cost is None


def test_a_refused_connection_is_the_network(user, agent):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        agent["env"]["ANTHROPIC_BASE_URL"] = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert_fails(run_job(user, agent), "network", "could not be reached", "check the network")


def test_an_api_that_does_not_answer_is_the_network(user, api, agent):
    api.play({"delay": 60, "text": "too late"})
    agent["env"]["API_TIMEOUT_MS"] = "500"
    assert_fails(run_job(user, agent), "network", "did not answer in time", "check the network")


def test_a_timeout_while_the_cli_keeps_retrying_names_the_api(user, api, agent):
    api.play({"status": 529, "error": "overloaded_error"})
    agent["env"]["CLAUDE_CODE_MAX_RETRIES"] = "10"
    record = run_job(user, agent | {"timeout": "10s"})
    assert_fails(record, "service", "kept answering 529")
    assert record.cost is None


def test_an_unknown_session_is_a_failure_of_the_cli(user, agent):
    user.program("resuming", 'exec "$@" --resume 00000000-0000-4000-8000-000000000000')
    record = run_job(user, agent | {"wrap": "resuming"})
    assert_fails(record, "cli", "No conversation found", "heartbeats logs job")


def test_a_flag_that_the_cli_lacks_says_to_update_it(user, agent):
    user.program("older", 'exec "$@" --from-the-future')
    record = run_job(user, agent | {"wrap": "older"})
    assert_fails(record, "cli", "unknown option '--from-the-future'", "claude update")
    assert record.cost is None


@pytest.mark.parametrize(
    ("sent", "cause", "phrases"),
    [
        ("SIGINT", "interrupted", ["interrupted", "run the job again"]),
        ("SIGTERM", "cli", ["exited 143 without a result", "heartbeats logs job"]),
        ("SIGKILL", "cli", ["killed by signal 9", "heartbeats logs job"]),
    ],
)
def test_a_signal_to_the_cli_is_a_failure_and_is_charged(user, api, agent, sent, cause, phrases):
    user.program("slow", "touch begun; sleep 100")
    api.play(shell("slow"), receipt())
    apply_job(user, agent | {"allow": "slow"})
    with user.start("run", "job", "--foreground") as running:
        eventually((user.work / "begun").exists, 60)
        os.kill(json.loads(user.folder("job").process.read_text())["pid"], getattr(signal, sent))
        running.communicate()
    assert_fails(last_record(user), cause, *phrases)
    assert 0 < last_record(user).cost < 0.1


def test_a_wrapper_that_fails_after_a_good_result_fails_the_run(user, agent):
    user.program("careless", '"$@"; echo "upload failed" >&2; exit 3')
    assert_fails(run_job(user, agent | {"wrap": "careless"}), "cli", "exited 3: upload failed")


def test_a_missing_workdir_starts_nothing(user, api, agent):
    (user.home / "desk").mkdir()
    apply_job(user, agent | {"workdir": "~/desk"})
    (user.home / "desk").rmdir()
    assert_fails(run_job(user), "workdir", str(user.home / "desk"), "correct `workdir`")
    assert api.requests == []


def test_a_moved_cli_is_named_and_apply_finds_it_again(user, agent):
    (user.bin / "claude").symlink_to(install_claude())
    apply_job(user, agent | {"claude": None})
    (user.home / "new").mkdir()
    (user.bin / "claude").rename(user.home / "new" / "claude")
    assert_fails(run_job(user), "program", str(user.bin / "claude"), "heartbeats apply")

    user.env["PATH"] += f":{user.home / 'new'}"
    user.apply()
    assert_ok(run_job(user))
