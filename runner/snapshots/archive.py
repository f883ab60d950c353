"""One workdir's store: its files as last seen, and what each run changed, in one SQLite file."""

import contextlib
import errno
import hashlib
import json
import os
import shutil
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from runner.snapshots.contents import Contents
from runner.snapshots.versions import Change, Version
from runner.store.files import Damaged, make_folder, private, remove, replace

KEPT_DAYS = 30
PAST_BYTES = 2**30
"""Of files as they used to be."""
RECENT_DAYS, RECENT_BYTES = 3, 10 * 2**30
"""More room for the runs that nobody may have looked at yet."""
SPARE_BYTES = 2**20
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
BEGIN;
CREATE TABLE IF NOT EXISTS sqlar (name TEXT PRIMARY KEY, mode INT, mtime INT, sz INT, data BLOB);
CREATE TABLE IF NOT EXISTS files (
    path BLOB PRIMARY KEY, stamp INT, mode INT, size INT, mtime INT, content TEXT
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS runs (
    number INTEGER PRIMARY KEY, job TEXT, id TEXT, ended REAL, bytes INT, UNIQUE (job, id)
);
CREATE TABLE IF NOT EXISTS changes (
    run INT, path BLOB, old TEXT, new TEXT, old_content TEXT, new_content TEXT, is_unsure INT,
    PRIMARY KEY (run, path)
) WITHOUT ROWID;
PRAGMA user_version = 1;
COMMIT;
"""


class Archive:
    """Only the one whose turn it is in the workdir writes to it."""

    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self._database, self._spare = database, folder / "spare"
        self.contents = Contents(database, folder / "large")
        self._loose = set[str]()
        """Contents that nothing may need any more."""

    def stamps(self) -> dict[str, int]:
        rows = self._database.execute("SELECT path, stamp FROM files")
        return {os.fsdecode(path): stamp for path, stamp in rows}

    def folders(self) -> dict[str, str]:
        query = "SELECT path, content FROM files WHERE mode & 0xF000 = 0x4000"
        return {os.fsdecode(path): content for path, content in self._database.execute(query)}

    def version(self, path: str) -> Version | None:
        query = "SELECT mode, size, mtime, content FROM files WHERE path = ?"
        row = self._database.execute(query, (os.fsencode(path),)).fetchone()
        return Version(*row) if row else None

    def copied_bytes(self) -> int:
        query = "SELECT total(size) FROM files WHERE content != '' AND content NOT LIKE '%-%'"
        return int(self._database.execute(query).fetchone()[0])

    def update(self, changes: Iterable[Change], stamps: Mapping[str, int]) -> None:
        for path, before, after, _ in changes:
            if before and not (after and after.content == before.content):
                self._loose.add(before.content)
            if after:
                row = (os.fsencode(path), stamps[path], *after)
                self._database.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", row)
            else:
                self._database.execute("DELETE FROM files WHERE path = ?", (os.fsencode(path),))

    def open_run(self, job: str, run_id: str) -> None:
        """The files are about to stand for this run's start, and so for no other's."""
        self._database.execute("DELETE FROM runs WHERE ended IS NULL")
        self._database.execute("REPLACE INTO runs (job, id) VALUES (?, ?)", (job, run_id))

    def is_open(self, job: str, run_id: str) -> bool:
        query = "SELECT 1 FROM runs WHERE job = ? AND id = ? AND ended IS NULL"
        return self._database.execute(query, (job, run_id)).fetchone() is not None

    def close_run(self, job: str, run_id: str, changes: list[Change]) -> None:
        self._database.execute("DELETE FROM runs WHERE job = ? AND id = ?", (job, run_id))
        if not changes:
            return
        still_there = {change.after.content for change in changes if change.after}
        past = {each.before.content: each.before.size for each in changes if each.before}
        size = sum(size for name, size in past.items() if name and name not in still_there)
        run = self._database.execute(
            "INSERT INTO runs (job, id, ended, bytes) VALUES (?, ?, ?, ?)",
            (job, run_id, time.time(), size + 200 * len(changes)),
        ).lastrowid
        rows = (
            (run, os.fsencode(path), *map(json.dumps, (old, new)), _name(old), _name(new), unsure)
            for path, old, new, unsure in changes
        )
        self._database.executemany("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def changes(self, job: str, run_id: str) -> list[Change]:
        """Empty for a run that is no longer kept."""
        rows = self._database.execute(
            "SELECT path, old, new, is_unsure FROM changes JOIN runs ON run = number"
            " WHERE job = ? AND id = ? ORDER BY path",
            (job, run_id),
        )
        return list(map(_change, rows))

    def ended(self, job: str, run_id: str) -> float:
        """When its changes were taken."""
        query = "SELECT total(ended) FROM runs WHERE job = ? AND id = ?"
        return float(self._database.execute(query, (job, run_id)).fetchone()[0])

    def last_changes(self, job: str) -> dict[str, Change]:
        """The job's newest change to each path."""
        rows = self._database.execute(
            "SELECT path, old, new, is_unsure FROM changes JOIN runs ON run = number"
            " WHERE job = ? ORDER BY number",
            (job,),
        )
        return {change.path: change for change in map(_change, rows)}

    def commit(self) -> None:
        self._database.commit()

    def set_room_aside(self) -> None:
        """For noting what a run changed, should it fill the disk."""
        if not self._spare.exists():
            replace(self._spare, os.urandom(SPARE_BYTES))

    def roll_back_and_make_room(self) -> None:
        remove(self._spare)
        self._database.rollback()
        self._loose.clear()

    def tidy_and_commit(self) -> None:
        """Forget the oldest runs, and the contents that only they needed."""
        query = "SELECT number, ended, bytes FROM runs WHERE ended ORDER BY number DESC"
        total, largest, now = 0, 0, time.time()
        for place, (number, ended, size) in enumerate(self._database.execute(query).fetchall()):
            total, largest, days = total + size, max(largest, size), (now - ended) / 86400
            # The largest is not counted: the run that destroyed the most must not go first.
            room = largest + (RECENT_BYTES if days < RECENT_DAYS else PAST_BYTES)
            if place and (days > KEPT_DAYS or total > room):
                self._forget(number)
        large = self.contents.large_names()
        needed = self._needed() if self._loose or large else set()
        self.contents.drop(self._loose - needed)
        self.commit()
        self._loose.clear()
        self.contents.drop_large(set(large) - needed)

    def _forget(self, run: int) -> None:
        query = "DELETE FROM changes WHERE run = ?"
        names = "SELECT old_content, new_content FROM changes WHERE run = ?"
        self._loose.update(name for row in self._database.execute(names, (run,)) for name in row)
        self._database.execute(query, (run,))
        self._database.execute("DELETE FROM runs WHERE number = ?", (run,))

    def _needed(self) -> set[str]:
        rows = self._database.execute(
            "SELECT content FROM files UNION ALL SELECT old_content FROM changes"
            " UNION ALL SELECT new_content FROM changes"
        )
        return {name for (name,) in rows}


def archive_folder(home: str, root: str) -> Path:
    return Path(home, "undo", hashlib.sha256(os.fsencode(root)).hexdigest()[:16])


@contextlib.contextmanager
def opened(home: str, root: str) -> Iterator[Archive]:
    """What was not committed is rolled back. SQLite's errors become `OSError` and `Damaged`."""
    folder = archive_folder(home, root)
    make_folder(folder)
    if not (file := folder / "files.sqlar").exists():
        open(file, "ab", opener=private).close()
    try:
        with contextlib.closing(sqlite3.connect(file, timeout=120)) as database:
            if not database.execute("PRAGMA user_version").fetchone()[0]:
                database.executescript(_SCHEMA)
            yield Archive(database, folder)
    except sqlite3.OperationalError as error:
        code = errno.ENOSPC if error.sqlite_errorcode == sqlite3.SQLITE_FULL else errno.EIO
        raise OSError(code, str(error), str(file)) from None
    except sqlite3.DatabaseError as error:
        raise Damaged(f"{file} is damaged ({error})", "the next run starts a new one") from None


def drop_unused(home: str, root: str) -> None:
    """The stores of workdirs where no job has worked for twice as long as a run is kept."""
    own = archive_folder(home, root)
    os.utime(own)
    for other in os.scandir(own.parent):
        with contextlib.suppress(OSError):
            if other.stat().st_mtime < time.time() - 2 * KEPT_DAYS * 86400:
                shutil.rmtree(other.path)


def _name(version: Version | None) -> str:
    return version.content if version else ""


def _change(row: tuple[Any, ...]) -> Change:
    old, new = (Version(*fields) if (fields := json.loads(text)) else None for text in row[1:3])
    return Change(os.fsdecode(row[0]), old, new, bool(row[3]))
