"""What a job waits to be told."""

from typing import NamedTuple

from reconciler.jobs.status import JobStatus
from runner.model import Hold, HoldKind, JobState, answer_in
from runner.store import JobFolder, load_queue, read_text


class Question(NamedTuple):
    job: str
    hold: Hold
    report: str | None
    """Of the run that asked. For an approval, that is its upstream's."""

    @property
    def is_approval(self) -> bool:
        return self.hold.kind == HoldKind.APPROVAL


def open_questions(statuses: list[JobStatus]) -> list[Question]:
    """The oldest first, so that a new one moves none of the others."""
    found = [
        Question(status.job, hold, read_text(status.folder.run(hold.run_id or "").report))
        for status in statuses
        if status.state == JobState.WAITING
        and (hold := status.hold)
        and not _is_answered(status.folder, hold)
    ]
    return sorted(found, key=lambda question: question.hold.since)


def _is_answered(folder: JobFolder, hold: Hold) -> bool:
    answer = answer_in(load_queue(folder))
    return answer is not None and answer.hold.run_id == hold.run_id
