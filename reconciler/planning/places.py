"""Every path and program that a job names."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from runner.gates import MissingFolder, split_pattern
from runner.model import Applied
from runner.model.keys import PATH_FIELDS, Type, job_commands, keys_of
from runner.process import words_of
from runner.store import Use

_NEVER_OPENED = ("protect",)
_PURPOSES = {"workdir": "workdir", "playbook": "`skill` path"}


class Place(NamedTuple):
    purpose: str
    path: str
    use: Use = Use.READ


def places_of(applied: Applied, folder: str) -> Iterator[Place]:
    job = applied.job
    yield Place("state folder", folder, Use.WRITE)
    for key in PATH_FIELDS:
        value = () if key in _NEVER_OPENED else getattr(job, key) or ()
        for path in filter(os.path.isabs, [value] if isinstance(value, str) else value):
            yield Place(_PURPOSES.get(key, f"`{key}` path"), path)
    for key in keys_of(Type.GLOBS):
        for pattern in getattr(job, key):
            yield Place(f"`{key}` path", _fixed_part(job.workdir, pattern))
    yield from (Place("program", path, Use.RUN) for path in applied.recorded.programs.values())


def places_in_commands(applied: Applied) -> Iterator[Place]:
    """Words that may be paths. Only those that exist are known to be."""
    job = applied.job
    for key, command in job_commands(job).items():
        for word in words_of(command):
            path = os.path.normpath(os.path.join(job.workdir, os.path.expanduser(word)))
            if os.path.isfile(path) or (os.path.dirname(word) and os.path.isdir(path)):
                yield Place(f"path in `{key}`", path)


def _fixed_part(workdir: str, pattern: str) -> str:
    try:
        return os.path.normpath(os.path.join(workdir, split_pattern(workdir, pattern)[0]))
    except MissingFolder as missing:
        return str(missing)
