"""The folders that macOS hides from background jobs, although they work in Terminal."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from unicodedata import normalize

from problems import Problem

HIDDEN = {
    "Desktop": "Desktop",
    "Documents": "Documents",
    "Downloads": "Downloads",
    "Library/Mobile Documents": "iCloud Drive",
    "Library/CloudStorage": "cloud storage",
}


def obstacles(paths: Mapping[str, str], home: Path) -> list[Problem]:
    hidden = {
        _folded(root / folder): name
        for root in (home, Path(os.path.realpath(home)))
        for folder, name in HIDDEN.items()
    }
    found = []
    for purpose, path in paths.items():
        for stop in _stops(Path(path), set()):
            if name := hidden.get(_folded(stop)):
                verb = "is in" if _folded(Path(path)).startswith(_folded(stop)) else "leads into"
                cause = (
                    f"the {purpose}, {path}, {verb} {name}, which macOS hides from background jobs"
                )
                fix = f"move it out of {stop}, for example to {home / 'work'}"
                found.append(Problem(cause, f"{fix} (a symlink is not enough)"))
                break
    return found


def _stops(path: Path, links: set[Path]) -> Iterator[Path]:
    """Every place that opening the path passes through, following symlinks."""
    for step in (*reversed(path.parents), path):
        here = Path(os.path.normpath(Path(os.path.realpath(step.parent), step.name)))
        yield here
        if here not in links and os.path.islink(here):
            links.add(here)
            yield from _stops(here.parent / os.readlink(here), links)


def _folded(path: Path) -> str:
    """A Mac's disk ignores case and Unicode form, and shows home folders in two places."""
    return normalize("NFC", path.as_posix()).casefold().removeprefix("/system/volumes/data") + "/"
