"""What one check came to."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Level = Literal["problem", "warning", "note", "ok"]
"""Only a problem means that something would fail."""


class Result(NamedTuple):
    level: Level
    text: str
    fix: str | None = None
    jobs: tuple[str, ...] = ()

    def of(self, *jobs: str) -> "Result":
        return self._replace(jobs=jobs)


def from_sentence(level: Level, sentence: str, usual_fix: str) -> Result:
    """The plan and the runner word their complaints as `cause; fix`."""
    cause, separator, fix = sentence.rpartition("; ")
    return Result(level, cause, fix) if separator else Result(level, sentence, usual_fix)


def merged(results: Iterable[Result]) -> list[Result]:
    """What several jobs share is said once."""
    jobs: dict[Result, dict[str, None]] = {}
    for result in results:
        jobs.setdefault(result.of(), {}).update(dict.fromkeys(result.jobs))
    return [result.of(*names) for result, names in jobs.items()]


def or_else(results: Iterable[Result], all_is_well: str) -> list[Result]:
    found = list(results)
    troubled = any(result.level in ("problem", "warning") for result in found)
    return found if troubled else [Result("ok", all_is_well), *found]
