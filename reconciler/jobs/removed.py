"""Jobs that are no longer applied. Their folders still hold what they did and spent."""

import contextlib
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from reconciler.config.find import path_named
from reconciler.config.home import default_state_dir
from runner.model import Applied
from runner.store import Damaged, Index, JobFolder, load_applied, load_deleted, readable_index


class RemovedJob(NamedTuple):
    folder: JobFolder
    applied: Applied
    """As it was last applied."""


def removed_jobs(home: Path, file: Path | None = None) -> dict[str, RemovedJob]:
    """All of them, or one file's, under any `state_dir`.

    The key is the name to ask for: the job's own, with a suffix if another job has that. What a
    move to another `state_dir` left behind is a copy, and would count the same runs twice.
    """
    index, found = readable_index(home), dict[str, RemovedJob]()
    if not (retired := sorted(_retired(home, index), key=_last_change, reverse=True)):
        return {}
    names, seen = {job.applied.job.name for job in retired}, set[Hashable]()
    for name, listing in index.jobs.items():
        with contextlib.suppress(Damaged, OSError):
            folder = JobFolder(listing.folder)
            seen |= _origins(folder, load_applied(folder) if name in names else None)
    for job in retired:
        name, origins = job.folder.path.name, _origins(*job)
        if name in index.jobs or name in found:
            name += f".{crc32(bytes(job.folder.path)):08x}"
        if seen.isdisjoint(origins):
            found[name] = job
        seen |= origins
    wanted = str(path_named(file).resolve()) if file else None
    return {
        name: found[name] for name in sorted(found) if wanted in (None, found[name].applied.file)
    }


def _retired(home: Path, index: Index) -> Iterator[RemovedJob]:
    in_use = {listing.folder for listing in index.jobs.values()}
    for state_dir in sorted({default_state_dir(home), *map(Path, index.state_dirs)}):
        for path in state_dir.glob("*"):
            with contextlib.suppress(Damaged, OSError):
                if str(path) in in_use or (folder := JobFolder(path)).job.exists():
                    continue
                if applied := load_deleted(folder):
                    yield RemovedJob(folder, applied)


def _origins(folder: JobFolder, applied: Applied | None) -> set[Hashable]:
    """A folder shares at least one of these with its copy, even if the job was renamed since."""
    origins: set[Hashable] = {(applied.job.name, applied.first_applied)} if applied else set()
    with contextlib.suppress(OSError), folder.history.open("rb") as history:
        origins |= {history.readline()} - {b""}
    return origins


def _last_change(job: RemovedJob) -> float:
    return job.folder.deleted_job.stat().st_mtime
