"""How a file's chat stands, by what its reader has left."""

from pathlib import Path

from problems import Problem
from runner.model import Applied, local_time
from runner.store import Fault, load_health

LONG_OFFLINE = 3600


def chat_trouble(applied: Applied, now: float) -> Problem | None:
    trouble = (
        load_health(Path(applied.home)).troubles.get(applied.file) if applied.job.chat else None
    )
    if trouble is None or (trouble.fault == Fault.OFFLINE and now - trouble.since < LONG_OFFLINE):
        return None
    cause, fix = trouble.problem
    text = f"the chat has not worked since {local_time(trouble.since)}: {cause}"
    return Problem(text, fix or "check the network, and `chat.api` if it is set")
