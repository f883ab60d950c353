"""Starting a job from outside its own entry."""

import subprocess

from runner.model.applied import Applied
from runner.model.text import one_line

START_SECONDS = 60


def start_through_scheduler(applied: Applied) -> str | None:
    """Returns why the job could not be started, if it could not."""
    try:
        finished = subprocess.run(
            applied.start,
            env=dict(applied.recorded.environment),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=START_SECONDS,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"{error}; run `heartbeats apply`"
    if finished.returncode == 0:
        return None
    return one_line(finished.stderr.decode(errors="replace")) or "the scheduler refused"
