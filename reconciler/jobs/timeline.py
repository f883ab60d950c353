"""A job's week as counts of marks. A mark is a run, or a slot that passed without one."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time, timedelta
from enum import StrEnum
from functools import lru_cache, partial
from itertools import takewhile
from pathlib import Path

from reconciler.jobs.history import instant_of
from reconciler.jobs.status import JobStatus
from runner.model import (
    Cause,
    Event,
    Hold,
    JobState,
    Record,
    Release,
    Slots,
    Word,
    in_zone_of,
    overdue,
)
from runner.store import JobFolder, events_back, load_state, skim_back

DAYS = 7


class Mark(StrEnum):
    """Where several share a period, the earliest of these stands for it."""

    RUNNING = "running"
    FAILED = "failed"
    MISSED = "missed"
    WORKED = "worked"
    SKIPPED = "skipped"
    PAUSED = "paused"
    QUIET = "quiet"


class Week:
    """Today and the six days before it, on the machine's clock, cut into periods of `hours`."""

    def __init__(self, now: float, hours: int) -> None:
        self.now, self.hours = now, hours
        today = datetime.fromtimestamp(now).date()
        self.days = [today - timedelta(back) for back in reversed(range(DAYS))]
        self.starts = [
            datetime.combine(day, time(hour)) for day in self.days for hour in range(0, 24, hours)
        ]
        self._instants = tuple(start.timestamp() for start in self.starts)

    def period_at(self, instant: float) -> int:
        return bisect_right(self._instants, instant) - 1

    def marks(self, folder: JobFolder, status: JobStatus | None) -> dict[int, dict[Mark, int]]:
        """For each period that had any, how many of each kind. A removed job has no status."""
        counts = _stored(folder.path, self._instants, _version(folder), status and status.record)
        if status and (extra := list(self._unstored(status))):
            counts = counts + _counted(extra, self._instants)
        periods = defaultdict[int, dict[Mark, int]](dict)
        for (period, mark), count in counts.items():
            periods[period][mark] = count
        return periods

    def _unstored(self, status: JobStatus) -> Iterator[tuple[Mark, Iterable[float]]]:
        if missed := unlogged_misses(status, self.now):
            yield Mark.MISSED, missed
        if status.state == JobState.RUNNING:
            yield Mark.RUNNING, [self.now]
        elif status.record and status.record.ended is None:
            yield Mark.FAILED, [status.record.started]


def unlogged_misses(status: JobStatus, now: float) -> list[int]:
    """While nothing wakes a job, nothing adds its misses to its history."""
    if status.state != JobState.LATE or not (applied := status.applied):
        return []
    with in_zone_of(applied.recorded.environment):
        return overdue(applied, load_state(status.folder, applied.job.schedule), now)


def events_within(folder: JobFolder, since: float, until: float) -> Iterator[Event]:
    """What the marks of that time stand for, newest first."""
    for event in takewhile(lambda each: instant_of(each) >= since, events_back(folder)):
        if any(since <= instant < until for instant in _drawn(event, since)[1]):
            yield event


def mark_of(record: Record) -> Mark:
    match record.word:
        case Word.OK:
            return Mark.QUIET if record.cause == Cause.QUIET else Mark.WORKED
        case Word.FAIL:
            return Mark.FAILED
        case Word.SKIP | Word.ENDED:
            return Mark.MISSED if record.cause == Cause.MISSED else Mark.SKIPPED


def leading_mark(marks: Iterable[Mark]) -> Mark:
    return min(marks, key=list(Mark).index)


@lru_cache(maxsize=4096)
def _stored(folder: Path, starts: tuple[float, ...], *version: object) -> Counter[tuple[int, Mark]]:
    """A page asks every few seconds, and a week of 200 busy jobs is over 40,000 records."""
    return _counted(_marks_since(JobFolder(folder), starts[0]), starts)


def _version(folder: JobFolder) -> tuple[int, float] | None:
    try:
        found = folder.history.stat()
    except FileNotFoundError:
        return None
    return found.st_size, found.st_mtime


def _marks_since(folder: JobFolder, since: float) -> Iterator[tuple[Mark, Iterable[float]]]:
    instants = defaultdict[Mark, list[float]](list)
    for quiet, done, others in skim_back(folder):
        instants[Mark.QUIET] += quiet
        instants[Mark.WORKED] += done
        for mark, when in (_drawn(event, since) for event in others):
            instants[mark] += when
        if min([*quiet, *done, *map(instant_of, others)], default=since) < since:
            break
    yield from instants.items()


def _drawn(event: Event, since: float) -> tuple[Mark, Iterable[float]]:
    """Slots that passed are recorded afterwards, but belong where they were due."""
    match event:
        case Record() if event.missed:
            return Mark.MISSED, _slots_since(event.missed, since)
        case Record():
            return mark_of(event), () if event.is_aside else (event.instant,)
        case Release():
            return Mark.PAUSED, _slots_since(event.passed, since)
        case Hold():
            return Mark.PAUSED, ()


def _slots_since(slots: Slots, since: float) -> Iterator[int]:
    for first, last, step in slots:
        series = range(first, last + 1, step)
        yield from series[bisect_left(series, since) :]


def _counted(
    marks: Iterable[tuple[Mark, Iterable[float]]], starts: Sequence[float]
) -> Counter[tuple[int, Mark]]:
    bounds = [*starts, starts[-1] + (starts[-1] - starts[-2])]
    return Counter(
        {
            (after - 1, mark): count
            for mark, instants in marks
            for after, count in Counter(map(partial(bisect_right, bounds), instants)).items()
            if 0 < after < len(bounds)
        }
    )
