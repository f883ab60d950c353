"""Whether a file that has applied jobs is still there. One on a disk that is out is not gone."""

import os
from collections.abc import Mapping
from enum import StrEnum, auto
from pathlib import Path


class Whereabouts(StrEnum):
    THERE = auto()
    GONE = auto()
    """Its folder is there, without it."""
    FOLDER_MISSING = auto()
    """It may have moved or been deleted, or be on a disk that is out."""
    OUT_OF_REACH = auto()

    @property
    def may_have_moved(self) -> bool:
        return self in (Whereabouts.GONE, Whereabouts.FOLDER_MISSING)


def whereabouts(file: str, disks: Mapping[str, str]) -> Whereabouts:
    try:
        os.stat(file)
    except (FileNotFoundError, NotADirectoryError):
        # Windows takes any drive letter for a mount point, with a disk or without.
        if (disk := disks.get(file)) and not (os.path.isdir(disk) and os.path.ismount(disk)):
            return Whereabouts.OUT_OF_REACH
        has_folder = os.path.isdir(os.path.dirname(file))
        return Whereabouts.GONE if has_folder else Whereabouts.FOLDER_MISSING
    except OSError:
        return Whereabouts.OUT_OF_REACH
    return Whereabouts.THERE


def disk_of(file: Path) -> str:
    """Where it is mounted."""
    return next((str(folder) for folder in file.parents if os.path.ismount(folder)), file.anchor)
