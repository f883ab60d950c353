"""Notices that have not arrived yet."""

import contextlib
from collections.abc import Iterable
from typing import Any, NamedTuple

from runner.model.notice import Notice
from runner.model.text import printable
from runner.store.files import Damaged, append_line, read_json, remove, rotate, write_json
from runner.store.folder import JobFolder

LARGEST_LOG = 16 * 2**20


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
    waiting = [item._asdict() | {"notice": item.notice._asdict()} for item in queue]
    write_json(folder.outbox, {"waiting": waiting})


def keep_whole(folder: JobFolder, notices: Iterable[Notice]) -> None:
    """Before they are gathered into one, which holds only the beginning of each."""
    rotate(folder.gathered, LARGEST_LOG)
    for notice in notices:
        append_line(folder.gathered, f"{printable(notice.text)}\n")


def _build(fields: dict[str, Any]) -> list[Waiting]:
    return [Waiting(**item | {"notice": Notice(**item["notice"])}) for item in fields["waiting"]]
