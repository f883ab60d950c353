"""How each applied job stands now. It is read from the job folders; no scheduler is called."""

from collections.abc import Iterator
from typing import NamedTuple

from reconciler.errors import CannotProceed
from reconciler.jobs.lookup import AppliedJob, open_job
from runner.model import Word, counted, local_time, roughly, slots
from runner.notices import load_waiting
from runner.store import (
    NOT_FINISHED,
    Applied,
    Damaged,
    JobFolder,
    Line,
    State,
    history,
    load_hold,
    load_ledger,
    load_state,
    read_status,
    read_text,
)


class JobStatus(NamedTuple):
    job: str
    state: str
    """OK, FAIL, SKIP, ENDED, NEW, RUNNING, LATE or PAUSED."""
    folder: JobFolder
    applied: Applied | None = None
    """None if `job.json` cannot be read."""
    line: Line | None = None
    reason: str | None = None
    """Why the state is not the line's own word."""
    needs_person: bool = False
    next: int | None = None
    spent_today: float = 0
    spent_this_month: float = 0
    warnings: tuple[str, ...] = ()


def status_of(name: str, folder: JobFolder, now: float) -> JobStatus:
    """One job's unreadable folder is that job's failure, and hides no other job."""
    try:
        job = open_job(folder)
        with job.on_its_clock():
            return _status(job, now)
    except (Damaged, CannotProceed, OSError) as error:
        return JobStatus(name, "FAIL", folder, reason=str(error), needs_person=True)


def _status(job: AppliedJob, now: float) -> JobStatus:
    folder, applied = job
    state, line = load_state(folder, applied.job.schedule), read_status(folder)
    is_running = False
    if state.running or (line and line.summary == NOT_FINISHED):
        is_running = folder.is_locked()
        # The run may have ended since the first look.
        state, line = load_state(folder, applied.job.schedule), read_status(folder)
    line = line or _in_place_of_lost_line(folder, state)
    is_running = is_running and bool(line and line.summary == NOT_FINISHED)
    word, reason, needs_person = _state(job, state, line, is_running, now)
    ledger = load_ledger(folder)
    stopped = word in ("PAUSED", "ENDED")
    return JobStatus(
        job.name,
        word,
        folder,
        applied,
        line,
        reason,
        needs_person,
        next=None if stopped else next(slots.upcoming(applied, now), None),
        spent_today=ledger.on_day(now),
        spent_this_month=ledger.in_month(now),
        warnings=tuple(_warnings(job)),
    )


def _in_place_of_lost_line(folder: JobFolder, state: State) -> Line | None:
    """An earlier run's OK must not stand in for a later run's line."""
    if state.running:
        return state.running.line
    floor = state.last_slot[0] if state.last_slot else 0
    return next((line for line in history(folder, 1) if line.instant >= floor), None)


def _state(
    job: AppliedJob, state: State, line: Line | None, is_running: bool, now: float
) -> tuple[str, str | None, bool]:
    folder, applied = job
    if is_running and line:
        return "RUNNING", f"running for {roughly(max(now - line.instant, 0))}", False
    if hold := load_hold(folder):
        release = f"`heartbeats resume {job.name}` releases it"
        return hold.state, f"{hold.reason}; {release}", hold.needs_person
    if not applied.job.enabled:
        return "PAUSED", "switched off by `enabled: false`", False
    if applied.ends and slots.has_ended(applied, now):
        return "ENDED", f"ended at {local_time(applied.ends)}, as `until` says", False
    if (slot := _overdue(applied, state, now)) is not None:
        check = "is `heartbeats start` running?" if applied.scheduler == "builtin" else None
        check = check or "`heartbeats doctor` looks for the cause"
        return "LATE", f"the slot of {local_time(slot)} has not run; {check}", True
    if line is None:
        return "NEW", "has not run yet", False
    if line.summary == NOT_FINISHED:
        return "FAIL", "its runner died mid-run (a shutdown or a kill?)", True
    if line.word == Word.ENDED:
        return "NEW", "has not run since it was started again", False
    if line.word != Word.FAIL and (failure := state.failed_work):
        clear = f"only work that succeeds clears this: `heartbeats run {job.name} --force`"
        clear += ", if its budget allows" * applied.job.is_metered
        return "FAIL", f"the work failed at {failure.time[:16]} ({failure.summary}); {clear}", True
    return line.word, None, line.word == Word.FAIL


def _overdue(applied: Applied, state: State, now: float) -> int | None:
    """Asked of a moment ago too: a job that runs every minute always has a fresh newest slot."""
    newest = slots.owed(applied, state, now)
    if newest is None:
        return None
    for debt in (newest, slots.owed(applied, state, now - slots.ON_TIME - 1)):
        overtaken = debt and state.last_slot and debt.slot < state.last_slot[0] < newest.slot
        if debt and debt.is_late(now) and not overtaken:
            return debt.slot
    return None


def _warnings(job: AppliedJob) -> Iterator[str]:
    if waiting := [item for item in load_waiting(job.folder) if item.problem]:
        count = len({item.notice.id for item in load_waiting(job.folder)})
        yield f"{counted(count, 'notice')} not delivered yet ({waiting[0].problem})"
    if job.applied.job.ping and (problem := read_text(job.folder.ping_problem)):
        yield f"the last ping failed ({problem})"
