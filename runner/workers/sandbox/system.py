"""Whether a sandbox can start on this computer, and how to make it."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from problems import Problem
from runner.model.text import one_line

PROGRAMS = ("bwrap", "socat") if sys.platform == "linux" else ()
INSTALL = "`sandbox` needs it: run `sudo apt install bubblewrap socat`, or your system's equivalent"
SEATBELT = "/usr/bin/sandbox-exec"
APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_TRIAL = "--unshare-user --unshare-net --unshare-pid --ro-bind / / --proc /proc /bin/sh -c :"


def why_no_sandbox(path: str) -> Problem | None:
    """For programs that are looked for on this PATH."""
    from shutil import which

    if missing := [name for name in PROGRAMS if not which(name, path=path)]:
        return Problem(f"`{missing[0]}` is not on the PATH", INSTALL)
    return why_it_cannot_start(which("bwrap", path=path))


@cache
def why_it_cannot_start(bwrap: str | None) -> Problem | None:
    if not (PROGRAMS or os.path.exists(SEATBELT)):
        fix = "remove `sandbox`, or run heartbeats on Linux, in WSL 2 or on macOS"
        return Problem("this system has no sandbox", fix)
    if not (PROGRAMS and bwrap):
        return None
    try:
        trial = subprocess.run(
            [bwrap, *_TRIAL.split()], stdin=subprocess.DEVNULL, capture_output=True, timeout=60
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return Problem(f"no sandbox can start ({error})", "reinstall bubblewrap")
    if not trial.returncode:
        return None
    text = f"no sandbox can start ({one_line(trial.stderr.decode(errors='replace'), 120)})"
    if APPARMOR_SWITCH.exists() and APPARMOR_SWITCH.read_text().strip() == "1":
        rules = f"{os.path.realpath(bwrap)} flags=(unconfined) {{ userns, }}"
        return Problem(
            f"{text}, as AppArmor restricts it",
            f"run `echo 'abi <abi/4.0>, profile bwrap {rules}' | sudo tee /etc/apparmor.d/bwrap"
            " && sudo systemctl reload apparmor`",
        )
    fix = "allow user namespaces: `sudo sysctl user.max_user_namespaces=15000`, or in a container"
    return Problem(text, f"{fix}, in its own settings")


def why_not_in(workdir: str, home: str | Path) -> Problem | None:
    """It could hide nothing, and its stand-ins would pass for the user's start-up files."""
    if Path(home).resolve().is_relative_to(Path(workdir).resolve()):
        text = "`sandbox` hides your home folder, so that cannot be in the workdir"
        return Problem(text, "give the job a `workdir` of its own")
    return None
