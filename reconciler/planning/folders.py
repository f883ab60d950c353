"""An apply's changes to job folders, and undoing them."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from reconciler.errors import CannotProceed
from reconciler.planning.changes import Installed
from reconciler.planning.plan import Plan
from reconciler.planning.reused_folders import is_another_jobs
from runner.model import Applied, new_run_id
from runner.store import (
    JobFolder,
    locked,
    make_folder,
    patiently,
    private,
    remove,
    replace,
    save_applied,
)
from runner.wake.control import migrate


class FolderChanges:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._originals: dict[Path, bytes | None] = {}
        self._set_aside: dict[Path, Path] = {}

    def make(self) -> None:
        for job, before, after in self._plan.changes:
            old, new = _folder(before), _folder(self._plan.desired.get(job))
            if old and new and (old.path == new.path or old.path.resolve() == new.path.resolve()):
                old = None
            if before and before.applied and (folder := old or new):
                migrate(folder, before.applied)
            if new and after and after.applied:
                self._write(new, after.applied, old)
            if old and old.job.exists():
                # Without `job.json` nothing runs there again, whatever still wakes it.
                self._retire(old)

    def undo(self) -> Iterator[str]:
        """Yields what could not be put back."""
        for path, content in self._originals.items():
            try:
                remove(path) if content is None else replace(path, content)
            except OSError as error:
                yield f"{path} could not be put back: {error.strerror}"
        for path, aside in self._set_aside.items():
            try:
                shutil.rmtree(path)
                os.rename(aside, path)
            except OSError as error:
                yield f"{aside} could not be renamed to {path.name}: {error.strerror}"

    def _write(self, folder: JobFolder, applied: Applied, moved_from: JobFolder | None) -> None:
        if is_another_jobs(folder, applied):
            self._move_aside(folder)
        make_folder(folder.path)
        # Made now, because a run must be able to take it when the disk is full.
        open(folder.lock, "ab", opener=private).close()
        self._remember(folder.job)
        if moved_from and moved_from.job.exists():
            _copy_history(moved_from, folder)
        save_applied(folder, applied)

    def _move_aside(self, folder: JobFolder) -> None:
        """Its status line, pause and checkpoint must not pass for the new job's."""
        if folder.is_locked():
            raise CannotProceed(
                f"A deleted job named {folder.path.name} is still running. "
                "Apply again when that run has ended."
            )
        aside = folder.path.with_name(f"{folder.path.name}.until-{new_run_id(self._plan.now)}")
        patiently(lambda: os.rename(folder.path, aside))
        self._set_aside[folder.path] = aside

    def _retire(self, folder: JobFolder) -> None:
        self._remember(folder.job)
        patiently(lambda: os.replace(folder.job, folder.deleted_job))

    def _remember(self, path: Path) -> None:
        self._originals.setdefault(path, path.read_bytes() if path.is_file() else None)


def _folder(installed: Installed | None) -> JobFolder | None:
    return JobFolder(installed.marker.folder) if installed and installed.marker else None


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
