"""Listing a workdir, without reading any file."""

import contextlib
import os
import stat
import sys
from collections import deque
from collections.abc import Callable, Container
from typing import NamedTuple

from runner.snapshots.scope import Scope, name_in
from runner.snapshots.versions import GIT, REBUILDABLE, UNREAD

MOST_PATHS = 200_000
DRAFT = ".heartbeats-undo-draft"
REBUILT = frozenset(
    {"node_modules", "__pycache__", ".cache", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox"}
)
_MARKS_OF_REBUILT = frozenset({"pyvenv.cfg", "CACHEDIR.TAG"})
_PROGRAMS_DATA = ("Library", "AppData", "snap")
_TYPES = (stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR)


class Listing(NamedTuple):
    stamps: dict[str, int]
    closed: dict[str, str]
    """The folders that were not entered: `REBUILDABLE`, or else `UNREAD`."""
    overflow: list[str]
    """Those of them that came after the limit."""


def stamp_of(facts: os.stat_result) -> int:
    """Differs whenever the file may have. The change time catches a time that was put back."""
    return hash((facts.st_mode, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns, facts.st_ino))


def look(
    scope: Scope,
    check: Callable[[], None] = lambda: None,
    entered: Container[str] = (),
    closed: Container[str] = (),
) -> Listing:
    """The shallowest first, so that a limit costs the depths of a huge folder and not its top.

    The look after a run is given what the one before it `entered` and left `closed`, and does the
    same, so that nothing seems to have come or gone because a limit or a mark moved.
    """
    found, ours = Listing({}, {}, []), {name_in(scope.root, path) for path in scope.ours}
    home, waiting, last = name_in(scope.root, scope.home), deque([""]), deque[str]()
    most = MOST_PATHS * (2 if entered else 1)
    while waiting or last:
        check()
        folder = (waiting or last).popleft()
        is_new = bool(folder) and folder not in entered
        if is_new and (why := _why_closed(folder, home, ours, closed)) is not None:
            found.closed[folder] = why
        elif is_new and len(found.stamps) >= most:
            found.closed[folder] = UNREAD
            found.overflow.append(folder)
        else:
            for inner in _enter(scope.root, folder, is_new, found):
                (last if f"/{GIT}/" in f"/{inner}/" else waiting).append(inner)
    for path in scope.extra:
        with contextlib.suppress(OSError):
            if stat.S_ISREG((facts := os.lstat(path)).st_mode):
                found.stamps[path] = stamp_of(facts)
    return found


def _why_closed(folder: str, home: str, ours: set[str], closed: Container[str]) -> str | None:
    parent, _, name = folder.rpartition("/")
    if folder in ours or (name in REBUILT and f"/{GIT}/" not in f"/{folder}"):
        return REBUILDABLE
    # Browsers and the like write there all day, and an undo must not set them back.
    is_programs = parent == home and (name.startswith(".") or name in _PROGRAMS_DATA)
    return UNREAD if is_programs or folder in closed else None


def _enter(root: str, folder: str, may_skip: bool, found: Listing) -> list[str]:
    """Returns the folders in it."""
    prefix, inner, stamps = f"{folder}/" if folder else "", [], {}
    try:
        with os.scandir(os.path.join(root, folder)) as entries:
            for entry in entries:
                if may_skip and entry.name in _MARKS_OF_REBUILT:
                    found.closed[folder] = REBUILDABLE
                    return []
                try:
                    facts = entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue
                kind = stat.S_IFMT(facts.st_mode)
                if kind in _TYPES and entry.name != DRAFT:
                    stamps[prefix + entry.name] = stamp_of(facts)
                    if kind == stat.S_IFDIR:
                        inner.append((prefix + entry.name, is_junction(facts)))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError:
        if not folder:
            raise
        found.closed[folder] = UNREAD
        return []
    found.stamps.update(stamps)
    found.closed.update((path, UNREAD) for path, leads_away in inner if leads_away)
    return sorted(path for path, leads_away in inner if not leads_away)


def is_junction(facts: os.stat_result) -> bool:
    if sys.platform == "win32":
        return facts.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT
    return False
