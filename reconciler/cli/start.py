import os
import signal

import click

from reconciler.config.home import START_LOCK
from reconciler.errors import CannotProceed
from reconciler.jobs.alarm import Alarm
from reconciler.views.status import status_line
from reconciler.views.terminal import joined, say
from runner.model import Clock, Record, counted
from runner.store import locked, make_folder, state_home


@click.command()
def command() -> None:
    """It starts the jobs of `scheduler: builtin` on time, and prints each run's line.

    Later applies take effect without a restart. Runs in progress outlive it.
    """
    home = state_home()
    make_folder(home)
    with locked(home / START_LOCK, wait=0.5) as held:
        if not held:
            raise CannotProceed("`heartbeats start` is running already, and one is enough.")
        # Each job goes by the zone that was recorded with it, not by this terminal's.
        os.environ.pop("TZ", None)
        clock = Clock()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(clock, "quitting", True))
        alarm = Alarm(home, clock, _show_line, lambda problem: say(problem, err=True))
        say(f"Keeping time for {counted(len(alarm.folders), 'job')}. Ctrl+C stops.")
        alarm.ring_until_told_to_quit()


def _show_line(job: str, record: Record) -> None:
    say(joined(f"{job}: ", status_line(record)))
