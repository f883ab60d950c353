"""An apply's changes to job folders, and undoing them."""

import contextlib
import os
import shutil
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile
from pathlib import Path

from reconciler.errors import CannotProceed
from reconciler.planning.changes import Change, Installed
from reconciler.planning.plan import Plan
from reconciler.planning.reused_folders import is_another_jobs
from runner.model import Applied, new_run_id
from runner.store import (
    JobFolder,
    Move,
    load_applied,
    locked,
    make_folder,
    patiently,
    private,
    remove,
    rename_folders,
    replace,
    save_applied,
)
from runner.wake.control import bury, migrate, settle_misses


class FolderChanges:
    """Each step leaves on a stack what takes it back."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._undoing: list[tuple[Path, Callable[[], object]]] = []

    def make(self) -> None:
        plan, moving = self._plan, {source.job for source in self._plan.renames.values()}
        for change in plan.changes:
            if not change.after and change.job in plan.renames and change.job not in moving:
                self._change(change, None)  # A renamed job is about to take its name.
        renamed = self._rename() if plan.renames else {}
        for change in plan.changes:
            job, _, after = change
            if after and after.applied and job in renamed:
                self._relocate(renamed[job], folder_of(after))
            elif after or not (job in moving or job in renamed):
                self._change(change, folder_of(plan.desired.get(job)))

    def undo(self) -> Iterator[str]:
        """Yields what could not be put back."""
        for path, take_back in reversed(self._undoing):
            try:
                take_back()
            except OSError as error:
                yield f"{path} could not be put back: {error.strerror}"
            except CannotProceed as error:
                yield str(error)
                return  # The earlier steps were taken under the folders' old names.

    def _change(self, change: Change, new: JobFolder | None) -> None:
        _, before, after = change
        old, applied = folder_of(before), after.applied if after else None
        if old and new and _is_same(old, new):
            old = None
        with contextlib.ExitStack() as stack:
            folder = old or new
            if before and before.applied and folder and (old or applied):
                migrate(folder, before.applied)
                if folder.job.exists():
                    # While we have the lock, no wake takes a slot that we call missed.
                    stack.enter_context(locked(folder.lock, wait=0))
                    applied = self._settle_misses(folder, before.applied, applied)
                if old and new:
                    stack.close()
            if new and applied:
                self._write(new, applied, old)
            elif new and after and after.is_chat_reader:
                self._make(new)  # launchd opens a log there
            if old and old.job.exists():
                self._retire(old)

    def _settle_misses(
        self, folder: JobFolder, old: Applied, new: Applied | None
    ) -> Applied | None:
        logs = (folder.history, folder.log)
        sizes = _sizes(*logs)
        new = settle_misses(folder, old, new, time.time())
        if (grown := _sizes(*logs)) != sizes:

            def owe_again() -> None:
                """Unless a wake has built on it, since the history is otherwise only added to."""
                with locked(folder.lock, wait=0) as held:
                    if held and _sizes(*logs) == grown and _content(folder.state) == state:
                        for log, size in zip(logs, sizes, strict=True):
                            os.truncate(log, size)

            state = _content(folder.state)
            self._undoing.append((folder.history, owe_again))
        return new

    def _rename(self) -> dict[str, JobFolder]:
        """Each within its `state_dir`. Returns the folders by their new names."""
        plan, moves, originals = self._plan, list[Move](), dict[str, bytes | None]()
        for job, source in plan.renames.items():
            folder, applied = folder_of(source), plan.desired[job].applied
            assert folder and applied
            self._make(folder)
            if source.applied:
                migrate(folder, source.applied)
            if source.applied and folder.job.exists():
                bury(folder)  # What a dead run left is known by the job's old name.
                applied = self._settle_misses(folder, source.applied, applied) or applied
            target = folder.path.with_name(job)
            moves.append(Move(str(folder.path), str(target), str(self._aside(target))))
            originals[str(target)] = _content(folder.job)
            save_applied(folder, applied, staged=True)
        self._move(moves)
        self._undoing.append((Path(moves[0].target).parent, lambda: self._back(moves, originals)))
        return {Path(move.target).name: JobFolder(move.target) for move in moves}

    def _move(self, moves: list[Move]) -> None:
        if not rename_folders(self._plan.home, moves):
            raise CannotProceed(
                "A job began to run just as its folder was to be renamed. "
                "Apply again when the run has ended."
            )

    def _back(self, moves: list[Move], originals: dict[str, bytes | None]) -> None:
        for target, content in originals.items():
            replace(JobFolder(target).renamed_job, content or b"")
        self._move([Move(m.target, m.source, str(self._aside(Path(m.source)))) for m in moves])
        for source, target, aside in moves:
            if originals[target] is None:
                remove(JobFolder(source).job)
            if os.path.exists(aside):
                os.rename(aside, target)

    def _relocate(self, renamed: JobFolder, new: JobFolder | None) -> None:
        if new and not _is_same(renamed, new) and (applied := load_applied(renamed)):
            self._write(new, applied, renamed)
            self._retire(renamed)

    def _write(self, folder: JobFolder, applied: Applied, moved_from: JobFolder | None) -> None:
        if is_another_jobs(folder, applied):
            self._move_aside(folder)
        self._make(folder)
        self._remember(folder.job)
        if moved_from and moved_from.job.exists():
            _copy_history(moved_from, folder)
        save_applied(folder, applied)

    def _make(self, folder: JobFolder) -> None:
        path = folder.path
        for parent in reversed(list(takewhile(lambda each: not each.exists(), path.parents))):
            self._undoing.append((parent, partial(_remove_if_empty, parent)))
        if not path.exists():
            self._undoing.append((path, partial(shutil.rmtree, path, ignore_errors=True)))
        make_folder(path)
        # Made now, because a run must be able to take it when the disk is full.
        if not folder.lock.exists():
            open(folder.lock, "ab", opener=private).close()

    def _move_aside(self, folder: JobFolder) -> None:
        """Its status line, pause and checkpoint must not pass for the new job's."""
        if folder.is_locked():
            raise CannotProceed(
                f"A deleted job named {folder.path.name} is still running. "
                "Apply again when that run has ended."
            )
        aside = self._aside(folder.path)
        patiently(lambda: os.rename(folder.path, aside))
        self._undoing.append((folder.path, lambda: os.rename(aside, folder.path)))

    def _aside(self, path: Path) -> Path:
        return path.with_name(f"{path.name}.until-{new_run_id(self._plan.now)}")

    def _retire(self, folder: JobFolder) -> None:
        """Without `job.json` nothing runs there again, whatever still wakes it."""
        self._remember(folder.deleted_job)
        self._remember(folder.job)
        patiently(lambda: os.replace(folder.job, folder.deleted_job))

    def _remember(self, path: Path) -> None:
        was = _content(path)
        self._undoing.append((path, lambda: remove(path) if was is None else replace(path, was)))


def folder_of(installed: Installed | None) -> JobFolder | None:
    return JobFolder(installed.marker.folder) if installed and installed.marker else None


def _is_same(one: JobFolder, other: JobFolder) -> bool:
    return one.path == other.path or one.path.resolve() == other.path.resolve()


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _sizes(*paths: Path) -> list[int]:
    return [path.stat().st_size if path.exists() else 0 for path in paths]


def _remove_if_empty(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.rmdir()


def _copy_history(old: JobFolder, new: JobFolder) -> None:
    """A new `state_dir` must not refill a budget, lift a pause or serve a slot again."""
    with locked(old.lock, wait=2) as held:
        if not held:
            raise CannotProceed(
                f"{old.path.name} is running, so its folder cannot move to the new `state_dir`. "
                "Apply again when the run has ended."
            )
        leave = shutil.ignore_patterns(old.lock.name, old.job.name)
        shutil.copytree(old.path, new.path, ignore=leave, dirs_exist_ok=True)
