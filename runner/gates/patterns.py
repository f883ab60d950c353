"""The paths that a `watch` pattern names."""

import os
import re
import sys
from collections import deque
from collections.abc import Callable, Iterator
from fnmatch import translate
from functools import cache

from problems import Problem

_CHOICE = r"\{([^{}]*,[^{}]*)\}"


class MissingFolder(Exception):
    """The fixed part of a pattern does not exist, so silence would mean nothing."""


def split_pattern(workdir: str, pattern: str) -> tuple[str, list[str]]:
    """The fixed part, and the parts to match below it. A plain folder means all in it.

    A name that exists is fixed, whatever signs it holds.
    """
    parts, fixed = pattern.split("/"), 0
    while fixed < len(parts) and (
        not _is_wild(parts[fixed]) or os.path.lexists(_joined(workdir, parts[: fixed + 1]))
    ):
        fixed += 1
    base, rest = "/".join(parts[:fixed]), parts[fixed:]
    root = os.path.join(workdir, base)
    if os.path.isdir(root):
        return base, [part for part in rest if part] or ["**"]
    if rest or not os.path.isdir(os.path.dirname(root)):
        raise MissingFolder(root if rest else os.path.dirname(root))
    return base, []


def names_nothing(workdir: str, pattern: str) -> Problem | None:
    """Why a pattern looks like a slip, though it may name what has yet to come."""
    base, rest = split_pattern(workdir, pattern)
    path = os.path.join(workdir, base)
    if not rest and os.path.exists(path):
        return None
    if rest:
        if "*" in rest[0] or "?" in rest[0] or any(map(_matcher(rest[0]), _names_in(path))):
            return None
        path = os.path.join(path, rest[0])
    from difflib import get_close_matches

    folder, name = os.path.split(path)
    others = {other.lower(): other for other in _names_in(folder) if other != name}
    close = get_close_matches(name.lower(), others, 1, 0.75)
    guess = f" (did you mean {others[close[0]]}?)" if close else ""
    return Problem(
        f"the watched path {path} does not exist{guess}", "create it, or correct `watch`"
    )


def matches(workdir: str, pattern: str) -> Iterator[tuple[str, str]]:
    """Each match as the pattern spells it and as a full path."""
    base, rest = split_pattern(workdir, pattern)
    root = os.path.join(workdir, base)
    if rest:
        return _walk(root, base.rstrip("/") + "/" if base else "", rest)
    return iter([(base, root)])


def _walk(root: str, prefix: str, parts: list[str]) -> Iterator[tuple[str, str]]:
    """Unlike `glob`, this raises on a folder that it cannot read, and visits none twice.

    Links wait until last, so that a file goes by its own name if it has one here.
    """
    waiting = deque([(root, os.path.realpath(root), prefix, parts)])
    visited = set()
    while waiting:
        folder, real, prefix, parts = waiting.pop()
        if (real, len(parts)) in visited:
            continue
        visited.add((real, len(parts)))
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
        except FileNotFoundError:
            continue
        below = [(e, parts) for e in _visible_folders(entries)] if parts[0] == "**" else []
        while parts[0] == "**":
            parts = parts[1:] or ["*"]
        accepts = _matcher(parts[0])
        if len(parts) == 1:
            yield from [(prefix + e.name, e.path) for e in entries if accepts(e.name)]
        else:
            below += [(e, parts[1:]) for e in entries if accepts(e.name) and os.path.isdir(e.path)]
        for entry, rest in sorted(below, key=lambda step: step[0].name):
            name = f"{prefix}{entry.name}/"
            if not _is_link(entry):
                waiting.append((entry.path, os.path.join(real, entry.name), name, rest))
                continue
            target = os.path.realpath(entry.path)
            if not os.path.join(real, "").startswith(os.path.join(target, "")):
                waiting.appendleft((entry.path, target, name, rest))


def _visible_folders(entries: list[os.DirEntry[str]]) -> list[os.DirEntry[str]]:
    return [
        entry
        for entry in entries
        if (os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir())
        and not entry.name.startswith(".")
    ]


def _is_link(entry: os.DirEntry[str]) -> bool:
    if sys.platform == "win32":
        return bool(entry.stat(follow_symlinks=False).st_reparse_tag)  # a junction too
    else:  # noqa: RET505
        return entry.is_symlink()


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _joined(workdir: str, parts: list[str]) -> str:
    return os.path.join(workdir, "/".join(parts))


def _is_wild(part: str) -> bool:
    return bool(set(part) & set("*?[") or ("{" in part and re.search(_CHOICE, part)))


@cache
def _matcher(part: str) -> Callable[[str], object]:
    """As in a shell, a wildcard skips hidden names. Case is ignored: a scanner writes `.PDF`."""
    readings = {part, part.replace("[", "[[]"), *_choices(part)}
    spelled = (("" if r.startswith(".") else r"(?!\.)") + translate(r) for r in readings)
    return re.compile("|".join(spelled), re.IGNORECASE).match


def _choices(part: str) -> list[str]:
    """`*.{pdf,png}` as `*.pdf` and `*.png`."""
    if not ("{" in part and (found := re.search(_CHOICE, part))):
        return [part]
    before, after = part[: found.start()], part[found.end() :]
    return [whole for one in found[1].split(",") for whole in _choices(before + one + after)]
