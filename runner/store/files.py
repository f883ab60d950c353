"""Reading and writing the files of a job folder."""

import contextlib
import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from problems import ProblemError

FORMAT = 2
T = TypeVar("T")
Fields = dict[str, Any]
MISSHAPEN = (ValueError, TypeError, LookupError, AttributeError, RecursionError)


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


def encoded_json(fields: dict[str, Any]) -> bytes:
    return json.dumps({"format": FORMAT, **fields}).encode() + b"\n"


def write_json(path: Path, fields: dict[str, Any], *, durable: bool = False) -> None:
    replace(path, encoded_json(fields), durable=durable)


def read_json(
    path: Path, build: Callable[[Fields], T], upgrade: Callable[[Fields], Fields] = dict
) -> T | None:
    """None if there is no such file. `upgrade` is for one whose fields differ in format 1."""
    try:
        fields = json.loads(patiently(path.read_bytes))
        if (version := fields.pop("format")) > FORMAT:
            raise TooNew(f"{path} was written by a newer heartbeats", "upgrade this one")
        return build(fields if version == FORMAT else upgrade(fields))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except MISSHAPEN as error:
        raise Damaged(f"{path} is damaged", "`heartbeats apply` restores it") from error


def append_line(path: Path, line: str) -> None:
    """Repeating the last line adds nothing, so an interrupted step can be taken again."""
    data = line.encode(errors="replace") + b"\n"
    with open(path, "a+b", opener=private) as out:
        out.seek(max(out.seek(0, os.SEEK_END) - len(data), 0))
        if (end := out.read()) != data:
            # A full disk can leave half a line, which must not swallow this one.
            out.write(data if end[-1:] in (b"", b"\n") else b"\n" + data)


def older(log: Path) -> Path:
    return log.with_name(f"{log.name}.1")


def rotate(log: Path, largest: int) -> bool:
    """Past `largest` bytes a log takes the place of its older part."""
    with contextlib.suppress(PermissionError, FileNotFoundError):
        if log.stat().st_size > largest:
            os.replace(log, older(log))
            return True
    return False


def lines_back(logs: Iterable[Path], block: int = 2**14) -> Iterator[str]:
    """The last line first, at a cost that grows with how many are taken and not with the logs."""
    for path in logs:
        with contextlib.suppress(FileNotFoundError), open(path, "rb") as log:
            position, rest = log.seek(0, os.SEEK_END), b""
            while position:
                size = min(block, position)
                position = log.seek(position - size)
                rest, *lines = (log.read(size) + rest).split(b"\n")
                block = min(block * 2, 2**20)
                yield from (line.decode(errors="replace") for line in reversed(lines) if line)
            if rest:
                yield rest.decode(errors="replace")


def remove_folder(path: str) -> None:
    """Even with read-only folders in it."""
    import shutil
    import stat

    shutil.rmtree(path, ignore_errors=True)
    if not os.path.lexists(path):
        return
    for folder, folders, files in os.walk(path):
        for inner in (os.path.join(folder, name) for name in (*folders, *files)):
            if not os.path.islink(inner) and (os.name == "nt" or os.path.isdir(inner)):
                with contextlib.suppress(OSError):
                    os.chmod(inner, stat.S_IRWXU)
    shutil.rmtree(path)
