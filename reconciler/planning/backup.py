"""Copies of the entries that an apply replaces or removes."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from reconciler.planning.changes import Change
from runner.model import new_run_id
from runner.store import make_folder, replace

KEPT = 50


def back_up(home: Path, changes: Sequence[Change], now: float) -> Path | None:
    """Returns the folder of the copies, if there was anything to copy."""
    folder = home / "backups" / new_run_id(now)
    copies = {
        folder / before.scheduler / name: content
        for _, before, after in changes
        if before and before.entry and not (after and after.entry == before.entry)
        for name, content in before.entry.native.items()
    }
    if not copies:
        return None
    for path, content in copies.items():
        make_folder(path.parent)
        replace(path, content)
    older = sorted(set(folder.parent.iterdir()) - {folder}, reverse=True)
    for stale in older[KEPT - 1 :]:
        shutil.rmtree(stale, ignore_errors=True)
    return folder
