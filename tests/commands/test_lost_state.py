"""The list of applied jobs, a job's folder or the whole state folder is lost."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from runner.model.applied import runner_command
from runner.store.applied import load_index
from tests.commands.test_apply import JOB
from tests.testbed.sandbox import under

SPOILS = {
    "removed": Path.unlink,
    "emptied": lambda path: path.write_text(""),
    "cut off": lambda path: path.write_text('{"format": 2, "jo'),
    "no jobs": lambda path: path.write_text('{"format":2,"jobs":{},"digests":{},"left_behind":[]}'),
    "folder removed": lambda path: shutil.rmtree(path.parent),
}


def wake(user, folder):
    command = runner_command(str(folder), sys.executable)
    return subprocess.run(command, env=user.env, capture_output=True).returncode


def desktop(user):
    shown = user.home / "shown"
    shown.touch()
    user.program("notify-send", f'echo "$@" >> {shown}')
    return shown


def two_files(user):
    user.apply({"a": JOB, "dropped": JOB})
    user.apply({"a": JOB})
    other = user.write({"b": JOB}, user.home / "other/heartbeats.yaml", state_dir="state")
    user.heartbeats("apply", "-yf", other)
    return other.with_name("state") / "b"


@pytest.mark.parametrize("spoil", SPOILS)
def test_status_and_the_watchdog_each_rebuild_the_list(user, spoil):
    two_files(user)
    jobs, index = load_index(user.state).jobs, user.state / "watchdog/jobs.json"
    SPOILS[spoil](index)
    assert [status["job"] for status in user.json("status", code=0)] == ["a", "b"]
    assert "not applied" not in user.heartbeats("status")
    SPOILS[spoil](index)
    assert wake(user, index.parent) == 0
    assert load_index(user.state).jobs == jobs


def test_without_a_watchdog_a_jobs_wake_rebuilds_the_list(user):
    user.apply({"a": JOB}, watchdog=False)
    (user.state / "watchdog/jobs.json").unlink()
    assert wake(user, user.folder("a").path) == 0
    assert list(load_index(user.state).jobs) == ["a"]


def test_an_apply_with_a_lost_list_keeps_the_other_files_jobs_in_it(user):
    two_files(user)
    (user.state / "watchdog/jobs.json").write_text("")
    user.apply()
    assert list(load_index(user.state).jobs) == ["a", "b"]


def test_job_folders_in_the_files_state_dir_are_found_with_nothing_else_left(user):
    user.apply({"a": JOB}, state_dir="state")
    shutil.rmtree(user.state)
    assert [status["job"] for status in user.json("status")] == ["a"]


@pytest.mark.parametrize("spoil", ["removed", "emptied", "folder removed"])
def test_a_wake_that_has_lost_its_job_tells_the_desktop_once(user, spoil):
    shown = desktop(user)
    user.apply({"a": JOB}, watchdog=False)
    SPOILS[spoil](user.folder("a").job)
    assert [wake(user, user.folder("a").path) for _ in range(2)] == [1, 1]
    assert shown.read_text().count("`heartbeats apply` restores it") == 1
    assert user.json("status", code=1)[0]["state"] == "FAIL"


def test_a_wake_of_a_deleted_job_tells_nobody(user):
    shown = desktop(user)
    user.apply({"a": JOB})
    user.apply({})
    assert (wake(user, user.folder("a").path), shown.read_text()) == (0, "")
    assert "No job is applied" in user.heartbeats("status")


def test_status_does_not_ask_a_scheduler_while_all_is_well(user):
    user.apply({"a": JOB})
    user.program("crontab", f"touch {user.home}/asked")
    user.heartbeats("status")
    assert not (user.home / "asked").exists()


def the_whole_state_folder_is_lost(user):
    shown, elsewhere = desktop(user), two_files(user)
    shutil.rmtree(user.state)
    states = {status["job"]: status["state"] for status in user.json("status", code=1)}
    assert states == {"a": "FAIL", "b": "NEW"}
    for folder in (user.state / "watchdog", user.folder("a").path):
        shutil.rmtree(user.state)
        shown.write_text("")
        assert wake(user, folder) == 1
        assert "a: FAIL" in shown.read_text()
    user.apply()
    assert [user.run("a").word, user.status("b")["folder"]] == ["OK", str(elsewhere)]
    user.heartbeats("destroy", "-yf", elsewhere.parent.with_name("heartbeats.yaml"))


@under("systemd")
def test_systemds_entries_show_what_the_state_folder_held(sandbox_user):
    the_whole_state_folder_is_lost(sandbox_user)


@under("cron")
class TestCron:
    def test_its_entries_show_what_the_state_folder_held(self, sandbox_user):
        the_whole_state_folder_is_lost(sandbox_user)

    def test_a_table_that_cannot_be_read_is_not_taken_for_no_jobs(self, sandbox_user):
        (sandbox_user.bin / "crontab").unlink()
        sandbox_user.program("crontab", "echo denied >&2; exit 1")
        assert "cannot be read" in sandbox_user.heartbeats("status", code=1)
        sandbox_user.program("crontab", f'exec {shutil.which("crontab")} "$@"')
