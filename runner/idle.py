"""A note with which a wake that has nothing to do can leave before the package is loaded.

It holds for a span of time, and only while the job folder and the zone look as they did.
Without it a wake is slower, and does the same.
"""

import contextlib
import os
import time

NAME = "idle.txt"

# Read before the job's own zone is adopted.
_ZONE = (time.tzname, time.timezone, time.localtime().tm_gmtoff)


def look_at(folder: str) -> str:
    """Must be taken before the state is read, so that a change in between voids the note."""
    seen: list[object] = [_ZONE]
    with contextlib.suppress(OSError):
        for name in sorted(set(os.listdir(folder)) - {NAME}):
            found = os.stat(path := os.path.join(folder, name))
            # Two changes within one tick of the file system's clock leave a folder's time as it is.
            size = len(os.listdir(path)) if os.path.isdir(path) else found.st_size
            seen.append((name, found.st_ino, size, found.st_mtime_ns, found.st_ctime_ns))
        return ascii(seen)
    return ""


def is_idle(folder: str, now: float) -> bool:
    try:
        with open(os.path.join(folder, NAME), encoding="ascii") as note:
            since, until, look = note.read().splitlines()
        return float(since) <= now < float(until) and look == look_at(folder)
    except (OSError, ValueError):
        return False


def note_idle(folder: str, look: str, since: float, until: float) -> None:
    """The look comes last, so that a note which was cut off matches nothing."""
    with (
        contextlib.suppress(OSError),
        open(os.path.join(folder, NAME), "w", encoding="ascii", opener=_private) as note,
    ):
        note.write(f"{since}\n{until}\n{look}")


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
