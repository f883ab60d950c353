"""What the overview and a job's page both say about a job."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from reconciler.jobs.status import JobStatus
from reconciler.jobs.unapplied import unapplied
from reconciler.ui.scope import scope
from reconciler.views.status import unapplied_in_words
from runner.model import JobState, Record


class Action(StrEnum):
    RUN = "run"
    STOP = "stop"
    RESUME = "resume"


class Stale(NamedTuple):
    """A file that differs from what was applied."""

    file: str
    sentence: str


def next_action(status: JobStatus) -> Action | None:
    if status.record and status.record.ended is None:
        # Also when its runner has died: what that started may still be going.
        return Action.STOP
    if status.state == JobState.WAITING:
        return None  # its question has the buttons
    if status.state in (JobState.PAUSED, JobState.ENDED):
        return Action.RESUME if status.hold else None
    return Action.RUN if status.applied else None


def recent_change(status: JobStatus, now: float) -> Record | None:
    """The night's work stays in sight, whatever quiet runs have come since."""
    last = status.last_change
    if not (last and last.changed and last.changed.files):
        return None
    is_latest = status.record and status.record.id == last.id
    return last if is_latest or now - last.instant < 86400 else None


def stale_files(
    files: Iterable[str], statuses: Iterable[JobStatus], now: float, job: str | None = None
) -> list[Stale]:
    applied = {status.job: status.applied for status in statuses if status.applied}
    return [
        Stale(changed.file, f"{unapplied_in_words(changed)}.")
        for changed in unapplied(set(files), applied, scope().home, now)
        if job is None or changed.problem or job in changed.jobs
    ]
