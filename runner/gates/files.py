"""The files that `watch` names, and which of them are new or changed."""

import errno
import hashlib
import os
import stat
import time
from collections.abc import Sequence

from runner.gates.patterns import matches

Fingerprints = dict[str, str]
"""By path: size, times and content hash. The hash is taken again only if the rest differs."""

COARSEST_TIMES = 2
"""Seconds within which two edits can get the same times, as on a FAT drive."""
_DIGITS = 24
_LEADS_NOWHERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


def fingerprints(workdir: str, patterns: Sequence[str], known: Fingerprints) -> Fingerprints:
    found = {}
    for pattern in patterns:
        for name, path in matches(workdir, pattern):
            if mark := fingerprint(path, known.get(name, "")):
                found[name] = mark
    return found


def fingerprint(path: str, known: str = "") -> str | None:
    try:
        facts = os.stat(path)
        # The change time catches an edit whose author put the old modification time back.
        outside = f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns} "
        if known.startswith(outside):
            return known
        if not stat.S_ISREG(facts.st_mode):
            return None
        if abs(time.time() - facts.st_mtime) < COARSEST_TIMES:
            outside = f"fresh {facts.st_mtime_ns} "
        with open(path, "rb") as content:
            return outside + hashlib.file_digest(content, "sha256").hexdigest()[:_DIGITS]
    except OSError as error:
        if error.errno in _LEADS_NOWHERE:
            return None
        raise


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGITS]


def content_of(mark: str) -> str:
    return mark.rpartition(" ")[2]


def kept_by_a_move(mark: str) -> tuple[str, str]:
    """The modification time and the content. A new file may share the content alone."""
    return mark.partition(" ")[2].partition(" ")[0], content_of(mark)


def last_touched(mark: str) -> int:
    return max((int(time) for time in mark.split(" ")[1:-1] if time.isdigit()), default=0)


def changed(before: Fingerprints, after: Fingerprints) -> list[str]:
    """A removal or a bare `touch` is no change."""
    differing = (name for name, mark in after.items() if before.get(name) != mark)
    return sorted(n for n in differing if content_of(before.get(n, "")) != content_of(after[n]))
