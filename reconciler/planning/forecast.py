"""How often a job can run, and the most that it can cost. Pure."""

from collections.abc import Iterable
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from runner.model import Applied, Schedule

MONTH_DAYS = 31


class Forecast(NamedTuple):
    runs: int
    most_dollars: float


def forecast(applied: Applied, now: float) -> Forecast:
    """The coming 31 days, if every slot did work and spent all that it may."""
    job = applied.job
    schedule = job.pace or job.schedule
    if not job.enabled:
        return Forecast(0, 0)
    if schedule.once or applied.ends:
        by_day = _counted_slots(applied, now)
    else:
        by_day = _slots_by_day(schedule, schedule.local(now).date())
    run, day, month = job.budget
    most = sum(min(count * run, day or count * run) for count in by_day)
    return Forecast(sum(by_day), min(most, month or most) if job.has_budget else 0)


def most_together(jobs: Iterable[Applied], now: float) -> float:
    """Of one file's jobs."""
    metered = [applied for applied in jobs if applied.job.has_budget]
    most = sum(forecast(applied, now).most_dollars for applied in metered)
    for job in (applied.job for applied in metered):
        most = min(most, job.shared_month or most, (job.shared_day or most) * MONTH_DAYS)
    return most


@lru_cache(maxsize=1024)
def _slots_by_day(schedule: Schedule, first: date) -> tuple[int, ...]:
    return tuple(len(schedule.minutes_on(first + timedelta(day))) for day in range(MONTH_DAYS))


def _counted_slots(applied: Applied, now: float) -> tuple[int, ...]:
    schedule = applied.job.pace or applied.job.schedule
    last = min(applied.ends or float("inf"), now + MONTH_DAYS * 86400)
    if schedule.once:
        return (int(now < schedule.instant(schedule.once) < last),)
    days = (schedule.local(now).date() + timedelta(day) for day in range(MONTH_DAYS + 1))
    return tuple(sum(now < slot < last for slot in schedule.slots_on(day)) for day in days)
