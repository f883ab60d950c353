"""`python -m renderers SCHEDULER JOB...`: the start command that a job folder holds.

It goes through the entry, so that the watchdog never runs a job that was switched off by hand.
It prints, as JSON, why any job could not be started.
With no arguments it lists our entries as JSON, for a runner whose list of jobs is lost.
"""

import json
import sys
from collections.abc import Iterator

from renderers import our_entries, scheduler_named
from renderers.entry import PREFIX, Entry
from renderers.scheduler import Scheduler, SchedulerError


def start_all(scheduler_name: str, *jobs: str) -> Iterator[tuple[str, str]]:
    """Yields the jobs that failed, each with why."""
    scheduler = scheduler_named(scheduler_name)
    find = scheduler.read().get if jobs[1:] else scheduler.find
    for job in jobs:
        try:
            _start(scheduler, job, find(job))
        except SchedulerError as error:
            yield job, str(error)


def _start(scheduler: Scheduler, job: str, entry: Entry | None) -> None:
    if entry is None or entry.marker is None or not entry.enabled:
        state = "switched off" if entry and entry.marker else "missing"
        raise SchedulerError(
            f"{PREFIX}{job} is {state} in {scheduler.name}", "`heartbeats apply` restores it"
        )
    scheduler.start(entry)


if __name__ == "__main__":
    try:
        if not sys.argv[1:]:
            print(json.dumps(our_entries()))
        elif failed := dict(start_all(*sys.argv[1:])):
            print(json.dumps(failed))
            sys.exit(1)
    except SchedulerError as error:
        # As bytes, because Windows would write the ANSI code page into a pipe.
        sys.stderr.buffer.write(f"{error}\n".encode(errors="replace"))
        sys.exit(1)
