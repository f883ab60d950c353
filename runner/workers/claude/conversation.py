"""Claude Code stores each conversation, and we remove those that are not needed."""

import contextlib
import re
import shutil
from collections.abc import Mapping

from runner.process.run import Run
from runner.workers.claude.events import Event, Events
from runner.workers.claude.settings import config_folder
from runner.workers.conversation import Conversation, carry_on

_TOKENS = "input_tokens cache_creation_input_tokens cache_read_input_tokens output_tokens"


def keep_conversation(
    run: Run, resumed: Conversation | None, events: Events, *, is_unfinished: bool, has_asked: bool
) -> None:
    kept = _continued(resumed, events, is_unfinished)
    if kept and events.replies:
        kept = kept._replace(has_asked=has_asked)
    size = _tokens(events.usage[events.replies[-1]].tokens) if events.replies else 0
    if not carry_on(run, kept, size) and run.job.memory != "transcript":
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


def _tokens(usage: Event) -> int:
    return sum(int(usage.get(kind) or 0) for kind in _TOKENS.split())
