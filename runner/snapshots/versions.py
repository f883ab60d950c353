"""What is at a path, and how that changed."""

import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

GIT = ".git"
UNREAD = ""
"""The content of a file that was not read, or of a folder that was not entered."""
ENTERED = "entered"
REBUILDABLE = "rebuildable"


class Version(NamedTuple):
    mode: int
    size: int
    mtime: int
    """Nanoseconds."""
    content: str
    """Its name in the store. For a folder, whether it was entered."""

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


class Change(NamedTuple):
    path: str
    """With forward slashes, below the workdir. Absolute for a checklist that is elsewhere."""
    before: Version | None
    after: Version | None
    is_unsure: bool = False
    """It was made after the runner had died, so it may be a person's."""

    @property
    def changes_kind(self) -> bool:
        before, after = self.before, self.after
        return bool(before and after and stat.S_IFMT(before.mode) != stat.S_IFMT(after.mode))


def same_content(one: Version | None, other: Version | None) -> bool:
    if one is None or other is None:
        return one is other
    if stat.S_IFMT(one.mode) != stat.S_IFMT(other.mode):
        return False
    if one.is_folder:
        return True
    # A large file may have been named by its hash once and by its size and time later.
    if one.content and other.content and ("-" in one.content) == ("-" in other.content):
        return one.content == other.content
    return (one.size, one.mtime) == (other.size, other.mtime)


def same(one: Version | None, other: Version | None) -> bool:
    """A bare `touch` is no change, and a link's own mode means nothing."""
    if one and other and not one.is_link and one.mode != other.mode:
        return False
    return same_content(one, other)


def parents(path: str) -> Iterator[str]:
    """The nearest first."""
    while path := path.rpartition("/")[0]:
        yield path


def repository_of(path: str) -> str | None:
    """The `.git` that this path is, or is in."""
    start, found, _ = f"/{path}/".partition(f"/{GIT}/")
    return f"{start}/{GIT}"[1:] if found else None


def moves(changes: Iterable[Change]) -> dict[str, Change]:
    """The deletion that each moved file came from, by its new path."""
    files = [change for change in changes if not repository_of(change.path)]
    gone = defaultdict[int, list[Change]](list)
    by_content = defaultdict[str, dict[str, Change]](dict)
    for change in files:
        if (old := change.before) and not change.after and not old.is_folder and old.size:
            gone[old.mtime].append(change)
            if old.content:
                by_content[old.content][change.path] = change
    found: dict[str, Change] = {}
    taken = set[str]()
    for path, before, after, _ in files:
        if after is None or after.is_folder or same_content(before, after):
            continue
        # A move keeps the time, which tells equal files apart and is all that an unread one has.
        alike = (each for each in gone.get(after.mtime, ()) if each.path not in taken)
        origin = next((each for each in alike if same_content(each.before, after)), None)
        origin = origin or next(iter(by_content[after.content].values()), None)
        if origin and origin.before and same_content(origin.before, after):
            found[path] = origin
            taken.add(origin.path)
            by_content[origin.before.content].pop(origin.path, None)
    return found
