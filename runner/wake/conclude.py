"""The end of a run: its cost, record, line and notices.

The finished record is stored first and every later step can be repeated, so a runner that is
killed half way leaves the next wake enough to finish.
"""

import contextlib
import os
import sys
from collections.abc import Callable

from runner.model.applied import Applied
from runner.model.causes import Cause, Word
from runner.model.clock import Clock
from runner.model.endings import left_running
from runner.model.job import Job
from runner.model.receipt import Decision
from runner.model.record import Hold, HoldKind, Record
from runner.model.retries import with_next_try
from runner.model.state import State
from runner.model.text import counted
from runner.model.triggers import is_answer
from runner.model.verdict import fail
from runner.notices.delivery import deliver_waiting, post
from runner.notices.ping import ping, signal_for
from runner.notices.policy import notice_for
from runner.store.controls import load_hold, save_hold
from runner.store.files import Damaged, read_json, read_text
from runner.store.folder import JobFolder
from runner.store.handover import mask_handed_over
from runner.store.history import add_event, add_record, write_status
from runner.store.ledger import charge
from runner.store.queue import dequeue
from runner.store.records import save_record
from runner.store.secrets import Secrets
from runner.store.state import caught_up, prepare_to_write, save_state
from runner.wake.followers import hand_over, start_followers


def conclude(
    folder: JobFolder,
    applied: Applied,
    state: State,
    record: Record,
    clock: Clock,
    once_recorded: Callable[[], None] = lambda: None,
) -> Record:
    job, own, now = applied.job, folder.run(record.id), clock.now()
    save_state(folder, state._replace(running=record))
    charge(folder, record.id, record.cost, record.ended or now)
    if record.word == Word.FAIL or own.path.is_dir():
        save_record(own, record)
        _prune(folder, job.keep_runs, record.id)
    add_record(folder, record)
    write_status(folder, record)
    once_recorded()
    # An answer is for one question, even if its run asks the next.
    asked_again = [name for name in record.triggers if record.question and is_answer(name)]
    dequeue(folder, asked_again if record.triggers_stay_owed else record.triggers)
    followers = hand_over(folder, applied, record)

    state = caught_up(folder, job.schedule, state)
    hold = load_hold(folder)
    is_held = hold and hold.run_id == record.id
    if not is_held and (hold := _on_top_of(hold, _hold(job, state, record, now))):
        save_hold(folder, hold)
        add_event(folder, hold)
    report, is_failing = read_text(own.report), state.failed_work is not None
    notice, alerts = notice_for(job, state.alerts, record, hold, report, now, is_failing=is_failing)
    if notice:
        post(folder, job, notice)
    save_state(folder, state._replace(running=None, alerts=alerts))

    start_followers(followers)
    secrets = Secrets.of(job)
    ping(folder, applied, secrets, signal_for(record, is_failing=is_failing))
    deliver_waiting(folder, applied, secrets, now)
    return record


def conclude_dead_run(folder: JobFolder, applied: Applied, clock: Clock) -> Record | None:
    """End what a dead runner left running, and record the death before anything else happens."""
    state = prepare_to_write(folder, applied.job.schedule)
    if (record := state.running) is None:
        return None
    if record.ended is None:
        ended = _end_abandoned(folder, record.id)
        mask_handed_over(folder.run(record.id), Secrets.of(applied.job))
        left = f"; {left_running(ended)}" if ended else ""
        text = f"the runner died mid-run (a shutdown, a kill or a full disk?){left}"
        if folder.litter.exists():
            from runner.workers.sandbox.litter import clear_litter

            clear_litter(folder)
        if folder.workspace.exists():
            from runner.snapshots.workspace import close_dead_run

            record = close_dead_run(folder, applied, record)
        record = record.ending(fail(Cause.DIED, text, "check the job's work"), clock.now())
        record = with_next_try(
            applied, record._replace(cost=_after_dead_run(folder, applied, record))
        )
    return conclude(folder, applied, state, record, clock)


def _end_abandoned(folder: JobFolder, run_id: str) -> int:
    # On Windows its job object closed with it, and took the processes along.
    ended = 0
    if sys.platform != "win32":
        from runner.process.posix import end_abandoned

        ended = end_abandoned(folder.path.name, run_id, _leader(folder, run_id))
    return ended


def _leader(folder: JobFolder, run_id: str) -> tuple[int, float] | None:
    with contextlib.suppress(Damaged):
        last = read_json(folder.process, lambda f: (f["run"], int(f["pid"]), float(f["started"])))
        if last and last[0] == run_id:
            return last[1:]
    return None


def _after_dead_run(folder: JobFolder, applied: Applied, record: Record) -> float | None:
    from runner.workers.scratch import remove_scratch
    from runner.workers.worker import worker_for

    remove_scratch(applied, record)
    return worker_for(applied.job).after_dead_run(applied, folder, record)


def _hold(job: Job, state: State, record: Record, now: float) -> Hold | None:
    decides = job.continuation == "agent"
    if record.cause == Cause.APPROVAL:
        kind, reason = HoldKind.APPROVAL, record.text
    elif record.question:
        kind, reason = HoldKind.ESCALATED, f"asks: {record.question}"
    elif decides and record.decision == Decision.PAUSE:
        kind, reason = HoldKind.BY_AGENT, "paused by the agent"
    # A task is complete only if the run that says so was itself OK.
    elif decides and record.decision == Decision.COMPLETE and record.word == Word.OK:
        kind, reason = HoldKind.COMPLETE, "ended: the agent says the task is complete"
    elif record.woken_by_itself:
        kind = HoldKind.WAKES_ITSELF
        reason = (
            f"paused: it keeps waking itself by changing {record.woken_by_itself}; "
            "write that outside the watched paths, or narrow `watch`"
        )
    elif record.counts_towards_pause and 0 < job.pause_after <= state.failures:
        kind = HoldKind.FAILURES
        reason = f"paused after {counted(state.failures, 'failure')} in a row"
    else:
        return None
    waiting = (name for name in record.triggers if record.question and not is_answer(name))
    return Hold(kind, reason, now, record.id, tuple(waiting))


def _on_top_of(earlier: Hold | None, hold: Hold | None) -> Hold | None:
    """A pause that came during the run must not give way to a hold that ends without `resume`."""
    if not (hold and earlier and earlier.kind == HoldKind.BY_HAND):
        return hold
    if hold.awaits_answer:
        return hold._replace(paused_at=earlier.since)
    return None if hold.kind == HoldKind.FAILURES else hold


def _prune(folder: JobFolder, keep: int, newest: str) -> None:
    """By age on disk: run ids follow the wall clock, which can go back."""
    import shutil

    others = [entry for entry in os.scandir(folder.runs) if entry.name != newest]
    if len(others) >= keep:
        others.sort(key=lambda entry: entry.stat().st_mtime_ns, reverse=True)
        for entry in others[keep - 1 :]:
            shutil.rmtree(entry.path, ignore_errors=True)
