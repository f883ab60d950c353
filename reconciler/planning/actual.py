"""What is installed now: the schedulers' entries, each with its `job.json`."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from reconciler.config.config import Config
from reconciler.config.home import default_state_dir, folder_for
from reconciler.errors import CannotProceed
from reconciler.planning.changes import Installed
from reconciler.planning.whereabouts import Whereabouts, whereabouts
from renderers import NAMES, scheduler_named
from renderers.entry import Entry, Marker
from renderers.scheduler import SchedulerError
from runner.model import CHECK, WATCHDOG, Applied, Job
from runner.store import (
    Damaged,
    JobFolder,
    TooNew,
    finish_renames,
    listing_of,
    load_applied,
    readable_index,
)

_PLACELESS_KEYS = ("schedule", "prompt", "skill", "command")


class ActualState:
    """Reads each job folder once, and each scheduler once."""

    def __init__(self, config: Config, home: Path) -> None:
        self.config = config
        finish_renames(home)
        self.index = readable_index(home)
        self.whereabouts = cache(lambda file: whereabouts(file, self.index.disks))
        self.stored = cache(readable_job)
        self.is_this_file = cache(lambda file: _is_same_file(file, config.path))
        self.unreachable: list[str] = []
        self.checks: dict[str, Entry] = {}
        folders = {job: str(folder_for(config, home, job).path) for job in config.jobs}
        folders |= {job: listing.folder for job, listing in self.index.jobs.items()}
        if not self.index.jobs:
            # A lost list must not hide the jobs that this file has dropped, or other files'.
            for place in {default_state_dir(home), config.state_dir or default_state_dir(home)}:
                folders |= {p.parent.name: str(p.parent) for p in place.glob("*/job.json")}
        self.known = {
            folder: applied
            for job, folder in folders.items()
            if (applied := self.stored(folder)) and applied.job.name == job
        }
        applied_names = {applied.job.name for applied in self.known.values()}
        self._names = {*config.jobs}
        self._names |= {j.was for n, j in config.jobs.items() if j.was and n not in applied_names}
        self.scheduler = self._choose_scheduler()

    def applied_from_this_file(self) -> Iterator[Applied]:
        return (each for each in self.known.values() if self._claims(each.job.name, each.file))

    def owns(self, installed: Installed, *, to_delete: bool) -> bool:
        job, _, marker, _, applied, _ = installed
        if installed.is_chat_reader:
            return True
        if marker is None or not self._claims(job, marker.file):
            return False
        if to_delete and job != WATCHDOG and not self.is_this_file(marker.file):
            # The other file may only be on a disk that is out. A shared name is too little.
            mine = self.config.jobs.get(job)
            return applied is not None and mine is not None and is_alike(applied.job, mine)
        return True

    def is_unmanaged(self, other: Installed) -> bool:
        """Whether it is sure that no file looks after it."""
        return other.marker is None or self.whereabouts(other.marker.file) is Whereabouts.GONE

    def read(self) -> list[Installed]:
        remembered = {applied.scheduler for applied in self.known.values()}
        remembered |= {listing.scheduler for listing in self.index.jobs.values()}
        every = [
            self._installed(scheduler, entry)
            for scheduler in NAMES
            if scheduler in {self.scheduler, *remembered, *self.index.left_behind}
            for entry in self._entries(scheduler)
        ]
        with_entry = {installed.marker.folder for installed in every if installed.marker}
        for folder, applied in self.known.items():
            if folder not in with_entry:
                job, marker = applied.job.name, Marker(applied.file, folder)
                indexed = self._is_indexed(folder, applied)
                every.append(Installed(job, applied.scheduler, marker, None, applied, indexed))
        return every

    def _claims(self, job: str, file: str) -> bool:
        """A file that has moved keeps the entries that it still names."""
        if job == WATCHDOG or self.is_this_file(file):
            return True
        return job in self._names and self.whereabouts(file).may_have_moved

    def _choose_scheduler(self) -> str:
        name, fix = self.config.scheduler, "Correct `scheduler` in the file, or remove it."
        if name == "auto":
            name = next((applied.scheduler for applied in self.applied_from_this_file()), "")
            if not name:
                return _first_available()
            fix = "This file's jobs are there. To move them, name another `scheduler` in the file."
        if reason := scheduler_named(name).unavailable():
            raise CannotProceed(f"{name} cannot be used: {reason}.\n{fix}")
        return name

    def _entries(self, name: str) -> Iterator[Entry]:
        scheduler = scheduler_named(name)
        try:
            entries = scheduler.read()
            if check := entries.pop(CHECK, None):
                self.checks[name] = check
            yield from entries.values()
        except SchedulerError:
            # Jobs must be able to leave a scheduler that is gone for good.
            if name == self.scheduler or not scheduler.unavailable():
                raise
            self.unreachable.append(name)

    def _installed(self, scheduler: str, entry: Entry) -> Installed:
        marker = entry.marker
        # A copy of our entry under another name must not pass for the job whose folder it names.
        if marker is None or os.path.basename(marker.folder) != entry.job:
            return Installed(entry.job, scheduler, None, entry, None)
        applied = self.stored(marker.folder)
        indexed = applied is None or self._is_indexed(marker.folder, applied)
        return Installed(entry.job, scheduler, marker, entry, applied, indexed)

    def _is_indexed(self, folder: str, applied: Applied) -> bool:
        return self.index.jobs.get(applied.job.name) == listing_of(folder, applied)


def is_alike(one: Job, other: Job) -> bool:
    """Whether two files' jobs could be one job, before and after its file moved."""
    return all(getattr(one, key) == getattr(other, key) for key in _PLACELESS_KEYS)


def readable_job(folder: str) -> Applied | None:
    try:
        return load_applied(JobFolder(folder))
    except TooNew:
        raise
    except Damaged:
        return None


def _is_same_file(file: str, path: Path) -> bool:
    """By identity too, since macOS and Windows take one path in any case."""
    try:
        return file == str(path) or path.samefile(file)
    except OSError:
        return False


def _first_available() -> str:
    for scheduler in map(scheduler_named, NAMES):
        if not (reason := scheduler.unavailable()):
            break
        if scheduler.is_the_systems_own():
            raise CannotProceed(
                f"{scheduler.name} cannot be used: {reason}.\n"
                "To do without it, name another `scheduler` in the file."
            )
    return scheduler.name
