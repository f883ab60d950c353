"""What a run would start, worked out by the runner's own code and not started."""

import time
from typing import NamedTuple

from reconciler.errors import CannotProceed
from reconciler.jobs.lookup import AppliedJob
from runner.gates import allowance
from runner.model import Command, Halt
from runner.process import arguments_of, plain_environment
from runner.store import Record, load_ledger, new_run_id
from runner.workers import invocation, live_briefing


class DryRun(NamedTuple):
    workdir: str
    variables: list[str]
    """Names only: a value may be a secret."""
    gates: dict[str, Command]
    arguments: list[str]
    prompt: str | None


def dry_run_of(target: AppliedJob, *, force: bool) -> DryRun:
    (folder, applied), job, now = target, target.applied.job, time.time()
    environment = plain_environment(applied) | dict(job.env)
    names = () if force else ("quiet_file", "precheck", "watch", "watch_command")
    gates = {name: getattr(job, name) for name in names if getattr(job, name)}
    arguments, prompt = list[str](), None
    try:
        if job.command is not None:
            arguments = [*job.wrap, *arguments_of(job.command)]
        elif job.tmux:
            prompt = live_briefing(job, folder, Record(new_run_id(now), now), {})
        else:
            cap = allowance(job.budget, load_ledger(folder), now).cap
            call = invocation(
                applied, folder, Record(new_run_id(now), now, cap=cap), environment, {}
            )
            arguments, prompt, environment = (
                call.arguments,
                call.prompt,
                environment | call.variables,
            )
    except Halt as halt:
        raise CannotProceed(f"It would end in {halt.verdict.word}: {halt}") from None
    return DryRun(job.workdir, sorted(environment), gates, arguments, prompt)
