"""Events as JSON, and the copies of a run's record and receipt in its own folder."""

import contextlib
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from runner.model.causes import Cause, Word
from runner.model.changed import Changed, Harm, Harmed
from runner.model.job import WorkerKind
from runner.model.receipt import BadReceipt, Decision, Receipt, parse_receipt
from runner.model.record import Event, Hold, HoldKind, Record, Release, Slots
from runner.model.refusal import Grant, GrantKey, Obstacle, Refusal, Risk
from runner.store import format1
from runner.store.files import (
    FORMAT,
    MISSHAPEN,
    Damaged,
    Fields,
    make_folder,
    read_json,
    write_json,
)
from runner.store.folder import RunFolder

LARGEST_RECEIPT = 2**20
_NAMES: dict[type[Event], str] = {Record: "run", Hold: "hold", Release: "release"}


def fields_of(event: Event) -> Fields:
    """Without the defaults: most runs have little to say."""
    usual = event._field_defaults
    fields = event.as_fields() if isinstance(event, Record) else event._asdict()
    return {k: value for k, value in fields.items() if k not in usual or usual[k] != value}


def record_from(fields: Fields) -> Record:
    # Before refusals were typed, a record had only their text.
    texts = fields.pop("refused", None) or ()
    fields.setdefault("refusals", [Refusal("", text).as_fields() for text in texts])
    for key, read in _READERS.items():
        if fields.get(key) is not None:
            fields[key] = read(fields[key])
    if fields.get("cli_version"):
        # Before records named their worker, only this one gave a version.
        fields["worker"] = fields.get("worker") or WorkerKind.CLAUDE
    return Record(**fields)


def hold_from(fields: Fields) -> Hold:
    kind, triggers = HoldKind(fields.pop("kind")), tuple(fields.pop("triggers", ()))
    return Hold(kind, **fields, triggers=triggers)


def encoded(event: Event) -> str:
    fields = {"format": FORMAT, "event": _NAMES[type(event)], **fields_of(event)}
    return json.dumps(fields, separators=(",", ":"))


def decoded(lines: Iterable[str]) -> Iterator[Event]:
    """A damaged line costs no other."""
    for line in lines:
        try:
            fields = json.loads(line)
            match fields.pop("format"), fields.pop("event"):
                case 2, "run":
                    yield record_from(fields)
                case 2, "hold":
                    yield hold_from(fields)
                case 2, "release":
                    yield Release(fields.pop("at"), _slots(fields.pop("passed", ())), **fields)
        except MISSHAPEN:
            continue


def load_record(folder: RunFolder) -> Record | None:
    with contextlib.suppress(Damaged):
        return read_json(folder.record, _without_summary, format1.record)
    return None


def save_record(folder: RunFolder, record: Record) -> None:
    make_folder(folder.path)
    write_json(folder.record, record.as_shown())


def read_receipt(path: Path) -> Receipt | None:
    """A receipt that a program wrote to `$HEARTBEAT_RECEIPT`."""
    if not path.is_file():
        return None
    if path.stat().st_size > LARGEST_RECEIPT:
        raise BadReceipt(f"is larger than {LARGEST_RECEIPT // 2**20} MiB")
    try:
        return parse_receipt(json.loads(path.read_bytes()))
    except (ValueError, RecursionError):
        raise BadReceipt("is not valid JSON") from None


def _without_summary(fields: Fields) -> Record:
    fields.pop("summary", None)
    return record_from(fields)


def _slots(series: Iterable[Iterable[int]]) -> Slots:
    return tuple((int(first), int(last), int(step)) for first, last, step in series)


def _changed(fields: Fields) -> Changed:
    harmed = (Harmed(Harm(h["harm"]), h["files"], tuple(h["paths"])) for h in fields["harmed"])
    lists = {"harmed": harmed, "commits": fields["commits"], "means": fields["means"]}
    fields |= {name: tuple(items) for name, items in lists.items()}
    return Changed(**fields)


def _refusal(fields: Fields) -> Refusal:
    grants = (
        Grant(GrantKey(grant["key"]), grant["item"], Risk(grant["risk"]) if grant["risk"] else None)
        for grant in fields["grants"]
    )
    obstacle = Obstacle(fields["obstacle"])
    return Refusal(fields["tool"], fields["subject"], obstacle, tuple(grants), fields["culprit"])


_READERS: dict[str, Callable[[Any], object]] = {
    "started": float,
    "ended": float,
    "word": Word,
    "worker": WorkerKind,
    "cause": Cause,
    "decision": Decision,
    "missed": _slots,
    "refusals": lambda refusals: tuple(map(_refusal, refusals)),
    "notes": tuple,
    "triggers": tuple,
    "changed": _changed,
}
