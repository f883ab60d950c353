"""What a run would start, worked out by the runner's own code and not started."""

import time
from typing import NamedTuple

from reconciler.errors import CannotProceed
from reconciler.jobs.lookup import AppliedJob
from runner.gates import cap_for
from runner.model import Clock, Command, Halt, Record, masked_command, new_run_id
from runner.model.keys import job_gates
from runner.process import Run, plain_environment
from runner.snapshots import moved_to, place_worktree
from runner.workers import worker_for


class DryRun(NamedTuple):
    workdir: str
    variables: list[str]
    """Names only: a value may be a secret."""
    gates: dict[str, Command]
    arguments: list[str]
    prompt: str | None
    worktree_of: str | None


def dry_run_of(target: AppliedJob, *, force: bool) -> DryRun:
    (folder, applied), job, now = target, target.applied.job, time.time()
    environment = plain_environment(applied) | dict(job.env)
    in_order = sorted(job_gates(job), key=lambda name: name.startswith("watch"))
    gates = {} if force else {name: masked_command(getattr(job, name)) for name in in_order}
    try:
        cap = cap_for(applied, folder, now).amount if job.has_budget else None
        record = Record(new_run_id(now), now, cap=cap)
        if job.worktree:
            applied = moved_to(place_worktree(applied, record.id), applied)
        run = Run(folder, applied, record, Clock())
        run.environment = environment
        arguments, variables, prompt = worker_for(run.job).preview(run)
    except Halt as halt:
        raise CannotProceed(f"It would end in {halt.verdict.word}: {halt}") from None
    shown, prompt = masked_command(tuple(arguments)), prompt and run.secrets.redact(prompt)
    names, origin = sorted({*environment, *variables}), job.workdir if job.worktree else None
    return DryRun(run.job.workdir, names, gates, list(shown), prompt, origin)
