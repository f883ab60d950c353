"""The systemd scheduler against a real user manager."""

import getpass
import json
import os
import re
import subprocess
import time
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import psutil
import pytest

from renderers import scheduler_named, systemd
from renderers.entry import Pattern
from renderers.scheduler import SchedulerError
from renderers.systemd.files import unit_folder
from tests.renderers.contract import (
    WAKES,
    Bed,
    SchedulerContract,
    calls_for,
    far_off,
    install,
    probe_entry,
    trace,
    wait_for,
)
from tests.testbed.sandbox import under

FOREIGN = {
    "backup.timer": b"# caf\xe9\r\n[Timer]\nOnCalendar=02-29\n[Install]\nWantedBy=timers.target",
    "backup.service": b"[Service]\nExecStart=/bin/true heartbeat-test-a\n",
    "heartbeats.service": b"[Service]\nExecStart=/bin/true\n",
}


def systemctl(*arguments):
    done = subprocess.run(["systemctl", "--user", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def show(unit, name):
    return systemctl("show", "--value", f"--property={name}", unit)


def write(name, content):
    (unit_folder() / name).parent.mkdir(parents=True, exist_ok=True)
    (unit_folder() / name).write_bytes(content)


def edit(name, pattern, replacement):
    write(name, re.sub(pattern, replacement, (unit_folder() / name).read_bytes()))
    systemctl("daemon-reload")


def shell_entry(home, script, **fields):
    return replace(probe_entry(home, **fields), command=("/bin/sh", "-c", script))


def minutes_ago(minutes):
    then = datetime.now() - timedelta(minutes=minutes)
    return (Pattern((then.minute,), (then.hour,)),)


class SystemdBed(Bed):
    settle_seconds = 1.2  # a timer may be late by its AccuracySec

    def edit_time(self, job):
        edit(f"heartbeat-{job}.timer", rb":07:00", b":59:00")

    def edit_command(self, job):
        edit(f"heartbeat-{job}.service", rb" -I ", b" -B ")

    def switch_off(self, job):
        systemctl("disable", "--now", f"heartbeat-{job}.timer")

    def add_hand_made(self, job):
        write(f"heartbeat-{job}.timer", FOREIGN["backup.timer"])
        write(f"heartbeat-{job}.service", FOREIGN["backup.service"])
        systemctl("enable", "--now", f"heartbeat-{job}.timer")

    def add_foreign(self):
        for name, content in FOREIGN.items():
            write(name, content)
        systemctl("enable", "--now", "backup.timer")

    def foreign(self):
        files = [(unit_folder() / name).read_bytes() for name in FOREIGN]
        return files, show("backup.timer", "ActiveState,UnitFileState,InvocationID")

    def leftovers(self):
        folders = (Path.home(), Path(os.environ["XDG_RUNTIME_DIR"]))
        paths = [path for folder in folders for path in folder.rglob("*heartbeat-test-*")]
        return paths + systemctl("list-units", "--all", "--no-legend", "heartbeat-*").splitlines()


@pytest.fixture
def bed():
    return SystemdBed(scheduler_named("systemd"))


@under("systemd")
class TestSystemd(SchedulerContract):
    def test_units_pass_systemds_own_check(self, bed, scheduler, tmp_path):
        entries = [probe_entry(tmp_path, f"test-{name}", wakes=WAKES[name]) for name in WAKES]
        home = tmp_path / bed.awkward_name
        python = home / "python"
        entries.append(probe_entry(home, python=python, at_login=True, wake_computer=True))
        paths = [unit_folder() / name for e in install(scheduler, *entries) for name in e.native]
        # Its own runtime folder, or the check takes over the running manager's sockets.
        done = subprocess.run(
            ["systemd-analyze", "--user", "verify", "--recursive-errors=no", *paths],
            env={**os.environ, "XDG_RUNTIME_DIR": str(tmp_path)},
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stderr) == (0, "")

    def test_two_hundred_entries_take_as_few_calls_as_one(self, scheduler, tmp_path):
        for count in (1, 200):
            calls = calls_for(scheduler, tmp_path, count)
            assert calls == {"create": 5, "read": 1, "update": 6, "remove": 4}

    def test_ten_quick_updates_all_leave_the_timer_started(self, scheduler, tmp_path):
        for minute in range(10):
            [entry] = install(scheduler, probe_entry(tmp_path, wakes=far_off(minute)))
            assert scheduler.find("test-a") == entry

    def test_old_timers_keep_running_when_nothing_can_be_written(self, scheduler, tmp_path):
        kept, doomed = install(scheduler, probe_entry(tmp_path), probe_entry(tmp_path, "test-b"))
        new = scheduler.prepare(probe_entry(tmp_path, wakes=far_off(8)))
        resource = pytest.importorskip("resource")
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
        try:
            with pytest.raises(SchedulerError, match="could not write"):
                scheduler.change([new], [doomed])
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert scheduler.read() == {"test-a": kept, "test-b": doomed}

    def test_a_timer_catches_up_but_not_on_an_update(self, bed, scheduler, tmp_path):
        stamp = Path.home() / ".local/share/systemd/timers/stamp-heartbeat-test-a.timer"

        def last_fired_an_hour_ago():
            systemctl("stop", "heartbeat-test-a.timer")
            os.utime(stamp, (time.time() - 3600,) * 2)
            systemctl("start", "heartbeat-test-a.timer")

        install(scheduler, probe_entry(tmp_path))
        last_fired_an_hour_ago()
        [entry] = install(scheduler, probe_entry(tmp_path, wakes=minutes_ago(10)))
        time.sleep(bed.settle_seconds)
        assert not trace(entry, "started").exists()
        last_fired_an_hour_ago()
        wait_for(trace(entry, "finished").exists)

    def test_a_failing_job_starts_again_and_again_and_leaves_nothing(
        self, bed, scheduler, tmp_path
    ):
        log = tmp_path / "log"
        [entry] = install(scheduler, shell_entry(tmp_path, f"printf x >> {log}; exit 1"))
        for count in range(1, 9):
            scheduler.start(entry)
            wait_for(lambda count=count: log.exists() and len(log.read_text()) == count)
            wait_for(lambda: show("heartbeat-test-a.service", "ActiveState") == "failed")
        assert scheduler.find("test-a") == entry
        scheduler.change([], [entry])
        assert bed.leftovers() == []

    @pytest.mark.parametrize("at_login", [False, True])
    def test_only_a_login_entrys_children_outlive_it(self, scheduler, tmp_path, at_login):
        script = f"setsid sleep 60 & echo $! > {tmp_path}/pid"
        [entry] = install(scheduler, shell_entry(tmp_path, script, at_login=at_login))
        scheduler.start(entry)
        wait_for((tmp_path / "pid").exists)
        wait_for(lambda: show("heartbeat-test-a.service", "ActiveState") == "inactive")
        pid = int((tmp_path / "pid").read_text())
        if at_login:
            assert psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
            psutil.Process(pid).kill()
        wait_for(lambda: not psutil.pid_exists(pid), seconds=10)

    def test_a_login_entry_starts_with_the_managers_default_target(self, bed, scheduler, tmp_path):
        [entry] = install(scheduler, probe_entry(tmp_path, at_login=True))
        systemctl("start", "default.target")
        wait_for(trace(entry, "finished").exists)
        bed.switch_off("test-a")
        assert "heartbeat-test-a" not in show("default.target", "Wants")

    @pytest.mark.parametrize(
        ("arguments", "setting", "value"),
        [
            (["stop", "heartbeat-test-a.timer"], "timer state", "enabled but stopped"),
            (["disable", "heartbeat-test-a.timer"], "timer state", "started but not enabled"),
            (
                ["set-property", "heartbeat-test-a.service", "TasksMax=3"],
                "service [Service] TasksMax",
                "3",
            ),
            (
                ["set-property", "--runtime", "heartbeat-test-a.service", "TasksMax=3"],
                "service [Service] TasksMax",
                "3",
            ),
        ],
    )
    def test_a_systemctl_change_is_drift_that_can_be_repaired_and_put_back(
        self, scheduler, tmp_path, arguments, setting, value
    ):
        [prepared] = install(scheduler, probe_entry(tmp_path))
        systemctl(*arguments)
        changed = scheduler.find("test-a")
        assert changed.settings == {**prepared.settings, setting: value}
        assert changed.enabled is (setting != "timer state")
        for entry in (prepared, changed):
            scheduler.change([entry], [])
            assert scheduler.find("test-a") == entry

    @pytest.mark.parametrize("kind", ["timer", "service"])
    @pytest.mark.parametrize("fault", ["masked", "missing"])
    def test_a_masked_or_missing_unit_is_still_ours(self, scheduler, tmp_path, kind, fault):
        [prepared] = install(scheduler, probe_entry(tmp_path))
        (unit_folder() / f"heartbeat-test-a.{kind}").unlink()
        systemctl(
            *(["mask", f"heartbeat-test-a.{kind}"] if fault == "masked" else ["daemon-reload"])
        )
        broken = scheduler.find("test-a")
        assert (broken.marker, broken.enabled) == (prepared.marker, False)
        assert broken.settings[f"{kind} unit"] == fault
        for entry in (prepared, broken, prepared):
            scheduler.change([entry], [])
            assert scheduler.find("test-a") == entry

    def test_removal_takes_drop_ins_along(self, bed, scheduler, tmp_path):
        install(scheduler, probe_entry(tmp_path))
        write("heartbeat-test-a.timer.d/override.conf", b"[Timer]\nOnCalendar=\nOnCalendar=02-29")
        entry = scheduler.find("test-a")
        assert entry.wakes == (Pattern((0,), (0,), (29,), (2,)),)
        scheduler.change([], [entry])
        assert bed.leftovers() == []

    def test_forced_colours_do_not_confuse_reading(self, scheduler, tmp_path, monkeypatch):
        monkeypatch.setenv("SYSTEMD_COLORS", "1")
        [prepared] = install(scheduler, probe_entry(tmp_path))
        assert scheduler.find("test-a") == prepared

    def test_a_folder_that_the_manager_does_not_read_is_refused(self, bed, tmp_path, monkeypatch):
        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "elsewhere"))
        with pytest.raises(SchedulerError, match=r"does not read .*elsewhere"):
            install(bed.scheduler, probe_entry(tmp_path))
        assert not (tmp_path / "elsewhere").exists()


def zone_about_to_start_a_minute():
    """Spares the wait for the real one: an offset from UTC may have seconds."""
    return {"MANAGER_TZ": f"SOON+0:00:{int(time.time() + 4) % 60:02}"}


@under("systemd", outside=zone_about_to_start_a_minute, SANDBOX_HOME=Bed.awkward_name)
def test_an_entry_fires_by_itself_from_an_awkward_home(bed, tmp_path):
    arguments = (*bed.awkward_arguments, "a\nb\t", os.fsdecode(b"\xff"), "$HOME", "$$", "%%")
    entry = probe_entry(tmp_path / bed.awkward_name, wakes=(Pattern(),), arguments=arguments)
    off = probe_entry(tmp_path, "test-off", wakes=(Pattern(),), enabled=False)
    install(bed.scheduler, entry, off)
    wait_for(trace(entry, "finished").exists, seconds=90)
    assert json.loads(trace(entry, "started").read_text()) == list(entry.command[3:])
    assert not trace(off, "started").exists()


@under("cron")
def test_without_a_manager_systemd_is_unavailable_and_unreadable(bed):
    assert "no systemd user manager answers" in str(bed.scheduler.unavailable())
    with pytest.raises(SchedulerError, match="systemctl"):
        bed.scheduler.read()


def test_advice_gives_the_lingering_command_until_it_is_on(bed, tmp_path, monkeypatch):
    monkeypatch.setattr(systemd, "LINGER_FOLDER", tmp_path)
    assert f"`loginctl enable-linger {getpass.getuser()}`" in str(bed.scheduler.advice()[0])
    (tmp_path / getpass.getuser()).touch()
    assert bed.scheduler.advice() == []
