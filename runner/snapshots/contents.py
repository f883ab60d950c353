"""The bytes of files, each kept once, under its SHA-256.

Small ones are rows of an SQLite Archive, which `sqlite3 -A` reads. Large ones are files beside it.
"""

import contextlib
import errno
import hashlib
import os
import shutil
import sqlite3
import stat
import sys
import zlib
from collections.abc import Iterable
from pathlib import Path

from runner.snapshots.versions import UNREAD, Version
from runner.store.files import make_folder, private

LARGE = 8 * 2**20
"""From here a file is cloned, where the disk can."""
HUGE = 100 * 2**20
"""From here it is neither hashed whole nor copied, unless an undo is about to remove it."""
_END = 2**20
_FICLONE = 0x40049409
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


class Contents:
    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self._database, self._large = database, folder

    def keep(self, path: str, facts: os.stat_result, *, may_copy: bool, must: bool = False) -> str:
        """The content's name, or `UNREAD`. Only a failure to write is raised."""
        if _is_in_the_cloud(facts):
            return UNREAD
        if facts.st_size >= LARGE:
            try:
                return self._keep_large(path, facts, must or (may_copy and facts.st_size < HUGE))
            except OSError as error:
                if error.errno in _NO_ROOM:
                    raise
                return UNREAD
        if not may_copy or (data := _small(path, facts)) is None:
            return UNREAD
        name = hashlib.sha256(data).hexdigest()
        if not self._has_row(name):
            packed = min(data, zlib.compress(data, 1), key=len)
            row = (name, stat.S_IFREG | 0o600, len(data), packed)
            self._database.execute("INSERT INTO sqlar VALUES (?, ?, 0, ?, ?)", row)
        return name

    def holds(self, version: Version) -> bool:
        if version.content == UNREAD:
            return False
        if version.is_folder:
            return True
        if version.size < LARGE:
            return self._has_row(version.content)
        try:
            facts = os.stat(path := self._large / version.content)
        except FileNotFoundError:
            return False
        # A write in place reaches our link too.
        return is_copy(version.content) or _mark(str(path), facts) == version.content

    def read(self, version: Version) -> bytes | None:
        """None for a large file, or one that is not held."""
        query = "SELECT sz, data FROM sqlar WHERE name = ?"
        if (row := self._database.execute(query, (version.content,)).fetchone()) is None:
            return None
        with contextlib.suppress(zlib.error):
            data: bytes = row[1] if row[0] == len(row[1]) else zlib.decompress(row[1])
            return data if hashlib.sha256(data).hexdigest() == version.content else None
        return None

    def write(self, version: Version, path: str) -> None:
        """Make a new file or link, with its mode and time."""
        if version.size >= LARGE:
            _clone_or_copy(str(self._large / version.content), path)
            is_whole = not is_copy(version.content) or _digest(path) == version.content
        elif is_whole := (data := self.read(version)) is not None:
            if version.is_link:
                os.symlink(os.fsdecode(data or b""), path)
                return
            with open(path, "xb", opener=private) as out:
                out.write(data or b"")
        if not is_whole:
            raise OSError(errno.EIO, "the kept copy is damaged")
        os.utime(path, ns=(version.mtime, version.mtime))
        os.chmod(path, stat.S_IMODE(version.mode))

    def drop(self, names: Iterable[str]) -> None:
        self._database.executemany("DELETE FROM sqlar WHERE name = ?", ((name,) for name in names))

    def large_names(self) -> list[str]:
        return os.listdir(self._large) if self._large.is_dir() else []

    def drop_large(self, names: Iterable[str]) -> None:
        for name in names:
            with contextlib.suppress(OSError):
                os.unlink(self._large / name)

    def _has_row(self, name: str) -> bool:
        query = "SELECT 1 FROM sqlar WHERE name = ?"
        return self._database.execute(query, (name,)).fetchone() is not None

    def _keep_large(self, path: str, facts: os.stat_result, may_copy: bool) -> str:
        make_folder(self._large)
        draft, mark = str(self._large / "draft"), _mark(path, facts)
        is_hashed = may_copy and facts.st_size < HUGE
        if not is_hashed and self.holds(Version(facts.st_mode, facts.st_size, 0, mark)):
            return mark
        self.drop_large(["draft"])
        try:
            if not _clone(path, draft):
                shutil.copyfile(path, draft) if may_copy else os.link(path, draft)
            if not os.path.samefile(path, draft):
                os.utime(draft, ns=(facts.st_mtime_ns, facts.st_mtime_ns))
                os.chmod(draft, 0o600)
                with open(draft, "r+b") as copy:
                    os.fsync(copy.fileno())
            name = _digest(draft) if is_hashed else mark
            os.replace(draft, self._large / name)
        finally:
            self.drop_large(["draft"])
        return name


def name_now(path: str, facts: os.stat_result, like: Iterable[Version]) -> str:
    """What `keep` would call the file, named in the way of the versions that it is compared to."""
    names = [version.content for version in like if version.size == facts.st_size]
    if not any(names):
        return UNREAD
    if facts.st_size < LARGE:
        data = _small(path, facts)
        return UNREAD if data is None else hashlib.sha256(data).hexdigest()
    with contextlib.suppress(OSError):
        mark = _mark(path, facts)
        return mark if mark in names or facts.st_size >= HUGE else _digest(path)
    return UNREAD


def _small(path: str, facts: os.stat_result) -> bytes | None:
    with contextlib.suppress(OSError):
        if stat.S_ISLNK(facts.st_mode):
            return os.fsencode(os.readlink(path))
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    return None


def _digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _mark(path: str, facts: os.stat_result) -> str:
    """Size, time and both ends stand for a file that would take too long to read."""
    with open(path, "rb") as file:
        ends = hashlib.sha256(file.read(_END))
        file.seek(max(facts.st_size - _END, 0))
        ends.update(file.read(_END))
    return f"{facts.st_size}-{facts.st_mtime_ns}-{ends.hexdigest()[:32]}"


def is_copy(name: str) -> bool:
    """Or else a mark, under which the file may be only linked."""
    return bool(name) and "-" not in name


def _clone_or_copy(source: str, target: str) -> None:
    if not _clone(source, target):
        open(target, "xb", opener=private).close()
        shutil.copyfile(source, target)


def _clone(source: str, target: str) -> bool:
    """A copy that shares its blocks until one is written: APFS, Btrfs, XFS and ZFS make them."""
    if sys.platform == "darwin":
        import ctypes

        return not ctypes.CDLL(None).clonefile(os.fsencode(source), os.fsencode(target), 0)
    elif sys.platform == "linux":  # noqa: RET505
        import fcntl

        with (
            open(source, "rb") as old,
            open(target, "xb", opener=private) as new,
            contextlib.suppress(OSError),
        ):
            fcntl.ioctl(new, _FICLONE, old.fileno())
            return True
        os.unlink(target)
    return False


def _is_in_the_cloud(facts: os.stat_result) -> bool:
    """Reading a placeholder of OneDrive or iCloud would download it."""
    recall_on_access, dataless = 0x400000, 0x40000000
    on_windows = getattr(facts, "st_file_attributes", 0) & recall_on_access
    return bool(on_windows or getattr(facts, "st_flags", 0) & dataless)
