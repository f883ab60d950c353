"""Where a path really leads, and what is left of a folder when parts of it are spared."""

import contextlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path


def located(name: str, folder: str | Path, home: Path) -> Path:
    """Its last part may still be a link: programs such as a virtual `python` go by their name."""
    if sys.platform == "win32":
        name = re.sub(r"^/([A-Za-z])(/|$)", r"\1:/", name)
    path = Path(folder, re.sub(r"^~(?=[/\\]|$)", lambda _: str(home), name))
    if path.name == "..":
        return Path(os.path.realpath(path))
    return Path(os.path.realpath(path.parent), path.name)


def real_paths(paths: Iterable[str | Path]) -> list[Path]:
    """An allow rule that is spelled through a link matches nothing."""
    return [Path(os.path.realpath(path)) for path in paths]


def apart_from(folders: Iterable[Path], reachable: list[Path]) -> Iterator[Path]:
    """The parts that the job has no claim on. No rule can reopen a denied folder."""
    for folder in folders:
        # A rule on a link would hold for where it leads, which may be the workdir.
        if folder.is_symlink() or any(folder.is_relative_to(path) for path in reachable):
            continue
        if any(path.is_relative_to(folder) for path in reachable):
            with contextlib.suppress(OSError):
                yield from apart_from(sorted(folder.iterdir()), reachable)
        else:
            yield folder


def unnamed(places: Iterable[Path], named: list[Path]) -> Iterator[Path]:
    """Each place, less what is named in it. To name a folder above it opens nothing."""
    for place in places:
        yield from apart_from([place], [path for path in named if path.is_relative_to(place)])
