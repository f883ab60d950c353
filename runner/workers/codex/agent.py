"""Starting Codex, and watching it."""

import contextlib
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from runner.model.applied import Applied
from runner.model.causes import Cause
from runner.model.endings import Cut, cut_short
from runner.model.receipt import BadReceipt, Decision, Receipt, parse_receipt
from runner.model.record import Record
from runner.model.refusal import MOST_REFUSALS
from runner.model.text import duration
from runner.model.verdict import Verdict, WorkResult, fail
from runner.process.capture import Capture
from runner.process.run import Run
from runner.process.supervision import Ended
from runner.store.files import remove, replace
from runner.store.folder import JobFolder
from runner.store.secrets import SecretError
from runner.workers.attempts import (
    AFTER_RESULT_SECONDS,
    BEFORE_ANY_WORK,
    FIRST_OUTPUT_SECONDS,
    Attempt,
    limit_ends,
    require_program,
    try_until_heard,
)
from runner.workers.codex.checkup import unfit_for_plan, why_not_confined
from runner.workers.codex.events import Stream, tokens_in
from runner.workers.codex.failures import failed_turn, refused_verdict, unfinished_turn
from runner.workers.codex.invocation import CommandLine, invocation, schema_file, strict_schema
from runner.workers.codex.profile import bounds_of, in_sandbox, kept_paths, profile_of
from runner.workers.codex.stand_ins import lent_checklist, links_in, put_back, standing_in
from runner.workers.codex.thread import LastTurn, forget_thread
from runner.workers.conversation import Conversation, carry_on, load_conversation
from runner.workers.scratch import scratch_variables


def run_codex(run: Run, findings: Mapping[str, Any]) -> WorkResult:
    require_program(run)
    bounds, variables = bounds_of(run), scratch_variables(run)
    if run.job.billing == "plan" and (unfit := unfit_for_plan(run.applied, variables)):
        return WorkResult(unfit, did_nothing=True)
    links, schema = links_in(bounds, kept_paths(run)), schema_file(bounds)
    with standing_in(run, bounds):
        call = invocation(run, findings, bounds)
        schema.write_text(json.dumps(strict_schema(run.job)) + "\n", encoding="utf-8")
        trial = profile_of(bounds._replace(hidden=[*bounds.hidden, schema]))
        if problem := why_not_confined(run.applied, trial, schema, variables):
            return WorkResult(fail(Cause.SANDBOX, *problem), did_nothing=True)
        forget = partial(forget_thread, run.applied, variables)
        try:
            with lent_checklist(run, bounds):
                result = try_until_heard(run, partial(CodexAttempt, run, call), forget)
        finally:
            replaced = list(put_back(links, run.record.id))
    refused = (*result.refused, *replaced)
    return result._replace(
        refusal=refused_verdict(refused), refused=refused[:MOST_REFUSALS], refusals=len(refused)
    )


@contextlib.contextmanager
def confinement(run: Run) -> Iterator[Sequence[str]]:
    bounds = bounds_of(run)
    links = links_in(bounds, kept_paths(run))
    # The job's `wrap` is for its agent.
    applied = run.applied._replace(job=run.job._replace(wrap=()))
    scratch = (f"{name}={value}" for name, value in scratch_variables(run).items())
    try:
        with standing_in(run, bounds):
            yield ["/usr/bin/env", *scratch, *in_sandbox(applied, profile_of(bounds))]
    finally:
        for refusal in put_back(links, run.record.id):
            run.note(f"the link {refusal.culprit} was replaced, and has been put back")


def after_dead_codex(applied: Applied, folder: JobFolder, record: Record) -> None:
    stream, transcript = Stream(), folder.run(record.id).transcript
    if transcript.exists():
        stream.add(transcript.read_bytes())
    is_spent = stream.has_items or not load_conversation(folder)
    if stream.thread and applied.job.memory != "transcript" and is_spent:
        with contextlib.suppress(SecretError):
            forget_thread(applied, {}, stream.thread)
        remove(folder.conversation)


class CodexAttempt(Attempt):
    def __init__(self, run: Run, call: CommandLine, conversation: Conversation | None) -> None:
        self.run, self.job, self.call, self.conversation = run, run.job, call, conversation
        self.stream, self.errors = Stream(), Capture()
        self.turn = LastTurn(run.environment, None)
        self.started = time.monotonic()

    def make(self, timeout: float) -> Verdict | None:
        run, stream, resumed = self.run, self.stream, self.conversation
        prompt = resumed.continued_with(self.call.prompt) if resumed else self.call.prompt
        ended = run.supervise(
            [*self.call.arguments, *(("resume", resumed.id) if resumed else ()), "-"],
            timeout,
            stream.add,
            self._hear_errors,
            variables=self.call.variables,
            stdin=prompt.encode(errors="replace"),
            interrupt=self._reason_to_end,
        )
        self.turn = LastTurn(run.environment, stream.thread if stream.has_begun else None)
        for action in self.turn.actions:
            run.on_action(action, True)
        if used := self._used():
            run.record = run.record._replace(tokens=(run.record.tokens or 0) + used)
        return self._failure(ended)

    @property
    def was_heard(self) -> bool:
        """A command that fails at once may be missing from the output, so no log is no proof."""
        turn, stream = self.turn, self.stream
        is_unknown = stream.has_begun and not turn.is_known
        return bool(stream.has_items or turn.has_called or turn.sizes or is_unknown)

    @property
    def conversation_id(self) -> str | None:
        return self.stream.thread

    @property
    def lost_its_conversation(self) -> bool:
        return "no rollout found" in self.errors.text

    def outcome(self, failure: Verdict | None) -> WorkResult:
        run, stream, turn = self.run, self.stream, self.turn
        resets = limit_ends(run, failure, turn.limit_resets)
        receipt = None if failure else self._receipt()
        asks = isinstance(receipt, Receipt) and receipt.decision == Decision.ESCALATE
        kept = self._continued(failure, is_unfinished=bool(resets), has_asked=asks)
        is_kept = carry_on(run, kept, turn.sizes[-1] if turn.sizes else 0)
        if stream.thread and not is_kept and self.job.memory != "transcript":
            forget_thread(run.applied, self.call.variables, stream.thread)
        last = run.secrets.redact_event({**stream.ending, "message": stream.last_message})
        replace(run.folder.last_output, json.dumps(last, indent=1).encode())
        return WorkResult(
            failure,
            receipt,
            run.secrets.redact(stream.last_message),
            cli_version=turn.version,
            model=turn.model,
            turns=len(turn.sizes),
            refused=tuple(stream.refused),
            limit_resets=resets,
            limit_is_shared=turn.limit_is_shared,
            did_nothing=bool(failure and failure.cause in BEFORE_ANY_WORK) and not self.was_heard,
        )

    def _hear_errors(self, lines: bytes) -> None:
        self.errors.add(lines)
        self.stream.add_errors(lines)

    def _used(self) -> int:
        """The output counts only a completed turn, and with it all earlier ones."""
        total = tokens_in(self.stream.ending.get("usage"))
        before = int(self.conversation.spent) if self.conversation else 0
        return sum(self.turn.sizes) or max(total - before, 0)

    def _continued(
        self, failure: Verdict | None, *, is_unfinished: bool, has_asked: bool
    ) -> Conversation | None:
        resumed, thread = self.conversation, self.stream.thread
        # A history that the API refuses would be refused at every later run.
        if failure and failure.cause == Cause.API:
            return None
        if not (thread and self.was_heard):
            return resumed and resumed._replace(runs=resumed.runs + 1)
        first = next(iter(self.turn.sizes), 0)
        spent, runs, base = (
            (resumed.spent, resumed.runs, resumed.base) if resumed else (0, 0, first)
        )
        return Conversation(thread, spent + self._used(), runs + 1, base, is_unfinished, has_asked)

    def _reason_to_end(self) -> Cut | None:
        now, stream = time.monotonic(), self.stream
        if stream.ended_at is not None:
            return Cut.LINGERED if now - stream.ended_at > AFTER_RESULT_SECONDS else None
        is_silent = not stream.has_begun and now - self.started > FIRST_OUTPUT_SECONDS
        return Cut.SILENT if is_silent else None

    def _failure(self, ended: Ended) -> Verdict | None:
        run, stream = self.run, self.stream
        complaint = run.secrets.redact(stream.complaint)
        if ended.cut == Cut.SILENT:
            text = f"Codex began nothing in its first {duration(FIRST_OUTPUT_SECONDS)}"
            return fail(Cause.SILENT, text, "try `codex exec hi` in the workdir")
        lingered = ended.cut in (Cut.LINGERED, Cut.TIMEOUT) and bool(stream.ending)
        if lingered:
            run.note("Codex did not exit after its turn, and was stopped")
        elif ended.cut == Cut.TIMEOUT and complaint and not self.was_heard:
            return failed_turn(self.job, complaint)
        elif ended.cut:
            return cut_short("the agent", ended.cut, self.job.timeout, slept=ended.slept)
        if stream.ending and not stream.is_completed:
            return failed_turn(self.job, complaint)
        if stream.is_completed and (lingered or not ended.code):
            return None
        return unfinished_turn(self.job, ended.code, run.secrets.redact(self.errors.last_line))

    def _receipt(self) -> Receipt | BadReceipt | None:
        """Codex passes the schema on, and checks nothing against it."""
        if not (text := self.stream.last_message.strip()).startswith("{"):
            return None
        try:
            return parse_receipt(json.loads(text))
        except (ValueError, RecursionError):
            return BadReceipt("is not valid JSON")
        except BadReceipt as problem:
            return problem
