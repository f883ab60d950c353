"""Which files the fence's `Read` and `Edit` rules are about, as Claude Code reads those."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from runner.workers.paths import located


def pattern_of(rule: str, tool: str, workdir: Path, home: Path) -> Path | None:
    """The absolute glob of a path rule for this tool."""
    match = re.fullmatch(rf"(?s){tool}\((.+)\)", rule)
    if match is None:
        return None
    text = re.sub(r"\\(.)", lambda escaped: glob.escape(escaped[1]), match[1])
    if text.startswith("//"):
        name = text[1:]
    elif text.startswith("~"):
        name = text
    elif text.startswith("/"):
        name = text[1:]
    else:
        name = f"**/{text}"
    roots = (Path(glob.escape(os.path.realpath(root))) for root in (workdir, home))
    return located(name.removesuffix("/**"), *roots)


class Places:
    """Each pattern stands for what it matches and all that is in that."""

    def __init__(self, rules: Iterable[str], tool: str, workdir: Path, home: Path) -> None:
        patterns = (pattern_of(rule, tool, workdir, home) for rule in rules)
        self._patterns = set(filter(None, patterns))

    def __contains__(self, path: Path) -> bool:
        spellings = {path.parts, Path(os.path.realpath(path)).parts}
        return any(_matches(each.parts, parts) for each in self._patterns for parts in spellings)

    def fixed_below(self, folder: Path) -> Iterator[Path]:
        """Those that a rule finds by way of this folder, and would lose if it moved."""
        for pattern in self._patterns:
            above, below = pattern.parts[: len(folder.parts)], pattern.parts[len(folder.parts) :]
            if below and "**" not in above and _matches(above, folder.parts):
                yield Path(*below)

    def first_within(self, folder: Path) -> Path | None:
        """Links are followed, as some programs do."""
        waiting, seen = [folder] if self._patterns else [], set()
        while waiting:
            if (current := waiting.pop()) in self:
                return current
            if os.path.isdir(current) and (real := Path(os.path.realpath(current))) not in seen:
                seen.add(real)
                waiting += self._worth_a_look(real)
        return None

    def _worth_a_look(self, folder: Path) -> list[Path]:
        """A tree can be large, so plain files are first sifted by name alone."""
        names = {pattern.name.lower() for pattern in self._patterns}
        try:
            with os.scandir(folder) as entries:
                return [
                    Path(entry.path)
                    for entry in entries
                    if not entry.is_file(follow_symlinks=False)
                    or any(fnmatchcase(entry.name.lower(), name) for name in names)
                ]
        except OSError:
            return []


def _matches(pattern: tuple[str, ...], parts: tuple[str, ...]) -> bool:
    """Without regard to case, as on the file systems that have none."""
    for number, part in enumerate(pattern):
        if part == "**":
            rest = pattern[number + 1 :]
            return any(_matches(rest, parts[skip:]) for skip in range(number, len(parts) + 1))
        if number >= len(parts) or not fnmatchcase(parts[number].lower(), part.lower()):
            return False
    return True
