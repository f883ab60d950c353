"""The one question that every wake asks: is a slot owed? Pure; time is passed in."""

import math
from enum import Enum, auto
from itertools import pairwise, takewhile
from typing import NamedTuple
from zlib import crc32

from runner.model.applied import Applied
from runner.model.causes import Cause
from runner.model.record import Event, Record, Release, new_record, packed
from runner.model.schedule import Schedule
from runner.model.state import State
from runner.model.text import counted, local_time, roughly
from runner.model.verdict import skip

ON_TIME = 120
"""Seconds after it is due in which a run still counts as punctual."""
WATCHDOG_ROUND = 30 * 60
CLOCK_CORRECTION = 3 * 3600
"""As in Debian's cron, a larger jump means that the clock had been wrong."""
WIDEST_ZONE_GAP = 26 * 3600
LONGEST_LIMIT = 9 * 86400
"""A usage limit that resets later than this was noted while the clock was wrong."""
STRETCHES_KEPT = 64
LONGEST_GAP = 400 * 86400
"""Missed slots are counted back this far. Only a clock that is wrong leaves a longer gap."""


class Wait(Enum):
    """Why a slot that has come may not start yet."""

    LIMIT = auto()
    RETRY = auto()


class Owed(NamedTuple):
    slot: int
    due: float
    """When it may start: after its jitter, or after its wait."""
    wait: Wait | None = None
    grace: float = ON_TIME
    earlier_tries: int = 0
    ran_early: bool = False

    def is_late(self, now: float) -> bool:
        return now - self.due > self.grace


def owed(applied: Applied, state: State, now: float) -> Owed | None:
    """Only the newest slot can be owed, however many were missed."""
    job = applied.job
    if not job.enabled or applied.has_ended(now):
        return None
    slot = next(job.schedule.up_to(now), None)
    if slot is None or slot <= applied.owes_from <= now + CLOCK_CORRECTION:
        return None
    if state.running and state.running.slot == slot:
        return None
    # No entry wakes a job at the end of a wait. The watchdog's next round does.
    grace = ON_TIME + WATCHDOG_ROUND if applied.is_swept else math.inf
    if (tried := state.retry) and tried.retry_at and tried.slot == slot:
        wait = Wait.LIMIT if tried.limit_resets else Wait.RETRY
        return Owed(slot, tried.retry_at, wait, grace, tried.earlier_tries + 1)
    if _is_settled(state, slot) and state.last_slot and state.last_slot[0] < slot:
        # An earlier slot has been served since, so this one was served by a clock that was ahead.
        return Owed(slot, slot, ran_early=True)
    if _is_taken(job.schedule, state, slot):
        return None
    if state.limit_resets and slot < state.limit_resets < now + LONGEST_LIMIT:
        return Owed(slot, state.limit_resets, Wait.LIMIT, grace)
    return Owed(slot, slot + _jitter(applied, slot))


def why_dropped(applied: Applied, debt: Owed, now: float) -> str | None:
    """Why an owed slot may no longer run, if it may not."""
    job, lateness = applied.job, now - (debt.slot if debt.wait else debt.due)
    if debt.ran_early:
        return "it ran early, while the clock was ahead, and no slot runs twice"
    if not job.schedule.is_active_at(now):
        return "it is now outside active_hours"
    if job.catch_up is True or debt.wait == Wait.LIMIT or lateness <= max(job.catch_up, ON_TIME):
        return None
    return f"{roughly(lateness)} late is more than catch_up allows"


def unserved(applied: Applied, state: State, now: float) -> list[int]:
    """The slots, newest first, that have passed since the last settled one."""
    schedule, settled = (
        applied.job.schedule,
        (last for first, last in state.settled if first <= now),
    )
    recorded = [state.missed.slot or 0] if state.missed and (state.missed.slot or 0) <= now else []
    floor = max(applied.owes_from, now - LONGEST_GAP, *settled, *recorded)
    passed = takewhile(lambda slot: slot > floor, schedule.up_to(now))
    return [slot for slot in passed if not _is_taken(schedule, state, slot)]


def overdue(applied: Applied, state: State, now: float) -> list[int]:
    """What a job has missed so far, newest first. While nothing wakes it, nothing logs that."""
    debt = owed(applied, state, now)
    if debt is None or (debt.wait and not debt.is_late(now)):
        return []
    return unserved(applied, state, debt.slot if debt.is_late(now) else debt.slot - 1)


def first_overdue(applied: Applied, state: State, now: float) -> int | None:
    """Asked of a moment ago too: a job that runs every minute always has a fresh newest slot."""
    newest = owed(applied, state, now)
    if newest is None:
        return None
    for debt in (newest, owed(applied, state, now - ON_TIME - 1)):
        overtaken = debt and state.last_slot and debt.slot < state.last_slot[0] < newest.slot
        if debt and debt.is_late(now) and not overtaken:
            return debt.slot
    return None


def missed_record(slots: list[int], why: str, now: float) -> Record:
    """`slots` are newest first."""
    which = f"the slot of {local_time(slots[0])}"
    if slots[1:]:
        which = f"{counted(len(slots), 'slot')}, {local_time(slots[-1])} to {local_time(slots[0])}"
    record = new_record(now, slots[0]).ending(skip(Cause.MISSED, f"missed {which}{why}"), now)
    return record._replace(missed=packed(slots))


def settled_by(schedule: Schedule, state: State, event: Event) -> State:
    if isinstance(event, Release) and event.passed:
        return settle(schedule, state, event.passed[-1][1])
    if isinstance(event, Record) and event.slot is not None and not event.slot_stays_owed:
        return settle(schedule, state, event.slot, event.slot_on_wall)
    return state


def settle(schedule: Schedule, state: State, slot: int, wall: str | None = None) -> State:
    """`wall` is what the clock called the slot when it was claimed, if that was earlier."""
    previous = next(schedule.up_to(slot - 1), None)
    first = next((first for first, last in state.settled if last == previous), slot)
    stretches = sorted([*(s for s in state.settled if s[1] != previous), (first, slot)])
    while len(stretches) > STRETCHES_KEPT:
        # The narrowest gap goes. A wide one may be the present, seen from a clock that is wrong.
        gaps = enumerate(pairwise(stretches))
        _, at = min((later[0] - one[1], at) for at, (one, later) in gaps if one[1] != slot)
        stretches[at : at + 2] = [(stretches[at][0], max(stretches[at][1], stretches[at + 1][1]))]
    last_slot = (slot, wall or on_wall(schedule, slot))
    return state._replace(settled=tuple(stretches), last_slot=last_slot)


def _is_settled(state: State, slot: int) -> bool:
    return any(first <= slot <= last for first, last in state.settled)


def _is_taken(schedule: Schedule, state: State, slot: int) -> bool:
    if state.running and state.running.slot == slot:
        return True
    if _is_settled(state, slot):
        return True
    if state.last_slot is None or schedule.timezone or schedule.keeps_rhythm:
        return False
    # In another zone the same 07:00 is a new instant: later in the west, earlier in the east.
    instant, wall = state.last_slot
    if abs(slot - instant) > WIDEST_ZONE_GAP or on_wall(schedule, instant) == wall:
        return False
    return on_wall(schedule, slot) <= wall


def on_wall(schedule: Schedule, slot: int) -> str:
    return schedule.local(slot).isoformat()[:16]


def _jitter(applied: Applied, slot: int) -> int:
    """The same for every wake that asks, and never past the next slot or the active hours."""
    job = applied.job
    if not job.jitter:
        return 0
    following = next(job.schedule.after(slot), None)
    room = min(job.jitter, following - slot - 30) if following else job.jitter
    if applied.ends:
        room = min(room, max(int(applied.ends) - slot - 30, 0))
    delay = crc32(f"{job.name} {applied.first_applied} {slot}".encode()) % (room + 1)
    while delay and not job.schedule.is_active_at(slot + delay + 30):
        delay //= 2
    return delay
