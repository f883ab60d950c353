"""Something that is wrong and what to do about it, wherever it is found."""

from enum import StrEnum
from typing import NamedTuple


class Problem(NamedTuple):
    cause: str
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.cause}; {self.fix}" if self.fix else self.cause


class ProblemError(Exception):
    """Carries a problem to whoever shows it."""

    def __init__(self, cause: str, fix: str = "") -> None:
        self.problem = Problem(cause, fix)
        super().__init__(str(self.problem))


class Level(StrEnum):
    """Only a problem means that something would fail."""

    PROBLEM = "problem"
    WARNING = "warning"
    NOTE = "note"
    OK = "ok"


class Finding(NamedTuple):
    """What one check came to."""

    level: Level
    problem: Problem
    jobs: tuple[str, ...] = ()

    def of(self, *jobs: str) -> "Finding":
        return self._replace(jobs=jobs)
