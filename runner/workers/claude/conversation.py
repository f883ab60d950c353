"""`memory: transcript`: the conversation to resume, until it has grown too long."""

import contextlib
from typing import Any, NamedTuple

from runner.store.files import Damaged, read_json, remove, write_json
from runner.store.folder import JobFolder
from runner.workers.claude.events import Event, Events

MOST_RUNS = 10
MOST_TOKENS = 50_000
_TOKENS = "input_tokens cache_creation_input_tokens cache_read_input_tokens output_tokens"


class Conversation(NamedTuple):
    id: str
    spent: float
    runs: int
    base: int
    """The tokens of its first request. Starting afresh would not save those."""


def load_conversation(folder: JobFolder) -> Conversation | None:
    with contextlib.suppress(Damaged):
        return read_json(folder.conversation, _conversation)
    return None


def keep_conversation(folder: JobFolder, resumed: Conversation | None, events: Events) -> None:
    """Past either bound the next run starts afresh, from the checkpoint."""
    kept = _continued(resumed, events)
    if kept and kept.runs < MOST_RUNS:
        write_json(folder.conversation, kept._asdict())
    else:
        remove(folder.conversation)


def _continued(resumed: Conversation | None, events: Events) -> Conversation | None:
    if not events.replies:
        # Its prompt joined the conversation all the same. A history that the API
        # refuses would be refused at every later run.
        refused = events.result.get("api_error_status") in (400, 413)
        return resumed._replace(runs=resumed.runs + 1) if resumed and not refused else None
    sizes = [_tokens(events.usage[reply].tokens) for reply in events.replies]
    runs, base = (resumed.runs, resumed.base) if resumed else (0, sizes[0])
    # With no result, the running total that the next run's cost is taken from is unknown.
    if "total_cost_usd" not in events.result or sizes[-1] - base >= MOST_TOKENS:
        return None
    return Conversation(events.init["session_id"], events.result["total_cost_usd"], runs + 1, base)


def _tokens(usage: Event) -> int:
    return sum(int(usage.get(kind) or 0) for kind in _TOKENS.split())


def _conversation(fields: dict[str, Any]) -> Conversation:
    return Conversation(
        str(fields["id"]), float(fields["spent"]), int(fields["runs"]), int(fields["base"])
    )
