"""What jobs did over a stretch of time, from their histories."""

import contextlib
from collections import Counter
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from reconciler.jobs.lookup import listings
from reconciler.jobs.removed import removed_jobs
from reconciler.jobs.status import JobStatus, status_of
from reconciler.jobs.timeline import Mark, mark_of
from runner.model import Changed, JobState, Record, overdue, unpacked
from runner.store import JobFolder, load_state, records_back


class Activity(NamedTuple):
    job: str
    status: JobStatus | None
    """None for a job that has been removed since."""
    marks: Counter[Mark]
    work: list[Record]
    """The runs that ended OK having done work, newest first."""
    last_failure: Record | None
    cost: float
    tokens: int
    changes: list[Changed]
    """Of every run that changed files, failed ones too, newest first."""


def activities(home: Path, file: Path | None, since: float, now: float) -> list[Activity]:
    found = []
    for name, listing in listings(home, file).items():
        status = status_of(name, JobFolder(listing.folder), now)
        found.append(_activity(name, status.folder, status, since, now))
    for name, removed in removed_jobs(home, file).items():
        if (activity := _activity(name, removed.folder, None, since, now)).marks:
            found.append(activity)
    return found


def _activity(
    name: str, folder: JobFolder, status: JobStatus | None, since: float, now: float
) -> Activity:
    marks, work, failure, cost = Counter[Mark](), list[Record](), None, 0.0
    changes = []
    tokens = 0
    with contextlib.suppress(OSError):  # the job's state says why
        for record in takewhile(lambda record: record.instant >= since, records_back(folder)):
            cost += record.cost or 0
            tokens += record.tokens or 0
            if record.missed:
                marks[Mark.MISSED] += sum(slot >= since for slot in unpacked(record.missed))
            elif not record.is_aside:
                marks[mark := mark_of(record)] += 1
                if record.changed:
                    changes.append(record.changed)
                if mark == Mark.WORKED:
                    work.append(record)
                elif mark == Mark.FAILED:
                    failure = failure or record
    if status and status.applied and status.state == JobState.LATE:
        state = load_state(folder, status.applied.job.schedule)
        marks[Mark.MISSED] += sum(slot >= since for slot in overdue(status.applied, state, now))
    return Activity(name, status, +marks, work, failure, cost, tokens, changes)
