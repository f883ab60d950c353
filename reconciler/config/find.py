"""Which file a command means."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from platformdirs import user_config_path

from reconciler.errors import CannotProceed
from reconciler.words import listed, short_path
from runner.store import Damaged, readable_index, state_home

FILE_NAME = "heartbeats.yaml"
_NEAR_NAMES = ("heartbeats.yml", "heartbeats.yaml.txt")


class NoFile(CannotProceed):
    """Nothing stands in the way of writing one."""


def find_file(given: Path | None) -> Path:
    """`given`, else HEARTBEATS_FILE, else this folder or a parent, else the config folder."""
    if given is not None:
        return _named(given, "")
    if variable := os.environ.get("HEARTBEATS_FILE"):
        return _named(Path(variable), ", which HEARTBEATS_FILE names")
    for folder in _folders():
        # A folder of that name is a sandbox's stand-in, while an agent works here.
        if os.path.lexists(folder / FILE_NAME) and not os.path.isdir(folder / FILE_NAME):
            return folder / FILE_NAME
        # Passing over it could apply a parent's file that the user did not mean.
        for name in _NEAR_NAMES:
            if os.path.lexists(folder / name):
                raise CannotProceed.because(
                    f"Found {folder / name}", f"Rename it to {FILE_NAME}, or use -f"
                )
    raise NoFile(
        f"There is no {FILE_NAME} in this folder, its parents or {config_folder()}.\n"
        + (where_jobs_are() or "Write one with `heartbeats init`, or name one with -f.")
    )


def where_jobs_are() -> str | None:
    """For someone in the wrong folder."""
    with contextlib.suppress(Damaged):
        files = {listing.file for listing in readable_index(state_home()).jobs.values()}
        if places := sorted(short_path(file) for file in files if os.path.exists(file)):
            return f"Your applied jobs come from {listed(places)}. Go there, or name it with -f."
    return None


def config_folder() -> Path:
    return user_config_path("heartbeats", appauthor=False)


def path_named(given: Path) -> Path:
    """A folder stands for the file in it."""
    path = Path(os.path.expanduser(given))
    return (path / FILE_NAME if os.path.isdir(path) else path).absolute()


def new_file_path(given: Path | None) -> Path:
    return path_named(given or Path(os.environ.get("HEARTBEATS_FILE") or FILE_NAME))


def _named(given: Path, origin: str) -> Path:
    path = path_named(given)
    if not os.path.exists(path):
        fix = "Check the path, or write one with `heartbeats init`"
        raise NoFile.because(f"There is no file {path}{origin}", fix, "\n")
    return path


def _folders() -> Iterator[Path]:
    try:
        here = Path.cwd()
    except FileNotFoundError:
        raise CannotProceed.because(
            "The current folder is gone", "Change to another, or use -f"
        ) from None
    yield from (here, *here.parents)
    yield config_folder()
