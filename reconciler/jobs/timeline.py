"""A job's week as counts of marks. A mark is a run, or a slot that passed without one."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time, timedelta
from enum import StrEnum
from functools import lru_cache
from pathlib import Path

from reconciler.jobs.status import JobStatus
from runner.model import Applied, Cause, JobState, Record, Release, Word, overdue, unpacked
from runner.store import JobFolder, events_back, load_state

DAYS = 7


class Mark(StrEnum):
    """Where several share a period, the earliest of these stands for it."""

    RUNNING = "running"
    FAILED = "failed"
    MISSED = "missed"
    WORKED = "worked"
    SKIPPED = "skipped"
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

    def marks(self, status: JobStatus) -> dict[int, Counter[Mark]]:
        """For each period that had any, how many of each kind."""
        periods = defaultdict[int, Counter[Mark]](Counter)
        if status.applied:
            history = status.folder.history
            version = (
                (history.stat().st_size, history.stat().st_mtime) if history.exists() else None
            )
            stored = _stored(status.folder.path, self._instants, version, status.record)
            unstored = _counted(self._unstored(status, status.applied), self._instants)
            for (period, mark), count in (stored + unstored).items():
                periods[period][mark] = count
        return periods

    def _unstored(self, status: JobStatus, applied: Applied) -> Iterator[tuple[float, Mark]]:
        if status.state == JobState.LATE:
            state = load_state(status.folder, applied.job.schedule)
            yield from ((slot, Mark.MISSED) for slot in overdue(applied, state, self.now))
        if status.state == JobState.RUNNING:
            yield self.now, Mark.RUNNING
        elif status.record and status.record.ended is None:
            yield status.record.started, Mark.FAILED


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


def _marks_since(folder: JobFolder, since: float) -> Iterator[tuple[float, Mark]]:
    """Missed slots are recorded when the computer is back, but belong where they were due."""
    for event in events_back(folder):
        if isinstance(event, Release):
            yield from ((slot, Mark.SKIPPED) for slot in unpacked(event.passed))
        elif isinstance(event, Record) and (event.missed or not event.is_aside):
            if event.instant < since:
                return
            instants = unpacked(event.missed) if event.missed else [event.instant]
            yield from ((instant, mark_of(event)) for instant in instants)


def _counted(
    marks: Iterable[tuple[float, Mark]], starts: Sequence[float]
) -> Counter[tuple[int, Mark]]:
    end = starts[-1] + (starts[-1] - starts[-2])
    return Counter(
        (bisect_right(starts, at) - 1, mark) for at, mark in marks if starts[0] <= at < end
    )
