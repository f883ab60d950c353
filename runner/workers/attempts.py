"""Starting an agent again for as long as it has not reached the model."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable

from runner.model.causes import Cause, treatment_of
from runner.model.endings import Cut, cannot_start, cut_short
from runner.model.verdict import Halt, Verdict, WorkResult, fail
from runner.process.run import Run
from runner.store.files import remove
from runner.workers.conversation import Conversation, to_resume
from runner.workers.worker import worker_for

FIRST_OUTPUT_SECONDS = 90
AFTER_RESULT_SECONDS = 10
RETRY_SECONDS = 10
LIMIT_HOLD_SECONDS = (300, 3600, 8 * 86400)
"""The shortest, the usual and the longest wait for a usage limit to reset."""
BEFORE_ANY_WORK = (
    *(Cause.NETWORK, Cause.SERVICE, Cause.SILENT, Cause.SIGN_IN),
    *(Cause.USAGE_LIMIT, Cause.CONNECTOR),
)
"""Failures that the CLI itself reports, so that no reply of the model can have gone unseen."""


class Attempt(ABC):
    """One start of an agent's CLI."""

    @abstractmethod
    def make(self, timeout: float) -> Verdict | None:
        """Run it and charge for it. Returns how it failed, if it did."""

    @property
    @abstractmethod
    def was_heard(self) -> bool:
        """Whether the model replied, so that work may have been done."""

    @property
    @abstractmethod
    def conversation_id(self) -> str | None: ...

    @property
    @abstractmethod
    def lost_its_conversation(self) -> bool: ...

    @abstractmethod
    def outcome(self, failure: Verdict | None) -> WorkResult:
        """Asked of the last attempt only."""


def require_program(run: Run) -> None:
    worker = worker_for(run.job)
    program = run.applied.recorded.programs.get(worker.agent_program() or "")
    if program and not os.path.exists(program):
        raise Halt(cannot_start(program, f"{worker.title} is no longer there"))


def try_until_heard(
    run: Run, begin: Callable[[Conversation | None], Attempt], forget: Callable[[str], None]
) -> WorkResult:
    """`forget` removes a conversation from the agent's own store."""
    conversation, tries = to_resume(run, forget), 0
    while True:
        attempt = begin(conversation)
        failure = attempt.make(run.time_left)
        if failure is None or attempt.was_heard:
            break
        if conversation and attempt.lost_its_conversation:
            if conversation.is_unfinished and run.record.earlier_tries:
                remove(run.folder.conversation)
                text = "the conversation that was cut off is lost"
                raise Halt(fail(Cause.CLI, text, "check what it did, and run the job again"))
            run.note("the earlier conversation was lost, so it started afresh")
            conversation = None
            continue
        pause = RETRY_SECONDS * 2**tries
        if tries >= run.job.retries or not treatment_of(failure.cause).is_retried:
            break
        if pause >= run.time_left:
            break
        if reason := _wait(run, pause):
            failure = cut_short("the agent", reason, run.job.timeout)
            break
        if conversation is None and attempt.conversation_id:
            forget(attempt.conversation_id)
        tries += 1
        run.note(f"try {tries} did not reach the model ({failure.cause})")
    return attempt.outcome(failure)


def limit_ends(run: Run, failure: Verdict | None, announced: float | None) -> float | None:
    """When to go on, if the failure is a usage limit."""
    if not (failure and failure.cause == Cause.USAGE_LIMIT):
        return None
    now, (shortest, usual, longest) = run.clock.now(), LIMIT_HOLD_SECONDS
    wait = announced - now if announced else usual
    return now + (min(wait, longest) if wait > 0 else shortest)


def _wait(run: Run, seconds: int) -> Cut | None:
    """Why the run must end, if it was told to meanwhile."""
    for _ in range(seconds):
        if reason := run.interruption():
            return reason
        run.clock.sleep(1)
    return None
