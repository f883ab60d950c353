"""What a wake does once it holds the job's lock."""

import math
from collections.abc import Sequence

from runner.gates.budget import cap_for
from runner.gates.sequence import QUIET, GateResult, pass_gates
from runner.model import slots
from runner.model.applied import Applied
from runner.model.causes import Cause, Word
from runner.model.clock import Clock
from runner.model.notice import Notice
from runner.model.record import Hold, HoldKind, Record, Release, new_record, packed
from runner.model.retries import with_next_try
from runner.model.state import State
from runner.model.text import local_time, roughly
from runner.model.triggers import Answer, Trigger, Upstream, answer_in, queue_due, served_together
from runner.model.verdict import Halt, Verdict, fail, skip
from runner.notices.delivery import post
from runner.notices.policy import DAY_SECONDS
from runner.process.run import Run
from runner.store.controls import Request, lift_hold, load_hold, load_request
from runner.store.files import append_line, remove, rotate
from runner.store.folder import JobFolder
from runner.store.history import add_event, add_record, recent_record, write_status
from runner.store.queue import load_queue
from runner.store.records import save_record
from runner.store.state import caught_up, prepare_to_write, save_state
from runner.wake.conclude import conclude, conclude_dead_run
from runner.wake.followers import findings_from, latest_upstream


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
        return _run(folder, applied, state, record, [], clock, request)
    if applied.has_ended(now) != state.ended:
        return _record_ending(folder, applied, state, clock)
    hold, queue = load_hold(folder), load_queue(folder)
    if (due := queue_due(applied, state, hold, queue, now)) is not None and due <= now:
        state = _lift(folder, applied, state, hold, now, now)
        tries = state.retry.earlier_tries + 1 if state.retry else 0
        record = new_record(now)._replace(earlier_tries=tries)
        return _run(folder, applied, state, record, served_together(applied.job, queue), clock)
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
    return _run(folder, applied, state, record, triggers, clock)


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


def _run(
    folder: JobFolder,
    applied: Applied,
    state: State,
    record: Record,
    triggers: Sequence[Trigger],
    clock: Clock,
    request: Request | None = None,
) -> Record:
    """FAIL is written first and the slot claimed second; if either fails, nothing starts."""
    record = record._replace(triggers=tuple(trigger.id for trigger in triggers))
    write_status(folder, record)
    save_state(folder, state._replace(running=record))
    if request:
        remove(folder.request)
    run = Run(folder, applied, record, clock)
    run.goes_on = bool(state.failed_work and state.failed_work.limit_resets)
    gated = GateResult({})
    try:
        gated = _admit(run, triggers, force=bool(request and request.force))
        verdict = _work(run, state, gated)
        if verdict.word == Word.OK and gated.watch:
            gated.watch.accept_own_work()
    except Halt as halt:
        verdict = halt.verdict
    except OSError as error:
        verdict = fail(Cause.DISK, f"{error}", "check that the disk has room and is writable")
    except Exception as error:
        import traceback

        details = run.secrets.redact(traceback.format_exc())
        append_line(folder.runner_log, details)
        rotate(folder.runner_log, 2**20)
        problem = run.secrets.redact(repr(error))
        verdict = fail(Cause.CRASH, f"the runner crashed: {problem}", f"see {folder.runner_log}")

    def keep_what_was_seen() -> None:
        if verdict.word == Word.OK and gated.watch:
            gated.watch.keep()

    if verdict.word != Word.OK:
        # Our own words may quote a command or a file's name.
        text, fix = map(run.secrets.redact_certain, verdict.problem)
        verdict = verdict._replace(text=text, fix=fix)
    record = with_next_try(applied, run.record.ending(verdict, clock.now()))
    return conclude(folder, applied, state, record, clock, once_recorded=keep_what_was_seen)


def _admit(run: Run, triggers: Sequence[Trigger], *, force: bool) -> GateResult:
    """What the run is to work on, once its upstream, its gates and a person all agree."""
    job, answer = run.job, answer_in(triggers)
    run.answer, upstream = answer, [each for each in triggers if isinstance(each, Upstream)]
    if job.after and not (upstream or answer):
        if run.record.slot is not None:
            raise Halt(QUIET)
        upstream = latest_upstream(run.folder, job)
    if answer and answer.declines:
        _pass_over(run, answer)
        raise Halt(skip(Cause.DECLINED, "declined by `heartbeats answer --skip`"))
    gated = pass_gates(run, force=force or answer is not None)
    gated = gated._replace(findings=findings_from(job, upstream) | gated.findings)
    if job.approval:
        from runner.wake.approval import require_approval

        require_approval(run, gated.findings)
    return gated


def _pass_over(run: Run, answer: Answer) -> None:
    """What a person has declined is not offered again at every slot."""
    from runner.wake.approval import was_shown

    if run.job.watch or run.job.watch_command:
        gated = pass_gates(run, force=True)
        if gated.watch and was_shown(run, answer, gated.findings):
            gated.watch.keep()


def _work(run: Run, state: State, gated: GateResult) -> Verdict:
    _await_worker(run, state)
    if not run.job.takes_turns:
        return _begin_work(run, state, gated)
    from runner.wake.guard import own_turn, own_workspace
    from runner.wake.work import wait_for_shared_limit

    with own_turn(run, state):
        if run.job.starts_agent:
            wait_for_shared_limit(run)
        if run.job.has_budget:
            cap, run.capped_by = cap_for(run.applied, run.folder, run.clock.now())
            run.record = run.record._replace(cap=cap)
        with own_workspace(run):
            return _begin_work(run, state, gated)


def _await_worker(run: Run, state: State) -> None:
    from runner.workers.worker import worker_for

    def mark(waits: bool = True) -> None:
        if waits:
            run.require_still_wanted()
        if run.record.waits_for_agent != waits:
            run.record = run.record._replace(waits_for_agent=waits)
            save_state(run.folder, state._replace(running=run.record))

    try:
        worker_for(run.job).await_readiness(run, mark)
    finally:
        mark(False)


def _begin_work(run: Run, state: State, gated: GateResult) -> Verdict:
    from runner.wake.work import work

    run.record = run.record._replace(began_work=True)
    # From here the slot must never be replayed, even after a power cut.
    save_state(run.folder, state._replace(running=run.record), durable=True)
    save_record(run.own_folder, run.record)
    return work(run, gated.findings)
