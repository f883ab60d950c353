"""The end of a run: its cost, record, line and notices.

The finished record is stored first and every later step can be repeated, so a runner that is
killed half way leaves the next wake enough to finish.
"""

import contextlib
import os
import sys
from collections.abc import Callable

from runner.model import slots
from runner.model.causes import Cause, Word, treatment_of
from runner.model.clock import Clock
from runner.model.endings import left_running
from runner.model.job import Job
from runner.model.text import counted
from runner.notices.outbox import deliver_waiting, post
from runner.notices.ping import ping, signal_for
from runner.notices.policy import is_trouble, notice_for
from runner.store.applied import Applied
from runner.store.controls import Hold, save_hold
from runner.store.files import Damaged, make_folder, read_json, read_text
from runner.store.folder import JobFolder
from runner.store.ledger import charge
from runner.store.line import log_line, logged, write_status
from runner.store.record import Record, save_record
from runner.store.secrets import Secrets
from runner.store.state import State, save_state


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
        make_folder(own.path)
        save_record(own, record)
        _prune(folder, job.keep_runs, record.id)
    if not logged(folder, record.id):
        log_line(folder, record.line)
    write_status(folder, record.line)
    once_recorded()

    state = _advance(job, state, record)
    if hold := _hold(job, state, record):
        save_hold(folder, hold)
        state = state._replace(failures=0)
    report, is_failing = read_text(own.report), state.failed_work is not None
    notice, alerts = notice_for(job, state.alerts, record, hold, report, now, is_failing=is_failing)
    if notice:
        post(folder, job, notice)
    save_state(folder, state._replace(running=None, alerts=alerts))

    secrets = Secrets(job.secrets)
    ping(folder, applied, secrets, signal_for(record, is_failing=is_failing))
    deliver_waiting(folder, applied, secrets, now)
    return record


def conclude_dead_run(folder: JobFolder, applied: Applied, state: State, clock: Clock) -> None:
    """End what a dead runner left running, and record the death before anything else happens."""
    record = state.running
    assert record is not None
    if record.ended is None:
        ended = _end_abandoned(folder, record.id)
        left = f"; {left_running(ended)}" if ended else ""
        causes = "a shutdown, a kill or a full disk?"
        summary = f"the runner died mid-run ({causes}){left}; check the job's work"
        record = record._replace(
            ended=clock.now(), summary=summary, cost=_cost_of_dead_run(folder, applied, record)
        )
    conclude(folder, applied, state, record, clock)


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


def _cost_of_dead_run(folder: JobFolder, applied: Applied, record: Record) -> float | None:
    from runner.workers.worker import worker_for

    return worker_for(applied.job).cost_of_dead_run(folder, record)


def _advance(job: Job, state: State, record: Record) -> State:
    if record.slot is not None and not record.slot_stays_owed:
        state = slots.settle(job.schedule, state, record.slot, record.slot_on_wall)
    failures, failed_work = state.failures, state.failed_work
    if record.cause == Cause.DONE or (record.word == Word.OK and not failed_work):
        failures, failed_work = 0, None
    elif record.word == Word.FAIL:
        failures += treatment_of(record.cause).counts
        if record.began_work and is_trouble(record):
            failed_work = record.line
    limit_resets = record.limit_resets or state.limit_resets
    if limit_resets and record.cause == Cause.DONE:
        # The limit is over. A slot that waited for it is still not late.
        limit_resets = min(limit_resets, record.started)
    return state._replace(
        failures=failures,
        failed_work=failed_work,
        limit_resets=limit_resets,
        ended=record.word == Word.ENDED,
    )


def _hold(job: Job, state: State, record: Record) -> Hold | None:
    if record.decision == "escalate":
        return Hold("PAUSED", "paused: the agent asks for a person", needs_person=True)
    if job.continuation == "agent" and record.decision == "pause":
        return Hold("PAUSED", "paused by the agent")
    # A task is complete only if the run that says so was itself OK.
    if job.continuation == "agent" and record.decision == "complete" and record.word == Word.OK:
        return Hold("ENDED", "ended: the agent says the task is complete")
    if record.woken_by_itself:
        reason = (
            f"paused: it keeps waking itself by changing {record.woken_by_itself}; "
            "write that outside the watched paths, or narrow `watch`"
        )
        return Hold("PAUSED", reason, needs_person=True)
    if job.pause_after and state.failures >= job.pause_after:
        reason = f"paused after {counted(state.failures, 'failure')} in a row"
        return Hold("PAUSED", reason, needs_person=True)
    return None


def _prune(folder: JobFolder, keep: int, newest: str) -> None:
    """By age on disk: run ids follow the wall clock, which can go back."""
    import shutil

    others = [entry for entry in os.scandir(folder.runs) if entry.name != newest]
    if len(others) >= keep:
        others.sort(key=lambda entry: entry.stat().st_mtime_ns, reverse=True)
        for entry in others[keep - 1 :]:
            shutil.rmtree(entry.path, ignore_errors=True)
