"""What the commands leave in a job folder for the runner: a hold, a request, a stop."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from runner.model.record import Hold, HoldKind
from runner.store import format1
from runner.store.files import Damaged, read_json, remove, write_json
from runner.store.folder import JobFolder
from runner.store.history import add_event
from runner.store.records import hold_from

REQUEST_SECONDS = 120


class Request(NamedTuple):
    run_id: str
    made: float
    force: bool = False


def load_hold(folder: JobFolder) -> Hold | None:
    try:
        return read_json(folder.hold, hold_from, format1.hold)
    except Damaged:
        return Hold(HoldKind.UNKNOWN, "paused (the reason was lost)")


def save_hold(folder: JobFolder, hold: Hold) -> None:
    write_json(folder.hold, hold._asdict(), durable=True)


def lift_hold(folder: JobFolder) -> None:
    """A pause by hand that came on top of a question stays."""
    if (hold := load_hold(folder)) and hold.paused_at:
        save_hold(folder, pause := Hold.by_hand(hold.paused_at))
        add_event(folder, pause)
    else:
        remove(folder.hold)


def load_request(folder: JobFolder, now: float) -> Request | None:
    """A request expires, so that one the scheduler never served cannot surprise anyone later."""
    try:
        request = read_json(folder.request, lambda fields: Request(**fields))
    except Damaged:
        return None
    return request if request and abs(now - request.made) <= REQUEST_SECONDS else None


def save_request(folder: JobFolder, request: Request) -> None:
    write_json(folder.request, request._asdict())


@contextmanager
def asking_to_stop(folder: JobFolder, run_id: str) -> Iterator[None]:
    """The file is empty, so that a run which has filled the disk can still be stopped."""
    folder.stop(run_id).touch(0o600)
    yield
    remove(folder.stop(run_id))


def asked_to_stop(folder: JobFolder, run_id: str) -> bool:
    return os.path.exists(folder.stop(run_id))
