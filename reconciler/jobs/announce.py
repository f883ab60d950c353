"""Sending a notice that a person asked for to the jobs' own channels, once each."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from problems import Problem
from reconciler.errors import CannotProceed
from reconciler.jobs.status import JobStatus
from runner.model import (
    COMMAND,
    Applied,
    Notice,
    Word,
    channel_name,
    channels_of,
    counted,
    new_run_id,
)
from runner.notices import send
from runner.store import Secrets

Destination = tuple[str, str | None, object]


def send_table(
    statuses: Sequence[JobStatus], table: Callable[[Sequence[JobStatus]], str], now: float
) -> None:
    """Each channel gets the rows of the jobs that use it, and no others."""
    if not statuses:
        raise CannotProceed("Not sent: with no job applied, there is no channel to send to.")
    audiences: dict[Destination, tuple[Applied, list[JobStatus]]] = {}
    for status in statuses:
        for destination in _destinations(status.applied) if status.applied else ():
            assert status.applied is not None
            audiences.setdefault(destination, (status.applied, []))[1].append(status)
    problems = []
    for (channel, *_), (applied, rows) in audiences.items():
        rows += [status for status in statuses if status.applied is None]
        troubled = sum(row.needs_person for row in rows)
        title = f"heartbeats: {counted(len(rows), 'job')}, {troubled or 'none'} in trouble"
        notice = Notice(new_run_id(now), Word.FAIL if troubled else Word.OK, title, table(rows))
        problems.append(send(applied, Secrets.of(applied.job), channel, notice))
    if any(problems):
        raise CannotProceed("\n".join(f"Not sent: {problem}" for problem in problems if problem))


class Tested(NamedTuple):
    channel: str
    """Its name, which gives no token away."""
    jobs: list[str]
    problem: Problem | None


def send_test(jobs: Iterable[Applied], now: float) -> Iterator[Tested]:
    users: dict[Destination, list[Applied]] = {}
    for applied in jobs:
        for destination in _destinations(applied):
            users.setdefault(destination, []).append(applied)
    notice = Notice(new_run_id(now), Word.OK, "heartbeats: test", "A test notice from heartbeats.")
    for (channel, *_), group in users.items():
        problem = send(group[0], Secrets.of(group[0].job), channel, notice)
        yield Tested(channel_name(channel), [applied.job.name for applied in group], problem)


def _destinations(applied: Applied) -> list[Destination]:
    job = applied.job
    return [
        (channel, job.secrets, (job.notify_command, job.workdir) if channel == COMMAND else None)
        for channel in channels_of(job)
    ]
