"""Starting Claude Code, and watching it."""

import contextlib
import json
import time
from collections.abc import Mapping
from functools import partial
from typing import Any

from runner.model.applied import Applied
from runner.model.causes import Cause
from runner.model.endings import Cut, cut_short
from runner.model.receipt import BadReceipt, Decision, Receipt, parse_receipt
from runner.model.record import Record
from runner.model.refusal import MOST_REFUSALS, Refusal
from runner.model.text import counted, duration
from runner.model.verdict import Halt, Verdict, WorkResult, fail
from runner.process.capture import Capture
from runner.process.environment import plain_environment
from runner.process.run import Run
from runner.process.supervision import Ended
from runner.store.files import remove, replace
from runner.store.folder import JobFolder
from runner.store.transcript import HEAD_BYTES
from runner.workers.attempts import (
    AFTER_RESULT_SECONDS,
    BEFORE_ANY_WORK,
    FIRST_OUTPUT_SECONDS,
    Attempt,
    limit_ends,
    require_program,
    try_until_heard,
)
from runner.workers.claude import failures
from runner.workers.claude.conversation import forget_session, keep_conversation
from runner.workers.claude.cost import cost_of, cost_of_dead_run
from runner.workers.claude.dialogue import Dialogue
from runner.workers.claude.events import Events
from runner.workers.claude.fitness import wrongly_billed
from runner.workers.claude.invocation import Invocation, invocation
from runner.workers.claude.sandbox import stand_ins
from runner.workers.conversation import Conversation, load_conversation
from runner.workers.sandbox.litter import without_litter
from runner.workers.sandbox.system import why_no_sandbox


def run_agent(run: Run, findings: Mapping[str, Any]) -> WorkResult:
    require_program(run)
    if run.job.sandbox and (problem := why_no_sandbox(run.environment["PATH"])):
        raise Halt(fail(Cause.SANDBOX, *problem))
    prepared = invocation(run, findings)
    forget = partial(forget_session, run.environment)
    with contextlib.ExitStack() as stack:
        if bounds := prepared.bounds:
            stack.enter_context(without_litter(run, bounds, stand_ins(bounds, prepared.user)))
        return try_until_heard(run, partial(ClaudeAttempt, run, prepared), forget)


def after_dead_run(applied: Applied, folder: JobFolder, record: Record) -> float | None:
    transcript, cap = folder.run(record.id).transcript, record.cap_within(applied.job.budget)
    if not transcript.exists():
        return None
    events = Events()
    events.add(transcript.read_bytes())
    # The end of a long one was still in the dead runner's memory.
    is_whole = transcript.stat().st_size <= HEAD_BYTES // 2
    cost = cost_of_dead_run(folder, events, cap) if is_whole else cap
    if applied.job.memory != "transcript" and (events.replies or not load_conversation(folder)):
        forget_session(
            {**plain_environment(applied), **applied.job.env}, events.init.get("session_id")
        )
        remove(folder.conversation)
    return cost


class ClaudeAttempt(Attempt):
    def __init__(self, run: Run, prepared: Invocation, conversation: Conversation | None) -> None:
        self.run, self.job, self.invocation = run, run.job, prepared
        self.conversation = conversation
        self.cap = run.record.cap_within(run.job.budget)
        self.events, self.errors = Events(run.on_action), Capture()
        self.dialogue = Dialogue(run, prepared, self.events)
        self.started = time.monotonic()

    def make(self, timeout: float) -> Verdict | None:
        memory, prompt = [], self.invocation.prompt
        if self.conversation:
            memory = ["--resume", self.conversation.id]
            prompt = self.conversation.continued_with(prompt)
        ended = self.run.supervise(
            [*self.invocation.arguments, *memory],
            timeout,
            self.dialogue.hear,
            self.errors.add,
            variables=self.invocation.variables,
            stdin=lambda pipe: self.dialogue.open(pipe, prompt),
            interrupt=self._reason_to_end,
            sift=self.dialogue.sift,
        )
        self.dialogue.close()
        # Masked before anything is shortened, which could leave part of a secret behind.
        self.events.result = self.run.secrets.redact_event(self.events.result)
        self._account()
        return self._failure(ended)

    @property
    def was_heard(self) -> bool:
        return bool(self.events.replies)

    @property
    def conversation_id(self) -> str | None:
        return self.events.init.get("session_id")

    @property
    def lost_its_conversation(self) -> bool:
        complaints = f"{self.events.result.get('errors')} {self.errors.text}"
        return "No conversation found" in complaints

    def outcome(self, failure: Verdict | None) -> WorkResult:
        run, events = self.run, self.events
        refused = self._refusals()
        resets = limit_ends(run, failure, events.limit_resets)
        receipt = self._receipt()
        asks = isinstance(receipt, Receipt) and receipt.decision == Decision.ESCALATE
        keep_conversation(
            run, self.conversation, events, is_unfinished=bool(resets), has_asked=asks
        )
        replace(run.folder.last_output, json.dumps(events.result, indent=1).encode())
        if events.excused and not self.job.sandbox:
            run.note(f"{counted(len(events.excused), 'command')} that only looked did not run")
        last_words = str(events.result.get("result") or "")
        return WorkResult(
            failure,
            receipt,
            last_words,
            failures.refusal(self.job, refused, len(events.refused)),
            cli_version=events.init.get("claude_code_version"),
            model=events.init.get("model"),
            turns=len(events.replies),
            refused=refused,
            refusals=len(events.refused),
            limit_resets=resets,
            limit_is_shared=events.limit_is_shared,
            did_nothing=bool(failure and failure.cause in BEFORE_ANY_WORK)
            and not (events.replies or run.record.cost),
        )

    def _refusals(self) -> tuple[Refusal, ...]:
        if not self.events.refused:
            return ()
        from runner.workers.claude.refusals import Refusals

        refusals = Refusals(self.run, self.invocation, self.dialogue.folders)
        return tuple(map(refusals.of, self.events.refused[:MOST_REFUSALS]))

    def _reason_to_end(self) -> Cut | None:
        now, events = time.monotonic(), self.events
        if events.result_seen is not None:
            return Cut.LINGERED if now - events.result_seen > AFTER_RESULT_SECONDS else None
        if self._unfit():
            return Cut.UNFIT
        # A forked skill does all of its work before the first event.
        is_silent = not events.has_begun and now - self.started > FIRST_OUTPUT_SECONDS
        return Cut.SILENT if is_silent else None

    def _unfit(self) -> Verdict | None:
        init = self.events.init
        if self.dialogue.failure or not init:
            return self.dialogue.failure
        billed = wrongly_billed(self.run, init)
        return billed or failures.missing_at_start(self.job, init, self.invocation)

    def _failure(self, ended: Ended) -> Verdict | None:
        events = self.events
        if unfit := self._unfit():
            return unfit
        if ended.cut == Cut.SILENT:
            text = f"Claude Code printed nothing in its first {duration(FIRST_OUTPUT_SECONDS)}"
            fix = "try `claude -p hi` in the workdir, and look for a dialog that is waiting"
            return fail(Cause.SILENT, text, fix)
        if ended.cut == Cut.TIMEOUT and events.retried:
            return failures.unreachable(self.job, events.retried)
        if ended.cut == Cut.TIMEOUT and events.has_begun and not (events.usage or events.result):
            return fail(
                Cause.TIMEOUT,
                f"the agent timed out after {duration(self.job.timeout)} with no reply from the "
                "model, and is charged its cap",
                "check the network and the API's status",
            )
        lingered = ended.cut in (Cut.LINGERED, Cut.TIMEOUT) and events.result_seen is not None
        if lingered:
            self.run.note("Claude Code did not exit after its result, and was stopped")
        elif ended.cut:
            return cut_short("the agent", ended.cut, self.job.timeout, slept=ended.slept)
        last_error = self.run.secrets.redact(self.errors.last_line)
        code = 0 if lingered else ended.code
        failure = failures.unclean_end(
            self.job, events, code, last_error, self.cap, self.run.capped_by
        )
        return failure or self._late_connector()

    def _late_connector(self) -> Verdict | None:
        """One that was still starting counts only if the agent went on to use it."""
        states = failures.connector_states(self.events.init)
        for name in self.invocation.fence.connectors:
            used = any(tool.startswith(f"mcp__{name}__") for tool in self.events.tools_used)
            if states.get(name) != "connected" and not used:
                return failures.connector_failure(name, "it was still starting")
        return None

    def _account(self) -> None:
        spent_before = self.conversation.spent if self.conversation else 0.0
        cost, note = cost_of(self.events, self.cap, spent_before)
        if self._unfit() and not self.events.replies:
            cost, note = 0.0, None
        if cost or self.events.replies:
            self.run.charge(cost)
        if note:
            self.run.note(note)

    def _receipt(self) -> Receipt | BadReceipt | None:
        try:
            return None if self.events.receipt is None else parse_receipt(self.events.receipt)
        except BadReceipt as problem:
            return problem
