"""Where the user's state folder is.

A packaged Windows app, such as Claude Desktop, and all that it starts get their new AppData folders
redirected into the app's own. Task Scheduler sees those only under their real names.
"""

import os
import sys
from pathlib import Path

from runner.model.job import WATCHDOG


def state_home() -> Path:
    from platformdirs import user_state_path

    usual = user_state_path("heartbeats", appauthor=False)
    return windows_home(usual, Path.home()) if sys.platform == "win32" else usual


def windows_home(usual: Path, profile: Path) -> Path:
    """The one that is in use, so that the app and a terminal agree. Else one that both can see."""
    outside = profile / ".local" / "state" / usual.name
    if (outside / WATCHDOG).is_dir():
        return outside
    if (usual / WATCHDOG).is_dir():
        return Path(unredirected(str(usual)))
    for used in sorted(usual.parent.glob(f"Packages/*/LocalCache/Local/{usual.name}/{WATCHDOG}")):
        return used.parent
    return outside if _would_be_redirected(usual) else usual


def unredirected(path: str) -> str:
    """The name by which a program outside the app finds it. Other links are left as they are."""
    real = os.path.realpath(path)
    return real if {"packages", "localcache"} <= set(Path(real.lower()).parts) else path


def _would_be_redirected(usual: Path) -> bool:
    import tempfile

    if usual.is_dir():
        return unredirected(str(usual)) != str(usual)
    try:
        with tempfile.TemporaryDirectory(prefix=f"{usual.name}-", dir=usual.parent) as trial:
            return unredirected(trial) != trial
    except OSError:
        return False
