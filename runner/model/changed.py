"""What a record says about the files that its run changed."""

from collections.abc import Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from runner.model.text import counted, one_line

MOST_NAMED = 10


class Harm(StrEnum):
    DELETED = auto()
    EMPTIED = auto()
    REPLACED = auto()
    UNCOVERED = auto()
    """Changed in any way, with no copy to bring back."""


class Harmed(NamedTuple):
    harm: Harm
    files: int
    paths: tuple[str, ...]
    """The first few."""


class Changed(NamedTuple):
    job: str
    """As it was called then, which is how the store knows it."""
    root: str
    """The real path of the folder that it worked in."""
    files: int = 0
    harmed: tuple[Harmed, ...] = ()
    in_worktree: bool = False
    branch: str | None = None
    """The one that a run in a worktree left."""
    commits: tuple[str, ...] = ()
    """Each as its short id and its subject, the oldest first."""
    means: tuple[str, ...] = ()
    """What it was allowed that may reach beyond this machine."""
    undoes: str | None = None
    """The run that this took back, if it is an undo."""

    def as_fields(self) -> dict[str, object]:
        return self._asdict() | {"harmed": [each._asdict() for each in self.harmed]}

    @property
    def uncovered(self) -> tuple[str, ...]:
        return next((each.paths for each in self.harmed if each.harm == Harm.UNCOVERED), ())

    @property
    def in_words(self) -> str:
        parts = [f"changed {counted(self.files, 'file')}"] if self.files else []
        for harm, files, paths in self.harmed:
            more = f" and {files - len(paths):,} more" if files > len(paths) else ""
            verb = "kept no copy of" if harm == Harm.UNCOVERED else harm
            parts.append(f"{verb} {', '.join(one_line(path, 120) for path in paths)}{more}")
        if self.commits:
            where = f" on {self.branch}" if self.branch else ""
            parts.append(f"made {counted(len(self.commits), 'commit')}{where}")
        return "; ".join(parts)


def summed(changes: Sequence[Changed]) -> Changed:
    """Several runs' changes as one. A file that two of them changed counts twice."""
    harmed = []
    for harm in Harm:
        if found := [each for change in changes for each in change.harmed if each.harm == harm]:
            paths = tuple(dict.fromkeys(path for each in found for path in each.paths))
            unnamed = sum(each.files - len(each.paths) for each in found)
            harmed.append(Harmed(harm, len(paths) + unnamed, paths[:MOST_NAMED]))
    commits = tuple(commit for change in changes for commit in change.commits)
    files = sum(change.files for change in changes)
    return changes[0]._replace(files=files, harmed=tuple(harmed), commits=commits, branch=None)
