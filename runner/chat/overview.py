"""`/heartbeat`: what `heartbeats status` says, laid out for a phone."""

import json
import subprocess
import sys
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from problems import ProblemError
from runner.chat.audience import readable
from runner.model.causes import JobState
from runner.model.text import one_line
from runner.notices.chat import how_to_answer
from runner.process.errand import run_errand
from runner.store.controls import load_hold
from runner.store.folder import JobFolder

STATUS_SECONDS = 30


def overview(jobs: Mapping[str, JobFolder]) -> str:
    """What needs a person comes first. A single job is shown with its last line."""
    rows = [row for row in _statuses(jobs) if row["job"] in jobs]
    rows.sort(key=lambda row: not row["needs_attention"])
    lines = (line for row in rows for line in _lines(row, jobs[row["job"]], len(rows) == 1))
    return "\n".join(lines) or "No job is applied."


def _statuses(jobs: Mapping[str, JobFolder]) -> list[dict[str, Any]]:
    """From the command itself, so that the two cannot disagree."""
    applied = next(readable(jobs), None)
    try:
        finished = run_errand(
            [sys.executable, "-I", "-m", "reconciler", "status", "--json"],
            STATUS_SECONDS,
            applied.recorded.environment if applied else None,
        )
        return list(json.loads(finished.stdout))
    except (subprocess.TimeoutExpired, ValueError):
        raise ProblemError("`heartbeats status` failed", "run `heartbeats doctor`") from None


def _lines(row: dict[str, Any], folder: JobFolder, in_full: bool) -> Iterator[str]:
    following = (
        f", next {datetime.fromisoformat(row['next']):%a %d %b %H:%M}" if row["next"] else ""
    )
    yield f"{row['job']}: {row['state']}{following}"
    details = [row["reason"], row["line"], *row["warnings"]]
    if row["state"] == JobState.WAITING and (hold := load_hold(folder)):
        yield from (f"  {hold.reason}", f"  {how_to_answer(row['job'], hold)}")
    elif in_full:
        yield from (f"  {detail}" for detail in details if detail)
    elif row["needs_attention"]:
        yield f"  {one_line(row['reason'] or row['line'] or '', 300)}"
