"""The user's crontab, read and written through the `crontab` program."""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from problems import Problem
from renderers.calls import call, failure, start_detached
from renderers.cron import table
from renderers.entry import Entry
from renderers.scheduler import Scheduler, SchedulerError

MOST_LINES = 10_000
"""Debian's `crontab` refuses a longer table."""
PID_FILES = (Path("/var/run/crond.pid"), Path("/var/run/cron.pid"))
BUSYBOX_LINES = 255
"""Of a user other than root. Its cron passes over the rest, and `crontab` does not say so."""

# Vixie cron and its heirs, then BusyBox.
_NO_TABLE = re.compile(
    rb"(crontab: )?no crontab for \S+|crontab: can't open '[^'/]+': No such file or directory"
)


class Cron(Scheduler):
    name = "cron"
    starts_on_demand = False
    where_to_look = (
        "see cron's log (`journalctl -t CRON`, or /var/log/syslog). cron skips an account that has"
        " expired or that /etc/security/access.conf shuts out. Restart it if the time zone has "
        "changed since it started"
    )
    if sys.platform == "darwin":
        where_to_look = (
            "give /usr/sbin/cron Full Disk Access in System Settings, or use `scheduler: launchd`"
        )
        sign_in_hindrance = "cron cannot open the keychain"

    def unavailable(self) -> Problem | None:
        if not shutil.which("crontab"):
            return Problem("there is no `crontab` program on the PATH")
        # On macOS, launchd starts cron once there is a table.
        if sys.platform == "darwin" or any(map(_names_running_cron, PID_FILES)):
            return None
        return Problem("the cron daemon is not running", "start it with `sudo service cron start`")

    def prepare(self, entry: Entry) -> Entry:
        return table.parse(table.render(entry))[entry.job]

    def read(self) -> dict[str, Entry]:
        return table.parse(list_table())

    def change(self, install: Sequence[Entry], remove: Sequence[Entry]) -> set[str]:
        before = list_table()
        after = table.edit(before, install, remove)
        if after != before:
            # crontab has no lock, so look once more just before replacing the whole table.
            if list_table() != before:
                raise SchedulerError(
                    "something else changed the crontab just now, so nothing was written",
                    "try again",
                )
            call(["crontab", "-"], after, check=True)
        return set()

    def environment(self) -> dict[str, str]:
        user = {name: os.environ[name] for name in ("HOME", "LOGNAME") if name in os.environ}
        return user | {"PATH": "/usr/bin:/bin", "SHELL": "/bin/sh"}

    def overflow(self, install: Sequence[Entry], remove: Sequence[Entry]) -> Problem | None:
        before = list_table()
        after = table.edit(before, install, remove)
        if problem := _past_busybox_limit(before, after):
            return problem
        lines = after.count(b"\n")
        if lines <= max(MOST_LINES, before.count(b"\n")):
            return None
        return Problem(
            f"the crontab would have {lines:,} lines, and cron's limit is {MOST_LINES:,}",
            "a job takes two lines or more, so keep fewer jobs or name another `scheduler`",
        )

    def start(self, entry: Entry) -> None:
        start_detached(entry.command)


def _past_busybox_limit(before: bytes, after: bytes) -> Problem | None:
    was, count = (len(re.findall(rb"(?m)^[ \t]*[^#\s]", text)) for text in (before, after))
    # Alpine's set-uid wrapper is bbsuid.
    is_busybox = Path(shutil.which("crontab") or "").resolve().name in ("busybox", "bbsuid")
    is_limited = sys.platform != "win32" and is_busybox and os.getuid() != 0
    if not is_limited or count <= max(was, BUSYBOX_LINES):
        return None
    return Problem(
        f"BusyBox's cron reads {BUSYBOX_LINES} lines of a crontab, and this would have {count}",
        "apply fewer jobs, or choose another scheduler",
    )


def list_table() -> bytes:
    done = call(["crontab", "-l"])
    if done.returncode == 0:
        return _unescaped(done.stdout)
    if done.returncode == 1 and not done.stdout and _NO_TABLE.fullmatch(done.stderr.strip()):
        return b""
    raise failure(done)


def _unescaped(listing: bytes) -> bytes:
    r"""Debian lists a carriage return as \r and a backspace as \b, like those two letters.

    Writing that back would change other people's lines. Only an editor is given the true bytes.
    """
    if rb"\r" not in listing and rb"\b" not in listing:
        return listing
    exact = call(["crontab", "-e"], check=True, variables={"VISUAL": "cat", "EDITOR": "cat"}).stdout
    if listing not in (exact, exact.replace(b"\r", rb"\r").replace(b"\b", rb"\b")):
        raise SchedulerError(
            "`crontab -l` and `crontab -e` show different tables, so nothing was written",
            "try again",
        )
    return exact


def _names_running_cron(pid_file: Path) -> bool:
    try:
        pid = int(pid_file.read_text())
        if not Path("/proc/1/stat").exists():
            return True  # other users' processes are hidden, so the file is all there is to go by
        return bool(
            re.match(rb"\d+ \((crond?|busybox)\) [^Z]", Path(f"/proc/{pid}/stat").read_bytes())
        )
    except PermissionError:
        return True
    except (OSError, ValueError):
        return False


SCHEDULER = Cron
