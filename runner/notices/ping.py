"""`ping`: telling an outside monitor, which notices even a computer that stays off."""

import contextlib

from runner.model.applied import Applied
from runner.model.causes import Word
from runner.model.record import Record
from runner.notices.channels import call_out
from runner.store.files import remove, replace
from runner.store.folder import JobFolder
from runner.store.secrets import Secrets


def signal_for(record: Record, *, is_failing: bool) -> str:
    """The ending of a Healthchecks URL. A silent skip is neither a success nor a failure."""
    if record.word == Word.OK:
        return "fail" if is_failing else ""
    return "fail" if record.word == Word.FAIL or record.is_trouble else "log"


def ping(folder: JobFolder, applied: Applied, secrets: Secrets, signal: str) -> None:
    """Never retried: a late ping would tell the monitor something untrue."""
    if applied.job.ping is None:
        return
    problem = call_out(applied, secrets, applied.job.ping, {"kind": "ping", "signal": signal})
    with contextlib.suppress(OSError):
        if problem:
            replace(folder.ping_problem, problem.encode())
        else:
            remove(folder.ping_problem)
