"""Desired and actual state as one type, and the difference between them. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from enum import StrEnum, auto
from typing import NamedTuple

from renderers.entry import Entry, Marker
from runner.model import Applied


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


class Action(StrEnum):
    CREATE = auto()
    UPDATE = auto()
    DELETE = auto()


class Change(NamedTuple):
    job: str
    before: Installed | None
    after: Installed | None

    @property
    def action(self) -> Action:
        if self.after is None:
            return Action.DELETE
        had_entry = self.before is not None and self.before.entry is not None
        return Action.UPDATE if had_entry or self.after.entry is None else Action.CREATE


def changes_between(desired: Mapping[str, Installed], actual: Iterable[Installed]) -> list[Change]:
    """Deletions come first. An interrupted move can have left one job on two schedulers."""
    by_job = defaultdict[str, list[Installed]](list)
    for installed in actual:
        by_job[installed.job].append(installed)
    changes = []
    for job, after in desired.items():
        before = counterpart(by_job[job], after.scheduler)
        if before:
            by_job[job].remove(before)
        if before != after:
            changes.append(Change(job, before, after))
    return [Change(job, left, None) for job in sorted(by_job) for left in by_job[job]] + changes


def counterpart(candidates: list[Installed], scheduler: str) -> Installed | None:
    """Of one job's installations, the one that a desired job on this scheduler replaces."""
    return min(candidates, key=lambda other: other.scheduler != scheduler, default=None)
