"""Covering many paths with a few patterns, since a command line has a limit. Pure."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from fnmatch import fnmatchcase
from os.path import commonprefix
from pathlib import PurePath

_LIKENESSES: tuple[Callable[[PurePath], Hashable], ...] = (
    lambda path: (path.parent, path.name[:3], path.suffix),
    lambda path: (path.parent.parent, len(path.parts), path.name),
    lambda path: (path.parent, path.name[:1], path.suffix),
    lambda path: (path.parent, path.suffix),
    lambda path: (path.parent.parent, len(path.parts), path.suffix),
    lambda path: (len(path.parts), path.suffix),
    lambda path: len(path.parts),
)
"""Narrowest first. Paths that are alike have the same depth."""


def covering(paths: Iterable[PurePath], most: int, spared: Sequence[PurePath]) -> list[PurePath]:
    """The paths, widened only as far as `most` demands, and never over one that is `spared`."""
    patterns = set(paths)
    for likeness in _LIKENESSES:
        groups = defaultdict(list)
        for path in sorted(patterns):
            groups[likeness(path)].append(path)
        for group in sorted(groups.values(), key=len, reverse=True):
            if len(patterns) <= most:
                return sorted(patterns)
            pattern = PurePath(*map(_part_for, zip(*(path.parts for path in group), strict=True)))
            if not any(_covers(pattern, path) for path in spared):
                patterns.difference_update(group)
                patterns.add(pattern)
    return sorted(patterns)


def _part_for(names: Sequence[str]) -> str:
    if len(set(names)) == 1:
        return names[0]
    start = commonprefix(names)  # noqa: RUF071
    end = commonprefix([name[len(start) :][::-1] for name in names])[::-1]  # noqa: RUF071
    return f"{start.rstrip('*')}*{end.lstrip('*')}"


def _covers(pattern: PurePath, path: PurePath) -> bool:
    """Without regard to case, as on the file systems that have none."""
    parts = zip(path.parts, pattern.parts, strict=False)
    return len(path.parts) >= len(pattern.parts) and all(
        fnmatchcase(name.lower(), part.lower().replace("[", "[[]")) for name, part in parts
    )
