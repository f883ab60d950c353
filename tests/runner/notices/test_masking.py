"""Masking is for people. It alters neither ordinary words nor what a run works from."""

import base64
import json

import pytest

from runner.model.job import Job
from runner.model.schedule import Schedule
from runner.store.secrets import Secrets
from tests.testbed.beats import Beats
from tests.testbed.claude import receipt

TOKEN = "t0ken-Xy7-9fQ"
KEEPS = """printf '{"run_id":"%s","ok":true,"summary":"kept","checkpoint":"%s"}' \
"$HEARTBEAT_RUN_ID" "at $KEY" > "$HEARTBEAT_RECEIPT" """


def with_file(user, lines, **keys):
    (user.home / "secrets.env").write_text(lines)
    return Beats(user, {"secrets": "~/secrets.env"}, **keys)


def stored(job):
    return "".join(path.read_text() for path in job.folder.path.rglob("*") if path.is_file())


def secrets_of(tmp_path, lines, **keys):
    (tmp_path / "env").write_text(lines)
    return Secrets.of(Job("job", Schedule(), "/", secrets=str(tmp_path / "env"), **keys))


@pytest.mark.parametrize(
    "lines", ["BACKEND=local\nTELL_ON=success", "DB_PASSWORD=local\nSMTP_PASS=success"]
)
def test_words_in_the_secrets_file_spoil_no_name_checkpoint_or_verdict(user, api, agent, lines):
    job = with_file(user, lines, **agent, watch_command="cat list", memory="checkpoint")
    text = "docs/localisation.md local success"
    api.play(receipt("read docs/localisation.md", checkpoint=text))
    job.put("list", text)
    line = job.beat()
    assert (line.word, line.summary) == ("OK", "read docs/localisation.md")
    assert text in api.sent(0)
    api.play(receipt("done"))
    job.put("list", "other")
    assert job.beat().word == "OK"
    assert f'checkpoint: \\"{text}' in json.dumps(api.requests[-1])


@pytest.mark.parametrize("word", ["result", "summary", "ok", "type", "assistant", "1"])
def test_a_password_that_is_a_word_of_the_protocol_leaves_a_good_run_readable(user, word):
    job = with_file(user, f"DB_PASSWORD={word}")
    assert job.beat().summary == "worked"
    assert user.json("runs", "job", "latest")["receipt"]["summary"] == "worked"


def test_an_agents_events_keep_their_shape_in_the_transcript(tmp_path):
    event = {"type": "result", "subtype": "success", "result": "success", "session_id": "s"}
    secrets = secrets_of(tmp_path, "A_PASSWORD=success\nB_PASSWORD=result")
    assert json.loads(secrets.redact_output(json.dumps(event))) == event | {"result": "[secret]"}


@pytest.mark.parametrize(
    "line",
    [
        *("BACKEND=local", "PORT=5432", "AWS_REGION=eu-west-1", "OUT=/srv/backups", "WAIT=30s"),
        *("AUTH_MODE=basic", "MAX_TOKENS=4096", "USE_AUTH=true", "SORT_KEY=name", "DB_USER=app_1"),
    ],
)
def test_a_setting_in_the_secrets_file_is_not_masked(tmp_path, line):
    assert secrets_of(tmp_path, line).redact(line) == line


@pytest.mark.parametrize(
    ("line", "keys"),
    [
        ("DB_PASSWORD=cat", {}),
        ("SSHPASS=cat", {}),
        ("DB=postgres://me:cat@host/db", {}),
        ("R=cat", {"env": {"RESTIC_PASSWORD": "${R}"}}),
        ("R=cat", {"env": {"DB": "postgres://me:${R}@host/db"}}),
        ("R=cat", {"env": {"P": "${R}"}, "command": 'mysql --password="$P"'}),
        ("R=cat", {"notify": ("mailto://me:${R}@example.org",)}),
    ],
)
def test_a_short_password_is_masked_wherever_it_stands_alone(tmp_path, line, keys):
    masked = secrets_of(tmp_path, line, **keys).redact(r"cat -pcat a\ncat :cat@ locate")
    assert masked == r"[secret] -p[secret] a\n[secret] :[secret]@ locate"


def test_a_command_gets_its_findings_and_checkpoint_whole_and_no_file_keeps_the_secret(user):
    job = with_file(
        user,
        f"TOKEN={TOKEN}",
        env={"KEY": "${TOKEN}"},
        precheck='echo "pre $KEY"',
        watch_command='echo "old $KEY"; cat list',
        command=f'cp "$HEARTBEAT_CHANGES" got\ncp "${{HEARTBEAT_CHECKPOINT:-list}}" at\n{KEEPS}',
        receipt="required",
        memory="checkpoint",
    )
    for listing in ("a", "b"):
        job.put("list", listing)
        assert job.beat().word == "OK"
    got = json.loads((user.work / "got").read_text())
    assert got["precheck_output"] == f"pre {TOKEN}"
    assert got["watch_command_output"] == f"old {TOKEN}\nb\n"
    assert got["watch_command_new_lines"] == ["b"]
    assert (user.work / "at").read_text() == f"at {TOKEN}"
    assert TOKEN not in stored(job)


def test_an_agent_is_told_all_that_a_gate_saw_but_a_credential(user):
    lines = f"TOKEN={TOKEN}\nBUCKET=shop-2027"
    job = with_file(user, lines, env={"KEY": "${TOKEN}"}, precheck='echo "s3://shop-2027/a $KEY"')
    job.beat()
    assert "s3://shop-2027/a [secret]" in job.prompt


def test_a_checkpoint_that_is_cut_keeps_no_part_of_a_secret(tmp_path):
    assert secrets_of(tmp_path, f"TOKEN={TOKEN}").seal(f"abc {TOKEN}", 12) == "abc "


def test_masking_twice_changes_nothing(tmp_path):
    secrets = secrets_of(tmp_path, "PASSWORD=secret")
    assert secrets.redact(secrets.redact("a secret")) == "a [secret]"


@pytest.mark.parametrize("user_name", ["", "a:", "me:", "ann:"])
def test_a_password_cannot_be_read_from_base64_or_hex(tmp_path, user_name):
    secrets, raw = secrets_of(tmp_path, f"TOKEN={TOKEN}"), f"{user_name}{TOKEN}".encode()
    before, after = secrets.redact(base64.b64encode(raw).decode()).split("[secret]")
    assert len(before) <= len(user_name) + 2
    assert len(after.rstrip("=")) <= 1
    assert secrets.redact(raw.hex()) == f"{user_name.encode().hex()}[secret]"


def test_a_quiet_run_does_not_look_for_secrets(user, monkeypatch):
    job = Beats(user, command="true", precheck="echo up", watch_command="echo same")
    job.beat()
    monkeypatch.delattr(Secrets, "_hidden")
    assert job.is_quiet()
