"""The commands on Windows, in a profile folder that no console code page can spell."""

import pytest

from reconciler.editing.save import save
from reconciler.errors import CannotProceed
from tests.testbed import fake_schtasks
from tests.testbed.user import eventually


def test_plan_apply_drift_and_destroy(user):
    user.write({"a": user.script("print(1)"), "b": user.script("print(2)")})
    plan = user.heartbeats("plan")
    assert "schtasks" in plan
    assert str(user.file) in plan
    assert "--yes" in user.heartbeats("apply", code=None)
    assert user.tasks.names() == []

    assert "signed in" in user.apply()
    assert user.tasks.names() == ["heartbeat-a", "heartbeat-b", "heartbeat-watchdog"]
    task = fake_schtasks.parse(user.tasks.get("heartbeat-a"))
    assert task.findtext(".//Command").strip('"') == str(user.scripts / "pythonw.exe")
    assert task.findtext(".//Arguments") == f'-I -m runner "{user.folder("a").path}"'
    user.heartbeats("plan", "--check")

    user.tasks.edit("heartbeat-a", "T03:07", "T04:07")
    user.tasks.edit("heartbeat-b", "<Settings>", "<Settings><Enabled>false</Enabled>")
    assert user.changes() == {"a": "update", "b": "update"}
    user.apply()
    assert user.changes() == {}

    user.heartbeats("destroy", "--yes")
    assert user.tasks.names() == []


def test_a_task_runs_under_pythonw_with_no_streams_and_its_text_stays_utf8(user):
    user.apply({"a": user.script("import os; print('Grüße 日本 🌱 from', os.getcwd())")})
    summary = f"Grüße 日本 🌱 from {user.work}"

    assert user.heartbeats("run", "a").endswith(f" : {summary}\n")

    assert set(user.starts("a")) == {"pythonw.exe None None None"}
    assert summary in user.folder("a").status.read_text(encoding="utf-8")
    for command in (["status"], ["runs", "a"], ["logs", "a"]):
        assert summary in user.heartbeats(*command)
    assert not user.json("runs", "a", "latest")["record"]["notes"]


def test_windows_own_words_reach_the_user_when_a_task_cannot_start(user):
    user.apply({"a": user.script("print(1)")})
    user.tasks.file("heartbeat-a").unlink()
    assert "heartbeat-a is missing" in user.heartbeats("run", "a", code=2)
    user.program("schtasks", r"import sys; sys.stderr.buffer.write(b'ung\x81ltig'); sys.exit(1)")
    assert "ungültig" in user.heartbeats("run", "a", code=2)


def test_the_watchdog_starts_a_job_that_is_owed_a_slot(user):
    user.apply({"a": user.script("print('made up')")})
    user.owe_a_day("a")
    user.fire("watchdog")
    eventually(lambda: user.lines("a"), 90)
    assert (user.line("a").word, user.line("a").summary.split(" (")[0]) == ("OK", "made up")


def test_a_watched_file_starts_the_job_once(user):
    (user.work / "inbox" / "für").mkdir(parents=True)
    user.apply({"a": user.script("print('worked')", watch="inbox\\**\\*.txt")})
    (user.work / "inbox" / "für" / "日本.txt").write_text("new")
    assert [user.run("a").summary for _ in range(2)] == ["worked", "nothing new"]


def test_saving_keeps_every_byte_and_leaves_no_draft(user):
    before, after = "jobs: {} # é\r\n".encode(), "jobs: {} # 日本\r\n# \x1a\n".encode()
    save(user.file, before, b"")
    save(user.file, after, before)
    with pytest.raises(CannotProceed, match="has changed"):
        save(user.file, b"lost", before)
    assert [file.read_bytes() for file in user.work.iterdir()] == [after]


def test_saving_over_a_file_that_stays_open_is_refused_and_loses_nothing(user):
    save(user.file, b"old", b"")
    with open(user.file), pytest.raises(CannotProceed, match="It is unchanged"):
        save(user.file, b"new", b"old")
    assert [file.read_bytes() for file in user.work.iterdir()] == [b"old"]
