"""Giving job folders new names, all or none, although names may swap and we may be killed.

The moves are written down first. Whoever finds that list finishes them.
"""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from runner.store.applied import listing_of, load_applied, load_index, save_index
from runner.store.files import Damaged, patiently, read_json, remove, write_json
from runner.store.folder import JobFolder, locked

MOVES_NAME = "renames.json"
LOCK_SECONDS = 2


class Move(NamedTuple):
    """Three neighbours. The source holds its next `job.json` as `renamed_job`."""

    source: str
    target: str
    aside: str
    """Where a folder that is in the way goes."""

    @property
    def halfway(self) -> JobFolder:
        target = Path(self.target)
        return JobFolder(target.with_name(f".becoming-{target.name}"))


def rename_folders(home: Path, moves: Sequence[Move]) -> bool:
    """False, with nothing moved, if one of the jobs is running."""
    with locked(home / "renames.lock", wait=60):
        write_json(home / MOVES_NAME, {"moves": moves}, durable=True)
        return _carry_out(home, moves)


def finish_renames(home: Path) -> None:
    """Those of an apply that was killed."""
    if not os.path.exists(home / MOVES_NAME):
        return
    with locked(home / "renames.lock", wait=60) as held, contextlib.suppress(Damaged):
        moves = read_json(home / MOVES_NAME, lambda f: [Move(*move) for move in f["moves"]])
        if held and moves:
            _carry_out(home, moves)


def _carry_out(home: Path, moves: Sequence[Move]) -> bool:
    waiting = {m: folder for m in moves if (folder := JobFolder(m.source)).renamed_job.exists()}
    if all(map(_close, waiting.values())):
        try:
            for move, folder in waiting.items():
                _rename(folder.path, move.halfway.path)
        except OSError:
            # Windows refuses while any file in the folder is open.
            _give_up(home, moves)
            raise
        for move in moves:
            _arrive(move)
        _relist(home, moves)
        remove(home / MOVES_NAME)
        return True
    _give_up(home, moves)
    return False


def _close(folder: JobFolder) -> bool:
    """No run starts without `job.json`. Windows cannot move a folder whose lock is held."""
    if not folder.job.exists():
        return True
    with locked(folder.lock, wait=LOCK_SECONDS) as held:
        if held:
            _rename(folder.job, folder.former_job)
        return held


def _give_up(home: Path, moves: Sequence[Move]) -> None:
    for move in moves:
        folder = JobFolder(move.source)
        if move.halfway.path.exists():
            _rename(move.halfway.path, folder.path)
        if folder.former_job.exists():
            _rename(folder.former_job, folder.job)
    remove(home / MOVES_NAME)
    for move in moves:
        remove(JobFolder(move.source).renamed_job)


def _arrive(move: Move) -> None:
    folder = move.halfway
    if not folder.path.exists():
        return
    if folder.renamed_job.exists():
        _rename(folder.renamed_job, folder.job)
    remove(folder.former_job)
    if os.path.lexists(move.target):
        _rename(Path(move.target), Path(move.aside))
    _rename(folder.path, Path(move.target))


def _relist(home: Path, moves: Sequence[Move]) -> None:
    with contextlib.suppress(Damaged):
        index, left = load_index(home), {os.path.basename(move.source) for move in moves}
        jobs = {name: listing for name, listing in index.jobs.items() if name not in left}
        for move in moves:
            if applied := load_applied(JobFolder(move.target)):
                jobs[applied.job.name] = listing_of(move.target, applied)
        save_index(home, index._replace(jobs=jobs))


def _rename(old: Path, new: Path) -> None:
    patiently(lambda: os.replace(old, new))
