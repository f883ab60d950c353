"""The cron scheduler against a real cron, and against a `crontab` that misbehaves."""

import json
import os
import re
import subprocess
import time
from dataclasses import replace
from datetime import datetime

import pytest

from renderers import cron, scheduler_named
from renderers.entry import Marker, Pattern
from renderers.scheduler import SchedulerError
from tests.renderers.contract import (
    Bed,
    SchedulerContract,
    calls_for,
    install,
    probe_entry,
    trace,
    wait_for,
)
from tests.testbed.sandbox import under

FOREIGN = (
    b"# caf\xe9, not UTF-8\r\n\n\nMAILTO=someone@example.com\nSHELL=/bin/false\n"
    b"\t5  4 29 2 *   echo 'a#b' 100\\% \r\n@yearly /opt/heartbeat-test-a/run\n"
    b"# checks on heartbeat-server\n0 0 29 2 * printf '\\r\\b \b' # like heartbeat-test-a\n"
    b"# no final newline"
)


def listed():
    """The table's true bytes, which `crontab -l` does not always give."""
    if subprocess.run(["crontab", "-l"], capture_output=True).returncode:
        return b""
    editor = {**os.environ, "VISUAL": "cat"}
    return subprocess.run(["crontab", "-e"], env=editor, capture_output=True, check=True).stdout


def write(table):
    subprocess.run(["crontab", "-"], input=table, check=True)


class CronBed(Bed):
    settle_seconds = 0.2

    def edit(self, job, pattern, replacement):
        ours = rb"(?m)^\d.*\[heartbeat-%s\]$" % job.encode()
        write(re.sub(ours, lambda line: re.sub(pattern, replacement, line[0]), listed()))

    def edit_time(self, job):
        self.edit(job, rb"^\d+", b"59")

    def edit_command(self, job):
        self.edit(job, rb" -I ", b" -B ")

    def switch_off(self, job):
        self.edit(job, rb"^", b"#")

    def add_hand_made(self, job):
        write(listed() + b"# heartbeat-%s\n0 7 29 2 * cd /tmp && true\n" % job.encode())

    def add_foreign(self):
        write(FOREIGN)
        assert listed() == FOREIGN

    def foreign(self):
        return re.sub(rb".*\[heartbeat-test-a\].*\n", b"", listed())

    def leftovers(self):
        return listed().splitlines()


@under("cron")
class TestCron(SchedulerContract):
    @pytest.fixture
    def bed(self):
        yield CronBed(scheduler_named("cron"))
        subprocess.run(["crontab", "-r"], capture_output=True)

    def test_the_longest_command_is_the_longest_that_cron_takes(self, scheduler, tmp_path):
        def padded(length):
            return probe_entry(tmp_path, arguments=["x" * length])

        line = scheduler.prepare(padded(1)).native["heartbeat-test-a.crontab"].splitlines()[1]
        room = 998 - len(line.split(maxsplit=5)[5]) + 1
        install(scheduler, padded(room))
        with pytest.raises(SchedulerError, match="999 bytes and cron allows 998"):
            scheduler.prepare(padded(room + 1))
        with pytest.raises(subprocess.CalledProcessError):
            write(listed().replace(b" xx", b" xxx"))

    def test_two_hundred_entries_take_as_few_calls_as_one(self, scheduler, tmp_path):
        for count in (1, 200):
            calls = calls_for(scheduler, tmp_path, count)
            assert calls == {"create": 3, "read": 1, "update": 3, "remove": 3}

    def test_a_table_saved_with_windows_line_ends_is_no_drift(self, scheduler, tmp_path):
        [prepared] = install(scheduler, probe_entry(tmp_path, arguments=["back\bspace"]))
        write(listed().replace(b"\n", b"\r\n"))
        assert scheduler.read() == {"test-a": prepared}

    def test_a_marker_may_be_longer_than_a_command(self, scheduler, tmp_path):
        entry = replace(probe_entry(tmp_path), marker=Marker("/日本" * 300, str(tmp_path)))
        [prepared] = install(scheduler, entry)
        assert scheduler.read() == {"test-a": prepared}

    @pytest.mark.parametrize(
        ("pattern", "replacement", "settings"),
        [
            (rb"^", b"CRON_TZ=Asia/Tokyo\n", {"CRON_TZ": "Asia/Tokyo"}),
            (rb"^", b"SHELL=/bin/false\n", {"SHELL": "/bin/false"}),
            (rb"^", b"SHELL=/bin/bash\nMAILTO=me\n", {}),
            (rb"^(\d+) ", rb"0\1\t ", {}),
            (rb".+", rb"\g<0>\n\g<0>", {"duplicate lines": "1"}),
            (rb"2>&1", b"2>&1%text", {"standard input": "%text"}),
        ],
    )
    def test_an_edit_is_drift_only_if_it_changes_what_cron_does(
        self, bed, scheduler, tmp_path, pattern, replacement, settings
    ):
        [prepared] = install(scheduler, probe_entry(tmp_path))
        bed.edit("test-a", pattern, replacement)
        assert scheduler.find("test-a") == replace(prepared, settings=settings)
        scheduler.change([prepared], [])
        assert scheduler.find("test-a") == prepared

    def test_a_stale_pid_file_is_no_daemon(self, scheduler, tmp_path, monkeypatch):
        (tmp_path / "pid").write_text(f"{os.getpid()}\n")
        monkeypatch.setattr(cron, "PID_FILES", [tmp_path / "pid", tmp_path / "absent"])
        assert "daemon is not running" in str(scheduler.unavailable())


@under("cron", CRON_FAKETIME="+0 x60")
def test_an_entry_fires_by_itself_with_exact_arguments_whatever_the_users_shell(tmp_path):
    write(FOREIGN)
    home = tmp_path / Bed.awkward_name
    arguments = (*Bed.awkward_arguments, "\\\\", "\\%", "%\\", "# [heartbeat-other]")
    entry = probe_entry(home, wakes=(Pattern(),), arguments=arguments)
    off = probe_entry(home, "test-off", wakes=(Pattern(),), enabled=False)
    install(scheduler_named("cron"), entry, off)
    wait_for(trace(entry, "finished").exists)
    assert json.loads(trace(entry, "started").read_text()) == list(entry.command[3:])
    assert not trace(off, "started").exists()


def just_before_the_clocks_go_back():
    """Slow enough for a busy machine: cron takes a lag of five minutes for a clock change."""
    first_pass = datetime.fromisoformat("2030-10-27T02:35+02:00").timestamp()
    return {"CRON_FAKETIME": f"{first_pass - time.time():+.0f} x120"}


@under("cron", outside=just_before_the_clocks_go_back, CRON_DAEMON_TZ="Europe/Berlin")
def test_only_an_entry_with_second_pass_wakes_fires_again_in_a_repeated_hour(tmp_path):
    wakes, second_pass = (Pattern((12,), (2,)),), (Pattern((12,), (1,), (27,), (10,)),)
    both = probe_entry(tmp_path, "test-both", wakes=wakes, second_pass_wakes=second_pass)
    once = probe_entry(tmp_path, "test-once", wakes=wakes)
    end = probe_entry(tmp_path, "test-end", wakes=(Pattern((14,)),))
    install(scheduler_named("cron"), both, once, end)
    wait_for(lambda: trace(both, "finished").exists() and trace(end, "finished").exists(), 40)
    assert not trace(once, "started").exists()


@pytest.fixture
def fake_crontab(tmp_path, monkeypatch):
    """Puts a `crontab` with the given answer to -l alone on the PATH; gives the file it writes."""

    def make(listing):
        script = f'#!/bin/sh\nif [ "$1" = -l ]; then {listing}; else /bin/cat > "$0.written"; fi\n'
        (tmp_path / "crontab").write_text(script)
        (tmp_path / "crontab").chmod(0o755)
        return tmp_path / "crontab.written"

    monkeypatch.setenv("PATH", str(tmp_path))
    return make


@pytest.mark.parametrize(
    ("listing", "message"),
    [
        ("echo 'crontabs/me: Permission denied' >&2; exit 1", "Permission denied"),
        ("exit 1", "exit status 1"),
        ("echo '0 7 * * * half'; echo 'no crontab for me' >&2; exit 1", "no crontab for me"),
        ('echo "0 7 * * * echo $$"', "something else changed the crontab"),
    ],
)
def test_a_failing_or_changing_listing_writes_nothing(fake_crontab, tmp_path, listing, message):
    written = fake_crontab(listing)
    with pytest.raises(SchedulerError, match=message):
        install(scheduler_named("cron"), probe_entry(tmp_path))
    assert not written.exists()


def test_an_escaped_listing_that_cannot_be_confirmed_is_an_error(fake_crontab):
    fake_crontab(r"printf %s '# a\r'")
    with pytest.raises(SchedulerError, match="show different tables"):
        scheduler_named("cron").read()


@pytest.mark.parametrize("reply", ["no crontab for me", "crontab: no crontab for me"])
def test_only_the_known_reply_means_an_empty_table(fake_crontab, reply):
    fake_crontab(f"echo '{reply}' >&2; exit 1")
    assert scheduler_named("cron").read() == {}


def test_without_the_program_cron_is_unavailable_and_unreadable(fake_crontab):
    assert "no `crontab` program" in str(scheduler_named("cron").unavailable())
    with pytest.raises(SchedulerError, match="could not run crontab"):
        scheduler_named("cron").read()
