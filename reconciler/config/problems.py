"""What is wrong with a file, and how that is said."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from problems import Problem
from reconciler.errors import CannotProceed

MAX_PROBLEMS = 500
SHOWN_CHARACTERS = 60


class LineProblem(NamedTuple):
    line: int
    problem: Problem
    flag_fix: str = ""
    """The fix for someone who typed `add`'s flags, where that differs."""


def at_line(line: int, cause: str, fix: str, flag_fix: str = "") -> LineProblem:
    return LineProblem(line, Problem(escaped(cause), escaped(fix)), flag_fix)


class BadValue(CannotProceed):
    """One value that cannot be read. The cause follows the value: "has no unit"."""

    def __init__(self, cause: str, fix: str, flag_fix: str = "") -> None:
        super().__init__(f"{cause}. {fix}")
        self.problem = Problem(cause, fix)
        self.flag_fix = flag_fix


class InvalidFile(CannotProceed):
    def __init__(self, path: Path, problems: Iterable[LineProblem]) -> None:
        super().__init__(path)
        self.path = path
        self.problems = sorted(problems, key=lambda problem: problem.line)

    def __str__(self) -> str:
        name = escaped(str(self.path))
        return "\n".join(f"{name}:{n}: {cause}\n    {fix}" for n, (cause, fix), _ in self.problems)


class Problems:
    """Collects each problem once, however many jobs share the line that it is on."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._jobs: dict[LineProblem, dict[str, None]] = {}

    def add(self, line: int, cause: str, fix: str) -> None:
        self.report(at_line(line, cause, fix))

    def report(self, found: LineProblem, job: str | None = None) -> None:
        jobs = self._jobs.setdefault(found, {})
        if job is not None:
            jobs[job] = None
        if len(self._jobs) >= MAX_PROBLEMS:
            raise self.fatal(
                found.line, f"stopped after {MAX_PROBLEMS} problems", "Fix these first."
            )

    def fatal(self, line: int, cause: str, fix: str) -> InvalidFile:
        """The error for a problem that nothing can be read past."""
        self._jobs[at_line(line, cause, fix)] = {}
        return self._error()

    def raise_any(self) -> None:
        if self._jobs:
            raise self._error()

    def _error(self) -> InvalidFile:
        named = (
            at_line(line, _name_jobs(list(jobs)) + cause, fix, flag_fix)
            for (line, (cause, fix), flag_fix), jobs in self._jobs.items()
        )
        return InvalidFile(self._path, named)


def _name_jobs(jobs: list[str]) -> str:
    if not jobs:
        return ""
    names = ", ".join(escaped(short(job)) for job in jobs[:3])
    more = f" and {len(jobs) - 3} more" if len(jobs) > 3 else ""
    return f"{'jobs' if jobs[1:] else 'job'} {names}{more}: "


def escaped(text: str) -> str:
    """The text with anything that a terminal would act on, or hide, written as an escape."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def short(text: str) -> str:
    return text if len(text) <= SHOWN_CHARACTERS else text[: SHOWN_CHARACTERS - 3] + "..."


def closest(word: str, known: Iterable[str], likeness: float = 0.7) -> str | None:
    from difflib import get_close_matches

    by_lower = {name.lower(): name for name in known}
    matches = get_close_matches(short(word).lower(), by_lower, n=1, cutoff=likeness)
    return by_lower[matches[0]] if matches else None


def one_of(names: Iterable[str]) -> str:
    *most, last = (f"`{name}`" for name in names)
    return f"{', '.join(most)} or {last}" if most else last


def flag_of(key: str) -> str:
    return "--" + key.replace("_", "-")


def choose_one(line: int, cause: str, verb: str, keys: Sequence[str]) -> LineProblem:
    fixes = (f"{verb} one of {one_of(names)}." for names in (keys, map(flag_of, keys)))
    return at_line(line, cause, *fixes)
