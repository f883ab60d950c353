"""`job.json`, and the list of this user's applied jobs, which lives in the watchdog's folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from runner.model.applied import Applied, RecordedEnvironment
from runner.model.job import WATCHDOG, Budget, Job
from runner.model.schedule import Schedule
from runner.store import format1
from runner.store.files import Damaged, make_folder, read_json, write_json
from runner.store.folder import JobFolder

INDEX_NAME = "jobs.json"
APPLY_LOCK_NAME = "apply.lock"


def load_applied(folder: JobFolder) -> Applied | None:
    return read_json(folder.job, _build, format1.applied)


def job_is_lost(path: Path) -> Damaged:
    """For a `job.json`, or a job's whole folder, that should be there."""
    return Damaged(f"{path} is missing", "`heartbeats apply` restores it")


def load_deleted(folder: JobFolder) -> Applied | None:
    return read_json(folder.deleted_job, _build, format1.applied)


def save_applied(folder: JobFolder, applied: Applied, *, staged: bool = False) -> None:
    """One that is `staged` takes effect when the folder is renamed."""
    job = applied.job
    nested = {"schedule": job.schedule._asdict(), "budget": job.budget._asdict()}
    nested |= {"pace": job.pace._asdict()} if job.pace else {}
    parts = {"job": job._asdict() | nested, "recorded": applied.recorded._asdict()}
    path = folder.renamed_job if staged else folder.job
    write_json(path, applied._asdict() | parts, durable=True)


def _build(fields: dict[str, Any]) -> Applied:
    job = _with_tuples(fields["job"])
    job |= {
        "schedule": Schedule(**_with_tuples(job["schedule"])),
        "pace": Schedule(**_with_tuples(job["pace"])) if job.get("pace") else None,
        "budget": Budget(**job["budget"]),
    }
    fields |= {"job": Job(**job), "recorded": RecordedEnvironment(**fields["recorded"])}
    return Applied(**_with_tuples(fields))


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if type(value) is list else value for key, value in fields.items()}


class Listing(NamedTuple):
    folder: str
    file: str
    scheduler: str
    watched: bool


class Index(NamedTuple):
    jobs: dict[str, Listing]
    digests: dict[str, str]
    """Each file's content when it was last applied in full."""
    left_behind: tuple[str, ...] = ()
    """Schedulers that may hold entries of ours although no listed job is on them."""
    state_dirs: tuple[str, ...] = ()
    """Where the folders of removed jobs may be."""
    disks: Mapping[str, str] = {}
    """Where each file's disk was mounted."""


def listing_of(folder: str, applied: Applied) -> Listing:
    return Listing(folder, applied.file, applied.scheduler, applied.watched)


def watchdog_folder(home: Path) -> Path:
    return home / WATCHDOG


def has_index(home: str) -> bool:
    """A glance, for a wake: reading it takes longer the more jobs there are."""
    try:
        return (watchdog_folder(Path(home)) / INDEX_NAME).stat().st_size > 0
    except OSError:
        return False


def load_index(home: Path) -> Index:
    return read_json(watchdog_folder(home) / INDEX_NAME, _index) or Index({}, {})


def save_index(home: Path, index: Index) -> None:
    make_folder(watchdog_folder(home))
    jobs = {name: listing._asdict() for name, listing in sorted(index.jobs.items())}
    write_json(watchdog_folder(home) / INDEX_NAME, index._asdict() | {"jobs": jobs}, durable=True)


def _index(fields: dict[str, Any]) -> Index:
    jobs = {name: Listing(**listing) for name, listing in fields["jobs"].items()}
    index = Index(jobs, dict(fields["digests"]), tuple(fields["left_behind"]))
    disks = dict(fields.get("disks", {}))
    return index._replace(state_dirs=tuple(fields.get("state_dirs", ())), disks=disks)
