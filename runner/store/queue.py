"""The triggers that wait for a job, one file each, so that anyone can add one without a lock."""

import os
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from runner.model.triggers import Answer, Trigger, Upstream, is_answer
from runner.store.files import Damaged, Fields, make_folder, read_json, remove, write_json
from runner.store.folder import JobFolder
from runner.store.history import records_back
from runner.store.records import hold_from

_RECORDS_SEARCHED = 200


def load_queue(folder: JobFolder) -> list[Trigger]:
    """Oldest first."""
    try:
        names = [name for name in os.listdir(folder.queue) if not name.startswith(".")]
    except FileNotFoundError:
        return []
    found = (_load(folder.queue / name) for name in names)
    return sorted(filter(None, found), key=lambda trigger: (trigger.made, trigger.id))


def enqueue(folder: JobFolder, trigger: Trigger) -> None:
    """It can be repeated, even after the trigger has been served."""
    recent = islice(records_back(folder), _RECORDS_SEARCHED)
    if any(trigger.id in run.triggers and not run.triggers_stay_owed for run in recent):
        return
    fields = trigger._asdict()
    if isinstance(trigger, Answer):
        fields["hold"] = trigger.hold._asdict()
    make_folder(folder.queue)
    write_json(folder.queue / f"{trigger.id}.json", fields, durable=True)


def dequeue(folder: JobFolder, ids: Iterable[str]) -> None:
    for name in ids:
        remove(folder.queue / f"{name}.json")


def _load(path: Path) -> Trigger | None:
    """A damaged answer is none, and can be given again. An upstream run did still happen."""
    try:
        return read_json(path, _build)
    except Damaged:
        if is_answer(path.stem):
            return None
        return Upstream(path.stem, 0, "", "(what it did was lost)", "", ())


def _build(fields: Fields) -> Trigger:
    if "hold" in fields:
        return Answer(hold=hold_from(fields.pop("hold")), **fields)
    return Upstream(**fields)
