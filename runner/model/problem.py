"""Something that is wrong and what to do about it, wherever it is found."""

from enum import StrEnum
from typing import NamedTuple


class Problem(NamedTuple):
    cause: str
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.cause}; {self.fix}" if self.fix else self.cause

    def or_fix(self, usual: str) -> "Problem":
        return Problem(self.cause, self.fix or usual)

    def as_sentences(self, gap: str = " ") -> str:
        """For parts that are worded as sentences. It lacks the last full stop."""
        return f".{gap}".join(filter(None, self))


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
    blocks: bool = False
    """Whether `apply` refuses."""

    def of(self, *jobs: str) -> "Finding":
        return self._replace(jobs=jobs)


def failing(cause: str, fix: str = "", *, blocks: bool = False) -> Finding:
    return Finding(Level.PROBLEM, Problem(cause, fix), blocks=blocks)


def warning(cause: str, fix: str = "") -> Finding:
    return Finding(Level.WARNING, Problem(cause, fix))


def noted(cause: str, fix: str = "") -> Finding:
    return Finding(Level.NOTE, Problem(cause, fix))


def passing(text: str) -> Finding:
    return Finding(Level.OK, Problem(text))
