"""`seen.json`: what the gates remember. It is kept twice, since nothing could rebuild it."""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from runner.gates import files
from runner.gates.patterns import MissingFolder, matches
from runner.model.job import Job
from runner.store.files import Damaged, TooNew, encoded_json, read_json, replace
from runner.store.folder import JobFolder

NO_OUTPUT = hashlib.sha256().hexdigest()


class Echo(NamedTuple):
    """What changed during the last run, with no known author."""

    files: Mapping[str, str] = {}
    """The content of each, by path."""
    runs: int = 0
    """How many in a row were woken by nothing else, and left such changes again."""


class HandedFile(NamedTuple):
    name: str
    mark: str
    size: int


class Handed(NamedTuple):
    """Work that was given to a run, and that no OK has followed."""

    files: tuple[HandedFile, ...] = ()
    """Two may have had one name, as a scanner's do."""
    lines: tuple[str, ...] = ()
    """Of `watch_command`, with their secrets sealed."""
    run_id: str = ""


class Seen(NamedTuple):
    files: files.Fingerprints
    output: str = ""
    """With its secrets sealed."""
    digest: str = NO_OUTPUT
    echo: Echo = Echo()
    handed: Handed = Handed()
    """To the last run, whose work may never have begun."""
    unfinished: Handed = Handed()
    restless: Mapping[str, float] = {}
    """Since when each file has been changing at every look."""
    found: Mapping[str, str] = {}
    """For each pattern that has named something, its fixed folder if it has one."""
    mounts: tuple[str, ...] = ()
    """The watched folders on which a drive is mounted. Without it, they merely look empty."""


class Loaded(NamedTuple):
    seen: Seen | None
    was_damaged: bool = False
    is_the_copy: bool = False


def load_seen(folder: JobFolder) -> Loaded:
    was_damaged = False
    for path in (folder.seen, folder.seen_copy):
        try:
            if seen := read_json(path, _build):
                return Loaded(seen, was_damaged, path == folder.seen_copy)
        except TooNew:
            raise
        except Damaged:
            was_damaged = True
    return Loaded(None, was_damaged)


def save_seen(folder: JobFolder, seen: Seen) -> None:
    data = encoded_json(seen._asdict())
    replace(folder.seen, data)
    replace(folder.seen_copy, data)


def accept_put_back(folder: JobFolder, job: Job, paths: Iterable[str]) -> None:
    """These files are as we put them back, so they are no news to this job.

    Paths are full, or start at its workdir. The caller holds the job's lock.
    """
    if not job.watch or (seen := load_seen(folder).seen) is None:
        return
    ours = {os.path.realpath(os.path.join(job.workdir, path)) for path in paths}
    marks = {}
    for pattern in job.watch:
        # The next run reports a folder that cannot be read.
        with contextlib.suppress(MissingFolder, OSError):
            for name, path in matches(job.workdir, pattern):
                if os.path.realpath(path) in ours and (mark := files.fingerprint(path)):
                    marks[name] = mark
    if marks:
        save_seen(folder, seen._replace(files=seen.files | marks))


def _build(fields: dict[str, Any]) -> Seen:
    marks, (changed, runs) = dict(fields["files"]), fields.get("echo", Echo())
    if not set(map(type, marks.values())) <= {str}:
        raise ValueError("a fingerprint is not text")
    return Seen(
        marks,
        str(fields["output"]),
        str(fields["digest"]),
        Echo(dict(changed), int(runs)),
        _handed(*fields.get("handed", Handed())),
        _handed(*fields.get("unfinished", Handed())),
        {name: float(since) for name, since in fields.get("restless", {}).items()},
        {pattern: str(base) for pattern, base in fields.get("found", {}).items()},
        tuple(map(str, fields.get("mounts", ()))),
    )


def _handed(given: Iterable[Any], lines: Iterable[str], run_id: str) -> Handed:
    sized = tuple(HandedFile(str(name), str(mark), int(size)) for name, mark, size in given)
    return Handed(sized, tuple(map(str, lines)), str(run_id))
