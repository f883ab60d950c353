"""What `add` and `remove` did to the file, and the next step."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from reconciler.config.find import find_file, where_jobs_are
from reconciler.config.written_secrets import lines_without_secrets
from reconciler.editing.addition import Addition
from reconciler.errors import CannotProceed
from reconciler.views.job import cautions, cost, timing
from reconciler.views.terminal import Fact, fact_lines, folded, styled
from reconciler.words import listed, short_path, when_in_words


class Removal(NamedTuple):
    job: str
    lines: list[str]
    is_applied: bool


def command_for(verb: str, path: Path) -> str:
    """With -f, if the command would not find this file by itself."""
    try:
        is_found = find_file(None).resolve() == path.resolve()
    except CannotProceed:
        is_found = False
    return f"heartbeats {verb}" + ("" if is_found else f" -f {shlex.quote(str(path))}")


def signed_lines(sign: str, lines: Iterable[str]) -> Iterator[str]:
    for line in lines_without_secrets(lines):
        yield styled(f"{sign} {line}".rstrip(), "create" if sign == "+" else "delete")


def added_lines(added: Addition) -> Iterator[str]:
    place = ("the new file " if added.is_new_file else "") + short_path(str(added.path))
    yield from (f"Added {added.job} to {place}", "", *signed_lines("+", added.lines), "")
    if (applied := added.applied) is None:
        yield "It is for other hosts. Run `heartbeats apply` there."
        return
    where = Fact("in", short_path(applied.job.workdir))
    facts = [*timing(applied, added.now), where, *cautions(applied.job), cost(applied, added.now)]
    yield from (*fact_lines(facts, "  "), "")
    for text in added.warnings:
        yield from folded(styled("Warning: ", "warning", bold=True), f"{text}.")
    if added.is_new_file and (elsewhere := where_jobs_are()):
        yield from folded("Note: ", f"this is a second file. {elsewhere}", "warning")
    deadline = " before that time" if applied.job.schedule.once else ""
    yield from folded(
        "", f"It is not scheduled yet. Run `{command_for('apply', added.path)}`{deadline}."
    )


def added_json(added: Addition) -> dict[str, Any]:
    applied = added.applied
    coming = islice(applied.upcoming(added.now), 3) if applied else ()
    return {
        "file": str(added.path),
        "created": added.is_new_file,
        "job": added.job,
        "text": "\n".join(lines_without_secrets(added.lines)),
        "schedule": when_in_words(applied.job) if applied else None,
        "next": [applied.job.schedule.local(slot).isoformat() for slot in coming if applied],
        "warnings": list(added.warnings),
    }


def removed_lines(path: Path, removals: Sequence[Removal]) -> Iterator[str]:
    yield f"Removed {listed(removal.job for removal in removals)} from {short_path(str(path))}"
    for removal in removals:
        yield from ("", *signed_lines("-", removal.lines))
    if applied := [removal.job for removal in removals if removal.is_applied]:
        verb = "run" if applied[1:] else "runs"
        yield ""
        text = f"{listed(applied)} still {verb} on schedule until `{command_for('apply', path)}`."
        yield from folded("", text, "warning")


def removed_json(path: Path, removals: Sequence[Removal]) -> dict[str, Any]:
    removed = [
        {"job": job, "text": "\n".join(lines_without_secrets(lines)), "applied": is_applied}
        for job, lines, is_applied in removals
    ]
    return {"file": str(path), "removed": removed}
