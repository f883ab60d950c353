"""A run's changes as a person reads them: moves joined, and a repository as one item."""

import stat
from collections.abc import Iterable
from enum import StrEnum, auto
from typing import NamedTuple

from runner.model.changed import Harm
from runner.snapshots.contents import Contents
from runner.snapshots.versions import Change, Version, moves, parents, repository_of, same_content

_MOST_COMPARED = 500


class ChangeKind(StrEnum):
    ADDED = auto()
    CHANGED = auto()
    DELETED = auto()
    MOVED = auto()


class Difference(NamedTuple):
    path: str
    change: ChangeKind
    before: Version | None
    """What was at `path`."""
    after: Version | None
    origin: str | None = None
    """Where a moved file was."""
    harm: Harm | None = None
    is_covered: bool = True
    """Whether what was there can be brought back."""
    is_unsure: bool = False


def differences(changes: list[Change], contents: Contents) -> list[Difference]:
    origins, found = moves(changes), dict[str, Difference]()
    moved = {origin.path for origin in origins.values()}
    implied = {parent for change in changes for parent in parents(change.path)}
    by_path = {change.path: change for change in changes}
    for number, change in enumerate(changes):
        path, before, after, is_unsure = change
        is_covered = before is None or same_content(before, after) or contents.holds(before)
        if repository := repository_of(path):
            whole = found.get(repository) or _repository(repository, by_path.get(repository))
            found[repository] = whole._replace(
                is_covered=whole.is_covered and is_covered, is_unsure=whole.is_unsure or is_unsure
            )
        elif path not in moved and not (path in implied and _only_comes_or_goes(change)):
            origin = origins.get(path)
            kind = ChangeKind.MOVED if origin else _kind(change)
            harm = _harm(change, bool(origin), contents if number < _MOST_COMPARED else None)
            found[path] = Difference(
                path, kind, before, after, origin and origin.path, harm, is_covered, is_unsure
            )
    return list(found.values())


def _only_comes_or_goes(change: Change) -> bool:
    """A folder that does so with its files needs no line of its own."""
    versions = [version for version in (change.before, change.after) if version]
    return len(versions) == 1 and versions[0].is_folder


def _repository(path: str, own: Change | None) -> Difference:
    folder = Version(stat.S_IFDIR, 0, 0, "")
    own = own or Change(path, folder, folder)
    harm = None if own.after else Harm.DELETED
    return Difference(path, _kind(own), own.before, own.after, harm=harm)


def _kind(change: Change) -> ChangeKind:
    if change.before and change.after:
        return ChangeKind.CHANGED
    return ChangeKind.ADDED if change.after else ChangeKind.DELETED


def _harm(change: Change, is_moved_over: bool, contents: Contents | None) -> Harm | None:
    _, before, after, _ = change
    if before is None or same_content(before, after):
        return None
    if after is None:
        return Harm.DELETED
    if is_moved_over or change.changes_kind:
        return Harm.REPLACED
    if not after.size:
        return Harm.EMPTIED
    if contents and (old := contents.read(before)) and (new := contents.read(after)):
        # A line that grew at its end is still there.
        is_gone = not new.startswith(old.rstrip()) and set(_lines(old)).isdisjoint(_lines(new))
        return Harm.REPLACED if is_gone else None
    return None


def _lines(data: bytes) -> Iterable[bytes]:
    return filter(None, map(bytes.strip, data.split(b"\n")))
