"""How each applied job stands now. It is read from the job folders; no scheduler is called."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from problems import Problem
from reconciler.jobs.chat import chat_trouble
from reconciler.jobs.lookup import AppliedJob, open_job
from runner.model import (
    ON_TIME,
    WATCHDOG_ROUND,
    Applied,
    Cause,
    Hold,
    JobState,
    Record,
    State,
    Word,
    counted,
    first_overdue,
    local_time,
    queue_due,
    roughly,
)
from runner.store import (
    Damaged,
    JobFolder,
    load_hold,
    load_ledger,
    load_queue,
    load_state,
    load_waiting,
    read_text,
)


class JobStatus(NamedTuple):
    job: str
    state: JobState
    folder: JobFolder
    applied: Applied | None = None
    """None if `job.json` cannot be read."""
    record: Record | None = None
    reason: Problem | None = None
    """Why the state is not the record's own word."""
    needs_person: bool = False
    next: int | None = None
    spent_today: float = 0
    spent_this_month: float = 0
    warnings: tuple[Problem, ...] = ()
    last_change: Record | None = None
    missed: Record | None = None
    """Slots that passed without a run, for a day after that was found."""
    attention: Record | None = None
    """Its last work, if that asked for attention."""
    hold: Hold | None = None
    """A job can be held while its last run is still going."""
    failed_work: Record | None = None
    """The failure that keeps it at FAIL, whatever quiet runs came after."""
    chat_trouble: Problem | None = None
    """The same for all of a file's jobs."""

    @property
    def is_failing(self) -> bool:
        return self.needs_person and self.state != JobState.WAITING

    @property
    def can_spend(self) -> bool:
        return bool(self.spent_this_month or (self.applied and self.applied.job.has_budget))

    @property
    def record_adds_something(self) -> bool:
        """To what the state and its reason say."""
        record = self.record
        if record and record.cause in (Cause.QUESTION, Cause.APPROVAL):
            return self.state != JobState.WAITING
        has_ended_so = record and record.word == Word.ENDED and self.state == JobState.ENDED
        return bool(record and record.ended and not has_ended_so)


def chat_troubles(statuses: Iterable[JobStatus]) -> list[Problem]:
    return list(dict.fromkeys(filter(None, (status.chat_trouble for status in statuses))))


def status_of(name: str, folder: JobFolder, now: float) -> JobStatus:
    """One job's unreadable folder is that job's failure, and hides no other job."""
    try:
        job = open_job(folder)
        with job.on_its_clock():
            return _status(job, now)
    except (Damaged, OSError) as error:
        reason = error.problem if isinstance(error, Damaged) else Problem(str(error))
        return JobStatus(name, JobState.FAIL, folder, reason=reason, needs_person=True)


def _status(job: AppliedJob, now: float) -> JobStatus:
    folder, applied = job
    state, is_running = load_state(folder, applied.job.schedule), False
    if state.running:
        is_running = folder.is_locked()
        # The run may have ended since the first look.
        state = load_state(folder, applied.job.schedule)
    hold = load_hold(folder)
    word, reason, needs_person = _state(job, state, hold, is_running, now)
    ledger = load_ledger(folder)
    stopped = hold or word in (JobState.PAUSED, JobState.ENDED, JobState.WAITING)
    return JobStatus(
        job.name,
        word,
        folder,
        applied,
        state.latest,
        reason,
        needs_person,
        last_change=state.last_change,
        next=None if stopped else next(applied.upcoming(now), None),
        spent_today=ledger.on_day(now),
        spent_this_month=ledger.in_month(now),
        attention=state.attention,
        warnings=tuple(_warnings(job)),
        missed=state.missed if state.missed and now - state.missed.instant < 86400 else None,
        hold=hold,
        chat_trouble=chat_trouble(applied, now),
        failed_work=state.failed_work,
    )


def _state(
    job: AppliedJob, state: State, hold: Hold | None, is_running: bool, now: float
) -> tuple[JobState, Problem | None, bool]:
    applied, record = job.applied, state.latest
    if is_running and record and record.ended is None:
        return JobState.RUNNING, _running(job, record, hold, now), False
    if hold:
        return hold.state, hold.problem(job.name), hold.needs_person
    if not applied.job.enabled:
        return JobState.PAUSED, Problem("switched off by `enabled: false`"), False
    if applied.ends and applied.has_ended(now):
        ended = f"ended at {local_time(applied.ends)}, as `until` says"
        return JobState.ENDED, Problem(ended), False
    if lateness := _lateness(job, state, now):
        return JobState.LATE, lateness, True
    if record is None:
        return JobState.NEW, Problem("has not run yet"), False
    if record.ended is None:
        return JobState.FAIL, Problem("its runner died mid-run (a shutdown or a kill?)"), True
    if record.word == Word.ENDED:
        return JobState.NEW, Problem("has not run since it was started again"), False
    if record.word != Word.FAIL and (failure := state.failed_work):
        clear = f"only work that succeeds clears this: `heartbeats run {job.name} --force`"
        clear += ", if its budget allows" if applied.job.has_budget else ""
        cause = f"the work failed at {failure.time[:16]} ({failure.summary})"
        return JobState.FAIL, Problem(cause, clear), True
    return JobState(record.word), None, record.word == Word.FAIL


def _running(job: AppliedJob, record: Record, hold: Hold | None, now: float) -> Problem:
    running = f"running for {roughly(max(now - record.started, 0))}"
    if record.waits_for_agent:
        running = "waiting for its agent, which is busy"
    if record.waits_for:
        running = f"waiting for its turn, as {record.waits_for} is working in its folder"
    if hold is None:
        return Problem(running)
    held = hold.problem(job.name)
    return Problem(f"{running}, but {held.cause}", held.fix)


def _lateness(job: AppliedJob, state: State, now: float) -> Problem | None:
    folder, applied = job
    due = queue_due(applied, state, None, load_queue(folder), now)
    # After a wait, or outside its hours, it is the watchdog's next round that starts it.
    waited = state.retry or applied.job.schedule.active_hours
    if (slot := first_overdue(applied, state, now)) is not None:
        cause = f"the slot of {local_time(slot)} has not run"
    elif due and not state.running and now - due > ON_TIME + (WATCHDOG_ROUND if waited else 0):
        cause = f"a run that was due at {local_time(due)} has not started"
    else:
        return None
    if state.hindrance:
        return Problem(state.hindrance.text, state.hindrance.fix)
    if applied.scheduler == "builtin":
        return Problem(cause, "is `heartbeats start` running?")
    return Problem(cause, "`heartbeats doctor` looks for the cause")


def _warnings(job: AppliedJob) -> Iterator[Problem]:
    if waiting := [item for item in load_waiting(job.folder) if item.problem]:
        by_channel = Counter[str]()
        for item in load_waiting(job.folder):
            by_channel[item.channel] += item.notice.stands_for
        count = max(by_channel.values(), default=1)
        yield Problem(f"{counted(count, 'notice')} not delivered yet ({waiting[0].problem})")
    if job.applied.job.ping and (problem := read_text(job.folder.ping_problem)):
        yield Problem(f"the last ping failed ({problem})")
