"""An upgrade of Python strands the install. The watchdog's entry says so without it."""

import subprocess
import sys
import sysconfig
import venv

import pytest

from runner.model.causes import Cause
from runner.notices.stranded import guard_path
from runner.store.history import records_back
from runner.store.state import load_state
from tests.testbed import fake_launchctl
from tests.testbed.needs import PROJECT
from tests.testbed.sandbox import under
from tests.testbed.user import eventually

JOB = {"at": "03:07", "command": "echo hi"}
AWKWARD = """it's "100%" $HOME é ;#"""


class Install:
    """A virtual environment of the user's own, from which the jobs are applied."""

    def __init__(self, user, jobs, **top_level):
        self.user, self.folder = user, user.work / "py thon's"
        venv.create(self.folder, symlinks=True)
        self.python = self.folder / "bin" / "python"
        [self.packages] = self.folder.glob("lib/*/site-packages")
        (self.packages / "ours.pth").write_text(f"{PROJECT}\n{sysconfig.get_path('purelib')}\n")
        user.program("notify-send", f'echo "$*" >>{user.work}/told')
        user.write(jobs, **top_level)
        command = [self.python, "-m", "reconciler", "apply", "--yes"]
        subprocess.run(command, env=user.env, cwd=user.work, check=True, capture_output=True)

    def lose_interpreter(self):
        self.python.unlink()
        self.python.symlink_to("/no/such/python3.9")

    def lose_package(self):
        self.packages.rename(self.packages.with_name("for-the-old-python"))

    def guard(self, **variables):
        # Only the wait before the second try is left out.
        script = guard_path(self.user.state, "cron")
        command = ["/bin/sh", "-c", 'sleep() { :; }; . "$0"', script]
        done = subprocess.run(command, env=variables, capture_output=True)
        assert done.stderr == b""

    @property
    def told(self):
        path = self.user.work / "told"
        return path.read_text().splitlines() if path.exists() else []

    def is_reported(self):
        eventually(lambda: self.told, 90)
        assert "install heartbeats again" in self.told[0]
        assert self.user.line("a") == self.user.lines("a")[-1]
        assert self.user.line("a").word == "FAIL"
        assert load_state(self.user.folder("a"), None).last.cause == Cause.STRANDED
        return True


@pytest.mark.parametrize("upgrade", [Install.lose_interpreter, Install.lose_package])
def test_each_job_fails_and_the_desktop_is_told_once_a_day(user, upgrade):
    install = Install(user, {"a": JOB, "b": JOB})
    upgrade(install)
    install.guard()
    install.guard()
    assert install.is_reported()
    assert (len(install.told), len(user.lines("a")), len(user.lines("b"))) == (1, 1, 1)
    for mark in user.state.glob("watchdog/stranded-*"):
        mark.write_text("2020-01-01\n")
    install.guard()
    assert (len(install.told), len(user.lines("a"))) == (2, 2)


@pytest.mark.parametrize("zone", ["XXX+08", "XXX-09:30"])
def test_after_the_repair_status_shows_the_failure_from_the_history(user, zone):
    install = Install(user, {"a": JOB}, state_dir=AWKWARD)
    install.lose_interpreter()
    install.guard(TZ=zone)
    user.apply()
    folder = user.work / AWKWARD / "a"
    line = (folder / "status.txt").read_text()
    (folder / "status.txt").unlink()
    (folder / "runs.log").unlink()
    [status] = user.json("status", code=1)
    assert (status["state"], "Python is gone" in status["line"]) == ("FAIL", True)
    assert [run["line"] + "\n" for run in user.json("runs", "a")] == [line]
    user.heartbeats("run", "a", "--foreground")
    assert user.status("a")["state"] == "OK"


def test_a_failing_job_and_a_killed_runner_are_not_taken_for_it(user):
    jobs = {
        "a": JOB | {"command": "exit 127"},
        "b": JOB | {"command": ["sh", "-c", "kill -9 $PPID"]},
    }
    install = Install(user, jobs)
    user.run("a"), user.run("b")
    before = install.told, user.lines("a"), user.lines("b")
    install.guard()
    assert (install.told, user.lines("a"), user.lines("b")) == before
    assert not list(user.state.glob("watchdog/stranded-*"))


def test_a_python_that_is_back_at_the_second_try_is_not_reported(user):
    install = Install(user, {"a": JOB})
    install.python.unlink()
    install.python.write_text('#!/bin/sh\n[ -e "$0.tried" ] || { touch "$0.tried"; exit 1; }\n')
    install.python.chmod(0o755)
    install.guard()
    assert (install.told, user.lines("a")) == ([], [])


def test_jobs_that_would_not_run_or_have_another_python_are_left_alone(user):
    user.heartbeats("apply", "--yes", "-f", user.write({"other": JOB}, user.work / "other.yaml"))
    install = Install(user, {"a": JOB, "stopped": JOB | {"enabled": False}, "paused": JOB})
    user.heartbeats("pause", "paused")
    install.lose_package()
    install.guard()
    assert install.is_reported()
    assert [user.lines(job) for job in ("other", "stopped", "paused")] == [[], [], []]


def test_a_desktop_that_was_away_is_told_in_the_next_round(user):
    install = Install(user, {"a": JOB})
    user.program("notify-send", f'[ -e {user.work}/up ] && echo "$*" >>{user.work}/told')
    install.lose_package()
    install.guard()
    (user.work / "up").touch()
    install.guard()
    assert (len(install.told), len(list(records_back(user.folder("a"))))) == (1, 1)


def test_the_watchdog_writes_a_lost_guard_again(user):
    Install(user, {"a": JOB})
    script = guard_path(user.state, "builtin")
    content = script.read_bytes()
    script.unlink()
    subprocess.run([sys.executable, "-I", "-m", "runner", script.parent], env=user.env, check=True)
    assert script.read_bytes() == content


def test_launchd_reports_it_and_a_jobs_program_is_still_python(user):
    mac = fake_launchctl.install(user.bin, user.home / "launchd")
    install = Install(user, {"a": JOB}, scheduler="launchd")
    eventually(lambda: not mac["jobs"]["heartbeat-watchdog"]["pid"])
    assert mac["jobs"]["heartbeat-a"]["keys"]["ProgramArguments"][0] == str(install.python)
    install.lose_interpreter()
    start = [sys.executable, "-m", "renderers", "launchd", "watchdog"]
    subprocess.run(start, env=user.env, check=True)
    assert install.is_reported()


@under("systemd")
def test_systemd_reports_it(sandbox_user):
    install = Install(sandbox_user, {"a": JOB})
    install.lose_interpreter()
    subprocess.run(["systemctl", "--user", "start", "heartbeat-watchdog.service"], check=True)
    assert install.is_reported()


@under("cron", CRON_FAKETIME="@2030-01-01 00:05:00 x120")
def test_cron_reports_it(sandbox_user):
    install = Install(sandbox_user, {"a": JOB})
    install.lose_package()
    assert install.is_reported()
