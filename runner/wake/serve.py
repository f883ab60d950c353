"""What a wake does once it holds the job's lock."""

import math

from runner.gates.budget import allowance
from runner.gates.sequence import GateResult, pass_gates
from runner.model import slots
from runner.model.causes import Cause, Word
from runner.model.clock import Clock
from runner.model.text import local_time, one_line, roughly
from runner.model.verdict import Halt, Verdict, fail, skip
from runner.process.run import Run
from runner.store.applied import Applied
from runner.store.controls import Request, load_hold, load_request
from runner.store.files import append_line, remove
from runner.store.folder import JobFolder
from runner.store.ledger import load_ledger
from runner.store.line import MADE_UP, MISSED, Line, log_line, logged, new_run_id, write_status
from runner.store.record import Record
from runner.store.state import State, load_state, save_state
from runner.wake.conclude import conclude, conclude_dead_run


def serve(folder: JobFolder, applied: Applied, clock: Clock) -> Record | None:
    """Do the one most urgent thing, and return the record if that was a run."""
    now = clock.now()
    state = load_state(folder, applied.job.schedule)
    if state.running:
        conclude_dead_run(folder, applied, state, clock)
        return None
    request = load_request(folder, now)
    if request and (
        load_hold(folder) or slots.has_ended(applied, now) or logged(folder, request.run_id)
    ):
        remove(folder.request)
    elif request:
        return _run(folder, applied, state, Record(request.run_id, now), request, clock)
    if slots.has_ended(applied, now) != state.ended:
        return _record_ending(folder, applied, state, clock)
    debt = slots.owed(applied, state, now)
    if debt is None or debt.due > now or load_hold(folder):
        return None
    return _serve_slot(folder, applied, state, debt, now, clock)


def _serve_slot(
    folder: JobFolder, applied: Applied, state: State, debt: slots.Owed, now: float, clock: Clock
) -> Record:
    wall = slots.on_wall(applied.job.schedule, debt.slot)
    record = Record(new_run_id(now), now, debt.slot, slot_on_wall=wall)
    missed = slots.missed_before(applied, state, debt.slot)
    if reason := slots.why_dropped(applied, debt, now):
        verdict = skip(Cause.MISSED, f"{MISSED}{slots.in_words([debt.slot, *missed])}: {reason}")
        return conclude(folder, applied, state, _ended(record, verdict, now), clock)
    if debt.is_late(now) or debt.waited_for_limit:
        late = f"{roughly(now - debt.slot)} late, for the slot of {local_time(debt.slot)}"
        record = record._replace(notes=(late,))
    if missed:
        summary = f"{MISSED}{slots.in_words(missed)}{MADE_UP}"
        log_line(folder, Line.at(now, "SKIP", new_run_id(now), summary, None))
        state = slots.settle(applied.job.schedule, state, missed[0])
    return _run(folder, applied, state, record, None, clock)


def _record_ending(
    folder: JobFolder, applied: Applied, state: State, clock: Clock
) -> Record | None:
    now = clock.now()
    if state.ended or applied.ends is None:
        save_state(folder, state._replace(ended=False))
        return None
    summary = f"ended at {local_time(applied.ends)}, as `until` says"
    missed = slots.missed_before(applied, state, math.ceil(applied.ends))
    if missed and applied.job.enabled and not load_hold(folder):
        verdict = skip(Cause.MISSED, f"{MISSED}{slots.in_words(missed)}: the job {summary}")
        record = Record(new_run_id(now), now, missed[0])
        return conclude(folder, applied, state, _ended(record, verdict, now), clock)
    verdict = Verdict(Word.ENDED, Cause.UNTIL, summary)
    return conclude(
        folder, applied, state, _ended(Record(new_run_id(now), now), verdict, now), clock
    )


def _run(
    folder: JobFolder,
    applied: Applied,
    state: State,
    record: Record,
    request: Request | None,
    clock: Clock,
) -> Record:
    """FAIL is written first and the slot claimed second; if either fails, nothing starts."""
    write_status(folder, record.line)
    if request:
        remove(folder.request)
    save_state(folder, state._replace(running=record))
    run = Run(folder, applied, record, clock)
    gated = GateResult({})
    try:
        gated = pass_gates(run, force=bool(request and request.force))
        verdict = _work(run, state, gated)
        if verdict.word == Word.OK and gated.watch:
            gated.watch.accept_own_work()
    except Halt as halt:
        verdict = halt.verdict
    except OSError as error:
        verdict = fail(Cause.DISK, f"{error}; check that the disk has room and is writable")
    except Exception as error:
        import traceback

        details = run.secrets.redact(traceback.format_exc())
        append_line(folder.runner_log, details, rotate_at=2**20)
        problem = run.secrets.redact(repr(error))
        verdict = fail(Cause.CRASH, f"the runner crashed: {problem}; see {folder.runner_log}")

    def keep_what_was_seen() -> None:
        if verdict.word == Word.OK and gated.watch:
            gated.watch.keep()

    record = _ended(run.record, verdict, clock.now())
    return conclude(folder, applied, state, record, clock, once_recorded=keep_what_was_seen)


def _work(run: Run, state: State, gated: GateResult) -> Verdict:
    from runner.wake.work import work

    if run.job.is_metered:
        cap, run.capped_by = allowance(run.job.budget, load_ledger(run.folder), run.clock.now())
        run.update(cap=cap)
    run.update(began_work=True)
    # From here the slot must never be replayed, even after a power cut.
    save_state(run.folder, state._replace(running=run.record), durable=True)
    return work(run, gated.findings)


def _ended(record: Record, verdict: Verdict, now: float) -> Record:
    word, cause, summary = verdict.word, verdict.cause, verdict.summary
    return record._replace(ended=now, word=word, cause=cause, summary=one_line(summary, 600))
