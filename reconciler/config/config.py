"""What a valid file comes to on one machine."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from runner.model import Job


class Machine(NamedTuple):
    """What `hosts` and `overrides` are matched against."""

    host: str
    system: str
    """`macos`, `windows` or `linux`."""


class Config(NamedTuple):
    path: Path
    """Absolute, with symbolic links resolved: the file's identity."""
    jobs: Mapping[str, Job]
    """This machine's jobs, in the file's order."""
    elsewhere: Mapping[str, tuple[str, ...]] = {}
    """The other jobs, with their `hosts`."""
    scheduler: str = "auto"
    state_dir: Path | None = None
    watchdog: bool = True
    digest: str = ""
    """Of the bytes that it was read from."""


def digest_of(data: bytes) -> str:
    from hashlib import blake2b

    return blake2b(data, digest_size=16).hexdigest()


def this_machine() -> Machine:
    if sys.platform == "win32":
        import socket

        return Machine(socket.gethostname(), "windows")
    return Machine(os.uname().nodename, "macos" if sys.platform == "darwin" else "linux")
