"""What the file asks for: each job's entry and `job.json`, and the watchdog's entry."""

import sys
from functools import cache
from pathlib import Path

from reconciler.config.config import Config
from reconciler.config.home import folder_for
from reconciler.planning.changes import Installed
from reconciler.planning.environment import Recorder
from reconciler.planning.wakes import Wakes, wakes_for
from reconciler.planning.zones import scheduler_clocks
from renderers import scheduler_named
from renderers.entry import Entry, Marker, Pattern
from renderers.scheduler import Scheduler
from runner.model import CHECK, WATCHDOG, Applied, Job, Schedule, runner_command
from runner.notices import guard_path
from runner.process import without_console
from runner.store import INDEX_NAME, unredirected, watchdog_folder

WATCHDOG_WAKES = (Pattern(minutes=(13, 43)),)
"""Away from the round minutes at which jobs start by themselves."""


class DesiredState:
    """One file's jobs on one scheduler, as of one moment."""

    def __init__(
        self, config: Config, home: Path, scheduler: str, now: float, *, here: bool = True
    ) -> None:
        """`here` is false for entries that are only rendered, and so owe this system nothing."""
        self.config, self.home, self.now = config, home, now
        self.scheduler = scheduler_named(scheduler)
        self.clocks = scheduler_clocks() if here else (None,)
        self.recorder = Recorder()
        self._wakes: dict[Schedule, Wakes] = {}

    def job(self, job: Job, earlier: Applied | None, has_entry: bool) -> Installed | None:
        """A job that has run its course keeps what it has, and is not created again."""
        applied = self.applied(job, earlier)
        needs_no_entry = not has_entry and is_over(applied, self.now)
        if needs_no_entry and earlier is None:
            return None
        marker = Marker(applied.file, str(folder_for(self.config, self.home, job.name).path))
        entry = None if needs_no_entry else self._entry(job, marker)
        return Installed(job.name, self.scheduler.name, marker, entry, applied)

    def applied(self, job: Job, earlier: Applied | None) -> Applied:
        first_applied = owes_from = self.now
        if earlier:
            was = earlier.job
            # A duration that is new to an old job counts from now, not from long ago.
            if isinstance(was.until, int) or not isinstance(job.until, int):
                first_applied = earlier.first_applied
            revived = job.until != was.until and earlier.has_ended(self.now)
            if (was.schedule, was.enabled) == (job.schedule, job.enabled) and not revived:
                owes_from = earlier.owes_from
        return Applied(
            job,
            self.recorder.recorded(job, earlier.recorded if earlier else None),
            file=str(self.config.path),
            scheduler=self.scheduler.name,
            start=(interpreter(), "-I", "-m", "renderers", self.scheduler.name, job.name),
            home=str(self.home),
            watched=self.config.watchdog,
            first_applied=first_applied,
            owes_from=owes_from,
        )

    def _entry(self, job: Job, marker: Marker) -> Entry:
        # An entry needs some wake. This one also starts what a kill has left waiting.
        schedule = Schedule(every=60) if job.follows_at_once else job.schedule
        if schedule not in self._wakes:
            self._wakes[schedule] = wakes_for(schedule, self.now, self.clocks)
        entry = Entry(
            job.name,
            marker,
            runner_command(marker.folder, interpreter()),
            *self._wakes[schedule],
            enabled=job.enabled,
            wake_computer=job.wake,
        )
        return self.scheduler.prepare(entry)


def is_over(applied: Applied, now: float) -> bool:
    if applied.job.follows_at_once:
        return applied.has_ended(now)
    return next(applied.upcoming(now), None) is None


def watchdog(home: Path, scheduler: str) -> Installed:
    """It belongs to no file, so its marker names the list of jobs."""
    folder = watchdog_folder(home)
    marker = Marker(str(folder / INDEX_NAME), str(folder))
    entry = Entry(
        WATCHDOG,
        marker,
        runner_command(marker.folder, interpreter()),
        WATCHDOG_WAKES,
        at_login=True,
        guard=str(guard_path(home, scheduler)),
    )
    return Installed(WATCHDOG, scheduler, marker, scheduler_named(scheduler).prepare(entry), None)


def check_entry(folder: Path, python: str, scheduler: Scheduler) -> Entry:
    """It has no wakes."""
    marker = Marker(str(folder), str(folder))
    return scheduler.prepare(Entry(CHECK, marker, runner_command(marker.folder, python)))


@cache
def interpreter() -> str:
    """One spelling for `python`, `python3` and `python3.11`, so that none of them is drift."""
    plain = Path(sys.executable).with_name("python")
    is_alias = sys.prefix != sys.base_prefix and sys.platform != "win32" and plain.exists()
    python = str(plain) if is_alias else without_console(sys.executable)
    return unredirected(python) if sys.platform == "win32" else python
