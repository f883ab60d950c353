"""Replaces the user's file in one step, and never over someone else's change."""

import contextlib
import os
import stat
import sys
from pathlib import Path

from reconciler.errors import CannotProceed
from runner.store import patiently

_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


def save(path: Path, data: bytes, expected: bytes) -> None:
    """`expected` is the content that `data` was made from. A missing file counts as empty."""
    target = Path(os.path.realpath(path))
    # As in git, the new file is also the lock: of two edits at once, neither is lost unnoticed.
    temporary = target.with_name(f".{target.name}.lock")
    try:
        _replace(target, temporary, data, expected)
    except FileExistsError:
        raise CannotProceed(
            f"Another command is editing {path}. Try again; if none is, remove {temporary}."
        ) from None
    except OSError as error:
        raise CannotProceed(f"Cannot write {path}: {error.strerror}. It is unchanged.") from None


def _replace(target: Path, temporary: Path, data: bytes, expected: bytes) -> None:
    old = target.stat() if target.exists() else None
    if old and not (old.st_mode & 0o222 and os.access(target, os.W_OK)):
        raise CannotProceed(f"{target} is read-only. Make it writable, and try again.")
    descriptor = os.open(temporary, _NEW_FILE, 0o600 if old else 0o666)
    try:
        with open(descriptor, "wb") as out:
            if old and sys.platform != "win32":
                with contextlib.suppress(PermissionError):
                    os.fchown(descriptor, old.st_uid, old.st_gid)
                os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
            out.write(data)
            out.flush()
            os.fsync(descriptor)
        if (target.read_bytes() if target.exists() else b"") != expected:
            raise CannotProceed(f"{target} has changed since it was read. Try again.")
        patiently(lambda: os.replace(temporary, target))
    except BaseException:
        with contextlib.suppress(OSError):
            temporary.unlink()
        raise
