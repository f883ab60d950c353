"""`python -m renderers SCHEDULER JOB`: the start command that a job folder holds.

It goes through the entry, so that the watchdog never runs a job that was switched off by hand.
With no arguments it lists our entries as JSON, for a runner whose list of jobs is lost.
"""

import json
import sys

from renderers import our_entries, scheduler_named
from renderers.entry import PREFIX
from renderers.scheduler import SchedulerError


def start(scheduler_name: str, job: str) -> None:
    scheduler = scheduler_named(scheduler_name)
    entry = scheduler.find(job)
    if entry is None or entry.marker is None or not entry.enabled:
        state = "switched off" if entry and entry.marker else "missing"
        raise SchedulerError(
            f"{PREFIX}{job} is {state} in {scheduler_name}", "`heartbeats apply` restores it"
        )
    scheduler.start(entry)


if __name__ == "__main__":
    try:
        if sys.argv[1:]:
            start(*sys.argv[1:])
        else:
            print(json.dumps(our_entries()))
    except SchedulerError as error:
        # As bytes, because Windows would write the ANSI code page into a pipe.
        sys.stderr.buffer.write(f"{error}\n".encode(errors="replace"))
        sys.exit(1)
