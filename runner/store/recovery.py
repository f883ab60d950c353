"""The list of applied jobs, rebuilt from the entries and the job folders once it is lost."""

import contextlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from runner.model.job import CHECK, WATCHDOG
from runner.store.applied import (
    APPLY_LOCK_NAME,
    Index,
    Listing,
    listing_of,
    load_applied,
    load_index,
    save_index,
)
from runner.store.chat import is_chat_folder
from runner.store.files import Damaged, TooNew, make_folder
from runner.store.folder import JobFolder, locked
from runner.store.renames import finish_renames

Entries = Callable[[], Iterable[tuple[str, str, str]]]
"""Asks the schedulers for the folder, file and scheduler of each entry of ours, which is slow."""


def whole_index(home: Path, entries: Entries, state_dirs: Iterable[Path] = ()) -> Index:
    """A job of which only the entry is left is listed too, so that its loss shows."""
    finish_renames(home)
    if (index := readable_index(home)).jobs:
        return index
    found = {
        os.path.basename(folder): Listing(folder, file, scheduler, watched=True)
        for folder, file, scheduler in entries()
        if not is_chat_folder(JobFolder(folder))
        if not JobFolder(folder).deleted_job.exists() or JobFolder(folder).job.exists()
    }
    jobs = {name: at for name, at in found.items() if name not in (WATCHDOG, CHECK)}
    places = {home / "jobs", *state_dirs, *(Path(at.folder).parent for at in jobs.values())}
    for folder in (folder for place in sorted(places) for folder in _folders_in(place)):
        with contextlib.suppress(Damaged, OSError):
            if (applied := load_applied(folder)) and applied.job.name == folder.path.name:
                entry = jobs.get(folder.path.name)
                if Path(entry.folder) == folder.path if entry else Path(applied.home) == home:
                    jobs[folder.path.name] = listing_of(str(folder.path), applied)
    index = index._replace(jobs=dict(sorted(jobs.items())))
    if jobs:
        _keep(home, index)
    return index


def readable_index(home: Path) -> Index:
    """Empty if it is lost."""
    try:
        return load_index(home)
    except TooNew:
        raise
    except (Damaged, OSError):
        return Index({}, {})


def _folders_in(state_dir: Path) -> list[JobFolder]:
    try:
        return [JobFolder(path) for path in state_dir.iterdir()]
    except OSError:
        return []


def _keep(home: Path, index: Index) -> None:
    """An apply that is at work writes its own. On a full disk it is rebuilt each time."""
    with contextlib.suppress(OSError):
        make_folder(home)
        with locked(home / APPLY_LOCK_NAME, wait=0) as no_apply:
            if no_apply and not readable_index(home).jobs:
                save_index(home, index)
