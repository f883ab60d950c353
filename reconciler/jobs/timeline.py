"""A job's week as counts of beats. A beat is a run, or a slot that passed without one."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, time, timedelta
from itertools import takewhile

from reconciler.jobs.history import log_back_to
from reconciler.jobs.status import JobStatus
from runner.model import Schedule, Word, slots
from runner.store import MISSED, NOTHING_NEW, Line, load_state

KINDS = ("running", "failed", "missed", "worked", "skipped", "quiet")
"""Where several beats share a period, the earliest of these stands for it."""
DAYS = 7

_KIND_OF_WORD = {"OK": "worked", "FAIL": "failed", "SKIP": "skipped", "ENDED": "skipped"}
# Only what tells beats apart, so that a whole week is read in one pass: a week of 200 busy jobs
# is over 100,000 lines, too many to make a `Line` of each.
_BEAT = re.compile(rf"\n([A-Z]+) (.{{13}}).{{6}} run \S+ : ({NOTHING_NEW}(?=\n)|{MISSED}.*|)")
_MINUTE = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d")


class Week:
    """Today and the six days before it, on the machine's clock, cut into periods of `hours`."""

    def __init__(self, now: float, hours: int) -> None:
        self.now, self.hours = now, hours
        today = datetime.fromtimestamp(now).date()
        self.days = [today - timedelta(back) for back in reversed(range(DAYS))]
        every_hour = [datetime.combine(day, time(hour)) for day in self.days for hour in range(24)]
        self.starts = every_hour[::hours]
        self._period_of = {f"{hour:%Y-%m-%d %H}": n // hours for n, hour in enumerate(every_hour)}
        self._instants = [start.timestamp() for start in self.starts]

    def period_at(self, instant: float) -> int:
        return bisect_right(self._instants, instant) - 1

    def beats(self, status: JobStatus) -> dict[int, dict[str, int]]:
        """For each period that had any, how many of each kind."""
        periods = defaultdict[int, dict[str, int]](dict)
        for period, kind, count in self._counted(status):
            periods[period][kind] = periods[period].get(kind, 0) + count
        return periods

    def _counted(self, status: JobStatus) -> Iterator[tuple[int, str, int]]:
        if status.applied is None:
            return
        schedule, missed = status.applied.job.schedule, list(_overdue(status, self.now))
        likely = len(schedule.times_of_day(self.days[-1])) * DAYS + 8
        log = "\n".join(["", *log_back_to(status.folder, str(self.days[0]), likely), ""])
        for (word, hour, summary), count in Counter(_BEAT.findall(log)).items():
            if (period := self._period_of.get(hour)) is None or word not in _KIND_OF_WORD:
                continue
            kind = _kind(word, summary)
            # Missed slots are logged when the computer is back, but belong where they were due.
            if kind == "missed" and (named := self._slots_named(summary, schedule)):
                missed += named
            else:
                yield period, kind, count
        for period, count in Counter(map(self.period_at, missed)).items():
            if period >= 0:
                yield period, "missed", count
        if status.state == "RUNNING":
            yield self.period_at(self.now), "running", 1
        elif status.line and status.line.run_id not in log:
            # Its runner died, so it is not in the log until the next wake.
            period = self._period_of.get(status.line.time[:13])
            yield from [(period, kind_of(status.line), 1)] if period is not None else ()

    def _slots_named(self, summary: str, schedule: Schedule) -> set[float]:
        """A line names the first and the last. Those between them are the schedule's."""
        ends = [datetime.fromisoformat(text).timestamp() for text in _MINUTE.findall(summary)]
        if not ends:
            return set()
        floor = max(ends[0], self._instants[0])
        return {*ends, *takewhile(lambda slot: slot >= floor, schedule.up_to(ends[-1]))}


def kind_of(line: Line) -> str:
    return _kind(line.word, line.summary)


def leading_kind(kinds: Iterable[str]) -> str:
    return min(kinds, key=KINDS.index)


def _kind(word: str, summary: str) -> str:
    if word == Word.OK and summary == NOTHING_NEW:
        return "quiet"
    return "missed" if word == Word.SKIP and summary.startswith(MISSED) else _KIND_OF_WORD[word]


def _overdue(status: JobStatus, now: float) -> Iterator[float]:
    """While nothing wakes a job, nothing logs what it misses."""
    if (applied := status.applied) and status.state == "LATE":
        state = load_state(status.folder, applied.job.schedule)
        if debt := slots.owed(applied, state, now):
            yield from [debt.slot] * debt.is_late(now)
            yield from slots.missed_before(applied, state, debt.slot)
