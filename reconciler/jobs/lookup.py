"""Finding applied jobs by name, from any folder and without the file."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from reconciler.config.find import path_named
from reconciler.errors import CannotProceed
from reconciler.jobs.removed import removed_jobs
from runner.model import Applied, in_zone_of, one_line
from runner.store import Damaged, Index, JobFolder, Listing, job_is_lost, load_applied, whole_index


class AppliedJob(NamedTuple):
    folder: JobFolder
    applied: Applied

    @property
    def name(self) -> str:
        return self.applied.job.name

    def on_its_clock(self) -> AbstractContextManager[None]:
        return in_zone_of(self.applied.recorded.environment)


def applied_index(home: Path, state_dirs: Iterable[Path] = ()) -> Index:
    """The schedulers and `state_dirs` are looked at only if the list is lost or empty."""
    return whole_index(home, _entries, state_dirs)


def _entries() -> list[tuple[str, str, str]]:
    from renderers import our_entries
    from renderers.scheduler import SchedulerError

    try:
        return our_entries()
    except SchedulerError as error:
        cause = f"there is no list of applied jobs, and the scheduler cannot be read ({error})"
        raise Damaged(cause, "repair that, then run `heartbeats apply`") from error


def listings(home: Path, file: Path | None = None) -> dict[str, Listing]:
    """Every applied job, or one file's."""
    return listed_from(applied_index(home), file)


def listed_from(index: Index, file: Path | None) -> dict[str, Listing]:
    jobs, wanted = index.jobs, str(path_named(file).resolve()) if file else None
    return {name: listing for name, listing in jobs.items() if wanted in (None, listing.file)}


def listing_named(home: Path, name: str, file: Path | None = None) -> Listing:
    known = listings(home, file)
    if name in known:
        return known[name]
    from difflib import get_close_matches

    near = get_close_matches(name, known, n=1)
    fix = f"Did you mean `{near[0]}`?" if near else "If it is new, run `heartbeats apply` first."
    source = f" from {file}" if file else ""
    raise CannotProceed(f"No job named `{one_line(name, 80)}` has been applied{source}. {fix}")


def folder_named(home: Path, name: str, file: Path | None = None) -> JobFolder:
    """A deleted job's folder is found too, for its history."""
    if name not in listings(home) and (removed := removed_jobs(home, file).get(name)):
        return removed.folder
    return JobFolder(listing_named(home, name, file).folder)


def job_named(home: Path, name: str, file: Path | None = None) -> AppliedJob:
    return open_job(JobFolder(listing_named(home, name, file).folder))


def open_job(folder: JobFolder) -> AppliedJob:
    applied = load_applied(folder)
    if applied is None:
        raise job_is_lost(folder.job)
    return AppliedJob(folder, applied)
