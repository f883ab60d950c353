"""`state.json`: what one wake must know about the earlier ones. Written only under the lock."""

import contextlib
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from runner.model.schedule import Schedule
from runner.store.files import Damaged, read_json, write_json
from runner.store.folder import JobFolder
from runner.store.line import MADE_UP, NOT_FINISHED, WAITS, Line, history, read_status, started_at
from runner.store.record import Record


class Alerts(NamedTuple):
    sent: Mapping[str, list[float]] = {}
    """When each cause, or each call for attention, was told, over the last day."""
    open: tuple[str, ...] = ()
    """The failures that were told and have not been followed by an OK."""


class State(NamedTuple):
    settled: tuple[tuple[int, int], ...] = ()
    """First and last of each unbroken stretch of slots that were served or dropped.

    One high-water mark would silence the job after a clock that had jumped ahead was corrected.
    """
    last_slot: tuple[int, str] | None = None
    """The last settled slot, and what the wall clock called it then."""
    running: Record | None = None
    """The run in progress, whose slot is claimed; with no lock held, a run that died."""
    failures: int = 0
    limit_resets: float | None = None
    ended: bool = False
    alerts: Alerts = Alerts()
    failed_work: Line | None = None
    """The last failure in the work, until work succeeds. A quiet run proves nothing about it."""


def load_state(folder: JobFolder, schedule: Schedule) -> State:
    with contextlib.suppress(Damaged):
        if (state := read_json(folder.state, _build)) is not None:
            return state
    return _rebuild(folder, schedule)


def save_state(folder: JobFolder, state: State, *, durable: bool = False) -> None:
    parts = {"running": state.running and state.running._asdict(), "alerts": state.alerts._asdict()}
    write_json(folder.state, state._asdict() | parts, durable=durable)


def _build(fields: dict[str, Any]) -> State:
    running, last_slot, alerts = fields["running"], fields["last_slot"], fields["alerts"]
    return State(
        settled=tuple((int(first), int(last)) for first, last in fields["settled"]),
        last_slot=(int(last_slot[0]), str(last_slot[1])) if last_slot else None,
        running=Record.build(running) if running else None,
        failures=int(fields["failures"]),
        limit_resets=fields["limit_resets"] and float(fields["limit_resets"]),
        ended=bool(fields["ended"]),
        alerts=Alerts(dict(alerts["sent"]), tuple(alerts["open"])),
        failed_work=Line(*line) if (line := fields["failed_work"]) else None,
    )


def _rebuild(folder: JobFolder, schedule: Schedule) -> State:
    """A run makes its folder before it works and ends in a line. Either counts its slot served."""
    status = read_status(folder)
    remarks = (WAITS, MADE_UP)  # these come before their slot's run
    ended = {line.run_id for line in history(folder, 200) if not line.summary.endswith(remarks)}
    shown = [status.run_id] if status and status.summary != NOT_FINISHED else []
    begun: list[str] = []
    with contextlib.suppress(OSError):
        begun = os.listdir(folder.runs)
    slots, running = set(), None
    for run_id in sorted({*ended, *shown, *begun}):
        with contextlib.suppress(ValueError):
            slots.add(next(schedule.up_to(started_at(run_id)), None))
            if run_id in begun and run_id not in ended and not folder.run(run_id).record.exists():
                running = Record(run_id, started_at(run_id), began_work=True)
    if status and not shown and status.run_id not in ended:
        running = running or Record(status.run_id, status.instant)
    return State(tuple((slot, slot) for slot in sorted(filter(None, slots))), running=running)
