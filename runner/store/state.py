"""`state.json`: the history so far, boiled down. Written only under the job's lock."""

import contextlib
import time
from collections.abc import Iterable
from pathlib import Path

from runner.model.causes import Cause, Word
from runner.model.record import Event, Record
from runner.model.schedule import Schedule
from runner.model.slots import CLOCK_CORRECTION, settled_by
from runner.model.state import Alerts, State
from runner.store import format1
from runner.store.files import Damaged, Fields, read_json, rotate, write_json
from runner.store.folder import JobFolder
from runner.store.history import events_back, records_back
from runner.store.migration import convert_log, is_unmigrated, old_status
from runner.store.records import decoded, fields_of, load_record, record_from

HISTORY_BYTES = 64 * 2**20
_SLOTS_REBUILT = 5000
_SLOTS_REBUILT_UNMIGRATED = 200
"""Every reader of such a folder may have to rebuild, until its next run."""


def load_state(folder: JobFolder, schedule: Schedule | None) -> State:
    """Without the schedule it is only for looking at runs: it may lack settled slots."""

    def upgrade(fields: Fields) -> Fields:
        last = old_status(folder)
        return format1.state(fields) | {"last": last and fields_of(last)}

    with contextlib.suppress(Damaged):
        if state := read_json(folder.state, _build, upgrade):
            return caught_up(folder, schedule, state)
    return _rebuild(folder, schedule)


def save_state(folder: JobFolder, state: State, *, durable: bool = False) -> None:
    parts = {k: fields_of(run) for k, run in state._asdict().items() if isinstance(run, Record)}
    fields = state._asdict() | parts | {"alerts": state.alerts._asdict()}
    write_json(folder.state, fields, durable=durable)


def prepare_to_write(folder: JobFolder, schedule: Schedule) -> State:
    """For the lock's holder: the state, in a folder of today's format and of bounded size."""
    state = load_state(folder, schedule)
    if is_unmigrated(folder):
        convert_log(folder)
        save_state(folder, state, durable=True)
    if state.history_bytes > HISTORY_BYTES and rotate(folder.history, HISTORY_BYTES):
        save_state(folder, state := state._replace(history_bytes=0))
    return state


def caught_up(folder: JobFolder, schedule: Schedule | None, state: State) -> State:
    """With the events that were added since."""
    size = _size(folder.history)
    start = state.history_bytes if state.history_bytes <= size else 0
    added = b""
    if start < size:
        with open(folder.history, "rb") as history:
            history.seek(start)
            added = history.read()
    # Someone may be in the middle of a line.
    added = added[: added.rfind(b"\n") + 1]
    state = _after(state, decoded(added.decode(errors="replace").splitlines()), schedule)
    return state._replace(history_bytes=start + len(added))


def _after(state: State, events: Iterable[Event], schedule: Schedule | None) -> State:
    for event in events:
        state = (settled_by(schedule, state, event) if schedule else state).after(event)
    return state


def _rebuild(folder: JobFolder, schedule: Schedule | None) -> State:
    """From the history since the last work that succeeded, and from the runs' own folders."""
    size, events, has_succeeded = _size(folder.history), list[Event](), False
    recent = _SLOTS_REBUILT_UNMIGRATED if is_unmigrated(folder) else _SLOTS_REBUILT
    for event in events_back(folder):
        events.append(event)
        has_succeeded |= isinstance(event, Record) and event.cause == Cause.DONE
        if has_succeeded and len(events) >= recent:
            break
    state = _after(State(history_bytes=size), reversed(events[recent:]), None)
    events = events[:recent][::-1]
    if schedule and is_unmigrated(folder):
        events = [_with_likely_slot(event, schedule) for event in events]
    state, running = _after(state, events, schedule), None
    for record in _unlogged(folder):
        if record.ended is None:
            running = record
        elif state.last is None or _is_later(record, state.last):
            state = _after(state, [record], schedule)
        elif schedule:
            state = settled_by(schedule, state, record)._replace(last_slot=state.last_slot)
    return state._replace(running=running)


def _is_later(record: Record, last: Record) -> bool:
    """A success under a clock that was ahead must not hide the failures that came after it."""
    is_doubtful = record.word == Word.OK and record.started > time.time() + CLOCK_CORRECTION
    return record.started >= last.started and not is_doubtful


def _unlogged(folder: JobFolder) -> list[Record]:
    """A run leaves its record in its folder before it works."""
    names = folder.kept_run_ids()
    for record in records_back(folder):
        names.discard(record.id)
        if not names:
            break
    found = (load_record(folder.run(name)) for name in names)
    return sorted(filter(None, found), key=lambda record: record.started)


def _with_likely_slot(event: Event, schedule: Schedule) -> Event:
    """A line of 0.1.0 does not name its slot, which must not run a second time."""
    if isinstance(event, Record) and event.slot is None and not event.is_aside:
        return event._replace(slot=next(schedule.up_to(event.started), None))
    return event


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except (FileNotFoundError, NotADirectoryError):
        return 0


def _build(fields: Fields) -> State:
    last_slot, alerts = fields["last_slot"], fields["alerts"]

    def record(key: str) -> Record | None:
        return record_from(fields[key]) if fields.get(key) else None

    return State(
        settled=tuple((int(first), int(last)) for first, last in fields["settled"]),
        last_slot=(int(last_slot[0]), str(last_slot[1])) if last_slot else None,
        last=record("last"),
        retry=record("retry"),
        missed=record("missed"),
        hindrance=record("hindrance"),
        attention=record("attention"),
        last_change=record("last_change"),
        failed_work=record("failed_work"),
        failures=int(fields["failures"]),
        limit_resets=fields["limit_resets"] and float(fields["limit_resets"]),
        ended=bool(fields["ended"]),
        history_bytes=int(fields["history_bytes"]),
        running=record("running"),
        alerts=Alerts(
            {Cause(cause): times for cause, times in alerts["sent"].items()},
            tuple(map(Cause, alerts["open"])),
            dict(alerts["attention"]),
        ),
    )
