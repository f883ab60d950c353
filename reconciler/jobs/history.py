"""A job's past runs, and one of them with all that its folder still holds."""

import contextlib
import time
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from reconciler.errors import CannotProceed
from runner.model import BadReceipt, Receipt, one_line, read_receipt
from runner.store import (
    NOT_FINISHED,
    NOTHING_NEW,
    Damaged,
    JobFolder,
    Line,
    Record,
    RunFolder,
    history,
    last_lines,
    load_record,
    read_status,
    read_text,
)

LATEST = "latest"
_WHOLE_LOG = 10**6

POLL_SECONDS = 0.2


class PastRun(NamedTuple):
    line: Line
    folder: RunFolder
    record: Record | None
    """None for a quiet run, one that is still going, or one whose folder was pruned."""
    receipt: Receipt | None
    report: str | None


def past_run(folder: JobFolder, run_id: str) -> PastRun:
    line = find_line(folder, run_id)
    own, record, receipt = folder.run(line.run_id), None, None
    with contextlib.suppress(Damaged):
        record = load_record(own)
    with contextlib.suppress(BadReceipt):
        receipt = read_receipt(own.receipt)
    return PastRun(line, own, record, receipt, read_text(own.report))


def find_line(folder: JobFolder, run_id: str) -> Line:
    """The end of an id will do, such as its last four digits."""
    status, name = read_status(folder), folder.path.name
    if status and (run_id in (LATEST, status.run_id)):
        return status
    for count in (200, _WHOLE_LOG):
        for line in reversed(history(folder, count)):
            if run_id == LATEST or (len(run_id) >= 4 and line.run_id.endswith(run_id)):
                return line
    if run_id == LATEST:
        raise CannotProceed(f"{name} has not run yet. `heartbeats run {name}` runs it now.")
    raise CannotProceed(
        f"{name} has no run `{one_line(run_id, 40)}`. `heartbeats runs {name}` lists them."
    )


def latest_with_work(folder: JobFolder) -> Line:
    """Quiet runs leave nothing to read, so the newest run that has a folder is the one meant."""
    latest = find_line(folder, LATEST)
    if folder.run(latest.run_id).path.is_dir() or not folder.runs.is_dir():
        return latest
    newest = max(folder.runs.iterdir(), key=lambda path: path.stat().st_mtime_ns, default=None)
    with contextlib.suppress(CannotProceed):
        return find_line(folder, newest.name) if newest else latest
    return latest


def log_back_to(folder: JobFolder, time: str, count: int = 256) -> list[str]:
    """The log's last `count` lines as text, or more if that is needed to reach before `time`."""
    while len(lines := last_lines(folder.log, count)) == count:
        if (first := Line.parse(lines[0])) and first.time < time:
            break
        count *= 4
    return lines


def stretches(folder: JobFolder, count: int, until: str | None = None) -> list[list[Line]]:
    """Runs no later than `until`, newest first. A day's quiet runs in a row are one stretch."""
    span = count * 4
    while True:
        lines = history(folder, span)
        wanted = (line for line in reversed(lines) if until is None or line.time <= until)
        found = [list(group) for _, group in groupby(wanted, _stretch_of)]
        # Damaged lines are left out, so a few lines short is not yet the start of the log.
        if len(found) > count or len(lines) < span // 2:
            return found[:count]
        span *= 8


def _stretch_of(line: Line) -> object:
    return line.time[:10] if (line.word, line.summary) == ("OK", NOTHING_NEW) else line


def transcript_as_it_grows(folder: JobFolder, line: Line) -> Iterator[str]:
    path, position, is_going = folder.run(line.run_id).transcript, 0, True
    while is_going:
        is_going = find_line(folder, line.run_id).summary == NOT_FINISHED and folder.is_locked()
        if path.exists():
            with path.open("rb") as transcript:
                transcript.seek(position)
                whole, newline, _ = transcript.read().rpartition(b"\n")
            position += len(whole + newline)
            yield (whole + newline).decode(errors="replace")
        time.sleep(POLL_SECONDS * is_going)
