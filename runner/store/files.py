"""Reading and writing the files of a job folder."""

import contextlib
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from runner.model.problem import ProblemError

FORMAT = 1
T = TypeVar("T")


class Damaged(ProblemError):
    """A stored file exists but cannot be used. The text names it."""


class TooNew(Damaged):
    """A later release wrote it, so it must not be replaced."""


def private(path: str, flags: int) -> int:
    """An `opener` for files that only the user may read."""
    return os.open(path, flags, 0o600)


def make_folder(path: Path) -> None:
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)


def replace(path: Path, data: bytes, *, durable: bool = False) -> None:
    """A reader sees the old content or the new. `durable` also survives a power cut."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with open(draft, "wb", opener=private) as out:
            out.write(data)
            if durable:
                out.flush()
                os.fsync(out.fileno())
        _move_over(draft, path)
    except BaseException:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise


def _move_over(draft: Path, path: Path) -> None:
    try:
        patiently(lambda: os.replace(draft, path))
    except PermissionError:
        if sys.platform != "win32":
            raise
        # A reader that never lets go, such as `Get-Content -Wait`, must not stop every run.
        with open(path, "r+b") as held_open:
            held_open.write(draft.read_bytes())
            held_open.truncate()
        draft.unlink()


def remove(path: Path) -> None:
    patiently(lambda: path.unlink(missing_ok=True))


def patiently(action: Callable[[], T]) -> T:
    """Windows refuses to replace a file that is open, and to open one that is being replaced."""
    for _ in range(100 if sys.platform == "win32" else 0):
        with contextlib.suppress(PermissionError):
            return action()
        time.sleep(0.05)
    return action()


def read_text(path: Path) -> str | None:
    try:
        return patiently(path.read_bytes).decode(errors="replace")
    except FileNotFoundError:
        return None


def write_json(path: Path, fields: dict[str, Any], *, durable: bool = False) -> None:
    replace(path, json.dumps({"format": FORMAT, **fields}).encode() + b"\n", durable=durable)


def read_json(path: Path, build: Callable[[dict[str, Any]], T]) -> T | None:
    """The stored fields, passed through `build`; None if there is no such file."""
    try:
        fields = json.loads(patiently(path.read_bytes))
        if fields.pop("format") > FORMAT:
            raise TooNew(f"{path} was written by a newer heartbeats", "upgrade this one")
        return build(fields)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise Damaged(f"{path} is damaged", "`heartbeats apply` restores it") from error


def append_line(path: Path, line: str, *, rotate_at: int) -> None:
    """Past `rotate_at` bytes the file becomes `NAME.1`, in place of the one before."""
    with open(path, "a+b", opener=private) as out:
        size = out.seek(0, os.SEEK_END)
        out.seek(max(size - 1, 0))
        # A full disk can leave half a line, which must not swallow this one.
        gap = b"" if out.read(1) in (b"", b"\n") else b"\n"
        out.write(gap + line.encode(errors="replace") + b"\n")
    if size > rotate_at:
        with contextlib.suppress(PermissionError):
            os.replace(path, f"{path}.1")


def last_lines(path: Path, count: int) -> list[str]:
    """The end of a log, oldest first, at a cost that does not grow with the log."""
    lines: list[bytes] = []
    for part in (path, f"{path}.1"):
        with contextlib.suppress(FileNotFoundError), open(part, "rb") as log:
            size, span = log.seek(0, os.SEEK_END), 128 * count
            while True:
                start = log.seek(max(size - span, 0))
                found = log.read(size - start).splitlines()[1 if start else 0 :]
                if not start or len(found) >= count:
                    break
                span *= 4
            lines = found + lines
        if len(lines) >= count:
            break
    return [line.decode(errors="replace") for line in lines[-count:]]
