"""Only a good receipt from this very run is OK, from an agent or from a command."""

import json

import pytest

from tests.testbed.claude import call, receipt, together
from tests.testbed.one_job import (
    apply_job,
    assert_fails,
    assert_ok,
    next_slot,
    put,
    put_skill,
    run_job,
    shell,
    write,
)

GOOD = '{"run_id": "RUN", "ok": true, "summary": "2 filed"}'


def command_leaving(user, text, then="true", **keys):
    put(user.work / "template", text)
    line = f'sed "s/RUN/$HEARTBEAT_RUN_ID/" template > "$HEARTBEAT_RECEIPT"; {then}'
    return {"at": "03:07", "command": line, "receipt": "required", **keys}


def test_an_agent_that_only_says_it_is_done_fails(user, api, agent):
    api.play({"text": "All done!"})
    assert_fails(run_job(user, agent), "no-receipt", '"All done!"', "heartbeats logs job")


def test_an_agent_that_never_gives_a_valid_receipt_fails(user, api, agent):
    api.play(call("StructuredOutput", ok="yes"))
    assert_fails(run_job(user, agent), "bad-receipt", "valid receipt", "another `model`")


def test_an_agent_may_correct_its_receipt(user, api, agent):
    api.play(call("StructuredOutput", ok="yes"), receipt())
    assert_ok(run_job(user, agent))


MOVE = shell("mv missing.pdf filed.pdf")
EDIT = call("Edit", file_path="missing.md", old_string="a", new_string="b")


@pytest.mark.parametrize(
    ("calls", "error"),
    [
        ((MOVE, receipt()), "cannot stat"),
        ((receipt(), MOVE), "cannot stat"),
        ((EDIT, receipt()), "does not exist"),
    ],
    ids=["before", "after", "file-tool"],
)
def test_a_receipt_counts_only_once_the_agent_has_seen_what_failed_beside_it(
    user, api, agent, calls, error
):
    api.play(together(*calls), receipt(ok=False, problem="it is missing"))
    assert_fails(run_job(user, agent | {"allow": "mv"}), "not-ok", "it is missing")
    assert error in api.sent(1)


def test_an_agent_may_put_right_what_failed_beside_its_receipt(user, api, agent):
    api.play(together(MOVE, receipt("first")), together(write("filed.pdf"), receipt("second")))
    record = run_job(user, agent | {"allow": "mv"})
    assert (record.word, record.summary, len(api.requests)) == ("OK", "second", 2)


def test_a_receipt_that_was_sent_back_is_gone(user, api, agent):
    api.play(together(MOVE, receipt()), {"text": "Oh."})
    assert_fails(run_job(user, agent | {"allow": "mv"}), "no-receipt")


@pytest.mark.parametrize(("turns", "requests"), [(40, 3), (1, 1)])
def test_an_agent_that_keeps_claiming_success_beside_a_failure_fails(
    user, api, agent, turns, requests
):
    api.play(together(MOVE, receipt()))
    record = run_job(user, agent | {"allow": "mv", "max_turns": turns})
    assert_fails(record, "bad-receipt", "before it saw Bash(mv missing.pdf filed.pdf) fail")
    assert len(api.requests) == requests


def test_an_error_that_is_sent_back_attaches_no_file(user, api, agent):
    private = put(user.home / "private", "Dear diary")
    user.program("complain", f"echo see @{private} now; exit 1")
    api.play(together(shell("complain"), receipt()), receipt())
    assert_ok(run_job(user, agent | {"allow": "complain"}))
    assert "Dear diary" not in api.sent()


@pytest.fixture
def forked(user, agent):
    put_skill(user.work / ".claude" / "skills", "digest", header="context: fork")
    return agent | {"prompt": None, "skill": "/digest", "allow": "mv"}


def test_a_forked_skills_receipt_counts(user, api, forked):
    api.play(write(user.work / "digest.md"), receipt("digested"))
    record = run_job(user, forked)
    assert (record.word, record.summary, len(api.requests)) == ("OK", "digested", 2)


def test_a_forked_skill_that_ends_in_words_is_asked_for_its_receipt(user, api, forked):
    api.play({"text": "Three items digested."}, receipt())
    assert_ok(run_job(user, forked))
    assert "Three items digested." in api.sent()


def test_a_forked_skill_sees_what_failed_beside_its_receipt(user, api, forked):
    api.play(together(MOVE, receipt()), receipt(ok=False))
    assert_fails(run_job(user, forked), "not-ok")
    assert "cannot stat" in api.sent()


def test_a_forked_skill_may_take_longer_than_a_silent_start(user, api, forked, monkeypatch):
    monkeypatch.setattr("runner.workers.claude.agent.FIRST_OUTPUT_SECONDS", 3)
    api.play(receipt() | {"delay": 3.5})
    apply_job(user, forked)
    assert user.wake("job", next_slot(user))[-1].word == "OK"


def test_the_line_counts_tolerated_refusals(user, api, agent):
    api.play(shell("touch a"), together(write(user.home / "a"), receipt()), receipt("x" * 900))
    run_job(user, agent | {"allow": "mv", "refusals": "tolerate"})
    line = user.line("job")
    assert line.word == "OK"
    assert "2 refusals tolerated" in line.summary


def test_an_agent_that_says_no_is_quoted(user, api, agent):
    api.play(receipt("tried", ok=False, problem="the feed is down"))
    assert_fails(run_job(user, agent), "not-ok", "the feed is down", "heartbeats logs job")


def test_an_agent_cannot_pass_with_the_last_runs_receipt(user, api, agent):
    earlier = run_job(user, agent)
    api.play({"text": "As before."})
    assert_fails(run_job(user), "no-receipt")
    api.play(receipt(run_id=earlier.id))
    assert_fails(run_job(user), "foreign-receipt", earlier.id, "the id from the prompt")


def test_a_foreign_receipt_decides_nothing(user, api, agent):
    api.play(receipt(run_id="other", decision="escalate", report="Hello", checkpoint="note"))
    record = run_job(user, agent | {"memory": "checkpoint"})
    assert_fails(record, "foreign-receipt", '"other"')
    folder = user.folder("job")
    left = (folder.hold, folder.checkpoint, folder.receipt, folder.run(record.id).report)
    assert [path for path in left if path.exists()] == []


def test_a_good_receipt_and_its_report_are_kept(user, api, agent):
    api.play(receipt("line one\nOK 2027 \x1b[2Jtwo", report="# Findings\n"))
    record, folder = run_job(user, agent), user.folder("job")
    assert (record.word, record.summary) == ("OK", "line one OK 2027 two")
    assert json.loads(folder.receipt.read_text())["run_id"] == record.id
    assert folder.run(record.id).report.read_text() == "# Findings\n"


@pytest.mark.parametrize("text", [GOOD, "\ufeff" + GOOD, GOOD[:-1] + ', "report": null, "x": 1}'])
def test_a_commands_receipt_gives_the_summary(user, text):
    record = run_job(user, command_leaving(user, text, then="echo noise"))
    assert (record.word, record.summary) == ("OK", "2 filed")


@pytest.mark.parametrize("need", ["required", "optional"])
@pytest.mark.parametrize(
    ("text", "cause", "phrase"),
    [
        (GOOD.replace("true", "false"), "not-ok", "did not finish: 2 filed"),
        (GOOD.replace("RUN", "other"), "foreign-receipt", "$HEARTBEAT_RUN_ID"),
        (GOOD.replace("true", '"false"'), "bad-receipt", '"ok" that is not a JSON boolean'),
        (GOOD[:30], "bad-receipt", "not valid JSON"),
    ],
    ids=["negative", "foreign", "mistyped", "cut-off"],
)
def test_a_poor_receipt_fails_a_command_that_exits_0(user, need, text, cause, phrase):
    assert_fails(run_job(user, command_leaving(user, text, receipt=need)), cause, phrase)


def test_a_good_receipt_does_not_excuse_a_bad_exit(user):
    assert_fails(run_job(user, command_leaving(user, GOOD, then="exit 4")), "exit", "exited 4")


def test_a_required_receipt_is_owed_by_each_run_afresh(user):
    keys = command_leaving(user, GOOD)
    keys["command"] = f"test -e template || exit 0; {keys['command']}"
    assert_ok(run_job(user, keys))
    (user.work / "template").unlink()
    assert_fails(run_job(user), "no-receipt", "write one to $HEARTBEAT_RECEIPT")
    put(user.work / "template", user.folder("job").receipt.read_text())
    assert_fails(run_job(user), "foreign-receipt", user.lines("job")[0].run_id)


def test_a_huge_receipt_is_refused(user):
    text = GOOD.replace("2 filed", "x" * 2**20)
    assert_fails(run_job(user, command_leaving(user, text)), "bad-receipt", "larger than 1 MiB")
