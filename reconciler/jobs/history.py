"""A job's past runs, and one of them with all that its folder still holds."""

import contextlib
import time
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import NamedTuple

from reconciler.errors import CannotProceed
from runner.model import BadReceipt, Cause, Event, Hold, Receipt, Record, Release, one_line
from runner.store import (
    JobFolder,
    RunFolder,
    load_record,
    load_state,
    read_receipt,
    read_text,
    records_back,
)

LATEST = "latest"
POLL_SECONDS = 0.2


class PastRun(NamedTuple):
    record: Record
    folder: RunFolder
    receipt: Receipt | None
    report: str | None


def past_run(folder: JobFolder, run_id: str) -> PastRun:
    record = find_record(folder, run_id)
    own, receipt = folder.run(record.id), None
    if record.cause == Cause.UNRECORDED and (whole := load_record(own)) and whole.ended:
        # The status that 0.1.0 left is only a line.
        record = whole._replace(utc_offset=record.utc_offset)
    with contextlib.suppress(BadReceipt):
        receipt = read_receipt(own.receipt)
    return PastRun(record, own, receipt, read_text(own.report))


def find_record(folder: JobFolder, run_id: str) -> Record:
    """The end of an id will do, such as its last four digits."""
    name = folder.path.name
    for record in _runs_back(folder):
        if run_id == LATEST or (len(run_id) >= 4 and record.id.endswith(run_id)):
            return record
    if run_id == LATEST:
        raise CannotProceed(f"{name} has not run yet. `heartbeats run {name}` runs it now.")
    raise CannotProceed(
        f"{name} has no run `{one_line(run_id, 40)}`. `heartbeats runs {name}` lists them."
    )


def latest_with_work(folder: JobFolder) -> Record:
    """Quiet runs leave nothing to read, so the newest run that has a folder is the one meant."""
    kept = folder.kept_run_ids()
    with_folder = (record for record in _runs_back(folder) if record.id in kept) if kept else None
    return (with_folder and next(with_folder, None)) or find_record(folder, LATEST)


def instant_of(event: Event) -> float:
    match event:
        case Record():
            return event.instant
        case Hold():
            return event.since
        case Release():
            return event.at


def latest_of_worker(folder: JobFolder) -> Record:
    """The last run that got as far as the work, and has ended."""
    for record in _runs_back(folder):
        whole = load_record(folder.run(record.id)) or record
        if whole.ended and whole.worker and (whole.began_work or whole.refusals):
            return whole
    return find_record(folder, LATEST)


def stretches(events: Iterable[Event]) -> Iterator[list[Event]]:
    """A day's quiet runs in a row are one stretch. Any other event is one by itself."""

    def key(event: Event) -> object:
        if isinstance(event, Record) and event.cause == Cause.QUIET:
            return event.time[:10]
        return object()

    return (list(group) for _, group in groupby(events, key))


def transcript_as_it_grows(folder: JobFolder, run_id: str) -> Iterator[str]:
    path, position, is_going = folder.run(run_id).transcript, 0, True
    while is_going:
        is_going = find_record(folder, run_id).ended is None and folder.is_locked()
        if path.exists():
            with path.open("rb") as transcript:
                transcript.seek(position)
                whole, newline, _ = transcript.read().rpartition(b"\n")
            position += len(whole + newline)
            yield (whole + newline).decode(errors="replace")
        if is_going:
            time.sleep(POLL_SECONDS)


def _runs_back(folder: JobFolder) -> Iterator[Record]:
    """The job's present line comes first, even if its run has not ended."""
    return chain(filter(None, [load_state(folder, None).latest]), records_back(folder))
