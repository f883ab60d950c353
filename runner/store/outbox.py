"""Notices that have not arrived yet."""

import contextlib
from typing import Any, NamedTuple

from runner.model.notice import Notice
from runner.store.files import Damaged, read_json, remove, write_json
from runner.store.folder import JobFolder

KEPT = 30


class Waiting(NamedTuple):
    notice: Notice
    channel: str
    """One of the job's `notify` values, unfilled, or COMMAND or DESKTOP."""
    posted_to: list[str]
    """All the channels that the job had then."""
    tries: int = 0
    tried: float = 0
    problem: str | None = None


def has_waiting(folder: JobFolder) -> bool:
    return folder.outbox.exists()


def load_waiting(folder: JobFolder) -> list[Waiting]:
    with contextlib.suppress(Damaged):
        return read_json(folder.outbox, _build) or []
    return []


def save_waiting(folder: JobFolder, queue: list[Waiting]) -> None:
    if not queue:
        remove(folder.outbox)
        return
    waiting = [item._asdict() | {"notice": item.notice._asdict()} for item in queue[-KEPT:]]
    write_json(folder.outbox, {"waiting": waiting})


def _build(fields: dict[str, Any]) -> list[Waiting]:
    return [Waiting(**item | {"notice": Notice(**item["notice"])}) for item in fields["waiting"]]
