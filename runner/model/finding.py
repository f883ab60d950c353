"""What a check by `plan` or `doctor` came to."""

from enum import StrEnum
from typing import NamedTuple

from problems import Problem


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
