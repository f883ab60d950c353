"""What is wrong with a file, and how that is said."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from reconciler.errors import CannotProceed

MAX_PROBLEMS = 500
SHOWN_CHARACTERS = 60


class Problem(NamedTuple):
    line: int
    message: str
    fix: str


class BadValue(CannotProceed):
    """One value that cannot be read. `reason` follows the value: "has no unit"."""

    def __init__(self, reason: str, fix: str) -> None:
        super().__init__(f"{reason}. {fix}")
        self.reason = reason
        self.fix = fix


class InvalidFile(CannotProceed):
    def __init__(self, path: Path, problems: Iterable[Problem]) -> None:
        super().__init__(path)
        self.path = path
        self.problems = sorted(problems, key=lambda problem: problem.line)

    def __str__(self) -> str:
        name = escaped(str(self.path))
        return "\n".join(f"{name}:{line}: {text}\n    {fix}" for line, text, fix in self.problems)


class Problems:
    """Collects each problem once, however many jobs share the line that it is on."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._jobs: dict[Problem, dict[str, None]] = {}

    def add(self, line: int, message: str, fix: str, job: str | None = None) -> None:
        jobs = self._jobs.setdefault(Problem(line, escaped(message), escaped(fix)), {})
        if job is not None:
            jobs[job] = None
        if len(self._jobs) >= MAX_PROBLEMS:
            raise self.fatal(line, f"stopped after {MAX_PROBLEMS} problems", "Fix these first.")

    def fatal(self, line: int, message: str, fix: str) -> InvalidFile:
        """The error for a problem that nothing can be read past."""
        self._jobs[Problem(line, escaped(message), escaped(fix))] = {}
        return self._error()

    def raise_any(self) -> None:
        if self._jobs:
            raise self._error()

    def _error(self) -> InvalidFile:
        named = (
            problem._replace(message=_name_jobs(list(jobs)) + problem.message)
            for problem, jobs in self._jobs.items()
        )
        return InvalidFile(self._path, named)


def _name_jobs(jobs: list[str]) -> str:
    if not jobs:
        return ""
    names = ", ".join(escaped(short(job)) for job in jobs[:3])
    more = f" and {len(jobs) - 3} more" if len(jobs) > 3 else ""
    return f"job{'s' * (len(jobs) > 1)} {names}{more}: "


def escaped(text: str) -> str:
    """The text with anything that a terminal would act on, or hide, spelled as an escape."""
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
