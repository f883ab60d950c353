"""The one question that every wake asks: is a slot owed? Pure; time is passed in."""

from collections.abc import Iterator
from itertools import islice, pairwise, takewhile
from typing import NamedTuple
from zlib import crc32

from runner.model.schedule import Schedule
from runner.model.text import counted, local_time, roughly
from runner.store.applied import Applied
from runner.store.state import State

ON_TIME = 120
"""Seconds after it is due in which a run still counts as punctual."""
CLOCK_CORRECTION = 3 * 3600
"""As in Debian's cron, a larger jump means that the clock had been wrong."""
WIDEST_ZONE_GAP = 26 * 3600
LONGEST_LIMIT = 9 * 86400
"""A usage limit that resets later than this was noted while the clock was wrong."""
STRETCHES_KEPT = 64
MISSED_COUNTED = 1000


class Owed(NamedTuple):
    slot: int
    due: float
    """When it may start: after its jitter, or when the usage limit resets."""
    waited_for_limit: bool = False

    def is_late(self, now: float) -> bool:
        return now - self.due > ON_TIME


def has_ended(applied: Applied, now: float) -> bool:
    ends = applied.ends
    return ends is not None and now >= ends


def owed(applied: Applied, state: State, now: float) -> Owed | None:
    """Only the newest slot can be owed, however many were missed."""
    job = applied.job
    if not job.enabled or has_ended(applied, now):
        return None
    slot = next(job.schedule.up_to(now), None)
    if slot is None or slot <= applied.owes_from <= now + CLOCK_CORRECTION:
        return None
    if _is_taken(job.schedule, state, slot):
        return None
    if state.limit_resets and slot < state.limit_resets < now + LONGEST_LIMIT:
        return Owed(slot, state.limit_resets, waited_for_limit=True)
    return Owed(slot, slot + _jitter(applied, slot))


def upcoming(applied: Applied, now: float) -> Iterator[int]:
    ends = applied.ends
    return takewhile(lambda slot: ends is None or slot < ends, applied.job.schedule.after(now))


def why_dropped(applied: Applied, debt: Owed, now: float) -> str | None:
    """Why an owed slot may no longer run, if it may not."""
    job, lateness = applied.job, now - debt.due
    if not job.schedule.is_active_at(now):
        return "it is now outside active_hours"
    if job.catch_up is True or debt.waited_for_limit or lateness <= max(job.catch_up, ON_TIME):
        return None
    return f"{roughly(lateness)} late is more than catch_up allows"


def missed_before(applied: Applied, state: State, slot: int) -> list[int]:
    """The slots, newest first, that passed unserved between the last settled one and this."""
    floor = max([applied.owes_from, *(last for first, last in state.settled if first < slot)])
    earlier = takewhile(lambda other: other > floor, applied.job.schedule.up_to(slot - 1))
    missed = (other for other in earlier if not _is_taken(applied.job.schedule, state, other))
    return list(islice(missed, MISSED_COUNTED))


def in_words(slots: list[int]) -> str:
    if len(slots) == 1:
        return f"the slot of {local_time(slots[0])}"
    more = " or more" if len(slots) >= MISSED_COUNTED else ""
    return f"{counted(len(slots), 'slot')}{more}, {local_time(slots[-1])} to {local_time(slots[0])}"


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


def _is_taken(schedule: Schedule, state: State, slot: int) -> bool:
    if state.running and state.running.slot == slot:
        return True
    if any(first <= slot <= last for first, last in state.settled):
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
