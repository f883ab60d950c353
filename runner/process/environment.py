"""The variables that a job's programs get. Only an SSH agent comes from what started it."""

import os
from collections.abc import Mapping

from runner.model.applied import Applied
from runner.model.job import Job
from runner.store.secrets import Secrets


def search_path(job: Job, recorded: Mapping[str, str]) -> str:
    folders = job.path or ("$PATH",)
    return os.pathsep.join(recorded["PATH"] if part == "$PATH" else part for part in folders)


def plain_environment(applied: Applied) -> dict[str, str]:
    """Without the job's own `env`, which may hold secrets."""
    job, recorded = applied.job, applied.recorded.environment
    own = {"PATH": search_path(job, recorded), "HEARTBEAT_JOB": job.name}
    return {**recorded, **ssh_agent(recorded), **own}


def ssh_agent(recorded: Mapping[str, str]) -> dict[str, str]:
    """launchd and systemd name a new socket at each login. A lasting one is recorded, and wins."""
    socket = os.environ.get("SSH_AUTH_SOCK")
    if socket and not os.path.exists(recorded.get("SSH_AUTH_SOCK", "")):
        return {"SSH_AUTH_SOCK": socket}
    return {}


def job_environment(applied: Applied, secrets: Secrets) -> dict[str, str]:
    own = {name: secrets.fill(value) for name, value in applied.job.env.items()}
    return plain_environment(applied) | own
