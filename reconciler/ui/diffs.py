"""As much of a run's diff as one page can draw quickly. The rest is a link away."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from reconciler.jobs.changes import ChangedRun, FileDiff, may_have_lines, reading
from reconciler.jobs.hunks import Hunk, Sign
from reconciler.views.changes import (
    file_name,
    file_remarks,
    line_counts,
    mode_change,
    sizes_of,
    visible,
)
from runner.snapshots import Difference

FILES_A_PAGE = 100
LINES_A_PAGE = 2000
LINES_A_FILE = 200
"""Where it shares the page with others."""
BYTES_A_PAGE = 2**20
"""That are compared before anyone asks for one file."""
LONGEST_LINE = 2000


class Row(NamedTuple):
    sign: Sign | None
    """None for a remark between lines."""
    text: str
    old: int | None = None
    new: int | None = None


class ShownFile(NamedTuple):
    number: int
    """Its address. A name may hold a secret, or bytes that are no text."""
    file: Difference
    name: str
    warnings: list[str]
    about: str = ""
    counts: tuple[int, int] = (0, 0)
    rows: tuple[Row, ...] = ()
    rest: int | None = None
    """The first row that is not shown."""


def page_of_files(run: ChangedRun, first: int) -> list[ShownFile]:
    shown, lines, size = [], LINES_A_PAGE, BYTES_A_PAGE
    with reading(run) as (files, diff_of):
        for number, file in islice(enumerate(files), first, first + FILES_A_PAGE):
            own = sum(version.size for version in (file.before, file.after) if version)
            if own and may_have_lines(file) and (lines <= 0 or own > size):
                shown.append(_named(number, file)._replace(about=sizes_of(file), rest=0))
                continue
            diff = diff_of(number)
            shown.append(_with_lines(number, diff, 0, LINES_A_FILE))
            lines, size = lines - len(shown[-1].rows), size - (own if diff.hunks else 0)
    return shown


def one_file(run: ChangedRun, number: int, first_row: int) -> ShownFile | None:
    with reading(run) as (files, diff_of):
        if number >= len(files):
            return None
        return _with_lines(number, diff_of(number), first_row, LINES_A_PAGE)


def _named(number: int, file: Difference) -> ShownFile:
    return ShownFile(number, file, file_name(file), list(file_remarks(file)))


def _with_lines(number: int, diff: FileDiff, first: int, most: int) -> ShownFile:
    file, hunks = diff
    rows = tuple(islice(rows_of(hunks or []), first, first + most + 1))
    about = [mode_change(file)]
    if hunks is None and (sizes := sizes_of(file)):
        about.append(f"{'binary or large, ' if file.is_covered else ''}{sizes}")
    return _named(number, file)._replace(
        about="; ".join(filter(None, about)),
        counts=line_counts(diff),
        rows=tuple(row._replace(text=_shortened(row.text)) for row in rows[:most]),
        rest=first + most if rows[most:] else None,
    )


def rows_of(hunks: list[Hunk]) -> Iterator[Row]:
    for count, hunk in enumerate(hunks):
        if count:
            yield Row(None, "⋯")
        old, new = (iter(range(side.start + 1, side.stop + 1)) for side in (hunk.old, hunk.new))
        for sign, text, has_end in hunk.lines:
            before = None if sign == Sign.ADDED else next(old)
            yield Row(sign, text, before, None if sign == Sign.REMOVED else next(new))
            if not has_end:
                yield Row(None, "no newline at the end")


def _shortened(line: str) -> str:
    rest = len(line) - LONGEST_LINE
    more = f" [and {rest:,} more characters, which `heartbeats diff` shows]" if rest > 0 else ""
    return visible(line[:LONGEST_LINE]) + more
