"""One wake of a job. It imports little until there is work."""

from runner.idle import look_at, note_idle
from runner.model import slots
from runner.model.applied import Applied
from runner.model.causes import Cause, Word
from runner.model.clock import Clock
from runner.model.record import new_record
from runner.model.state import State
from runner.model.text import local_time
from runner.model.triggers import queue_due
from runner.model.verdict import skip
from runner.store.applied import load_applied
from runner.store.controls import load_hold, load_request
from runner.store.folder import JobFolder, locked
from runner.store.history import add_record, records_back
from runner.store.queue import load_queue
from runner.store.state import load_state

LOCK_TRIES = 300
"""Of a second each. The lock may be held without a run, while notices are being sent."""
LONGEST_IDLE_NOTE = 86400
"""A zone's rules may be updated meanwhile."""


def wake(folder: JobFolder, clock: Clock) -> bool:
    """Serve whatever is owed or asked for. Returns false if something failed."""
    fine, tries, woke = True, 0, clock.now()
    # Someone who asks for one run must not get a second, for a slot that was missed long ago.
    leaves_late_slot = load_request(folder, woke) is not None
    # Looking again after a run serves a slot that came during it, on every scheduler alike.
    while tries < LOCK_TRIES and not clock.quitting and (applied := load_applied(folder)):
        state = load_state(folder, applied.job.schedule)
        late_at = woke if leaves_late_slot else None
        wait = next_work(folder, applied, state, clock.now(), late_at)
        if wait is None:
            break
        if wait > 0:
            clock.sleep(min(wait, 1))
            continue
        from runner.wake.serve import serve

        try:
            with locked(folder.lock, wait=0.2 if state.running else 1) as held:
                # An apply may have changed or deleted the job while this wake waited.
                is_current = held and load_applied(folder) == applied
                record = serve(folder, applied, clock) if is_current else None
            if not held and state.running:
                _log_overlap(folder, applied, clock.now())
                break
        except OSError as error:
            from runner.notices.broken_folder import report_unwritable

            report_unwritable(folder, applied, error, clock.now())
            return False
        tries += record is None
        fine = fine and (record is None or record.word != Word.FAIL)
    return fine


def next_work(
    folder: JobFolder, applied: Applied, state: State, now: float, late_at: float | None = None
) -> float | None:
    """Seconds until there is something to do, or None if this wake need not wait for anything.

    A slot that was late already at `late_at` is left to another wake.
    """
    if state.running or load_request(folder, now) or applied.has_ended(now) != state.ended:
        return 0
    if queue := load_queue(folder):
        due = queue_due(applied, state, load_hold(folder), queue, now)
        if due is not None and due <= now:
            return 0
    debt = slots.owed(applied, state, now)
    if debt is None or (debt.wait and debt.due > now):
        return None
    if (hold := load_hold(folder)) and not hold.lets_through(debt.slot):
        return None
    return None if late_at and debt.is_late(late_at) else max(debt.due - now, 0)


def leave_idle_note(folder: JobFolder, now: float) -> None:
    """Only where nothing but the next slot, or a change in the folder, can bring work."""
    look, applied = look_at(str(folder.path)), load_applied(folder)
    if applied is None or load_queue(folder) or folder.request.exists():
        return
    state = load_state(folder, applied.job.schedule)
    if next_work(folder, applied, state, now) is None and not slots.owed(applied, state, now):
        comings = (next(applied.upcoming(now), None), applied.ends, now + LONGEST_IDLE_NOTE)
        note_idle(str(folder.path), look, now, min(at for at in comings if at and at > now))


def _log_overlap(folder: JobFolder, applied: Applied, now: float) -> None:
    state = load_state(folder, applied.job.schedule)
    if not (state.running and (debt := slots.owed(applied, state, now))):
        return
    last = next(records_back(folder), None)
    if not (last and (last.cause, last.slot) == (Cause.OVERLAP, debt.slot)):
        slot = local_time(debt.slot, "%H:%M")
        waits = skip(Cause.OVERLAP, f"run {state.running.id} is still going; the {slot} slot waits")
        record = new_record(now, debt.slot).ending(waits, now)
        add_record(folder, record._replace(is_aside=True, slot_stays_owed=True))
