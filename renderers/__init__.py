"""One scheduler each: an entry as native text, and the calls that read, install and start it."""

import os
from importlib import import_module

from renderers.scheduler import Scheduler, SchedulerError

NAMES = ("schtasks", "launchd", "systemd", "cron", "builtin")
"""In the order that `scheduler: auto` tries them."""


def scheduler_named(name: str) -> Scheduler:
    """Import only the scheduler that is asked for. Each package exports `SCHEDULER`."""
    scheduler: Scheduler = import_module(f"renderers.{name}").SCHEDULER()
    return scheduler


def our_entries() -> list[tuple[str, str, str]]:
    """The folder, file and scheduler of each entry that we made, wherever it is."""
    found = []
    for scheduler in map(scheduler_named, NAMES):
        try:
            entries = scheduler.read().values()
        except SchedulerError:
            if scheduler.unavailable():
                continue
            raise
        found += [
            (marker.folder, marker.file, scheduler.name)
            for entry in entries
            if (marker := entry.marker) and os.path.basename(marker.folder) == entry.job
        ]
    return found
