"""Taking a run's changes back: first what can be, then doing it.

Each file is replaced in one step, and one that is as it was is passed over, so an undo that was
killed is finished by asking for it again.
"""

import contextlib
import errno
import os
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum, auto
from functools import partial
from typing import NamedTuple

from runner.snapshots.archive import Archive
from runner.snapshots.capture import last_touched, secret_test, version_of
from runner.snapshots.contents import Contents, name_now
from runner.snapshots.look import DRAFT, is_junction, stamp_of
from runner.snapshots.scope import Scope
from runner.snapshots.versions import (
    ENTERED,
    UNREAD,
    Change,
    Version,
    moves,
    parents,
    repository_of,
    same,
    same_content,
)
from runner.store.files import patiently


class Why(StrEnum):
    """A path is left alone."""

    CHANGED_SINCE = auto()
    UNSURE = auto()
    NOT_KEPT = auto()
    IN_THE_WAY = auto()
    """Something stands where its folder was, or its place is a folder that holds other files."""
    ONLY_COPY = auto()
    """It was moved here, and cannot go back."""
    FAILED = auto()


class Left(NamedTuple):
    path: str
    why: Why
    detail: str = ""


class Restoration(NamedTuple):
    steps: list[Change]
    """From what is there now to what was."""
    left: list[Left]
    stamps: dict[str, int]
    """Of what is there now."""


class _Present:
    """What is at a path now. It follows no link, and tells `a` from `A` on any disk."""

    def __init__(self, root: str) -> None:
        self.root, self._names = root, dict[str, set[str]]()

    def names(self, folder: str) -> set[str]:
        if folder not in self._names:
            self._names[folder] = set()
            if not folder or self.is_folder(folder):
                with contextlib.suppress(OSError):
                    self._names[folder] = set(os.listdir(os.path.join(self.root, folder))) - {DRAFT}
        return self._names[folder]

    def facts(self, path: str) -> os.stat_result | None:
        folder, _, name = path.rpartition("/")
        if os.path.isabs(path) or name in self.names(folder):
            with contextlib.suppress(OSError):
                return os.lstat(os.path.join(self.root, path))
        return None

    def is_folder(self, path: str) -> bool:
        facts = self.facts(path)
        return bool(facts and stat.S_ISDIR(facts.st_mode) and not is_junction(facts))

    def version(self, change: Change) -> tuple[Version | None, int]:
        if (facts := self.facts(change.path)) is None:
            return None, 0
        content = ENTERED if stat.S_ISDIR(facts.st_mode) else UNREAD
        if stat.S_ISREG(facts.st_mode) or stat.S_ISLNK(facts.st_mode):
            like = filter(None, (change.before, change.after))
            content = name_now(os.path.join(self.root, change.path), facts, like)
        return version_of(facts, content), stamp_of(facts)

    def touched_since(self, folder: str, instant: float, but: set[str]) -> bool:
        for path in (f"{folder}/{name}" for name in self.names(folder)):
            if self.is_folder(path):
                if self.touched_since(path, instant, but):
                    return True
            elif path not in but and (facts := self.facts(path)) and last_touched(facts) > instant:
                return True
        return False


def is_as_left(root: str, changes: Iterable[Change]) -> set[str]:
    """The paths that nobody has changed since."""
    present = _Present(root)
    return {each.path for each in changes if same(present.version(each)[0], each.after)}


def chosen(changes: list[Change], paths: Iterable[str]) -> list[Change]:
    """Those at or below the paths, with the other end of a move and the folders that they need."""
    named = {repository_of(path) or path for path in paths}
    if "" in named:
        return changes
    picked = {c.path for c in changes if c.path in named or not named.isdisjoint(parents(c.path))}
    for path, origin in moves(changes).items():
        if path in picked or origin.path in picked:
            picked |= {path, origin.path}
    above = {parent for path in picked for parent in parents(path)}
    return [c for c in changes if c.path in picked or (c.path in above and c.before != c.after)]


def plan_restoration(
    root: str, changes: list[Change], contents: Contents, ended: float, *, unsure: bool = False
) -> Restoration:
    present, origins = _Present(root), moves(changes)
    steps, left, stamps = dict[str, Change](), dict[str, Why](), dict[str, int]()
    became = {origins[c.path].path: c.after for c in changes if c.path in origins}
    for change in changes:
        path, wanted = change.path, change.before
        now, stamps[path] = present.version(change)
        if same(now, wanted):
            continue
        if not (same(now, change.after) or _is_half_undone(change, now, became.get(path))):
            left[path] = Why.CHANGED_SINCE
        elif change.is_unsure and not unsure:
            left[path] = Why.UNSURE
        else:
            steps[path] = Change(path, now, wanted)

    def leave(path: str, why: Why) -> None:
        if steps.pop(path, None):
            left[path] = why

    renamed = {origin.path for origin in _renames(list(steps.values())).values()}
    for path, now, wanted, _ in list(steps.values()):
        if wanted and not (path in renamed or same_content(now, wanted) or contents.holds(wanted)):
            leave(path, Why.NOT_KEPT)
    _whole_repositories(present, changes, steps, left, ended)
    count = -1
    while count != (count := len(steps)):
        for path, why in list(_hindered(present, steps, left, origins, contents)):
            leave(path, why)
    # A new folder that stays for the sake of what is in it is no news.
    new_folders = {c.path for c in changes if not c.before and c.after and c.after.is_folder}
    named = (
        Left(path, why)
        for path, why in sorted(left.items())
        if not (why == Why.IN_THE_WAY and path in new_folders)
    )
    return Restoration(list(steps.values()), list(named), stamps)


def _is_half_undone(change: Change, now: Version | None, moved: Version | None) -> bool:
    """What a killed undo leaves: a gap where the kind changes, or what is back without its mode."""
    if now is None:
        return change.changes_kind
    folders = [each for each in (change.before, change.after) if each and each.is_folder]
    return same(now, moved) or any(now.mode == folder.mode | stat.S_IRWXU for folder in folders)


def _whole_repositories(
    present: _Present,
    changes: list[Change],
    steps: dict[str, Change],
    left: dict[str, Why],
    ended: float,
) -> None:
    """Half a `.git` is a broken one, and a later commit may need the objects of the run's."""
    members = defaultdict[str, set[str]](set)
    for change in changes:
        if repository := repository_of(change.path):
            members[repository].add(change.path)
    for repository, paths in members.items():
        why = next((left[path] for path in sorted(paths) if path in left), None)
        if not why and paths & steps.keys() and present.touched_since(repository, ended, paths):
            why = Why.CHANGED_SINCE
        if why:
            for path in paths:
                steps.pop(path, None)
                left.pop(path, None)
            left[repository] = why


def _hindered(
    present: _Present,
    steps: dict[str, Change],
    left: dict[str, Why],
    origins: dict[str, Change],
    contents: Contents,
) -> Iterator[tuple[str, Why]]:
    def will_be_folder(path: str) -> bool:
        if step := steps.get(path):
            return bool(step.after and step.after.is_folder)
        return present.is_folder(path) or present.facts(path) is None

    renamed = {origin.path for origin in _renames(list(steps.values())).values()}
    folders = {parent for path in steps if not os.path.isabs(path) for parent in parents(path)}
    blocked = {folder for folder in folders if not will_be_folder(folder)}
    for path, now, wanted, _ in steps.values():
        if wanted and not blocked.isdisjoint(parents(path)):
            yield path, Why.IN_THE_WAY
        elif path in origins and origins[path].path in left:
            yield path, Why.ONLY_COPY
        elif now and now.is_folder and not (wanted and wanted.is_folder):
            if any(f"{path}/{name}" not in steps for name in present.names(path)):
                yield path, Why.IN_THE_WAY
        elif wanted and not now and path not in renamed and not contents.holds(wanted):
            yield path, Why.NOT_KEPT


def _renames(steps: list[Change]) -> dict[str, Change]:
    """The step that brings a file back, by the path where it is now. A rename does both."""
    by_path = {step.path: step for step in steps}
    pairs = moves(steps).items()
    return {origin.path: by_path[path] for path, origin in pairs if not by_path[path].before}


def keep_present(archive: Archive, scope: Scope, planned: Restoration) -> Restoration:
    """What is about to be overwritten or removed, so that the undo can be undone."""
    steps, left = [], list(planned.left)
    renamed, is_secret = _renames(planned.steps), secret_test(scope)
    for step in planned.steps:
        path, now, wanted, _ = step
        is_lost = path not in renamed and not same_content(now, wanted)
        if now and is_lost and not archive.contents.holds(now):
            facts = os.lstat(full := os.path.join(scope.root, path))
            name = UNREAD
            if not is_secret(path, facts):
                name = archive.contents.keep(full, facts, may_copy=True, must=True)
            if name == UNREAD:
                left.append(Left(path, Why.FAILED, "no copy of it could be kept"))
                continue
            step = step._replace(before=now._replace(content=name))
        steps.append(step)
    return Restoration(steps, left, planned.stamps)


def restore(root: str, planned: Restoration, contents: Contents) -> Restoration:
    """Returns the steps that were taken, and all that was left."""
    writer, failed = _Writer(root, planned.stamps, contents), dict[str, Left]()
    try:
        for paths, action in writer.actions(planned.steps):
            try:
                if failed.keys().isdisjoint((*paths, *parents(paths[0]))):
                    patiently(action)
                else:
                    raise OSError(errno.EIO, "an earlier step failed")
            except _ChangedMeanwhile:
                failed |= {path: Left(path, Why.CHANGED_SINCE) for path in paths}
            except OSError as error:
                for path in paths:
                    failed.setdefault(path, Left(path, Why.FAILED, error.strerror or str(error)))
    finally:
        writer.close_folders()
    done = [step for step in planned.steps if step.path not in failed]
    return Restoration(done, sorted([*planned.left, *failed.values()]), {})


def remove_drafts(root: str, changes: Iterable[Change]) -> None:
    for folder in {os.path.dirname(os.path.join(root, change.path)) for change in changes}:
        with contextlib.suppress(OSError):
            _unlink(os.path.join(folder, DRAFT))


class _ChangedMeanwhile(Exception):
    pass


class _Writer:
    def __init__(self, root: str, stamps: dict[str, int], contents: Contents) -> None:
        self._root, self._stamps, self._contents = root, stamps, contents
        self._modes: dict[str, int] = {}
        """For folders to get at the end, when nothing more has to be written in them."""

    def actions(self, steps: list[Change]) -> Iterator[tuple[list[str], Callable[[], None]]]:
        """What comes back comes before what goes, wherever the two do not share a path."""
        steps, renames = sorted(steps), _renames(steps)
        renamed = {*renames, *(step.path for step in renames.values())}
        rest = [step for step in steps if step.path not in renamed]
        folders = {step.path for step in rest if step.before and step.before.is_folder}
        files = [step for step in rest if step.after and not step.after.is_folder]
        yield from (([s.path], partial(self._folder, s)) for s in rest if _is_folder(s.after))
        yield from (([s.path, old], partial(self._rename, old, s)) for old, s in renames.items())
        yield from (([s.path], partial(self._write, s)) for s in files if s.path not in folders)
        for step in reversed(rest):
            if step.after is None or (step.path in folders and not step.after.is_folder):
                yield [step.path], partial(self._remove, step)
        for step in files:
            if step.path in folders:
                yield [step.path], partial(self._write, step._replace(before=None))

    def close_folders(self) -> None:
        for folder, mode in sorted(self._modes.items(), reverse=True):
            with contextlib.suppress(OSError):
                if stat.S_ISDIR(os.lstat(folder).st_mode):
                    os.chmod(folder, stat.S_IMODE(mode))

    def _folder(self, step: Change) -> None:
        assert step.after
        if step.before and not step.before.is_folder:
            self._remove(step)
        path, mode = self._reach(step.path), stat.S_IMODE(step.after.mode)
        if not _is_folder(step.before):
            os.mkdir(path, mode | stat.S_IRWXU)
        os.chmod(path, mode | stat.S_IRWXU)
        self._modes[path] = mode

    def _rename(self, old: str, step: Change) -> None:
        assert step.after
        source, target = self._unchanged(old), self._reach(step.path)
        # Where case is ignored, `a` seems to exist as long as `A` does.
        if os.path.lexists(target) and source.lower() != target.lower():
            raise _ChangedMeanwhile
        os.rename(source, target)
        if not step.after.is_link:
            os.chmod(target, stat.S_IMODE(step.after.mode))

    def _write(self, step: Change) -> None:
        assert step.after
        if same_content(step.before, step.after):
            os.chmod(self._unchanged(step.path), stat.S_IMODE(step.after.mode))
            return
        path = self._reach(step.path)
        draft = os.path.join(os.path.dirname(path), DRAFT)
        try:
            self._contents.write(step.after, draft)
            if step.before:
                _let_go(self._unchanged(step.path))
            elif os.path.lexists(path):
                raise _ChangedMeanwhile
            os.replace(draft, path)
        finally:
            with contextlib.suppress(FileNotFoundError):
                _unlink(draft)

    def _remove(self, step: Change) -> None:
        if _is_folder(step.before):
            os.rmdir(self._reach(step.path))
        else:
            _unlink(self._unchanged(step.path))

    def _unchanged(self, name: str) -> str:
        if stamp_of(os.lstat(path := self._reach(name))) != self._stamps[name]:
            raise _ChangedMeanwhile
        return path

    def _reach(self, name: str) -> str:
        """The full path, in a folder that exists and can be written to."""
        path = os.path.normpath(os.path.join(self._root, name))
        if not os.access(folder := os.path.dirname(path), os.W_OK | os.X_OK):
            os.makedirs(folder, exist_ok=True)
            mode = self._modes.setdefault(folder, os.stat(folder).st_mode)
            os.chmod(folder, stat.S_IMODE(mode) | stat.S_IRWXU)
        return path


def _is_folder(version: Version | None) -> bool:
    return bool(version and version.is_folder)


def _let_go(path: str) -> None:
    """Windows neither replaces nor removes a read-only file."""
    if os.name == "nt" and not os.lstat(path).st_mode & stat.S_IWRITE:
        os.chmod(path, stat.S_IWRITE)


def _unlink(path: str) -> None:
    _let_go(path)
    os.unlink(path)
