"""A short call that the runner makes for itself: no input, no window, and its output kept."""

import subprocess
import sys
from collections.abc import Mapping, Sequence


def run_errand(
    arguments: Sequence[str],
    timeout: float,
    environment: Mapping[str, str] | None = None,
    *,
    folder: str | None = None,
    umask: int = -1,
) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        arguments,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=timeout,
        umask=-1 if sys.platform == "win32" else umask,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
