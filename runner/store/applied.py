"""`job.json`: the job as it was applied. The runner reads nothing else about it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from runner.model.job import Budget, Job
from runner.model.schedule import Schedule
from runner.store.files import read_json, write_json
from runner.store.folder import JobFolder


class RecordedEnvironment(NamedTuple):
    """Recorded at the first apply, so that a run is the same however it is started."""

    environment: Mapping[str, str]
    programs: Mapping[str, str]
    """Where the programs that the job names were found."""
    umask: int


class Applied(NamedTuple):
    job: Job
    recorded: RecordedEnvironment
    file: str
    scheduler: str
    start: tuple[str, ...]
    """Starts the job through its scheduler."""
    home: str
    """The user's state folder, which lists every applied job."""
    watched: bool
    """Whether the watchdog looks after it."""
    first_applied: float
    owes_from: float
    """When this schedule took effect. Earlier slots were never this job's."""

    @property
    def ends(self) -> float | None:
        until = self.job.until
        if isinstance(until, str):
            return self.job.schedule.instant(until)
        return None if until is None else self.first_applied + until


def load_applied(folder: JobFolder) -> Applied | None:
    return read_json(folder.job, _build)


def load_deleted(folder: JobFolder) -> Applied | None:
    return read_json(folder.deleted_job, _build)


def save_applied(folder: JobFolder, applied: Applied) -> None:
    job = applied.job
    nested = {"schedule": job.schedule._asdict(), "budget": job.budget._asdict()}
    parts = {"job": job._asdict() | nested, "recorded": applied.recorded._asdict()}
    write_json(folder.job, applied._asdict() | parts, durable=True)


def _build(fields: dict[str, Any]) -> Applied:
    job = _with_tuples(fields["job"])
    job |= {
        "schedule": Schedule(**_with_tuples(job["schedule"])),
        "budget": Budget(**job["budget"]),
    }
    fields |= {"job": Job(**job), "recorded": RecordedEnvironment(**fields["recorded"])}
    return Applied(**_with_tuples(fields))


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if type(value) is list else value for key, value in fields.items()}
