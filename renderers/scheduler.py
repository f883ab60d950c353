"""What every scheduler offers. A scheduler never prints and never decides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from problems import Problem, ProblemError
from renderers.entry import PREFIX, Entry


class SchedulerError(ProblemError):
    """The scheduler could not be read or changed."""


class Scheduler(ABC):
    name: ClassVar[str]
    where_to_look: ClassVar[str]
    """When it holds `{entry}`, and yet does not start it."""
    sign_in_hindrance: ClassVar[str] = "a job gets no token or key from your shell"
    starts_on_demand: ClassVar[bool] = True
    """Whether it is the scheduler itself that `start` has run the command."""
    if_hidden: ClassVar[str] = "move it to where programs in the background can open it"

    @abstractmethod
    def unavailable(self) -> Problem | None:
        """Why this scheduler cannot be used on this machine now, or None if it can."""

    def is_the_systems_own(self) -> bool:
        """Whether `auto` should stop and explain, not pass it over, while it is unavailable."""
        return False

    @abstractmethod
    def prepare(self, entry: Entry) -> Entry:
        """The entry as `read` will give it once installed, with `native` filled in.

        Pure, and works on any system. Wakes are widened and what the scheduler cannot
        express is dropped. Raises SchedulerError for a command that it cannot hold.
        """

    @abstractmethod
    def read(self) -> dict[str, Entry]:
        """Every `heartbeat-*` entry by job name. A failed read raises; it is never empty."""

    @abstractmethod
    def change(self, install: Sequence[Entry], remove: Sequence[Entry]) -> set[str]:
        """Create or replace some entries and remove others, in as few calls as possible.

        `install` takes entries from `prepare`, or from `read` to put old ones back. No job is
        started and no running job is ended: the jobs that had to be left alone are returned.
        Removing an entry that is already gone is no error.
        """

    @abstractmethod
    def start(self, entry: Entry) -> None:
        """Start the entry's command now, the way a wake would, without waiting for it."""

    def find(self, job: str) -> Entry | None:
        """One entry, for schedulers that can read one faster than all."""
        return self.read().get(job)

    def if_not_starting(self, job: str) -> str:
        return self.where_to_look.format(entry=PREFIX + job)

    def advice(self) -> list[Problem]:
        """What the user should know for entries to fire here, in whole sentences."""
        return []

    def environment(self) -> dict[str, str] | None:
        """All that an entry's command is given, where that is known beforehand."""
        return None

    def overflow(self, install: Sequence[Entry], remove: Sequence[Entry]) -> Problem | None:
        """Why the scheduler has no room for this change, if it has none."""
        return None

    def obstacles(self, paths: Mapping[str, str]) -> list[Problem]:
        """Why jobs could not use these paths, given by what they are for."""
        return []
