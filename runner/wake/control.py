"""What a person does to a job from outside a wake. None of it waits for a run."""

import contextlib
import math

from problems import ProblemError
from runner.model.applied import Applied
from runner.model.clock import Clock, in_zone_of
from runner.model.record import Hold, HoldKind, Record, Release, packed
from runner.model.slots import missed_record, overdue, owed, unserved
from runner.model.text import local_time
from runner.model.triggers import Answer, Upstream, answer_id, answer_in
from runner.store.applied import load_applied, load_deleted
from runner.store.controls import lift_hold, load_hold, save_hold
from runner.store.files import Damaged
from runner.store.folder import JobFolder, locked
from runner.store.history import add_event, add_record
from runner.store.migration import is_unmigrated
from runner.store.queue import dequeue, enqueue, load_queue
from runner.store.state import load_state, prepare_to_write
from runner.wake.conclude import conclude_dead_run

LONGEST_ANSWER = 20_000


def current_run(folder: JobFolder) -> Record | None:
    running = load_state(folder, None).running
    return running if running and running.ended is None and folder.is_locked() else None


def why_not_runnable(
    folder: JobFolder, applied: Applied, now: float, *, needs_entry: bool
) -> str | None:
    """Why a run that is asked for now would not start."""
    name = applied.job.name
    if hold := load_hold(folder):
        reason, fix = hold.problem(name)
        return f"{name} {reason}; {fix}." if hold.awaits_answer else f"{name} is {reason}. {fix}."
    if applied.ends and applied.has_ended(now):
        return f"{name} ended at {local_time(applied.ends)}. Change its `until`."
    if needs_entry and not applied.job.enabled:
        return f"{name} has `enabled: false`. To run it anyway, add --foreground."
    if run := current_run(folder):
        return (
            f"{name} is running already (run {run.id}). "
            f"Follow it with `heartbeats logs {name} -f`, or end it with `heartbeats stop {name}`."
        )
    return None


def record_misses(folder: JobFolder, applied: Applied, why: str, now: float) -> None:
    """Before something makes a late job owe nothing."""
    with in_zone_of(applied.recorded.environment):
        missed = overdue(applied, load_state(folder, applied.job.schedule), now)
        if missed and not load_hold(folder):
            add_record(folder, missed_record(missed, f": {why}", now)._replace(is_aside=True))


def pause(folder: JobFolder, applied: Applied, now: float) -> bool:
    """False if the job was held already. One that paused itself stops trying daily."""
    if (earlier := load_hold(folder)) and earlier.awaits_answer and not earlier.paused_at:
        save_hold(folder, earlier._replace(paused_at=now))
        return True
    if earlier and earlier.kind != HoldKind.FAILURES:
        return False
    hold = Hold.by_hand(now)
    try:
        record_misses(folder, applied, "the job was paused before it caught up", now)
        save_hold(folder, hold)
        add_event(folder, hold)
    except OSError:
        folder.hold.touch(0o600)  # an empty one holds too, and fits on a full disk
    return True


def resume(folder: JobFolder, applied: Applied, now: float) -> bool:
    """False if the job was not held. One that was paused while it waits goes on waiting."""
    if not (hold := load_hold(folder)):
        return False
    if hold.paused_at:
        save_hold(folder, hold._replace(paused_at=None))
    else:
        _release(folder, applied, hold, now)
    return True


def _release(folder: JobFolder, applied: Applied, hold: Hold, now: float) -> None:
    """The slots that passed meanwhile are not made up."""
    dequeue(folder, hold.triggers)
    with in_zone_of(applied.recorded.environment):
        passed = unserved(applied, load_state(folder, applied.job.schedule), now)
    add_event(folder, Release(now, packed(passed)))
    lift_hold(folder)


def withdraw(folder: JobFolder, applied: Applied, now: float, run_id: str | None = None) -> bool:
    """Take back one upstream run that a follower has not begun on, or all. False if none was."""
    with locked(folder.answer_lock, wait=5):
        hold, queue = load_hold(folder), load_queue(folder)
        begun = set(running.triggers if (running := current_run(folder)) else ())
        if hold and (hold.kind == HoldKind.ESCALATED or answer_in(queue)):
            begun.update(hold.triggers)
        upstream = (each for each in queue if isinstance(each, Upstream))
        ids = {each.id for each in upstream if run_id in (None, each.run_id)} - begun
        if hold and hold.triggers and ids.issuperset(hold.triggers):
            _release(folder, applied, hold, now)
        dequeue(folder, ids)
    return bool(ids)


def give_answer(
    folder: JobFolder, text: str, now: float, *, declines: bool = False, to: Hold | None = None
) -> Answer:
    """The job goes on at its next wake, which the caller may bring about.

    With `to`, only that question is answered.
    """
    name, hold = folder.path.name, to or load_hold(folder)
    if hold is None or not hold.awaits_answer:
        raise ProblemError(f"{name} is not waiting for an answer", "see `heartbeats status`")
    if (applied := load_applied(folder)) and not applied.job.enabled:
        raise ProblemError(f"{name} has `enabled: false`", "remove that and apply, then answer")
    if applied and applied.has_ended(now):
        raise ProblemError(f"{name} has ended", "change its `until` and apply, then answer")
    if hold.kind == HoldKind.ESCALATED and not (text.strip() or declines):
        raise ProblemError(f"{name} {hold.reason}", "give your answer as TEXT, or --skip")
    if len(text) > LONGEST_ANSWER:
        fix = "put the rest in a file that the job can read"
        raise ProblemError(f"an answer has at most {LONGEST_ANSWER:,} characters", fix)
    answer = Answer(answer_id(hold), now, hold, text, declines)
    with locked(folder.answer_lock, wait=5):
        is_open = (held := load_hold(folder)) and answer_id(held) == answer.id
        if not is_open or any(each.id == answer.id for each in load_queue(folder)):
            raise ProblemError(f"{name} has been answered already", "see `heartbeats status`")
        enqueue(folder, answer)
    return answer


def bury(folder: JobFolder) -> Record | None:
    """What a dead runner started is still going, and the user wants it ended."""
    with contextlib.suppress(Damaged), locked(folder.lock, wait=0) as held:
        if held and (applied := load_applied(folder)):
            return conclude_dead_run(folder, applied, Clock())
    return None


def settle_misses(
    folder: JobFolder, old: Applied, new: Applied | None, now: float
) -> Applied | None:
    """Before an apply replaces or retires `job.json`: record the slots that would be forgotten.

    Returns `new`, which still owes a slot that is due just now if its own schedule has that too.
    """
    is_ending = new is not None and new.ends != old.ends and new.has_ended(now)
    if new and new.owes_from == old.owes_from and not is_ending:
        return new
    if not old.job.enabled or load_hold(folder):
        return new
    with in_zone_of(old.recorded.environment):
        state = load_state(folder, old.job.schedule)
        until = now if old.ends is None else min(now, math.ceil(old.ends) - 1)
        missed = [] if state.ended else unserved(old, state, until)
        debt = owed(old, state, now)
        if new and debt and not debt.is_late(now):
            owing = new._replace(owes_from=min(new.owes_from, debt.slot - 1))
            if (still := owed(owing, state, now)) and still.slot == debt.slot:
                new, missed = owing, [slot for slot in missed if slot != debt.slot]
        if missed:
            what = "deleted" if new is None else "changed" if new.job.enabled else "switched off"
            record = missed_record(missed, f", and then the job was {what}", now)
            add_record(folder, record._replace(is_aside=True))
    return new


def bury_run(path: str, run_id: str) -> bool:
    """For whoever is next in a dead run's folder. False while someone else is at it."""
    folder = JobFolder(path)
    if not ((running := load_state(folder, None).running) and running.id == run_id):
        return True
    with contextlib.suppress(Damaged), locked(folder.lock, wait=0) as held:
        if held and (applied := load_applied(folder) or load_deleted(folder)):
            conclude_dead_run(folder, applied, Clock())
        return held
    return True


def migrate(folder: JobFolder, applied: Applied) -> None:
    """Before an apply replaces the `job.json` that shows the folder's format."""
    if is_unmigrated(folder):
        with locked(folder.lock, wait=0) as held:
            if held:
                prepare_to_write(folder, applied.job.schedule)
