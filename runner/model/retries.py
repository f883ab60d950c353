"""Whether a slot is tried again, and saying no more than will happen. Pure."""

from runner.model.applied import Applied
from runner.model.causes import Word, treatment_of
from runner.model.record import Record
from runner.model.slots import WATCHDOG_ROUND, Owed, Wait, why_dropped
from runner.model.text import local_time

GAPS = tuple(minutes * 60 for minutes in (5, 20, 60, 120, 240))


def with_next_try(applied: Applied, record: Record) -> Record:
    """For a run that has ended. Only work that never began, or can go on, gets another try."""
    if record.limit_resets:
        at, wait = record.limit_resets, Wait.LIMIT
    elif record.word == Word.FAIL and treatment_of(record.cause).may_pass and not record.began_work:
        at, wait = record.instant + GAPS[min(record.earlier_tries, len(GAPS) - 1)], Wait.RETRY
    else:
        return record
    following = next(applied.upcoming(record.instant), None)
    is_overtaken = following is not None and following <= at
    is_retried = not is_overtaken and _can_be_served(applied, record.slot, at, wait)
    if wait == Wait.LIMIT:
        goes_on = is_retried or (is_overtaken and _can_be_served(applied, following, at, wait))
        then = "the job carries on soon after that" if goes_on else "no slot starts before that"
        promise = f"it resets at {local_time(at)}, and {then}"
    elif is_retried:
        promise = f"the slot is tried again soon after {local_time(at, '%H:%M')}"
    elif following and record.slot is not None:
        promise = "the next slot tries again"
    else:
        promise = f"`heartbeats run {applied.job.name}` tries again"
    remark = "; ".join(filter(None, (record.remark, promise)))
    return record._replace(retry_at=at if is_retried else None, remark=remark)


def _can_be_served(applied: Applied, slot: int | None, at: float, wait: Wait) -> bool:
    """At any moment of the watchdog's round after `at`."""
    if slot is None or not applied.is_swept or applied.has_ended(at + WATCHDOG_ROUND):
        return False
    debt = Owed(slot, at, wait)
    return not any(why_dropped(applied, debt, then) for then in (at, at + WATCHDOG_ROUND))
