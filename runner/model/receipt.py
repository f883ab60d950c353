"""The run's own report. It is evidence; the verdict is ours."""

from enum import StrEnum
from typing import Any, NamedTuple

from runner.model.job import Job

CHECKPOINT_CHARACTERS = 4000

_JSON_TYPES = {str: "string", bool: "boolean"}
_REQUIRED = ("run_id", "ok", "summary")
_FIELDS: dict[str, tuple[type, str]] = {
    "run_id": (str, "from the prompt"),
    "ok": (bool, "true only if the whole task is done"),
    "summary": (str, "one short line"),
    "problem": (str, "if not ok: what stopped you, or your question"),
    "report": (str, "longer text for the user, if the task calls for it"),
    "attention": (bool, "true only if the user should be notified"),
    "decision": (str, "escalate: wait for the user to answer your question"),
    "checkpoint": (str, f"all that the next run needs, under {CHECKPOINT_CHARACTERS} characters"),
}
_OWN_DECISIONS = "; complete: the task is finished for good; pause: wait to be resumed"


class Decision(StrEnum):
    CONTINUE = "continue"
    PAUSE = "pause"
    COMPLETE = "complete"
    ESCALATE = "escalate"


class BadReceipt(Exception):
    """The text says what is wrong with it."""


class Receipt(NamedTuple):
    run_id: str
    ok: bool
    summary: str
    problem: str = ""
    report: str = ""
    attention: bool = False
    decision: Decision = Decision.CONTINUE
    checkpoint: str = ""


def receipt_schema(job: Job) -> dict[str, Any]:
    """The run id is not pinned here: an agent that can repeat it has seen its prompt."""
    fields: dict[str, dict[str, Any]] = {
        name: {"type": _JSON_TYPES[kind], "description": meaning}
        for name, (kind, meaning) in _FIELDS.items()
        if name != "checkpoint" or job.memory != "none"
    }
    fields["decision"]["enum"] = list(Decision)
    if job.continuation == "agent":
        fields["decision"]["description"] += _OWN_DECISIONS
    return {"type": "object", "properties": fields, "required": _REQUIRED}


def parse_receipt(fields: object) -> Receipt:
    if not isinstance(fields, dict):
        raise BadReceipt("is not a JSON object")
    given = {name: fields[name] for name in _FIELDS if fields.get(name) is not None}
    for name, (kind, _) in _FIELDS.items():
        if name in _REQUIRED and name not in given:
            raise BadReceipt(f'has no "{name}"')
        if name in given and not isinstance(given[name], kind):
            raise BadReceipt(f'has a field "{name}" that is not a JSON {_JSON_TYPES[kind]}')
    receipt = Receipt(**given)
    if receipt.decision not in list(Decision):
        raise BadReceipt(f'has a "decision" that is none of {", ".join(Decision)}')
    return receipt._replace(decision=Decision(receipt.decision))
