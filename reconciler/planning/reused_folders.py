"""What a job that is new to the scheduler would find in its folder."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from reconciler.config.config import Config
from reconciler.config.home import folder_for
from reconciler.planning.actual import is_alike
from reconciler.planning.changes import Change, Installed
from runner.model import Applied, Finding, failing, warning
from runner.store import Damaged, JobFolder, load_deleted


def check_reused_folders(
    config: Config,
    home: Path,
    changes: Sequence[Change],
    renames: Mapping[str, Installed],
    ended: Sequence[str],
) -> Iterator[Finding]:
    freed = {source.job for source in renames.values()}
    for job, before, after in changes:
        if not (after and after.marker and after.applied):
            continue
        folder = JobFolder(after.marker.folder)
        if before and before.marker and before.marker.folder == after.marker.folder:
            continue
        if job in renames and (marker := renames[job].marker):
            # It is renamed where it is, before it moves to any new `state_dir`.
            beside = JobFolder(Path(marker.folder).with_name(job))
            folder = beside if _holds_other_files(beside) else folder
        if (config.state_dir or job in renames) and _holds_other_files(folder):
            fix = "name another `state_dir`, or rename the job"
            text = f"{folder.path} holds files that heartbeats did not make"
            yield failing(text, fix, blocks=True).of(job)
        elif job in renames or job in freed:
            continue
        elif folder.hold.exists() and not is_another_jobs(folder, after.applied):
            text = "it was held when it was deleted, and stays so until `heartbeats resume`"
            yield warning(text).of(job)
    for job in ended:
        if job not in renames and not folder_for(config, home, job).path.exists():
            text = "its time had passed before it was applied, so it never ran here"
            yield warning(text, "give it a new time, or remove it").of(job)


def is_another_jobs(folder: JobFolder, applied: Applied) -> bool:
    """Whether the folder was left by a different job of the same name, from another file."""
    try:
        was = None if folder.job.exists() else load_deleted(folder)
    except Damaged:
        return True
    if was is None or was.file == applied.file:
        return False
    return os.path.exists(was.file) or not is_alike(was.job, applied.job)


def _holds_other_files(folder: JobFolder) -> bool:
    """The lock is the first thing that an apply makes there."""
    if not folder.path.is_dir() or folder.lock.exists():
        return False
    return any(not name.startswith(".") for name in os.listdir(folder.path))
