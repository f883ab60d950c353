"""The files that a run's programs read and write. They are whole only while the run lasts."""

import contextlib
import json
from pathlib import Path

from runner.store.files import Damaged, read_json, read_text, remove, replace, write_json
from runner.store.folder import JobFolder, RunFolder
from runner.store.secrets import Secrets, redact_within

LARGEST_KEPT_RECEIPT = 8 * 2**20


def read_checkpoint(folder: JobFolder, secrets: Secrets) -> str:
    return secrets.unseal(read_text(folder.checkpoint) or "")


def checkpoint_file(folder: JobFolder, own: RunFolder, secrets: Secrets) -> Path:
    """Where a program finds the checkpoint as it was written."""
    stored = read_text(folder.checkpoint) or ""
    if (whole := secrets.unseal(stored)) == stored:
        return folder.checkpoint
    replace(own.checkpoint, whole.encode(errors="replace"))
    return own.checkpoint


def mask_handed_over(own: RunFolder, secrets: Secrets) -> None:
    """A receipt that was unusable, or never read, is still kept to be looked at."""
    remove(own.checkpoint)
    if own.receipt.is_file() and own.receipt.stat().st_size > LARGEST_KEPT_RECEIPT:
        remove(own.receipt)
    for path in (own.changes, own.receipt):
        if path.is_file() and (text := read_text(path) or "") != secrets.redact(text):
            replace(path, _masked(text, secrets).encode(errors="replace"))


def _masked(text: str, secrets: Secrets) -> str:
    try:
        fields = json.loads(text)
        if isinstance(fields, dict):
            masked = redact_within(fields, secrets.redact)
            return secrets.redact_certain(json.dumps(masked, indent=1)) + "\n"
    except (ValueError, RecursionError):
        pass
    return secrets.redact(text)


def sealed_for_followers(text: str, secrets: Secrets) -> str:
    """A follower works from it, so it gets all but the sure credentials back."""
    return secrets.seal(secrets.redact_certain(text))


def keep_result(own: RunFolder, secrets: Secrets, summary: str, report: str = "") -> None:
    """Only where masking would alter what the record and `report.md` say."""
    remove(own.result)
    whole = {"summary": summary, "report": report}
    altered = {name: text for name, text in whole.items() if secrets.redact(text) != text}
    if altered:
        write_json(own.result, {n: sealed_for_followers(t, secrets) for n, t in altered.items()})


def load_result(own: RunFolder, masked_summary: str) -> tuple[str, str]:
    """The summary and the report, for followers."""
    kept: dict[str, str] = {}
    with contextlib.suppress(Damaged):
        kept = read_json(own.result, dict) or {}
    return kept.get("summary", masked_summary), kept.get("report") or read_text(own.report) or ""
