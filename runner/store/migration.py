"""A job folder that 0.1.0 left, whose only history is `runs.log`.

That log becomes the older part of the history. Then `state.json` is written in format 2, which
ends the migration: killed before that, it starts over and comes to the same. Only the lock's holder
writes, since a runner of 0.1.0 may still be at work. Until then readers convert as they read.
"""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

from runner.model.job import Job
from runner.model.record import Record
from runner.store import format1
from runner.store.applied import load_applied, load_deleted
from runner.store.files import MISSHAPEN, Damaged, lines_back, older, patiently, read_text, replace
from runner.store.folder import JobFolder
from runner.store.records import decoded, encoded, load_record, record_from


def is_unmigrated(folder: JobFolder) -> bool:
    if version := _format_of(folder.state):
        return version == 1
    is_old = (_format_of(folder.job) or _format_of(folder.deleted_job)) == 1
    return is_old and not older(folder.history).exists()


def old_records(folder: JobFolder) -> Iterator[Record]:
    """Newest first. The history has those that this release has added to the log."""
    job, newer = _job(folder), decoded(lines_back([folder.history]))
    known = {event.id for event in newer if isinstance(event, Record)}
    kept = folder.kept_run_ids()
    for line in lines_back([folder.log, older(folder.log)]):
        if (record := _record(folder, line, job, kept)) and record.id not in known:
            yield record


def old_status(folder: JobFolder) -> Record | None:
    shown = _record(folder, read_text(folder.status) or "", _job(folder), set())
    return shown or next((record for record in old_records(folder) if not record.is_aside), None)


def convert_log(folder: JobFolder) -> None:
    lines = [f"{encoded(record)}\n" for record in old_records(folder)]
    replace(older(folder.history), "".join(reversed(lines)).encode(), durable=True)


def _record(folder: JobFolder, line: str, job: Job | None, kept: set[str]) -> Record | None:
    if (fields := format1.line(line, job)) is None:
        return None
    shown = record_from(fields)
    whole = load_record(folder.run(shown.id)) if shown.id in kept else None
    if whole is None or whole.ended is None:
        return shown
    offset = round(shown.instant + shown.utc_offset) - int(whole.ended)
    return whole._replace(utc_offset=offset, missed=shown.missed)


def _job(folder: JobFolder) -> Job | None:
    with contextlib.suppress(Damaged):
        applied = load_applied(folder) or load_deleted(folder)
        return applied.job if applied else None
    return None


def _format_of(path: Path) -> int | None:
    """Of a file that holds more than its number."""
    with contextlib.suppress(OSError, *MISSHAPEN):
        fields = json.loads(patiently(path.read_bytes))
        return int(fields["format"]) if len(fields) > 1 else None
    return None
