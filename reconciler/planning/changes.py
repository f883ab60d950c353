"""Desired and actual state as one type, and the difference between them. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from enum import StrEnum, auto
from typing import NamedTuple

from renderers.entry import Entry, Marker
from runner.model import CHAT, Applied
from runner.store import JobFolder, is_chat_folder


class Installed(NamedTuple):
    """One job on one scheduler. On the actual side any part may be missing."""

    job: str
    scheduler: str
    marker: Marker | None
    """None for an entry that heartbeats did not make."""
    entry: Entry | None
    applied: Applied | None
    is_indexed: bool = True
    """Whether the user's list of applied jobs has it right."""

    @property
    def is_chat_reader(self) -> bool:
        """A job may have its name too."""
        return bool(
            self.job == CHAT and self.marker and is_chat_folder(JobFolder(self.marker.folder))
        )


class Action(StrEnum):
    CREATE = auto()
    UPDATE = auto()
    DELETE = auto()
    RENAME = auto()


class Change(NamedTuple):
    job: str
    before: Installed | None
    after: Installed | None

    @property
    def action(self) -> Action:
        if self.after is None:
            return Action.DELETE
        if self.before and self.before.job != self.job:
            return Action.RENAME
        had_entry = self.before is not None and self.before.entry is not None
        return Action.UPDATE if had_entry or self.after.entry is None else Action.CREATE


def changes_between(
    desired: Mapping[str, Installed], actual: Iterable[Installed], renames: Mapping[str, Installed]
) -> list[Change]:
    """Deletions come first. An interrupted move can have left one job on two schedulers."""
    by_job = defaultdict[str, list[Installed]](list)
    for installed in actual:
        by_job[installed.job].append(installed)
    former, changes = former_names(desired, renames), []
    for job, after in desired.items():
        before = counterpart(by_job[former[job]], after.scheduler) if job in former else None
        if before:
            by_job[before.job].remove(before)
        if before != after:
            changes.append(Change(job, before, after))
    return [Change(job, left, None) for job in sorted(by_job) for left in by_job[job]] + changes


def former_names(jobs: Iterable[str], renames: Mapping[str, Installed]) -> dict[str, str]:
    """The name that each job has now. One that takes a name which a rename frees has none."""
    freed = {source.job for source in renames.values()}
    renamed = {job: source.job for job, source in renames.items()}
    return {job: job for job in jobs if job not in freed} | renamed


def counterpart(candidates: list[Installed], scheduler: str) -> Installed | None:
    """Of one job's installations, the one that a desired job on this scheduler replaces."""
    return min(candidates, key=lambda other: other.scheduler != scheduler, default=None)


class Batch(NamedTuple):
    """All that changes on one scheduler, by job."""

    old: dict[str, Entry]
    new: dict[str, Entry]

    @property
    def gone(self) -> list[Entry]:
        return [entry for job, entry in self.old.items() if job not in self.new]


def batches_of(changes: Iterable[Change]) -> dict[str, Batch]:
    batches = defaultdict[str, Batch](lambda: Batch({}, {}))
    for job, before, after in changes:
        if before and after and (before.scheduler, before.entry) == (after.scheduler, after.entry):
            continue
        if before and before.entry:
            batches[before.scheduler].old[before.job] = before.entry
        if after and after.entry:
            batches[after.scheduler].new[job] = after.entry
    return batches
