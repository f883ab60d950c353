"""What one run's confined commands can see and write."""

import glob
import os
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from runner.workers.sandbox.repository import Repository

_PACKAGES = {"node_modules", ".venv", "venv", "__pycache__", ".git"}


class Bounds(NamedTuple):
    """All that is outside `home` can be read too. Paths are real, and are no patterns."""

    workdir: Path
    home: Path
    own: Path
    """Our files for this run. Nothing confined can write there."""
    repository: Repository | None
    readable: list[Path]
    writable: list[Path]
    read_only: list[Path]
    """Within what is writable. One that is missing cannot be made."""
    hidden: list[Path]
    withheld: list[str]
    """The variables that hold the agent's own sign-in."""

    def shows(self, path: Path) -> bool:
        real = Path(os.path.realpath(path))
        is_open = not real.is_relative_to(self.home) or within(real, self.readable + self.writable)
        return is_open and not within(real, [*self.hidden, Path("/proc")])

    @property
    def pinned(self) -> list[Path]:
        """What is writable, with the folders on the way to what is not: a mount cannot be moved."""
        above = {folder for path in (*self.read_only, *self.hidden) for folder in path.parents}
        movable = (f for f in above if within(f, self.writable) and not within(f, self.read_only))
        return sorted({*self.writable, *filter(os.path.isdir, movable)})


def within(path: Path, folders: Iterable[Path]) -> bool:
    return any(map(path.is_relative_to, folders))


def outermost(paths: Iterable[Path]) -> list[Path]:
    unique = set(paths)
    return sorted(path for path in unique if unique.isdisjoint(path.parents))


def matching(patterns: Iterable[Path], workdir: Path) -> Iterator[Path]:
    """The system takes no patterns. One for any depth also stands for its place at the top."""
    anywhere, everywhere = [], Path(glob.escape(str(workdir)), "**")
    for pattern in patterns:
        if everywhere in pattern.parents:
            anywhere.append(below := pattern.relative_to(everywhere))
            if len(below.parts) == 1 and not glob.has_magic(below.name):
                yield workdir / below
        elif glob.has_magic(str(pattern).replace("[[]", "")):
            yield from map(Path, glob.iglob(str(pattern), recursive=True, include_hidden=True))
        else:
            yield Path(str(pattern).replace("[[]", "["))
    plain = {each.parts[0] for each in anywhere}
    wild = [name for name in plain if glob.has_magic(name)]
    for folder, folders, files in os.walk(workdir) if anywhere else ():
        names = [*folders, *files]
        if not plain.isdisjoint(names) or any(fnmatchcase(n, w) for w in wild for n in names):
            yield from (path for each in anywhere for path in _found(Path(folder), each))
        folders[:] = [name for name in folders if name not in _PACKAGES]


def _found(folder: Path, pattern: Path) -> Iterator[Path]:
    names = glob.iglob(str(pattern), root_dir=folder, recursive=True, include_hidden=True)
    return (folder / name for name in names)
