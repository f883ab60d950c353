"""`history.jsonl`: all that happened to a job, an event a line. It is only ever added to.

`status.txt` and `runs.log` say the same to people and their scripts, and are never read.
"""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from runner.model.causes import Cause
from runner.model.record import Event, Record
from runner.store.files import append_line, lines_back, older, replace, rotate
from runner.store.folder import JobFolder
from runner.store.migration import is_unmigrated, old_records
from runner.store.records import decoded, encoded

LOG_BYTES = 16 * 2**20


def add_event(folder: JobFolder, event: Event) -> None:
    """It needs no lock. The next `load_state` takes the event in."""
    append_line(folder.history, encoded(event))


def add_record(folder: JobFolder, record: Record) -> None:
    """It can be repeated."""
    if recent_record(folder, record.id) != record:
        add_event(folder, record)
    append_line(folder.log, record.line)
    rotate(folder.log, LOG_BYTES)


def write_status(folder: JobFolder, record: Record) -> None:
    replace(folder.status, f"{record.line}\n".encode(errors="replace"))


def events_back(folder: JobFolder) -> Iterator[Event]:
    """Newest first."""
    if not is_unmigrated(folder):
        return decoded(lines_back([folder.history, older(folder.history)]))
    return chain(decoded(lines_back([folder.history])), old_records(folder))


class Skimmed(NamedTuple):
    quiet: list[float]
    done: list[float]
    """When each run that was plainly OK ended."""
    others: list[Event]


def skim_back(folder: JobFolder) -> Iterator[Skimmed]:
    """`events_back` in batches, for counting. Decoding the plain OKs would be most of its cost."""
    if is_unmigrated(folder):
        yield from (Skimmed([], [], [event]) for event in events_back(folder))
        return
    quiet, done = (f',"word":"OK","cause":"{cause}"' for cause in (Cause.QUIET, Cause.DONE))
    lines = lines_back([folder.history, older(folder.history)])
    while batch := list(islice(lines, 64)):
        others = decoded(line for line in batch if quiet not in line and done not in line)
        text = "\n".join(batch)
        yield Skimmed(_ends_before(quiet, text), _ends_before(done, text), list(others))


def _ends_before(outcome: str, lines: str) -> list[float]:
    return list(map(float, re.findall(rf'"ended":(\d+\.?\d*){outcome}', lines)))


def records_back(folder: JobFolder) -> Iterator[Record]:
    return (event for event in events_back(folder) if isinstance(event, Record))


def recent_record(folder: JobFolder, run_id: str) -> Record | None:
    """Of a run that has just ended."""
    return next((run for run in islice(records_back(folder), 30) if run.id == run_id), None)
