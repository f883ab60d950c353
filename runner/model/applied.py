"""A job as it was applied: all that the runner knows about it."""

from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import NamedTuple

from runner.model.job import Job


class RecordedEnvironment(NamedTuple):
    """Recorded at the first apply, so that a run is the same however it is started."""

    environment: Mapping[str, str]
    programs: Mapping[str, str]
    """Where the programs that the job names were found."""
    umask: int


class Applied(NamedTuple):
    job: Job
    recorded: RecordedEnvironment
    file: str
    scheduler: str
    start: tuple[str, ...]
    """Starts the job through its scheduler."""
    home: str
    """The user's state folder, which lists every applied job."""
    watched: bool
    """Whether the watchdog looks after it."""
    first_applied: float
    owes_from: float
    """When this schedule took effect. Earlier slots were never this job's."""

    @property
    def ends(self) -> float | None:
        until = self.job.until
        if isinstance(until, str):
            return self.job.schedule.instant(until)
        return None if until is None else self.first_applied + until

    @property
    def is_swept(self) -> bool:
        """Whether something starts it between its slots, if one is owed."""
        return self.watched or self.scheduler == "builtin"

    def has_ended(self, now: float) -> bool:
        return (ends := self.ends) is not None and now >= ends

    def upcoming(self, now: float) -> Iterator[int]:
        ends = self.ends
        return takewhile(lambda slot: ends is None or slot < ends, self.job.schedule.after(now))


def runner_command(folder: str, python: str) -> tuple[str, ...]:
    """What every entry runs."""
    return (python, "-I", "-m", "runner", folder)
