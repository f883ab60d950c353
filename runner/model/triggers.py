"""What sets a run off besides a slot. Unlike a request, a trigger waits until it is served."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from runner.model.applied import Applied
from runner.model.job import Job
from runner.model.record import Hold
from runner.model.slots import LONGEST_LIMIT
from runner.model.state import State


class Upstream(NamedTuple):
    """A run of the job that this one follows."""

    id: str
    made: float
    run_id: str
    summary: str
    report: str
    changed_files: Sequence[str]
    branch: str | None = None
    """Where its work is, if that was done in a worktree."""


class Answer(NamedTuple):
    id: str
    made: float
    hold: Hold
    text: str
    declines: bool


Trigger = Upstream | Answer


def answer_id(hold: Hold) -> str:
    """One hold takes one answer."""
    return answer_to(hold.run_id)


def answer_to(run_id: str | None) -> str:
    return f"answer-{run_id}"


def is_answer(trigger_id: str) -> bool:
    return trigger_id.startswith("answer-")


def upstream_id(run_id: str) -> str:
    return f"after-{run_id}"


def upstream_runs(trigger_ids: Iterable[str]) -> list[str]:
    return [each.removeprefix("after-") for each in trigger_ids if not is_answer(each)]


def answer_in(triggers: Iterable[Trigger]) -> Answer | None:
    return next((trigger for trigger in triggers if isinstance(trigger, Answer)), None)


def served_together(job: Job, queue: Sequence[Trigger]) -> list[Trigger]:
    """What the next run takes from the queue, which is oldest first."""
    if answer := answer_in(queue):
        return [answer, *(trigger for trigger in queue if trigger.id in answer.hold.triggers)]
    return list(queue[:1] if job.follows_at_once else queue)


def queue_due(
    applied: Applied, state: State, hold: Hold | None, queue: Sequence[Trigger], now: float
) -> float | None:
    """From when the queue sets off a run, if it does. Else it waits for a slot or a person."""
    job, answer = applied.job, answer_in(queue)
    if not queue or not job.enabled or applied.has_ended(now):
        return None
    is_answered = hold is not None and answer is not None and answer.id == answer_id(hold)
    if hold and not (is_answered or hold.lets_through(now)):
        return None
    if not (answer or (job.follows_at_once and job.schedule.is_active_at(now))):
        return None
    tried = state.retry
    if tried and tried.retry_at and tried.triggers and tried.retry_at < now + LONGEST_LIMIT:
        return tried.retry_at
    return min((answer or queue[0]).made, now)
