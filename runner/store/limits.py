"""Usage limits that one job has met, and that hold every job on the same sign-in."""

import contextlib
from pathlib import Path

from runner.model.slots import LONGEST_LIMIT
from runner.store.files import Damaged, read_json, remove, write_json
from runner.store.folder import locked


def limit_on(home: Path, sign_in: str, now: float) -> float | None:
    """When it resets, if there is one."""
    with contextlib.suppress(Damaged):
        resets = read_json(_file(home, sign_in), lambda fields: float(fields["resets"]))
        return resets if resets and now < resets < now + LONGEST_LIMIT else None
    return None


def share_limit(home: Path, sign_in: str, resets: float, now: float) -> bool:
    """Whether it is news. Of jobs that meet it together, it is so for only one."""
    with locked(home / "limits.lock", wait=5):
        is_news = limit_on(home, sign_in, now) is None
        write_json(_file(home, sign_in), {"resets": resets})
    return is_news


def lift_limit(home: Path, sign_in: str) -> None:
    remove(_file(home, sign_in))


def _file(home: Path, sign_in: str) -> Path:
    return home / f"limit-{sign_in}.json"
