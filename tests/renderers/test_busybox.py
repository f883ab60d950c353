"""BusyBox's cron, as on Alpine. The daemon is real, and has a spool of its own."""

import os
import shutil
import subprocess

from renderers import cron
from renderers.cron import table
from renderers.entry import Entry, Marker, Pattern
from tests.testbed.needs import require, require_root
from tests.testbed.user import eventually


def test_its_daemon_is_recognised_and_runs_a_line_with_awkward_paths(tmp_path):
    require_root("a private BusyBox cron")
    busybox = shutil.which("busybox")
    has_cron = busybox and b"crond" in subprocess.check_output([busybox, "--list"])
    require(has_cron, "needs Debian's busybox-static")
    made, spool = tmp_path / """it's "100%" #1 $HOME é\\""", tmp_path / "spool"
    entry = Entry("a", Marker("f", "a"), ("/bin/touch", str(made)), at_login=True, guard="/no/such")
    text = table.render(entry).replace(b"@reboot", b"* * * * *")
    assert table.parse(text)["a"].command == entry.command
    spool.mkdir()
    subprocess.run([busybox, "crontab", "-c", spool, "-"], input=text, check=True)
    script = 'mount -t tmpfs tmpfs /run && exec "$@"'
    command = ["unshare", "--mount", "sh", "-c", script, "sh", busybox, "crond", "-f", "-c", spool]
    with subprocess.Popen(command) as daemon:
        try:
            eventually(made.exists, 70)
            (pid_file := tmp_path / "pid").write_text(str(daemon.pid))
            assert cron._names_running_cron(pid_file)
        finally:
            daemon.kill()


def test_more_lines_than_it_reads_are_refused(tmp_path, monkeypatch):
    (tmp_path / "busybox").write_text("#!/bin/sh\n")
    (tmp_path / "busybox").chmod(0o755)
    (tmp_path / "crontab").symlink_to("busybox")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(os, "getuid", lambda: 1000)
    scheduler = cron.Cron()
    entries = [
        scheduler.prepare(Entry(f"j{n}", Marker("f", "a"), ("true",), (Pattern(),)))
        for n in range(cron.BUSYBOX_LINES + 1)
    ]
    assert "reads 255 lines" in scheduler.overflow(entries, []).cause
    assert scheduler.overflow(entries[1:], []) is None
