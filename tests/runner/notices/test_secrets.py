"""A secret reaches a job only through its `env`, and is never shown or stored."""

import json

import pytest

from runner.store.secrets import Secrets
from tests.testbed.beats import Beats
from tests.testbed.claude import call, receipt
from tests.testbed.inbox import Inbox

TOKEN = 'hunter2 "é\\$HOME/hunter2'
TRACE = "hunter2"


def with_secrets(user, more="", **keys):
    (user.home / "secrets.env").write_text(f"TOKEN='{TOKEN}'\nOTHER=other-{TRACE}\n{more}")
    keys["env"] = keys.get("env", {}) | {"KEY": "${TOKEN}"}
    return Beats(user, {"secrets": "~/secrets.env"}, **keys)


def leaks(user, *texts):
    """Every stored file, command output and given text that holds a trace of a secret."""
    stored = [path for path in user.state.rglob("*") if path.is_file()]
    commands = ("plan -v", "status job", "runs job latest --json", "logs job", "run job --dry-run")
    shown = [user.heartbeats(*command.split(), code=None) for command in commands]
    found = [path for path in stored if TRACE.encode() in path.read_bytes()]
    return found + [text for text in (*shown, *texts) if TRACE in text]


def test_a_job_gets_the_secrets_that_its_env_names_and_no_others(user):
    job = with_secrets(user, command='env > got; echo "[${OTHER}]"')
    assert job.beat().summary == "[]"
    got = (user.work / "got").read_text().splitlines()
    assert [line for line in got if TRACE in line] == [f"KEY={TOKEN}"]


@pytest.mark.parametrize("scheduler", ["systemd", "cron", "launchd", "schtasks"])
def test_no_schedulers_entry_holds_a_secret(user, scheduler):
    (user.home / "secrets.env").write_text(f"TOKEN={TRACE}")
    job = {"every": "1h", "command": "true", "env": {"KEY": "${TOKEN}"}}
    user.write({"job": job}, secrets="~/secrets.env")
    user.heartbeats("render", "--scheduler", scheduler, "--out", "out")
    entries = b"".join(path.read_bytes() for path in (user.work / "out").iterdir())
    readable = entries.replace(b"\0", b"").decode(errors="replace")
    assert "jobs/job" in readable
    assert TRACE not in readable


def test_what_commands_gates_and_notifiers_print_is_masked(user):
    say = "printenv KEY; printenv KEY >&2"
    with Inbox() as inbox:
        job = with_secrets(
            user,
            more=f"PHONE={inbox.url}/{TRACE}\nPING=http://{inbox.address}/{TRACE}",
            command=f"{say}; test -e fine",
            precheck=say,
            watch_command=say,
            verify=f"{say}; test -e verified",
            notify="${PHONE}",
            notify_command=f"{say}; false",
            ping="${PING}",
        )
        assert "exited 1 at `test`: [secret]" in job.beat().summary
        job.put("fine")
        assert "verify exited 1 at `test`: [secret]" in job.beat().summary
        job.put("verified")
        inbox.status = 500
        assert job.beat().summary == "[secret]"
    assert len(inbox.texts) == 2
    assert leaks(user, job.plan, *inbox.texts) == []


def test_what_the_real_agent_reads_and_repeats_is_masked(user, api, agent):
    keys = {"allow": "printenv", "memory": "checkpoint", "notify_command": "cat > told"}
    job = with_secrets(user, **agent, **keys, refusals="tolerate")
    api.play(
        call("Bash", command="printenv KEY") | {"text": TOKEN},
        call("Bash", command=f"unlisted {TOKEN}"),
        receipt(f"it is {TOKEN}", report=TOKEN, checkpoint=TOKEN, attention=True),
    )
    assert job.beat().summary == "(1 refusal tolerated) it is [secret]"
    assert TRACE not in json.dumps(api.requests[0])
    assert TRACE in api.sent(1)
    assert leaks(user, (user.work / "told").read_text()) == []


@pytest.mark.parametrize(
    "command",
    [
        "printenv KEY | grep --color=always HOME",
        'printf "%0590d" 0; printenv KEY',
        'printf hun; sleep 0.1; printf "%s\\n" "${KEY#hun}"',
        'printenv KEY > "$HEARTBEAT_RECEIPT"',
    ],
    ids=["coloured", "where the line is cut", "in two writes", "in a bad receipt"],
)
def test_a_secret_is_masked_however_it_is_printed(user, command):
    job = with_secrets(user, command=command)
    job.beat()
    stored = b"".join(path.read_bytes() for path in job.folder.path.rglob("*") if path.is_file())
    assert b"[secret]" in stored
    assert b"hunt" not in stored


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("https://x/?key=p%40ss%2Fword", "https://x/?key=[secret]"),
        ("first-line", "[secret]"),
        ("second-line", "[secret]"),
        ('{"ok": true, "port": 80}', '{"ok": true, "port": 80}'),
    ],
)
def test_other_spellings_are_masked_and_plain_switches_are_not(tmp_path, text, masked):
    lines = 'A=p@ss/word\nB="first-line\n  second-line"\nDEBUG=true\nPORT=80\n'
    (tmp_path / "env").write_text(lines)
    assert Secrets(str(tmp_path / "env")).redact(text) == masked


def test_a_secret_is_read_at_each_run_and_a_missing_one_is_named(user):
    job = with_secrets(user, command="printenv KEY > got", notify_command="cat > told")
    (user.home / "secrets.env").write_text("TOKEN=rotated")
    job.beat()
    assert (user.work / "got").read_text() == "rotated\n"
    (user.home / "secrets.env").write_text(f"TOKN={TRACE}")
    assert job.beat().word == "FAIL"
    assert "TOKEN has no value" in (user.work / "told").read_text()
    assert leaks(user) == []


def test_a_mistyped_secret_url_is_refused_by_name_only(user):
    (user.home / "secrets.env").write_text(f"PHONE={TRACE}://{TRACE}")
    job = {"every": "1h", "command": "true", "notify": "${PHONE}"}
    user.write({"job": job}, secrets="~/secrets.env")
    said = user.heartbeats("apply", "--yes", code=2)
    assert "${PHONE} is not a URL" in " ".join(said.split())
    assert TRACE not in said
