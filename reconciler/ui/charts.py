"""The strip of marks, the budget meter and the chart of spend, as what a template draws."""

import contextlib
from collections.abc import Iterable
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from markupsafe import Markup

from reconciler.jobs.status import JobStatus
from reconciler.jobs.timeline import Mark, Week, leading_mark
from runner.store import JobFolder, load_ledger

SPEND_DAYS = 30
Counts = tuple[tuple[Mark, int], ...]


class Strip(NamedTuple):
    html: Markup
    """One element for each period up to now."""
    totals: str


class Strips:
    """Draws the weeks of many jobs. They come to thousands of marks, too many for a template."""

    def __init__(self, now: float, hours: int) -> None:
        self.week = week = Week(now, hours)
        self._labels = [
            (f"{start:%Y%m%dT%H}/{hours}", f"{start:%a %H}:00 to {start.hour + hours:02}:00")
            for start in week.starts[: week.period_at(now) + 1]
        ]

    def of(self, folder: JobFolder, status: JobStatus | None, job_url: str) -> Strip:
        try:
            periods = self.week.marks(folder, status)
        except OSError:
            periods = {}  # The job's state says why.
        marks, totals = ["<i></i>"] * len(self._labels), dict.fromkeys(Mark, 0)
        url = str(Markup.escape(job_url))
        for period, counts in periods.items():
            if period < len(marks):
                (when, label), (kind, words) = self._labels[period], _told(tuple(counts.items()))
                link = f'href="{url}/at/{when}#history" title="{label}: {words}"'
                marks[period] = f'<a class="beat {kind}" {link} tabindex="-1"></a>'
            for kind, count in counts.items():
                totals[kind] += count
        happened = tuple(pair for pair in totals.items() if pair[1])
        return Strip(Markup("".join(marks)), _told(happened)[1] if happened else "no beats")


@lru_cache(maxsize=4096)
def _told(pairs: Counts) -> tuple[str, str]:
    counts = dict(pairs)
    words = ", ".join(f"{counts[kind]:,} {kind}" for kind in Mark if kind in counts)
    return leading_mark(counts), words


class Meter(NamedTuple):
    spent: float
    limit: float | None
    period: str

    @property
    def percent(self) -> float:
        return round(min(self.spent / self.limit, 1) * 100, 1) if self.limit else 0


def meters(status: JobStatus) -> list[Meter]:
    """Today's and this month's, for a job that can spend."""
    job = status.applied.job if status.applied else None
    if job is None or not status.can_spend:
        return []
    return [
        Meter(status.spent_today, job.budget.day, "today"),
        Meter(status.spent_this_month, job.budget.month, "this month"),
    ]


class Spend(NamedTuple):
    by_day: dict[date, float]
    this_month: float


def spend_of(folders: Iterable[JobFolder], now: float) -> Spend:
    days = [date.fromtimestamp(now) - timedelta(back) for back in reversed(range(SPEND_DAYS))]
    ledgers = []
    for folder in folders:
        with contextlib.suppress(OSError):
            ledgers.append(load_ledger(folder))
    keys = {day: day.isoformat() for day in days}
    return Spend(
        {day: sum(ledger.days.get(key, 0) for ledger in ledgers) for day, key in keys.items()},
        sum(ledger.in_month(now) for ledger in ledgers),
    )
