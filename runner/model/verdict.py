"""From the evidence to one word. Pure: OK needs every piece of it to agree."""

from typing import NamedTuple

from problems import Problem
from runner.model.causes import Cause, Word
from runner.model.job import Job
from runner.model.receipt import BadReceipt, Decision, Receipt
from runner.model.refusal import Refusal
from runner.model.text import counted, one_line


class Verdict(NamedTuple):
    word: Word
    cause: Cause
    text: str
    """What was done, or what went wrong."""
    fix: str = ""

    @property
    def problem(self) -> Problem:
        return Problem(self.text, self.fix)

    @property
    def summary(self) -> str:
        return str(self.problem)


class Halt(Exception):
    """Ends a run early with this verdict."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.summary)
        self.verdict = verdict


class WorkResult(NamedTuple):
    """What the work left behind, with secrets already masked."""

    failure: Verdict | None = None
    """How it ended, if not cleanly."""
    receipt: Receipt | BadReceipt | None = None
    last_words: str = ""
    refusal: Verdict | None = None
    remark: str = ""
    """Ends the status line, whatever the verdict."""
    cli_version: str | None = None
    model: str | None = None
    turns: int | None = None
    refused: tuple[Refusal, ...] = ()
    refusals: int = 0
    """How many there were. `refused` holds only the first."""
    limit_resets: float | None = None
    limit_is_shared: bool = False
    """Whether it is on the whole sign-in, and not on one model."""
    did_nothing: bool = False


def fail(cause: Cause, text: str, fix: str = "") -> Verdict:
    return Verdict(Word.FAIL, cause, text, fix)


def skip(cause: Cause, text: str, fix: str = "") -> Verdict:
    return Verdict(Word.SKIP, cause, text, fix)


def done(summary: str) -> Verdict:
    return Verdict(Word.OK, Cause.DONE, summary.strip() or "finished")


def judge(job: Job, run_id: str, outcome: WorkResult) -> Verdict:
    receipt = outcome.receipt
    if outcome.failure:
        return outcome.failure
    # A refusal comes before the receipt, because it is usually why the receipt says no.
    if outcome.refusal and job.refusals == "fail":
        return outcome.refusal
    if receipt is None:
        return _no_receipt(job, outcome) if job.leaves_receipt else done(outcome.last_words)
    if isinstance(receipt, BadReceipt):
        return fail(
            Cause.BAD_RECEIPT, f"the receipt {receipt}", 'it needs "run_id", "ok" and "summary"'
        )
    if receipt.run_id != run_id:
        source = "the prompt" if job.command is None else "$HEARTBEAT_RUN_ID"
        other = one_line(receipt.run_id, 40)
        return fail(
            Cause.FOREIGN_RECEIPT,
            f'the receipt is for run "{other}", not this one',
            f"it must carry the id from {source}",
        )
    if not receipt.ok and receipt.decision == Decision.ESCALATE:
        return skip(Cause.QUESTION, f"stopped to ask: {receipt.problem or receipt.summary}")
    if not receipt.ok:
        why = one_line(receipt.problem or receipt.summary, 300) or "no reason given"
        return fail(Cause.NOT_OK, f"the job says it did not finish: {why}", see_logs(job))
    if outcome.refusals:
        # In front, since a long summary is cut at its end.
        tolerated = counted(outcome.refusals, "refusal")
        return done(f"({tolerated} tolerated) {receipt.summary}")
    return done(receipt.summary)


def see_logs(job: Job) -> str:
    return f"see `heartbeats logs {job.name}`"


def _no_receipt(job: Job, outcome: WorkResult) -> Verdict:
    if job.command is not None:
        return fail(
            Cause.NO_RECEIPT, "the command left no receipt", "write one to $HEARTBEAT_RECEIPT"
        )
    said = f' (it said "{one_line(outcome.last_words, 120)}")' if outcome.last_words else ""
    return fail(Cause.NO_RECEIPT, f"the agent ended without a receipt{said}", see_logs(job))
