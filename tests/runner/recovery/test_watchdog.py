"""The `heartbeat-watchdog` entry, its sweep, and `heartbeats start`."""

import os
import subprocess
import time

import pytest

from reconciler.planning.apply import sole_applier
from tests.testbed.runners import (
    daily,
    job_processes,
    notices,
    owe_a_slot,
    request_run,
    start_sweep,
    wait_until_started,
)
from tests.testbed.sandbox import under
from tests.testbed.user import eventually


def entries(user):
    return sorted(path.stem for path in (user.state / "builtin").iterdir())


def last_word(user, name):
    return [line.word for line in user.lines(name)][-1:]


def kill_a_run_of(user, name):
    runner = request_run(user, name)
    wait_until_started(user)
    runner.kill()
    runner.wait()


def test_there_is_one_watchdog_for_all_files_and_it_leaves_with_the_last_job(user):
    other = user.write({"two": daily("true")}, file=user.home / "other" / "heartbeats.yaml")
    user.apply({"one": daily("true")})
    assert user.changes("-f", other) == {"two": "create"}
    user.heartbeats("apply", "--yes", "-f", other)
    assert entries(user) == ["heartbeat-one", "heartbeat-two", "heartbeat-watchdog"]
    user.heartbeats("destroy", "--yes")
    assert entries(user) == ["heartbeat-two", "heartbeat-watchdog"]
    user.heartbeats("destroy", "--yes", "-f", other)
    assert entries(user) == []


def test_a_file_without_the_watchdog_neither_removes_it_nor_is_swept(user):
    other = user.home / "other" / "heartbeats.yaml"
    user.write({"alone": daily("true")}, file=other, watchdog=False)
    user.apply({"watched": daily("true")})
    user.heartbeats("apply", "--yes", "-f", other)
    assert "heartbeat-watchdog" in entries(user)
    for name in ("alone", "watched"):
        owe_a_slot(user, name)
    assert start_sweep(user).wait() == 0
    eventually(lambda: last_word(user, "watched") == ["OK"])
    assert user.status("alone")["state"] == "LATE"
    user.heartbeats("destroy", "--yes")
    assert entries(user) == ["heartbeat-alone"]


def test_a_sweep_starts_nothing_that_is_not_owed_or_is_held(user):
    jobs = {name: daily("touch started") for name in ("punctual", "paused")}
    user.apply(jobs | {"disabled": daily("touch started", enabled=False)})
    user.heartbeats("pause", "paused")
    for name in ("paused", "disabled"):
        owe_a_slot(user, name)
    spy = "import runner.wake.sweep as s; s.start_together = lambda _: 1 / 0"
    assert start_sweep(user, setup=spy).wait() == 0


def test_one_missing_entry_does_not_hold_up_those_that_are_started_with_it(user):
    user.apply({name: daily("true") for name in "abc"})
    (user.state / "builtin" / "heartbeat-b.json").unlink()
    for name in "abc":
        owe_a_slot(user, name)
    assert start_sweep(user).wait() == 1
    eventually(lambda: [last_word(user, name) for name in "abc"] == [["OK"], ["FAIL"], ["OK"]])
    assert "heartbeat-b is missing" in user.lines("b")[-1].summary


def test_a_job_whose_entry_was_removed_by_hand_is_reported_once_and_not_run(user):
    user.apply({"job": daily("touch started")})
    owe_a_slot(user, "job")
    (user.state / "builtin" / "heartbeat-job.json").unlink()
    assert [start_sweep(user).wait() for _ in range(2)] == [1, 1]
    assert notices(user).count("heartbeat-job is missing in builtin; `heartbeats apply`") == 1
    assert not (user.work / "started").exists()
    assert user.status("job")["state"] == "LATE"


def test_one_damaged_job_does_not_keep_the_others_from_their_turn(user):
    user.apply({"a": daily("true"), "b": daily("true"), "c": daily("true")})
    user.folder("a").job.write_text("{")
    job = user.folder("b").job
    job.write_text(job.read_text().replace('"timezone": null', '"timezone": "No/Where"'))
    owe_a_slot(user, "c")
    sweep = start_sweep(user, stderr=subprocess.PIPE, text=True)
    assert [problem[:2] for problem in sweep.communicate()[1].splitlines()] == ["a:", "b:"]
    eventually(lambda: last_word(user, "c") == ["OK"])


@pytest.mark.parametrize("fate", ["damaged", "missing"])
def test_a_job_that_cannot_be_loaded_is_told_on_the_desktop_once_a_day(user, fate):
    for desktop in ("notify-send", "osascript"):
        user.program(desktop, 'echo "$@" >> ~/shown')
    user.apply({"job": daily("true")})
    file, shown = user.folder("job").job, user.home / "shown"
    file.write_text("") if fate == "damaged" else file.unlink()
    assert [start_sweep(user).wait() for _ in range(2)] == [1, 1]
    assert shown.read_text().count(f"job.json is {fate}; `heartbeats apply` restores it") == 1
    os.utime(user.state / "unloadable-job", (1, 1))
    start_sweep(user).wait()
    assert shown.read_text().count("cannot run") == 2


def test_a_job_that_an_apply_is_still_writing_is_not_taken_for_lost(user):
    user.apply({"job": daily("true")})
    user.folder("job").job.unlink()
    with sole_applier(user.state):
        assert start_sweep(user).wait() == 0


def test_the_dead_run_of_a_deleted_job_is_ended_and_recorded(user):
    user.apply({"dead": daily("touch started; sleep 600"), "other": daily("true")})
    kill_a_run_of(user, "dead")
    user.apply({"other": daily("true")})
    assert start_sweep(user).wait() == 0
    assert "the runner died" in user.line("dead").summary
    assert job_processes(user) == []


def test_each_job_is_swept_in_the_zone_that_it_was_applied_in(user):
    other = user.write({"b": daily("true")}, file=user.home / "other" / "heartbeats.yaml")
    user.heartbeats("apply", "--yes", "-f", other)
    user.write({"a": daily("true")})
    user.heartbeats("apply", "--yes", env={"TZ": "Etc/GMT-12"})
    spy = (
        "import runner.wake.sweep as s, time\n"
        "s._tend = lambda folder, applied, clock: print(applied.job.name, time.strftime('%z'))"
    )
    printed = start_sweep(user, setup=spy, stdout=subprocess.PIPE, text=True).communicate()[0]
    assert printed.splitlines() == ["a +1200", f"b {time.strftime('%z')}"]


def test_start_makes_up_owed_slots_reports_deaths_and_lets_runs_outlive_it(user):
    waits = "touch begun; until [ -e go ]; do sleep 0.05; done; echo outlived"
    user.apply({"dead": daily("touch started; sleep 600"), "long": daily(waits)}, watchdog=False)
    kill_a_run_of(user, "dead")
    owe_a_slot(user, "long")
    alarm = user.start("start")
    try:
        assert "2 jobs" in alarm.stdout.readline()
        assert "the runner died" in alarm.stdout.readline()
        eventually((user.work / "begun").exists)
    finally:
        alarm.terminate()
        alarm.communicate()
        (user.work / "go").touch()
    assert alarm.returncode == 0
    eventually(lambda: user.line("long").summary == "outlived")
    eventually(lambda: job_processes(user) == [])


def recovers_everything(user, wake_the_watchdog):
    """The jobs' own entries cannot fire during the test, so all of this is the watchdog's doing."""
    jobs = {
        "owed": daily("cat /proc/self/cgroup"),
        "dropped": daily("touch never", catch_up=False),
        "dead": daily("setsid sleep 600 & touch started; sleep 600"),
    }
    user.apply(jobs)
    kill_a_run_of(user, "dead")
    for name in ("owed", "dropped"):
        owe_a_slot(user, name)

    wake_the_watchdog()

    eventually(lambda: last_word(user, "owed") == ["OK"], 120)
    eventually(lambda: "dropped: SKIP" in notices(user) and "dead: FAIL" in notices(user), 60)
    assert "late is more than catch_up allows" in user.line("dropped").summary
    assert "the runner died" in user.line("dead").summary
    assert not (user.work / "never").exists()
    eventually(lambda: job_processes(user) == [])
    assert user.changes() == {}


@under("systemd")
class TestUnderSystemd:
    def systemctl(self, *arguments):
        command = ["systemctl", "--user", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def test_the_watchdog_recovers_everything_at_login(self, sandbox_user):
        def log_in():
            assert "heartbeat-watchdog.timer" in self.systemctl("list-timers")
            self.systemctl("start", "default.target")

        recovers_everything(sandbox_user, log_in)
        assert "heartbeat-owed.service" in sandbox_user.folder("owed").last_output.read_text()
        sandbox_user.heartbeats("destroy", "--yes")
        assert "heartbeat-" not in self.systemctl("list-unit-files")

    def test_a_timer_that_was_switched_off_by_hand_is_reported_and_not_run(self, sandbox_user):
        user = sandbox_user
        user.apply({"job": daily("touch started")})
        self.systemctl("disable", "--now", "heartbeat-job.timer")
        owe_a_slot(user, "job")
        self.systemctl("start", "heartbeat-watchdog.service")
        eventually(lambda: "heartbeat-job is switched off in systemd" in notices(user), 60)
        assert not (user.work / "started").exists()


@under("cron", CRON_FAKETIME="+0 x120")
def test_under_cron_the_watchdog_fires_by_itself_and_recovers_everything(sandbox_user):
    recovers_everything(sandbox_user, lambda: None)
    sandbox_user.heartbeats("destroy", "--yes")
    assert b"heartbeat" not in subprocess.run(["crontab", "-l"], capture_output=True).stdout
