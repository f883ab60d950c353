"""The variables that a job's programs get. Only an SSH agent comes from what started it."""

import os
import sys
import time
from collections.abc import Mapping

from runner.model.applied import Applied
from runner.model.job import Job
from runner.model.schedule import Schedule
from runner.store.secrets import Secrets


def search_path(job: Job, recorded: Mapping[str, str]) -> str:
    folders = job.path or ("$PATH",)
    return os.pathsep.join(recorded["PATH"] if part == "$PATH" else part for part in folders)


def plain_environment(applied: Applied) -> dict[str, str]:
    """Without the job's own `env`, which may hold secrets."""
    job, recorded = applied.job, applied.recorded.environment
    own = {"PATH": search_path(job, recorded), "HEARTBEAT_JOB": job.name}
    return {**recorded, **ssh_agent(recorded), **own, **_zone_variable(job.schedule)}


def ssh_agent(recorded: Mapping[str, str]) -> dict[str, str]:
    """launchd and systemd name a new socket at each login. A lasting one is recorded, and wins."""
    socket = os.environ.get("SSH_AUTH_SOCK")
    if socket and not os.path.exists(recorded.get("SSH_AUTH_SOCK", "")):
        return {"SSH_AUTH_SOCK": socket}
    return {}


def job_environment(applied: Applied, secrets: Secrets) -> dict[str, str]:
    own = {name: secrets.fill(value) for name, value in applied.job.env.items()}
    return plain_environment(applied) | own


def _zone_variable(schedule: Schedule) -> dict[str, str]:
    """A C library takes a name that it has no file for as UTC, so it is given the offset."""
    if schedule.timezone is None:
        return {}
    from zoneinfo import TZPATH

    if any(os.path.isfile(os.path.join(folder, schedule.timezone)) for folder in TZPATH):
        return {"TZ": schedule.timezone}
    now = schedule.local(time.time())
    if sys.platform == "win32" and now.utcoffset() == now.astimezone().utcoffset():
        return {}  # Windows' own rules are better than a bare offset
    name, offset = f"{now:%Z}", f"{now:%z}"
    # Windows reads exactly three letters. The sign is that of the way back to UTC.
    name = name if len(name) == 3 and name.isalpha() else "LOC"
    return {"TZ": f"{name}{'-' if offset[0] == '+' else '+'}{offset[1:3]}:{offset[3:5]}"}
