"""The conversation to resume: one that is unfinished, or that `memory: transcript` carries on.

Any run may turn out unfinished, so Claude Code stores each one, and we remove what is not needed.
"""

import contextlib
import re
import shutil
from collections.abc import Mapping
from typing import Any, NamedTuple

from runner.process.run import Run
from runner.store.files import Damaged, read_json, remove, write_json
from runner.store.folder import JobFolder
from runner.workers.claude.events import Event, Events
from runner.workers.claude.settings import config_folder

MOST_RUNS = 10
MOST_TOKENS = 50_000
_TOKENS = "input_tokens cache_creation_input_tokens cache_read_input_tokens output_tokens"


class Conversation(NamedTuple):
    id: str
    spent: float
    runs: int
    base: int
    """The tokens of its first request. Starting afresh would not save those."""
    is_unfinished: bool = False
    has_asked: bool = False


def load_conversation(folder: JobFolder) -> Conversation | None:
    with contextlib.suppress(Damaged):
        return read_json(folder.conversation, _conversation)
    return None


def to_resume(run: Run) -> Conversation | None:
    kept = load_conversation(run.folder)
    if kept is None or kept.is_unfinished or run.job.memory == "transcript":
        return kept
    if kept.has_asked and run.answer:
        return kept
    forget_session(run.environment, kept.id)
    return None


def keep_conversation(
    run: Run, resumed: Conversation | None, events: Events, *, is_unfinished: bool, has_asked: bool
) -> None:
    """Past either bound the next run starts afresh, from the checkpoint."""
    kept = _continued(resumed, events, is_unfinished)
    if kept and events.replies:
        kept = kept._replace(has_asked=has_asked)
    remembers = run.job.memory == "transcript"
    if kept and (kept.is_unfinished or kept.has_asked or (remembers and _is_short(kept, events))):
        write_json(run.folder.conversation, kept._asdict())
        return
    remove(run.folder.conversation)
    if not remembers:
        forget_session(run.environment, events.init.get("session_id"))


def forget_session(environment: Mapping[str, str], session: str | None) -> None:
    if not (session and re.fullmatch(r"[\da-f-]{36}", session)):
        return
    for path in config_folder(environment).glob(f"projects/*/{session}*"):
        with contextlib.suppress(OSError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
            path.parent.rmdir()


def _continued(
    resumed: Conversation | None, events: Events, is_unfinished: bool
) -> Conversation | None:
    if not events.replies:
        # Its prompt joined the conversation all the same. A history that the API
        # refuses would be refused at every later run.
        refused = events.result.get("api_error_status") in (400, 413)
        return resumed._replace(runs=resumed.runs + 1) if resumed and not refused else None
    # With no result, the running total that the next run's cost is taken from is unknown.
    if "total_cost_usd" not in events.result:
        return None
    first = _tokens(events.usage[events.replies[0]].tokens)
    runs, base = (resumed.runs, resumed.base) if resumed else (0, first)
    session, spent = events.init.get("session_id", ""), events.result["total_cost_usd"]
    return Conversation(session, spent, runs + 1, base, is_unfinished)


def _is_short(conversation: Conversation, events: Events) -> bool:
    size = _tokens(events.usage[events.replies[-1]].tokens) if events.replies else 0
    return conversation.runs < MOST_RUNS and size - conversation.base < MOST_TOKENS


def _tokens(usage: Event) -> int:
    return sum(int(usage.get(kind) or 0) for kind in _TOKENS.split())


def _conversation(fields: dict[str, Any]) -> Conversation:
    return Conversation(
        str(fields["id"]),
        float(fields["spent"]),
        int(fields["runs"]),
        int(fields["base"]),
        bool(fields.get("is_unfinished")),
        bool(fields.get("has_asked")),
    )
