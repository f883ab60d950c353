"""The commands against a real cron and a real systemd."""

import shutil
import subprocess

from renderers.cron import MOST_LINES
from tests.testbed.sandbox import under

JOB = {"at": "03:07", "command": "echo hi"}
FOREIGN = b"MAILTO=''\n# caf\xe9 \n@daily  echo 100\\% mine\t# not ours\n"


def crontab(table=None):
    return subprocess.check_output(["crontab", "-l" if table is None else "-"], input=table)


def systemctl(*arguments):
    return subprocess.check_output(["systemctl", "--user", *arguments], text=True)


def drift(user):
    return {
        (change["job"], field["field"], field["before"], field["after"])
        for change in user.json("plan")["changes"]
        for field in change.get("fields", ())
        if field["drift"]
    }


def ten_applies_at_once_lose_nothing(user):
    files = [user.write({f"job{n}": JOB}, user.work / f"{n}.yaml") for n in range(10)]
    applies = [user.start("apply", "--yes", "-f", file) for file in files]
    assert [(apply.communicate()[1], apply.returncode) for apply in applies] == [("", 0)] * 10
    assert [user.changes("-f", file) for file in files] == [{}] * 10
    assert len(user.json("status")) == 10


def awkward_paths_work(user):
    work = user.work / """it's "100%" $HOME é\\ ;#"""
    file = user.write({"a": JOB | {"command": "pwd"}}, work / "heartbeats.yaml", state_dir="s %h")
    user.heartbeats("apply", "--yes", "-f", file)
    assert user.changes("-f", file) == {}
    assert user.json("run", "a", code=0)["summary"] == str(work)


@under("cron")
class TestCron:
    def test_foreign_lines_stay_byte_for_byte(self, sandbox_user):
        crontab(FOREIGN)
        sandbox_user.apply({"a": JOB, "ab": JOB})
        assert FOREIGN in crontab()
        sandbox_user.heartbeats("destroy", "--yes")
        assert crontab() == FOREIGN

    def test_a_hand_edit_is_drift_and_apply_undoes_it(self, sandbox_user):
        sandbox_user.apply({"a": JOB})
        applied = crontab()
        crontab(applied.replace(b"7 3 * * *", b"7 4 * * 1"))
        assert drift(sandbox_user) == {("a", "entry wakes", "04:07 on Mon", "03:07")}
        sandbox_user.apply()
        assert crontab() == applied

    def test_a_failing_listing_writes_nothing(self, sandbox_user):
        sandbox_user.apply({"a": JOB})
        before, real = crontab(), shutil.which("crontab")
        (sandbox_user.bin / "crontab").unlink()
        refuses = f'[ "$1" = -l ] && echo "Permission denied" >&2 && exit 1; exec {real} "$@"'
        sandbox_user.program("crontab", refuses)
        sandbox_user.write({"b": JOB})
        assert "Permission denied" in sandbox_user.heartbeats("apply", "--yes", code=2)
        assert crontab() == before
        sandbox_user.program("crontab", f'exec {real} "$@"')

    def test_a_failing_write_puts_the_jobs_back(self, sandbox_user):
        sandbox_user.apply({"a": JOB, "b": JOB})
        real = shutil.which("crontab")
        (sandbox_user.bin / "crontab").unlink()
        sandbox_user.program("crontab", f'[ "$1" = - ] && exit 1; exec {real} "$@"')
        sandbox_user.write({"a": {"at": "04:00", "command": "echo new"}})
        assert "as it was before" in sandbox_user.heartbeats("apply", "--yes", code=2)
        assert [sandbox_user.run(job).summary for job in "ab"] == ["hi", "hi"]
        sandbox_user.program("crontab", f'exec {real} "$@"')

    def test_a_failed_apply_leaves_no_folder(self, sandbox_user):
        real = shutil.which("crontab")
        (sandbox_user.bin / "crontab").unlink()
        sandbox_user.program("crontab", f'[ "$1" = - ] && exit 1; exec {real} "$@"')
        sandbox_user.write({"a": JOB, "b": JOB}, state_dir="deep/state")
        assert "as it was before" in sandbox_user.heartbeats("apply", "--yes", code=2)
        assert not (sandbox_user.work / "deep").exists()
        assert sandbox_user.json("status", code=0) == []
        sandbox_user.program("crontab", f'exec {real} "$@"')

    def test_more_lines_than_cron_takes_are_refused_in_the_plan(self, sandbox_user):
        crontab(b"")
        sandbox_user.write(
            "jobs:\n" + "".join(f"  j{n}: {{at: 3am, command: ls}}\n" for n in range(5100))
        )
        said = " ".join(sandbox_user.heartbeats("apply", "--yes", code=2).split())
        assert "10,203 lines, and cron's limit is 10,000" in said
        assert not (sandbox_user.state / "jobs").exists()

    def test_the_stated_limit_is_crons_own(self, sandbox_user):
        sandbox_user.apply({"a": JOB})
        ours = crontab().count(b"\n")
        sandbox_user.heartbeats("destroy", "--yes")
        line = b"15 3 29 2 * /bin/true\n"
        crontab(line * (MOST_LINES - ours + 1))
        sandbox_user.heartbeats("plan", code=2)
        crontab(line * (MOST_LINES - ours))
        sandbox_user.apply()
        sandbox_user.heartbeats("destroy", "--yes")
        crontab(b"")

    def test_ten_applies_at_once_lose_nothing(self, sandbox_user):
        crontab(FOREIGN)
        ten_applies_at_once_lose_nothing(sandbox_user)
        assert FOREIGN in crontab()

    def test_awkward_paths_work(self, sandbox_user):
        awkward_paths_work(sandbox_user)

    def test_the_scheduler_is_remembered_and_changing_it_is_a_move(self, sandbox_user):
        crontab(FOREIGN)
        sandbox_user.apply({"a": JOB}, scheduler="builtin")
        sandbox_user.write({"a": JOB})
        assert sandbox_user.changes() == {}
        sandbox_user.write({"a": JOB}, scheduler="cron")
        assert "builtin -> cron" in sandbox_user.apply()
        assert b"heartbeat-a" in crontab().replace(FOREIGN, b"")
        assert not list(sandbox_user.state.glob("builtin/*"))
        assert sandbox_user.changes() == {}


@under("systemd")
class TestSystemd:
    def test_a_stopped_timer_is_drift_and_apply_starts_it(self, sandbox_user):
        sandbox_user.apply({"a": JOB})
        systemctl("disable", "--now", "heartbeat-a.timer")
        assert ("a", "entry enabled", "false", "true") in drift(sandbox_user)
        sandbox_user.apply()
        assert systemctl("is-active", "heartbeat-a.timer") == "active\n"

    def test_a_variable_added_by_hand_is_drift_and_its_value_is_not_shown(self, sandbox_user):
        sandbox_user.apply({"a": JOB})
        service = sandbox_user.home / ".config/systemd/user/heartbeat-a.service"
        service.write_text(f"{service.read_text()}[Service]\nEnvironment=X=hunter2\n")
        assert ("a", "entry service [Service] Environment", "[hidden]", "(none)") in drift(
            sandbox_user
        )

    def test_a_switched_off_job_keeps_its_entry(self, sandbox_user):
        sandbox_user.apply({"a": JOB | {"enabled": False}})
        assert "heartbeat-a.timer disabled" in " ".join(systemctl("list-unit-files").split())
        assert (sandbox_user.changes(), sandbox_user.status("a")["state"]) == ({}, "PAUSED")

    def test_a_hand_made_entry_goes_only_with_prune(self, sandbox_user):
        timer = sandbox_user.home / ".config/systemd/user/heartbeat-mine.timer"
        sandbox_user.apply({"a": JOB})
        timer.write_text("[Timer]\nOnCalendar=daily\n")
        assert "heartbeat-mine on systemd, not made by heartbeats" in sandbox_user.apply({})
        assert timer.exists()
        sandbox_user.heartbeats("apply", "--yes", "--prune")
        assert not timer.exists()
        [copy] = sandbox_user.state.glob("backups/*/systemd/heartbeat-mine.timer")
        assert copy.read_text() == "[Timer]\nOnCalendar=daily\n"

    def test_ten_applies_at_once_lose_nothing(self, sandbox_user):
        ten_applies_at_once_lose_nothing(sandbox_user)

    def test_awkward_paths_work(self, sandbox_user):
        awkward_paths_work(sandbox_user)
