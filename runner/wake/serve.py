"""Choosing what a wake does once it holds the job's lock."""

import math

from runner.model import slots
from runner.model.applied import Applied
from runner.model.causes import Cause, Word
from runner.model.clock import Clock
from runner.model.notice import Notice
from runner.model.record import Hold, HoldKind, Record, Release, new_record, packed
from runner.model.state import State
from runner.model.text import local_time, roughly
from runner.model.triggers import queue_due, served_together
from runner.model.verdict import Verdict
from runner.notices.delivery import post
from runner.notices.policy import DAY_SECONDS
from runner.store.controls import lift_hold, load_hold, load_request
from runner.store.files import remove
from runner.store.folder import JobFolder
from runner.store.history import add_event, add_record, recent_record
from runner.store.queue import load_queue
from runner.store.state import caught_up, prepare_to_write, save_state
from runner.wake.conclude import conclude, conclude_dead_run
from runner.wake.perform import perform


def serve(folder: JobFolder, applied: Applied, clock: Clock) -> Record | None:
    """Do the one most urgent thing, and return the record if that was a run."""
    now = clock.now()
    state = prepare_to_write(folder, applied.job.schedule)
    if state.running:
        conclude_dead_run(folder, applied, clock)
        return None
    request = load_request(folder, now)
    if request and (
        load_hold(folder) or applied.has_ended(now) or recent_record(folder, request.run_id)
    ):
        remove(folder.request)
    elif request:
        record = new_record(now, run_id=request.run_id)
        return perform(folder, applied, state, record, [], clock, request)
    if applied.has_ended(now) != state.ended:
        return _record_ending(folder, applied, state, clock)
    hold, queue = load_hold(folder), load_queue(folder)
    if (due := queue_due(applied, state, hold, queue, now)) is not None and due <= now:
        state = _lift(folder, applied, state, hold, now, now)
        tries = state.retry.earlier_tries + 1 if state.retry else 0
        record = new_record(now)._replace(earlier_tries=tries)
        return perform(folder, applied, state, record, served_together(applied.job, queue), clock)
    debt = slots.owed(applied, state, now)
    if debt is None or debt.due > now or (hold and not hold.lets_through(debt.slot)):
        return None
    state = _lift(folder, applied, state, hold, debt.slot - 1, now)
    return _serve_slot(folder, applied, state, debt, now, clock)


def _lift(
    folder: JobFolder, applied: Applied, state: State, hold: Hold | None, until: float, now: float
) -> State:
    """For an answer, or for the daily try of a job that paused itself."""
    if hold is None:
        return state
    passed = packed(slots.unserved(applied, state, until))
    add_event(folder, Release(now, passed, is_trial=hold.kind == HoldKind.FAILURES))
    lift_hold(folder)
    return caught_up(folder, applied.job.schedule, state)


def _serve_slot(
    folder: JobFolder, applied: Applied, state: State, debt: slots.Owed, now: float, clock: Clock
) -> Record:
    wall = slots.on_wall(applied.job.schedule, debt.slot)
    missed = slots.unserved(applied, state, debt.slot - 1)
    if reason := slots.why_dropped(applied, debt, now):
        dropped = slots.missed_record([debt.slot, *missed], f": {reason}", now)
        return conclude(folder, applied, state, dropped._replace(slot_on_wall=wall), clock)
    record = new_record(now, debt.slot)._replace(
        slot_on_wall=wall, earlier_tries=debt.earlier_tries
    )
    if debt.is_late(now) or debt.wait:
        late = f"{roughly(now - debt.slot)} late, for the slot of {local_time(debt.slot)}"
        record = record._replace(notes=(late,))
    if missed:
        aside = slots.missed_record(missed, "; only the newest slot is made up", now)
        if now - missed[-1] > DAY_SECONDS:
            post(folder, applied.job, Notice.about(applied.job, aside, headline="missed slots"))
        # Unsettled, they can still run if it is the clock that has jumped past them.
        add_record(folder, aside._replace(is_aside=True, slot_stays_owed=True))
        state = caught_up(folder, applied.job.schedule, state)
    triggers = served_together(applied.job, load_queue(folder))
    return perform(folder, applied, state, record, triggers, clock)


def _record_ending(
    folder: JobFolder, applied: Applied, state: State, clock: Clock
) -> Record | None:
    now = clock.now()
    if state.ended or applied.ends is None:
        save_state(folder, state._replace(ended=False))
        return None
    text = f"ended at {local_time(applied.ends)}, as `until` says"
    missed = slots.unserved(applied, state, math.ceil(applied.ends) - 1)
    if missed and applied.job.enabled and not load_hold(folder):
        record = slots.missed_record(missed, f": the job {text}", now)
    else:
        record = new_record(now).ending(Verdict(Word.ENDED, Cause.UNTIL, text), now)
    return conclude(folder, applied, state, record, clock)
