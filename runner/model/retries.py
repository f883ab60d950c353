"""Whether a slot is tried again, and saying no more than will happen. Pure."""

from runner.model.applied import Applied
from runner.model.causes import Cause, treatment_of
from runner.model.record import Record
from runner.model.slots import WATCHDOG_ROUND, Owed, Wait, why_dropped
from runner.model.text import local_time

GAPS = tuple(minutes * 60 for minutes in (5, 20, 60, 120, 240))


def with_next_try(applied: Applied, record: Record) -> Record:
    """For a run that has ended. Only work that never began, or can go on, gets another try."""
    is_queued = record.slot is None and bool(record.triggers)
    at = _earliest(record, is_queued)
    # At its slots, a follower takes all that its upstream has done since it last worked.
    is_put_off = record.slot is not None and not record.began_work
    stay_owed = bool(record.triggers) and bool(at or is_put_off or record.question)
    record = record._replace(triggers_stay_owed=stay_owed)
    if at is None:
        return record
    if is_queued:
        promise = f"it is tried again soon after {local_time(at)}"
        promise = promise if applied.is_swept else "it is tried again at the job's next wake"
        return _promising(record, promise)._replace(retry_at=at)
    wait = Wait.LIMIT if record.limit_resets else Wait.RETRY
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
    return _promising(record, promise)._replace(retry_at=at if is_retried else None)


def _earliest(record: Record, is_queued: bool) -> float | None:
    if record.limit_resets or record.began_work:
        return record.limit_resets
    if record.cause == Cause.DIED and not record.earlier_tries:
        return record.instant
    # A slot has a successor. A trigger has none, so it also waits for a budget to be renewed.
    is_unfunded = is_queued and record.cause in (Cause.BUDGET_DAY, Cause.BUDGET_MONTH)
    if is_unfunded or treatment_of(record.cause).may_pass:
        return record.instant + GAPS[min(record.earlier_tries, len(GAPS) - 1)]
    return None


def _promising(record: Record, promise: str) -> Record:
    return record._replace(remark="; ".join(filter(None, (record.remark, promise))))


def _can_be_served(applied: Applied, slot: int | None, at: float, wait: Wait) -> bool:
    """At any moment of the watchdog's round after `at`."""
    if slot is None or not applied.is_swept or applied.has_ended(at + WATCHDOG_ROUND):
        return False
    debt = Owed(slot, at, wait)
    return not any(why_dropped(applied, debt, then) for then in (at, at + WATCHDOG_ROUND))
