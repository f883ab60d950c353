"""Whether the command in every entry will work, today and next month."""

import subprocess
import sys
from pathlib import Path

from problems import Problem
from reconciler.planning.desired import interpreter
from reconciler.planning.environment import Recorder
from runner.model import one_line, runner_command

_INSTALL = "install heartbeats with `uv tool install` or `pipx install`, and apply from there"


def interpreter_problem() -> Problem | None:
    return about_to_vanish() or runner_problem(interpreter())


def about_to_vanish() -> Problem | None:
    # uv and pipx tag their caches, and `uvx` and `pipx run` keep their environments inside them.
    for folder in Path(sys.prefix).parents:
        if (folder / "CACHEDIR.TAG").exists():
            return Problem(
                f"this copy of heartbeats lives in the cache {folder}, and its jobs would stop "
                "when that is cleared",
                _INSTALL,
            )
    return None


def runner_problem(python: str) -> Problem | None:
    command = runner_command("--imports", python)
    try:
        done = subprocess.run(
            command,
            env=Recorder().environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        said = str(error)
    else:
        if done.returncode == 0:
            return None
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return Problem(
        f"a scheduler could not run `{' '.join(command[:4])}` ({one_line(said)})", _INSTALL
    )
