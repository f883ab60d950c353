"""The snapshot before a run, and its changes after. Only files whose stamp differs are read."""

import contextlib
import os
import sqlite3
import stat
import time
from collections.abc import Callable, Iterable, Iterator

from runner.snapshots.archive import Archive
from runner.snapshots.contents import HUGE, Contents, is_copy
from runner.snapshots.look import Listing, look
from runner.snapshots.scope import Scope, name_in
from runner.snapshots.versions import (
    ENTERED,
    GIT,
    REBUILDABLE,
    UNREAD,
    Change,
    Version,
    parents,
    repository_of,
    same,
)

COPIED_BYTES = 2**30
"""Of the files as they are now. The smallest come first."""
COARSEST_TIMES = 2 * 10**9
"""Nanoseconds within which two edits can get the same times, as on a FAT drive."""
_READ_AGAIN = 0


def before_run(
    archive: Archive, scope: Scope, job: str, run_id: str, check: Callable[[], None] = lambda: None
) -> Listing:
    """`check` is called often, and may raise to give up."""
    archive.set_room_aside()
    listing = look(scope, check)
    _take_in(archive, scope, listing, archive.folders(), COPIED_BYTES, check)
    archive.open_run(job, run_id)
    archive.tidy_and_commit()
    return listing


def after_run(
    archive: Archive, scope: Scope, job: str, run_id: str, died: float | None = None
) -> tuple[list[Change], list[str]]:
    """Its changes, and its commits in the workdir's own repository. It can be repeated.

    `died` is when the runner of a dead run was last seen alive.
    """
    if not archive.is_open(job, run_id):
        return archive.changes(job, run_id), []
    try:
        return _close(archive, scope, job, run_id, died, COPIED_BYTES)
    except (OSError, sqlite3.OperationalError):
        # The run may have filled the disk itself. What it destroyed is kept already.
        archive.roll_back_and_make_room()
    return _close(archive, scope, job, run_id, died, 0)


def version_of(facts: os.stat_result, content: str) -> Version:
    if stat.S_ISDIR(facts.st_mode):
        return Version(facts.st_mode, 0, 0, content)
    mtime = max(min(facts.st_mtime_ns, 2**63 - 1), -(2**63))
    return Version(facts.st_mode, facts.st_size, mtime, content)


def last_touched(facts: os.stat_result) -> float:
    """Windows has no change time, and gives the time of creation in its place."""
    return max(facts.st_ctime, facts.st_mtime) if os.name == "nt" else facts.st_ctime


def secret_test(scope: Scope) -> Callable[[str, os.stat_result], bool]:
    """Whether a file is a `secrets` file, under any name."""
    names, files = {name_in(scope.root, path) for path in scope.secrets}, set()
    for path in scope.secrets:
        with contextlib.suppress(OSError):
            facts = os.stat(path)
            files.add((facts.st_dev, facts.st_ino))
    return lambda path, facts: path in names or (facts.st_dev, facts.st_ino) in files


def _close(
    archive: Archive, scope: Scope, job: str, run_id: str, died: float | None, most: int
) -> tuple[list[Change], list[str]]:
    folders = archive.folders()
    entered = {"", *(path for path, content in folders.items() if content == ENTERED)}
    unread = {path for path, content in folders.items() if content == UNREAD}
    listing = look(scope, entered=entered, closed=unread)
    found = _take_in(archive, scope, listing, folders, most, lambda: None)
    changes = [change for change in found if _counts(change, listing)]
    if died is not None:
        changes = [each._replace(is_unsure=_is_later(scope, each, died)) for each in changes]
    # The user's repository is never written to. One that is gone or new as a whole is no longer
    # or not yet theirs.
    in_git = []
    if not any(each.path == GIT and not (each.before and each.after) for each in changes):
        in_git = [each for each in changes if repository_of(each.path) == GIT]
        changes = [each for each in changes if repository_of(each.path) != GIT]
    archive.close_run(job, run_id, sorted(changes))
    commits = list(_commits_in(in_git, archive.contents))
    archive.tidy_and_commit()
    return sorted(changes), commits


def _counts(change: Change, listing: Listing) -> bool:
    path, before, after, _ = change
    if same(before, after) or {each.content for each in (before, after) if each} == {REBUILDABLE}:
        return False
    return bool(after) or listing.closed.keys().isdisjoint(parents(path))


def _is_later(scope: Scope, change: Change, died: float) -> bool:
    """Bringing back what is gone overwrites nothing, so only what is there can be in doubt."""
    if change.after is None or change.after.is_folder:
        return False
    with contextlib.suppress(OSError):
        if last_touched(os.lstat(os.path.join(scope.root, change.path))) > died:
            return True
    return False


def _take_in(
    archive: Archive,
    scope: Scope,
    listing: Listing,
    folders: dict[str, str],
    most: int,
    check: Callable[[], None],
) -> list[Change]:
    """Bring the archive's files up to the listing. Returns all that it looked at again."""
    known, stamps, closed = archive.stamps(), listing.stamps, listing.closed
    stale = {path for path, stamp in stamps.items() if known.get(path) != stamp}
    stale |= {path for path, was in folders.items() if closed.get(path, ENTERED) != was}
    present = _facts(scope.root, stale & stamps.keys())
    gone = (known.keys() - stamps.keys()) | ((stale & known.keys()) - present.keys())
    old = {path: archive.version(path) for path in (*gone, *present) if path in known}
    changes = [Change(path, old[path], None) for path in gone]
    freed = sum(each.size for each in old.values() if each and is_copy(each.content))
    room = most + freed - archive.copied_bytes() if present and most else -1
    is_secret, now = secret_test(scope), time.time_ns()
    # One that was moved has its size and time still.
    moved_secrets = {
        (was.size, was.mtime)
        for path in scope.secrets
        if (was := old.get(name_in(scope.root, path)))
    }
    for path in sorted(present, key=lambda p: (bool(repository_of(p)), present[p].st_size)):
        check()
        facts, content = present[path], UNREAD
        if stat.S_ISDIR(facts.st_mode):
            content = closed.get(path, ENTERED)
        elif not (is_secret(path, facts) or (facts.st_size, facts.st_mtime_ns) in moved_secrets):
            full, fits = os.path.join(scope.root, path), facts.st_size <= room
            # A link would change the repository's own files, if only their times.
            if (fits and facts.st_size < HUGE) or not repository_of(path):
                content = archive.contents.keep(full, facts, may_copy=fits)
            room -= facts.st_size if fits and facts.st_size < HUGE else 0
            if content == UNREAD or abs(now - facts.st_mtime_ns) < COARSEST_TIMES:
                stamps[path] = _READ_AGAIN
        changes.append(Change(path, old.get(path), version_of(facts, content)))
    archive.update(changes, stamps)
    return changes


def _facts(root: str, paths: Iterable[str]) -> dict[str, os.stat_result]:
    found = {}
    for path in paths:
        try:
            found[path] = os.lstat(os.path.join(root, path))
        except (FileNotFoundError, NotADirectoryError):
            continue
    return found


def _commits_in(changes: list[Change], contents: Contents) -> Iterator[str]:
    """From the lines that the run added to the reflog, so that no git is needed."""
    for path, before, after, _ in changes:
        if path == f"{GIT}/logs/HEAD" and after:
            old, new = (before and contents.read(before)) or b"", contents.read(after) or b""
            for line in new[len(old) :].splitlines() if new.startswith(old) else ():
                ids, _tab, message = line.decode(errors="replace").partition("\t")
                action, _colon, subject = message.partition(": ")
                if action.startswith(("commit", "cherry-pick", "revert")):
                    yield f"{ids.partition(' ')[2][:7]} {subject}"
