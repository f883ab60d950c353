"""What the programs on a job's PATH need of the home folder."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

_BESIDE_PROGRAMS = ("lib", "lib64", "libexec", "include", "pyvenv.cfg", "versions", "installs")
_TOOLCHAINS = (".rustup", ".local/share/uv/python", ".volta/tools")
"""Where version managers keep what their stand-ins on the PATH start."""


def tools_in(home: Path, path: str, workdir: Path) -> list[Path]:
    folders = [Path(os.path.realpath(name)) for name in path.split(os.pathsep) if name[:1] == "/"]
    found = {home / name for name in _TOOLCHAINS}
    for folder in folders:
        if home in folder.parents and not folder.is_relative_to(workdir):
            found |= {folder, *_beside(folder, home), *_linked_from(folder, home)}
    return sorted(each for each in found if home in each.parents and each.exists())


def _beside(folder: Path, home: Path) -> Iterator[Path]:
    if folder.parent != home:
        yield from (folder.parent / name for name in _BESIDE_PROGRAMS)


def _linked_from(folder: Path, home: Path) -> Iterator[Path]:
    with contextlib.suppress(OSError):
        for program in (each.resolve() for each in folder.iterdir() if each.is_symlink()):
            if program.parent.name == "bin":
                yield from (program.parent, *_beside(program.parent, home))
            elif program.is_file():
                yield program
