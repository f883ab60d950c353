"""The conversation to resume: one that is unfinished or has asked, or that `memory` carries on.

Any run may turn out unfinished, so an agent stores each one, and its worker removes the rest.
"""

import contextlib
from collections.abc import Callable
from typing import Any, NamedTuple

from runner.process.run import Run
from runner.store.files import Damaged, read_json, remove, write_json
from runner.store.folder import JobFolder

MOST_RUNS = 10
MOST_TOKENS = 50_000
_GO_ON = "You were cut off. Go on from where you were, and repeat nothing that is done.\n\n"


class Conversation(NamedTuple):
    id: str
    spent: float
    """So far, in what its agent counts: dollars or tokens."""
    runs: int
    base: int
    """The tokens of its first request. Starting afresh would not save those."""
    is_unfinished: bool = False
    has_asked: bool = False

    def continued_with(self, prompt: str) -> str:
        return _GO_ON + prompt if self.is_unfinished else prompt


def load_conversation(folder: JobFolder) -> Conversation | None:
    with contextlib.suppress(Damaged):
        return read_json(folder.conversation, _conversation)
    return None


def to_resume(run: Run, forget: Callable[[str], None]) -> Conversation | None:
    kept = load_conversation(run.folder)
    if kept is None or kept.is_unfinished or run.job.memory == "transcript":
        return kept
    if kept.has_asked and run.answer:
        return kept
    forget(kept.id)
    return None


def carry_on(run: Run, conversation: Conversation | None, size: int) -> bool:
    """Whether it is kept. Past either bound the next run starts afresh, from the checkpoint."""
    if conversation:
        is_short = conversation.runs < MOST_RUNS and size - conversation.base < MOST_TOKENS
        is_remembered = run.job.memory == "transcript" and is_short
        if conversation.is_unfinished or conversation.has_asked or is_remembered:
            write_json(run.folder.conversation, conversation._asdict())
            return True
    remove(run.folder.conversation)
    return False


def _conversation(fields: dict[str, Any]) -> Conversation:
    return Conversation(
        str(fields["id"]),
        float(fields["spent"]),
        int(fields["runs"]),
        int(fields["base"]),
        bool(fields.get("is_unfinished")),
        bool(fields.get("has_asked")),
    )
