"""The variables that a job's programs get. Nothing is inherited from whatever started the run."""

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
    return {**recorded, "PATH": search_path(job, recorded), "HEARTBEAT_JOB": job.name}


def job_environment(applied: Applied, secrets: Secrets) -> dict[str, str]:
    own = {name: secrets.fill(value) for name, value in applied.job.env.items()}
    return plain_environment(applied) | own
