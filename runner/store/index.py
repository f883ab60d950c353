"""The list of this user's applied jobs, from every file. It lives in the watchdog's folder."""

from pathlib import Path
from typing import Any, NamedTuple

from runner.model.job import WATCHDOG
from runner.store.applied import Applied
from runner.store.files import make_folder, read_json, write_json

INDEX_NAME = "jobs.json"
APPLY_LOCK_NAME = "apply.lock"


class Listing(NamedTuple):
    folder: str
    file: str
    scheduler: str
    watched: bool


class Index(NamedTuple):
    jobs: dict[str, Listing]
    digests: dict[str, str]
    """Each file's content when it was last applied in full."""
    left_behind: tuple[str, ...] = ()
    """Schedulers that may hold entries of ours although no listed job is on them."""


def listing_of(folder: str, applied: Applied) -> Listing:
    return Listing(folder, applied.file, applied.scheduler, applied.watched)


def watchdog_folder(home: Path) -> Path:
    return home / WATCHDOG


def load_index(home: Path) -> Index:
    return read_json(watchdog_folder(home) / INDEX_NAME, _build) or Index({}, {})


def save_index(home: Path, index: Index) -> None:
    make_folder(watchdog_folder(home))
    jobs = {name: listing._asdict() for name, listing in sorted(index.jobs.items())}
    write_json(watchdog_folder(home) / INDEX_NAME, index._asdict() | {"jobs": jobs}, durable=True)


def _build(fields: dict[str, Any]) -> Index:
    jobs = {name: Listing(**listing) for name, listing in fields["jobs"].items()}
    return Index(jobs, dict(fields["digests"]), tuple(fields["left_behind"]))
