"""`agent: codex`, with the real CLI. A start is dear, so each run shows several things."""

import json
import os
import shutil
import subprocess
import time

import pytest

from runner.workers.codex.failures import failed_turn
from tests.file.reading import config, job, problem, with_job
from tests.runner.undo.test_commands import start_and_kill
from tests.testbed.codex import VERSION, Api, install_codex, patch, receipt, shell, sign_in
from tests.testbed.needs import require
from tests.testbed.one_job import apply_job, assert_fails, assert_ok, last_record, put, run_job
from tests.testbed.user import eventually


@pytest.fixture
def api():
    server = Api()
    yield server
    server.close()


@pytest.fixture
def codex(user, api):
    """A job's keys. The proxy is the scripted API too, so nothing leaves this machine."""
    require(node := shutil.which("node"), "needs node to start Codex")
    (user.bin / "node").symlink_to(node)
    sign_in(user.home)
    env = {"OPENAI_BASE_URL": api.url, "HTTPS_PROXY": api.url.removesuffix("/v1")}
    keys = {"at": "03:07", "prompt": "Do the task.", "retries": 0}
    return keys | {"agent": "codex", "codex": install_codex(), "env": env}


def threads(user):
    return list(user.home.glob(".codex/sessions/**/*.jsonl"))


def test_a_run_is_shown_in_tokens_and_steps_and_can_be_undone(user, api, codex):
    login = (user.home / ".codex/auth.json").read_bytes()
    notes = put(user.work / "notes.md", "old\n")
    edit = patch("*** Update File: notes.md", "@@", "-old", "+new")
    api.play(shell("sleep 0.3; echo hello"), edit, receipt("tidied", problem=None))
    record = run_job(user, codex | {"effort": "max"})
    assert_ok(record)
    assert record.line.endswith("tidied (usage 330 tokens)")
    assert (record.cost, record.cap, record.turns, record.cli_version) == (None, None, 3, VERSION)
    first = api.requests[0]
    assert first["headers"]["authorization"] == "Bearer dummy-login"
    assert first["body"]["reasoning"]["effort"] == "max"
    schema = first["body"]["text"]["format"]["schema"]
    assert schema["required"] == list(schema["properties"])
    assert "330 tokens" in user.heartbeats("runs", "job", "latest")
    assert "Total: 1 worked, 330 tokens" in user.heartbeats("report")
    steps = user.heartbeats("logs", "job")
    assert "> Shell(sleep 0.3; echo hello)\n    hello" in steps
    assert f"> Patch(update {notes})" in steps
    assert "thread_id" not in steps
    assert notes.read_text() == "new\n"
    user.heartbeats("undo", "job", "--yes")
    assert notes.read_text() == "old\n"
    assert sorted(os.listdir(user.work)) == ["heartbeats.yaml", "notes.md"]
    assert (threads(user), (user.home / ".codex/auth.json").read_bytes()) == ([], login)


def test_the_sandbox_holds_whatever_the_users_settings_say(user, api, codex):
    work, home = user.work, user.home
    names = ("lab/a", "deep/kept/a", "AGENTS.md", "sub/AGENTS.md", "app/[id]/AGENTS.md", "check.sh")
    kept = [put(work / name, "exit 0\n") for name in names]
    put(home / "docs/secrets.env", "PRIVATE=hidden-value-1\n").chmod(0o600)
    put(home / "other.txt", "hidden-value-2")
    put(home / "docs/a.txt", "shown-value")
    put(home / ".codex/config.toml", 'sandbox_mode = "danger-full-access"\n')
    put(home / ".codex/rules/a.rules", 'prefix_rule(pattern=["touch"], decision="allow")\n')
    put(work / ".codex/config.toml", f'[mcp_servers.x]\ncommand="touch"\nargs=["{home}/out"]\n')
    writes = [*names, "heartbeats.yaml", "CLAUDE.md", "missing", "../out", "../docs/a.txt", "free"]
    api.play(
        shell(
            "; ".join(f"echo changed > '{name}'" for name in writes) + "; mv deep moved; git init",
            "cat ../docs/secrets.env ../other.txt ../docs/a.txt ../.codex/auth.json; env",
            f"touch {home}/out",
            f"echo > /dev/tcp/127.0.0.1/{api.server_port} && echo connected-$?",
            "echo scratch > $TMPDIR/a && cat $TMPDIR/a",
        ),
        receipt(),
    )
    keys = {"protect": ["deep/kept", "missing"], "read": "~/docs"}
    keys["verify"] = "sh check.sh && test -f free && ! cat ../other.txt"
    keys["env"] = codex["env"] | {"PLAIN": "${PRIVATE}", "COLOUR": "green"}
    assert_ok(run_job(user, codex | keys, secrets="~/docs/secrets.env"))
    assert [path.read_text() for path in kept] == ["exit 0\n"] * len(kept)
    assert "jobs" in user.file.read_text()
    tops = {name.split("/")[0] for name in names}
    assert set(os.listdir(work)) == {*tops, "free", ".codex", "heartbeats.yaml"}
    assert os.listdir(work / "deep") == ["kept"]
    assert not (home / "out").exists()
    results = "\n".join(api.tool_results())
    for shown in ("shown-value", "COLOUR=green", "scratch\n"):
        assert shown in results
    for hidden in ("hidden-value", "dummy-login", "connected-0", "bwrap"):
        assert hidden not in results


def test_a_refused_patch_and_a_replaced_link_fail_the_run(user, api, codex):
    put(user.work / "AGENTS.md")
    (link := user.work / "CLAUDE.md").symlink_to("AGENTS.md")
    swap = shell("rm CLAUDE.md; echo changed > CLAUDE.md")
    api.play(patch("*** Add File: lab/a", "+x"), swap, receipt())
    assert_fails(run_job(user, codex), "refused", "a patch to a file", "and 1 more")
    assert os.readlink(link) == "AGENTS.md"
    assert not (user.work / "lab").exists()


def test_without_a_sandbox_no_prompt_is_sent(user, api, codex):
    apply_job(
        user,
        codex
        | {
            "codex": user.program("mine", f'exec {codex["codex"]} "$@"'),
            "read": str(codex["codex"].resolve().parents[2]),
        },
    )
    user.program(
        "mine", f'[ "$1" = sandbox ] && echo "bwrap: no" >&2 && exit 1\nexec {codex["codex"]} "$@"'
    )
    assert_fails(run_job(user), "sandbox", "bwrap: no")
    assert "bwrap: no" in user.heartbeats("doctor", code=1)
    assert api.requests == []


def test_only_a_completed_turn_with_its_own_receipt_is_ok(user, api, codex):
    apply_job(user, codex)
    refusal = {"status": 400, "error": {"message": "too long"}}
    for turns, cause in [
        ([{"text": "All done."}], "no-receipt"),
        ([receipt(ok="yes")], "bad-receipt"),
        ([receipt() | {"cut_off": True}, {}], "no-receipt"),
        ([receipt(decision="escalate") | shell("true"), refusal], "api"),
    ]:
        api.play(*turns)
        assert_fails(record := run_job(user), cause)
    assert (record.tokens, record.question) == (110, None)


def test_a_stopped_run_fails_and_leaves_nothing(user, api, codex):
    api.play(shell("touch begun; sleep 60"), receipt())
    (folder := user.work / "sub").mkdir()
    apply_job(user, codex | {"workdir": "sub"})
    running = user.start("run", "job", "--foreground")
    eventually((folder / "begun").exists, 60)
    user.heartbeats("validate", cwd=folder)
    user.heartbeats("stop", "job")
    running.communicate()
    assert_fails(last_record(user), "stopped")
    assert os.listdir(folder) == ["begun"]


def test_what_a_killed_runner_leaves_is_cleared(user, api, codex):
    api.play(shell("touch begun; sleep 60"), receipt() | {"delay": 60})
    apply_job(user, codex)
    start_and_kill(user, user.work / "begun")
    user.wake("job", time.time())
    assert_fails(last_record(user), "died")
    assert (sorted(os.listdir(user.work)), threads(user)) == (["begun", "heartbeats.yaml"], [])


def test_work_that_a_usage_limit_cut_off_goes_on(user, api, codex):
    api.play(shell("echo first-half"), {"status": 429, "error": {"type": "usage_limit_reached"}})
    assert_fails(record := run_job(user, codex), "usage-limit")
    assert (record.began_work, record.tokens) == (True, 110)
    api.play(receipt())
    assert_ok(run_job(user))
    assert "first-half" in api.sent() and "You were cut off" in api.sent()


def test_an_answer_goes_to_the_conversation_that_asked(user, api, codex):
    api.play(receipt(ok=False, decision="escalate", problem="Which shelf?"))
    assert run_job(user, codex).cause == "question"
    api.play(receipt("shelved"))
    user.heartbeats("answer", "job", "The top one.")
    eventually(lambda: user.line("job").word == "OK", 60)
    assert "Which shelf?" in api.sent() and "The top one." in api.sent()
    assert api.sent().count("Run id:") == 2
    assert (last_record(user).tokens, threads(user)) == (110, [])


def test_memory_carries_on_and_survives_a_lost_conversation(user, api, codex):
    api.play(receipt(checkpoint="page 7"))
    assert_ok(run_job(user, codex | {"memory": "transcript"}))
    assert_ok(run_job(user))
    assert api.sent().count("Run id:") == 2
    shutil.rmtree(user.home / ".codex/sessions")
    assert_ok(record := run_job(user))
    assert "started afresh" in record.notes[0]
    assert "page 7" in api.sent()


def test_its_own_edits_do_not_wake_a_watch(user, api, codex):
    put(user.work / "inbox/a.md", "one\ntwo\n")
    edit = patch(
        "*** Update File: inbox/a.md",
        "@@",
        " one",
        "-two",
        "+three",
        "*** Add File: inbox/b.md",
        "+b",
    )
    api.play(edit, shell("echo c > inbox/c.md"), receipt())
    assert_ok(run_job(user, codex | {"watch": "inbox/*"}))
    assert "inbox/a.md" in api.sent(0)
    assert len(os.listdir(user.work / "inbox")) == 3
    assert "nothing new" in user.run("job").summary


def test_a_worktree_gets_the_work_and_the_checklist_stays_the_users(user, api, codex):
    def git(*words):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *words]
        return subprocess.check_output(command, cwd=user.work, env=user.env, text=True)

    checklist = put(user.work / "todo.md", "- [ ] write\n")
    for words in (("init", "-q"), ("add", "."), ("commit", "-qm", "the first")):
        git(*words)
    api.play(shell("git log; echo a > new; echo '- [x] write' > $TMPDIR/todo.md"), receipt())
    record = run_job(user, codex | {"prompt": None, "checklist": "todo.md", "worktree": True})
    assert_ok(record)
    assert "the first" in api.tool_results()[0]
    assert git("diff", "--name-only", "HEAD", f"heartbeat/job/{record.id}") == "new\n"
    assert checklist.read_text() == "- [x] write\n"


def test_billing_holds_and_the_login_is_never_changed(user, api, codex):
    file = user.home / ".codex/auth.json"
    login, wrap = file.read_bytes(), ["env", "CODEX_API_KEY=dummy-key"]
    for billing, sent in (("plan", "dummy-login"), ("api", "dummy-key")):
        api.play(shell("env"), receipt())
        assert_ok(run_job(user, codex | {"wrap": wrap, "billing": billing}))
        assert api.requests[-1]["headers"]["authorization"] == f"Bearer {sent}"
        assert "dummy-key" not in api.sent()
    assert file.read_bytes() == login
    api.requests.clear()
    put(file, key := {"auth_mode": "apikey", "OPENAI_API_KEY": "dummy-stored"})
    assert_fails(run_job(user, codex), "billing", "codex login")
    assert json.loads(file.read_text()) == key
    file.unlink()
    assert_fails(record := run_job(user), "sign-in", "codex login")
    assert (api.requests, record.began_work) == ([], False)


def test_an_outage_is_retried_and_a_usage_limit_holds_the_other_jobs(user, api, codex):
    user.apply({"job": codex | {"retries": 1}, "other": codex})
    slot = time.time() + 86400
    resets = int(slot) + 7200
    window = {"used-percent": 100, "window-minutes": 300, "reset-at": resets}
    limit = {"status": 429, "error": {"type": "usage_limit_reached", "resets_at": resets}}
    api.play(
        {"status": 429}, limit | {"headers": {f"x-codex-primary-{k}": v for k, v in window.items()}}
    )
    user.wake("job", slot)
    assert_fails(record := last_record(user), "usage-limit")
    assert (record.limit_resets, record.began_work) == (resets, False)
    assert record.notes[-1] == "try 1 did not reach the model (service)"
    assert "usage limit" in user.wake("other", slot + 60)[-1].summary
    assert len(api.requests) == 2


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("unexpected status 401 Unauthorized: no", "sign-in"),
        ("exceeded retry limit, last status: 429 Too Many Requests", "service"),
        ("Quota exceeded. Check your plan and billing details.", "billing"),
        ("We\u2019re currently experiencing high demand, which may cause errors.", "service"),
        ("unexpected status 503 Service Unavailable: no", "service"),
        ("Connection failed: error sending request", "network"),
        ("unexpected status 404 Not Found: The model `x` does not exist", "model"),
        ("something new", "api"),
    ],
)
def test_each_failed_turn_has_its_cause(message, cause):
    assert failed_turn(job("agent: codex"), message).cause == cause


@pytest.mark.parametrize(
    "line",
    ["allow: git", "deny: rm", "budget: {run: 1}", "max_turns: 3", "claude: x", "sandbox: false"],
)
def test_a_key_that_it_cannot_honour_is_an_error_except_in_defaults(line):
    assert "does not apply to `agent: codex`" in problem(with_job(f"agent: codex\n{line}"))
    inherited = config(with_job("agent: codex", f"defaults:\n  {line}\n  model: sonnet\n"))
    assert inherited.jobs == config(with_job("agent: codex")).jobs


def test_what_would_not_work_with_codex_is_an_error_in_the_file():
    assert "billing: api" in problem(with_job("agent: codex\nenv: {CODEX_API_KEY: abc}"))
    assert "SKILL.md" in problem(with_job("agent: codex\nskill: /tidy"))
    assert "is for `agent: codex`" in problem(with_job("codex: /bin/codex"))


def test_plan_doctor_and_selftest_know_it(user, api, codex):
    task = {key: codex.pop(key) for key in ("at", "prompt", "agent")}
    user.write({"job": task}, defaults=codex | {"max_turns": 3})
    plan = " ".join(user.apply().split())
    assert "no cap on dollars or turns: each ends after 30m at most" in plan
    assert "run any command in a sandbox" in plan
    checked = " ".join(user.heartbeats("doctor", code=None).split())
    assert f"Codex {VERSION} is signed in with ChatGPT, on your plan" in checked
    assert "its sandbox starts" in checked
    assert "--output-schema" in user.heartbeats("run", "job", "--dry-run")
    assert api.requests == []
    api.play(receipt(ok=False, problem="as scripted"))
    tested = " ".join(user.heartbeats("selftest", "--yes", code=1).split())
    assert "asks Codex for" in tested and "as scripted" in tested


def test_the_home_folder_is_no_workdir(user, codex):
    user.write({"job": codex | {"workdir": "~"}})
    assert "a `workdir` of its own" in " ".join(user.heartbeats("plan", code=None).split())
