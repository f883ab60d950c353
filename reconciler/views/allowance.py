"""What `heartbeats allow` proposes, as text and as JSON."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from reconciler.config.document import encoding_of
from reconciler.editing.allowance import Allowance
from reconciler.views.edits import command_for, signed_lines
from reconciler.views.terminal import folded, styled
from reconciler.words import short_path
from runner.model import Obstacle, Refusal, Risk, as_pasted, counted, remedy_for, warning_for

_SANDBOX = (
    "With `sandbox: true` the job may run any command, confined. Its `allow` then names the "
    "commands that leave the sandbox, so keep only those that must. Or put the line in a script, "
    "and name that in the task and in `allow`."
)


def allowance_lines(plan: Allowance) -> Iterator[str]:
    record = plan.record
    if not record.refusals:
        yield f"Nothing was refused in the last run of {plan.job} ({record.id})."
        return
    yield f"Run {record.id} of {plan.job} was refused {counted(len(record.refusals), 'call')}."
    if lifted := [each for each in dict.fromkeys(record.refusals) if each.grants]:
        yield from ("", styled("Can be allowed", bold=True))
        for refusal in lifted:
            yield from folded("  ", str(refusal))
    if plan.left:
        yield from ("", styled("Stays refused", "problem", bold=True))
        for refusal in plan.left:
            yield from folded("  ", str(refusal))
            yield from folded("      ", _why(plan.job, refusal), dim=True)
    if any(refusal.obstacle is Obstacle.NEEDS_SANDBOX for refusal in plan.left):
        yield from ("", *folded("", _SANDBOX))
    for number, removed, added in hunks(plan):
        yield from ("", styled(f"{short_path(str(plan.draft.path))}:{number}", bold=True))
        yield from (*signed_lines("-", removed), *signed_lines("+", added))
    if warnings := warnings_of(plan):
        yield ""
    for warning in warnings:
        yield from folded(styled("Warning: ", "problem", bold=True), warning, "problem")


def next_step(plan: Allowance) -> Iterator[str]:
    """Once the file has every grant."""
    if not any(refusal.grants for refusal in plan.record.refusals):
        return
    state = "Saved, and not applied yet." if plan.grants else "The file allows those already."
    apply = command_for("apply", plan.draft.path)
    yield from ("", *folded("", f"{state} Run `{apply}`, then `heartbeats run {plan.job}`."))


def hunks(plan: Allowance) -> Iterator[tuple[int, list[str], list[str]]]:
    """For each place that changes: its line, what goes and what comes."""
    draft = plan.draft
    old, new = (data.decode(encoding_of(data)).splitlines() for data in (draft.saved, draft.data))
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            yield new_start + 1, old[start:end], new[new_start:new_end]


def warnings_of(plan: Allowance) -> list[str]:
    risky = {
        risk: ", ".join(f"`{as_pasted(grant.item)}`" for grant in plan.grants if grant.risk is risk)
        for risk in Risk
    }
    return [f"with {items}, {warning_for(risk)}." for risk, items in risky.items() if items]


def allowance_json(plan: Allowance, *, is_saved: bool) -> dict[str, Any]:
    return {
        "job": plan.job,
        "run_id": plan.record.id,
        "file": str(plan.draft.path),
        "refusals": [
            each.as_fields() | {"remedy": _why(plan.job, each)} for each in plan.record.refusals
        ],
        "grants": [grant._asdict() for grant in plan.grants],
        "warnings": warnings_of(plan),
        "saved": is_saved,
    }


def _why(job: str, refusal: Refusal) -> str:
    if refusal.tool:
        return remedy_for(refusal)
    return f"an older release kept too little of it: `heartbeats run {job}`, then ask again"
