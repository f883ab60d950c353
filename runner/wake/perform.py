"""One run, from its claim through its gates and its work to its record."""

from collections.abc import Sequence

from runner.gates.budget import cap_for
from runner.gates.sequence import QUIET, GateResult, pass_gates
from runner.model.applied import Applied
from runner.model.causes import Cause, Word
from runner.model.clock import Clock
from runner.model.record import Record
from runner.model.retries import with_next_try
from runner.model.state import State
from runner.model.triggers import Answer, Trigger, Upstream, answer_in
from runner.model.verdict import Halt, Verdict, fail, skip
from runner.process.run import Run
from runner.store.controls import Request
from runner.store.files import append_line, remove, rotate
from runner.store.folder import JobFolder
from runner.store.history import write_status
from runner.store.records import save_record
from runner.store.state import save_state
from runner.wake.conclude import conclude
from runner.wake.followers import findings_from, latest_upstream


def perform(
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
