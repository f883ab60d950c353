"""Looks at claude-jobs and at every scheduler. Nothing is changed."""

import shutil
from typing import NamedTuple

from reconciler.editing.importing.claude_jobs import claude_jobs
from reconciler.editing.importing.found import Found
from reconciler.editing.importing.hand_made import crontab_entries, hand_made, untagged
from renderers import scheduler_named
from renderers.cron import list_table

_PROGRAMS = {"schtasks": "schtasks", "launchd": "launchctl", "systemd": "systemctl"}


class Gathered(NamedTuple):
    found: list[Found]
    unread: dict[str, str]
    """The schedulers that are installed but do not answer, with the reason."""


def gather() -> Gathered:
    """A failed read raises, since an entry that went unseen could fire beside its job."""
    found, unread = list[Found](), {}
    for name, program in _PROGRAMS.items():
        if shutil.which(program):
            scheduler = scheduler_named(name)
            if reason := scheduler.unavailable():
                unread[name] = str(reason)
            else:
                found += hand_made(name, scheduler.read(), b"")
    # A crontab can be read while the daemon is down, and fires once it is up.
    crontab = list_table() if shutil.which("crontab") else b""
    found += hand_made("cron", crontab_entries(crontab), crontab)
    return Gathered([*claude_jobs(crontab, unread), *found, *untagged(crontab)], unread)
