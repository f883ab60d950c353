"""What a job's history is made of: runs, holds and releases."""

import os
import time
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from problems import Problem
from runner.model.causes import Cause, JobState, Word, treatment_of
from runner.model.changed import Changed
from runner.model.job import Budget, WorkerKind
from runner.model.receipt import Decision
from runner.model.refusal import Refusal
from runner.model.text import counted, local_time, one_line
from runner.model.verdict import Verdict

NOT_FINISHED = "started, not finished"
NOTHING_NEW = "nothing new"
SUMMARY_CHARACTERS = 600
SHORTEST_DAY = 22 * 3600
"""Between two daily slots, when the clocks go forward."""

Slots = tuple[tuple[int, int, int], ...]
"""The first, the last and the step of each evenly spaced series, since a gap can hold thousands."""


class Record(NamedTuple):
    """A run counts as failed until it is shown to be anything else."""

    id: str
    started: float
    slot: int | None = None
    """None for a run that was asked for, or set off by a trigger."""
    ended: float | None = None
    word: Word = Word.FAIL
    cause: Cause = Cause.DIED
    text: str = NOT_FINISHED
    fix: str = ""
    remark: str = ""
    utc_offset: int = 0
    """Of the machine's clock then, in seconds, so that the line reads the same in any zone."""
    missed: Slots = ()
    is_aside: bool = False
    """It tells of slots and is no run, so it is logged and never becomes the job's status."""
    cost: float | None = None
    tokens: int | None = None
    """What an agent that reports no dollars has read and written."""
    cap: float | None = None
    """The most that the agent was allowed to spend; None if none was started."""
    attention: bool = False
    decision: Decision | None = None
    refusals: tuple[Refusal, ...] = ()
    notes: tuple[str, ...] = ()
    limit_resets: float | None = None
    slot_stays_owed: bool = False
    retry_at: float | None = None
    """When its slot may be tried again."""
    earlier_tries: int = 0
    triggers: tuple[str, ...] = ()
    """The ids of the answer and the upstream runs that it serves."""
    triggers_stay_owed: bool = False
    question: str | None = None
    """What it leaves for a person to answer or approve."""
    worker: WorkerKind | None = None
    """Who did the work, if it began."""
    cli_version: str | None = None
    model: str | None = None
    turns: int | None = None
    slot_on_wall: str | None = None
    """What the wall clock called the slot. A dead run may be found in another zone."""
    began_work: bool = False
    """Whether it may have done anything."""
    woken_by_itself: str | None = None
    """The watched paths by which the job keeps waking itself, once that is plain."""
    changed: Changed | None = None
    """None if it changed no file, or nobody looked."""
    waits_for_agent: bool = False
    """While the agent that is to do it is busy."""
    waits_for: str | None = None
    """The job whose turn it is, while this run waits for its own."""
    """Those of its refusals that `network` would lift."""

    def as_fields(self) -> dict[str, object]:
        return self._asdict() | {
            "changed": self.changed and self.changed.as_fields(),
            "refusals": tuple(refusal.as_fields() for refusal in self.refusals),
        }

    def as_shown(self) -> dict[str, object]:
        """With the words that other programs read."""
        return self.as_fields() | {"summary": self.summary, "refused": self.refused}

    @property
    def refused(self) -> tuple[str, ...]:
        return tuple(one_line(str(refusal), 200) for refusal in self.refusals)

    def cap_within(self, budget: Budget) -> float:
        return self.cap or budget.run

    def ending(self, verdict: Verdict, now: float) -> "Record":
        return self._replace(
            ended=now,
            utc_offset=time.localtime(now).tm_gmtoff,
            word=verdict.word,
            cause=verdict.cause,
            text=one_line(verdict.text, SUMMARY_CHARACTERS),
            fix=one_line(verdict.fix),
            waits_for=None,
        )

    @property
    def is_trouble(self) -> bool:
        return self.word in (Word.FAIL, Word.SKIP) and treatment_of(self.cause).is_told

    @property
    def is_by_hand(self) -> bool:
        return self.slot is None and not self.triggers

    @property
    def counts_towards_pause(self) -> bool:
        is_first_try = not (self.is_by_hand or self.earlier_tries)
        # A pause would break the promise of another try.
        counts = treatment_of(self.cause).counts and not self.retry_at
        return self.word == Word.FAIL and is_first_try and counts

    @property
    def instant(self) -> float:
        return self.ended or self.started

    @property
    def time(self) -> str:
        return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(self.instant + self.utc_offset))

    @property
    def summary(self) -> str:
        return "; ".join(filter(None, (self.text, self.fix, self.remark)))

    @property
    def summary_with_cost(self) -> str:
        if self.tokens:
            return f"{self.summary} (usage {counted(self.tokens, 'token')})"
        return self.summary + ("" if self.cost is None else f" (usage about ${self.cost:.2f})")

    @property
    def line(self) -> str:
        return f"{self.word} {self.time} run {self.id} : {self.summary_with_cost}"


class HoldKind(StrEnum):
    BY_HAND = "by-hand"
    BY_AGENT = "by-agent"
    COMPLETE = "complete"
    ESCALATED = "escalated"
    APPROVAL = "approval"
    FAILURES = "failures"
    WAKES_ITSELF = "wakes-itself"
    UNKNOWN = "unknown"


class Hold(NamedTuple):
    """No slot is served until its release."""

    kind: HoldKind
    reason: str
    since: float = 0
    run_id: str | None = None
    """The run that brought it about."""
    triggers: tuple[str, ...] = ()
    """Those of that run, which wait for the answer too."""
    paused_at: float | None = None
    """When a job that awaits an answer was paused by hand as well, which outlasts the answer."""

    @staticmethod
    def by_hand(now: float) -> "Hold":
        return Hold(HoldKind.BY_HAND, f"paused by hand at {local_time(now)}", now)

    @property
    def awaits_answer(self) -> bool:
        return self.kind in (HoldKind.ESCALATED, HoldKind.APPROVAL)

    @property
    def needs_person(self) -> bool:
        return self.kind not in (HoldKind.BY_HAND, HoldKind.BY_AGENT, HoldKind.COMPLETE)

    def lets_through(self, slot: float) -> bool:
        """What made a job fail may have gone by itself, so one that paused for that tries daily."""
        return self.kind == HoldKind.FAILURES and abs(slot - self.since) >= SHORTEST_DAY

    def problem(self, job: str) -> Problem:
        paused = f"; it then stays paused until `heartbeats resume {job}`" if self.paused_at else ""
        if self.kind == HoldKind.ESCALATED:
            fix = f'answer with `heartbeats answer {job} "TEXT"`'
            decline = (
                f"`heartbeats answer {job} --skip`" if paused else f"`heartbeats resume {job}`"
            )
            return Problem(self.reason, f"{fix}, or decline with {decline}{paused}")
        if self.kind == HoldKind.APPROVAL:
            fix = f"approve with `heartbeats answer {job}`, or add --skip to decline"
            return Problem(self.reason, fix + paused)
        daily = ", and tries once a day" if self.kind == HoldKind.FAILURES else ""
        return Problem(self.reason + daily, f"`heartbeats resume {job}` releases it")

    @property
    def state(self) -> JobState:
        if self.awaits_answer:
            return JobState.WAITING
        return JobState.ENDED if self.kind == HoldKind.COMPLETE else JobState.PAUSED


class Release(NamedTuple):
    at: float
    passed: Slots = ()
    """The slots that came during the hold."""
    is_trial: bool = False
    """One more failure brings the hold back."""


Event = Record | Hold | Release


def new_run_id(instant: float) -> str:
    return f"{local_time(instant, '%Y%m%d-%H%M%S')}-{int.from_bytes(os.urandom(4)) % 10000:04}"


def new_record(now: float, slot: int | None = None, run_id: str | None = None) -> Record:
    return Record(run_id or new_run_id(now), now, slot, utc_offset=time.localtime(now).tm_gmtoff)


def packed(slots: Iterable[int]) -> Slots:
    series: list[tuple[int, int, int]] = []
    for slot in sorted(slots):
        first, last, step = series[-1] if series else (0, 0, 0)
        if series and (first == last or slot - last == step):
            series[-1] = (first, slot, slot - last)
        else:
            series.append((slot, slot, 1))
    return tuple(series)


def unpacked(slots: Slots) -> Iterator[int]:
    return (slot for first, last, step in slots for slot in range(first, last + 1, step))
