"""`approval`: a run that has passed its gates shows what it would work on, and waits."""

import contextlib
import json
from collections.abc import Mapping
from typing import Any

from runner.model.causes import Cause
from runner.model.record import HoldKind
from runner.model.text import one_line
from runner.model.triggers import Answer
from runner.model.verdict import Halt, skip
from runner.process.run import Run
from runner.store.files import MISSHAPEN, make_folder, replace
from runner.store.secrets import redact_within

_NAMED = 5


def require_approval(run: Run, findings: Mapping[str, Any]) -> None:
    """A yes covers the files that were shown. One that has come since needs another."""
    answer = run.answer
    if answer and (answer.hold.kind != HoldKind.APPROVAL or was_shown(run, answer, findings)):
        return
    make_folder(run.own_folder.path)
    shown = redact_within(redact_within(findings, run.secrets.unseal), run.secrets.redact)
    replace(run.own_folder.changes, json.dumps(shown, indent=1).encode())
    if report := shown.get("upstream_report"):
        replace(run.own_folder.report, report.encode(errors="replace"))
    run.record = run.record._replace(question=_work_in_words(shown))
    raise Halt(skip(Cause.APPROVAL, f"waits for approval to {run.record.question}"))


def was_shown(run: Run, answer: Answer, findings: Mapping[str, Any]) -> bool:
    shown = []
    with contextlib.suppress(OSError, *MISSHAPEN):
        stored = run.folder.run(answer.hold.run_id or "").changes.read_bytes()
        shown = json.loads(stored)["changed_files"]
    return set(map(run.secrets.redact, findings.get("changed_files", ()))) <= set(shown)


def _work_in_words(findings: Mapping[str, Any]) -> str:
    parts = []
    if summaries := findings.get("upstream_summaries"):
        parts.append(f'follow {findings["upstream_job"]}, which says "{summaries[-1]}"')
    if files := findings.get("changed_files"):
        more = f" and {len(files) - _NAMED:,} more" if files[_NAMED:] else ""
        parts.append(f"work on {', '.join(files[:_NAMED])}{more}")
    if lines := findings.get("watch_command_new_lines") or findings.get("precheck_output"):
        parts.append(
            f'act on "{one_line(lines if isinstance(lines, str) else " ".join(lines), 200)}"'
        )
    return one_line(", and ".join(parts), 500) or "run"
