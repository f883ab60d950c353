"""The work that failed runs were given, and where its files are now."""

import contextlib
import os
import stat
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import islice

from runner.gates import files
from runner.gates.seen import Handed, HandedFile, Seen
from runner.model.causes import Cause
from runner.store.folder import JobFolder
from runner.store.history import records_back

SEARCH_SECONDS = 10
_RECORDS_SEARCHED = 5000
_SAME_NAME, _SAME_PLACE, _COPIED, _MOVED = range(1, 5)
"""How sure it is that a file is the one that was handed over."""


def with_outcome(folder: JobFolder, seen: Seen) -> Seen:
    """Once the run that was last handed work is over, however it ended."""
    handed = seen.handed
    if not handed.run_id:
        return seen
    recent = islice(records_back(folder), _RECORDS_SEARCHED)
    record = next((run for run in recent if run.id == handed.run_id), None)
    seen = seen._replace(handed=Handed())
    if record and record.cause == Cause.DONE:
        # Its runner died between the record and `seen.json`.
        done = {file.name: file.mark for file in handed.files}
        return seen._replace(files=seen.files | done, unfinished=Handed())
    if record and not record.began_work:
        return seen
    earlier = seen.unfinished
    lines = tuple(dict.fromkeys((*earlier.lines, *handed.lines)))
    each = {(f.name, files.content_of(f.mark)): f for f in (*earlier.files, *handed.files)}
    return seen._replace(unfinished=Handed(tuple(each.values()), lines))


def whereabouts(
    workdir: str, roots: Sequence[str], wanted: Sequence[HandedFile], known: files.Fingerprints
) -> dict[HandedFile, str | None]:
    """None for a file that is in none of `roots`."""
    places: dict[HandedFile, str | None] = {}
    ranks: dict[HandedFile, int] = {}
    by_size, by_name = defaultdict(list), defaultdict(list)
    for file in wanted:
        there = files.fingerprint(os.path.join(workdir, file.name), file.mark)
        places[file] = file.name if there else None
        if files.content_of(there or "") != files.content_of(file.mark):
            # What has its name now may be a newcomer.
            ranks[file] = _SAME_PLACE if there else 0
            by_size[file.size].append(file)
            by_name[os.path.basename(file.name)].append(file)
    in_place, sought = set(places.values()), len(ranks)
    for path, facts in _files_under(roots) if sought else ():
        here = path.removeprefix(os.path.join(workdir, "")).replace(os.sep, "/")
        alike = [*by_name.get(os.path.basename(path), ()), *by_size.get(facts.st_size, ())]
        if not alike or here in in_place:
            continue
        with contextlib.suppress(OSError):
            mark = files.fingerprint(path) or ""
            if files.kept_by_a_move(mark) == files.kept_by_a_move(known.get(here, "")):
                continue
            scores = {file: _likeness(file, path, mark, facts) for file in alike}
            if better := [file for file in alike if scores[file] > ranks[file]]:
                file = max(better, key=scores.__getitem__)
                places[file], ranks[file] = here, scores[file]
                sought -= scores[file] == _MOVED
        if not sought:
            break
    return places


def _likeness(file: HandedFile, path: str, mark: str, facts: os.stat_result) -> int:
    if files.kept_by_a_move(file.mark) == files.kept_by_a_move(mark):
        return _MOVED
    if facts.st_mtime_ns < files.last_touched(file.mark):
        return 0
    if file.size and files.content_of(file.mark) == files.content_of(mark):
        return _COPIED
    return _SAME_NAME if os.path.basename(file.name) == os.path.basename(path) else 0


def _files_under(roots: Sequence[str]) -> Iterator[tuple[str, os.stat_result]]:
    """The nearest first, for a limited time: a workdir may be the whole home folder."""
    waiting, visited = deque(roots), set()
    deadline = time.monotonic() + SEARCH_SECONDS
    while waiting and time.monotonic() < deadline:
        folder = waiting.popleft()
        if (real := os.path.realpath(folder)) in visited or os.path.basename(folder) == ".git":
            continue
        visited.add(real)
        with contextlib.suppress(OSError), os.scandir(folder) as listing:
            for entry in listing:
                with contextlib.suppress(OSError):
                    facts = entry.stat()
                    if stat.S_ISDIR(facts.st_mode):
                        waiting.append(entry.path)
                    elif stat.S_ISREG(facts.st_mode):
                        yield entry.path, facts
