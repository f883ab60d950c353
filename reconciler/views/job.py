"""What a job does, may do and can cost, as labelled sentences."""

import os
from collections.abc import Iterator
from itertools import islice

from reconciler.planning.forecast import forecast
from reconciler.views.terminal import Fact
from reconciler.words import (
    command_in_words,
    listed,
    moment_in_words,
    ruled,
    short_path,
    when_in_words,
)
from runner.model import (
    Applied,
    Job,
    channel_name,
    counted,
    dollars,
    duration,
    local_time,
    masked,
    one_line,
    shown_value,
)
from runner.store import password_variables
from runner.workers import worker_for

_TOLD_OF = {
    "failure": "failures",
    "attention": "what needs attention",
    "result": "each result",
    "always": "every run",
}


def facts(applied: Applied, now: float, *, has_next: bool = True) -> Iterator[Fact]:
    job = applied.job
    if job.description:
        yield Fact("about", one_line(job.description, 200))
    when, following = timing(applied, now)
    yield from (when, following) if has_next else (when,)
    yield Fact("does", _work(job))
    yield Fact("in", _place(job))
    yield from _launch(job)
    if gates := list(_gates(job)):
        yield Fact("only if", "; ".join(gates))
    if job.approval:
        yield Fact("waits", f"for your yes before each run: `heartbeats answer {job.name}`")
    if job.followers:
        yield Fact("then", listed(job.followers))
    if job.verify:
        yield Fact("verify", _quoted(job.verify))
    if job.starts_agent:
        yield from _fence(job)
    yield from _undo(job)
    yield from cautions(job)
    yield cost(applied, now)
    if job.notify or job.notify_command:
        channels = [*map(channel_name, job.notify)]
        channels += [masked(_quoted(job.notify_command))] if job.notify_command else []
        yield Fact("tells", f"{listed(channels)}, of {_TOLD_OF[job.notify_on]}")
    if job.ping:
        yield Fact("pings", masked(job.ping))


def timing(applied: Applied, now: float) -> Iterator[Fact]:
    job, schedule = applied.job, applied.job.schedule
    when = when_in_words(job)
    if not schedule.timezone and (zone := applied.recorded.environment.get("TZ")):
        when += f" (TZ={zone})"
    when += f", up to {duration(job.jitter)} later" if job.jitter else ""
    when += f", until {local_time(applied.ends)}" if applied.ends else ""
    yield Fact("when", when)
    today = schedule.local(now).date()
    soonest = islice(applied.upcoming(now), 3)
    following = ", ".join(moment_in_words(schedule.local(slot), today) for slot in soonest)
    yield Fact(
        "next",
        (following or (f"after {job.after}" if job.follows_at_once else "never"))
        if job.enabled
        else "never: `enabled` is false",
    )


def cautions(job: Job) -> Iterator[Fact]:
    """What a reader of the plan must not overlook."""
    if not job.starts_agent:
        return
    reach = worker_for(job).reach()
    if reach.is_unfenced:
        text = f"NO FENCE: `permission_mode: {job.permission_mode}` goes beyond `allow`"
        yield Fact("!", text, is_loud=True)
    if os.path.join(os.path.expanduser("~"), "").startswith(os.path.join(job.workdir, "")):
        text = "MAY EDIT YOUR WHOLE HOME FOLDER: give it a `workdir` of its own"
        yield Fact("!", text, is_loud=True)
    if "*" in reach.commands:
        yield Fact("!", "MAY RUN ANY COMMAND: `allow` names a whole shell", is_loud=True)
    if ways := reach.deletions:
        yield Fact("!", f"MAY DELETE FILES: `allow` names {ways[0]}", is_loud=True)
    if job.billing == "api":
        yield Fact("!", "BILLS THE API: `billing: api`", is_loud=True)


def cost(applied: Applied, now: float) -> Fact:
    job, (runs, most) = applied.job, forecast(applied, now)
    count = f"up to {counted(runs, 'run')} a month" if runs else "no run within a month"
    if job.schedule.once and runs:
        count = "1 run"
    if not job.starts_agent:
        return Fact("cost", f"{count}; {'the live session pays' if job.tmux else 'no agent'}")
    if not job.has_budget:
        bounds = f"no cap on dollars or turns: each ends after {duration(job.timeout)} at most"
        return Fact("cost", f"{count}, counted in tokens; {bounds}")
    limits = zip(job.budget, ("run", "day", "month"), strict=True)
    budget = ", ".join(f"{dollars(limit)} a {period}" for limit, period in limits if limit)
    return Fact("cost", f"{count}, at most {dollars(most)} ({budget})")


def _work(job: Job) -> str:
    if job.command is not None:
        return f"runs {_quoted(job.command)}"
    agent = worker_for(job).title + (f" {job.tmux}" if job.tmux else "")
    fallback = job.fallback_model and f"falling back to {job.fallback_model}"
    choices = ", ".join(filter(None, (job.model, job.effort and f"{job.effort} effort", fallback)))
    agent += f" ({choices})" if choices else ""
    if job.checklist:
        return f"has {agent} work through {short_path(job.checklist, job.workdir)}"
    if path := job.prompt_file or job.playbook:
        return f"has {agent} follow {short_path(path, job.workdir)}"
    return f'tells {agent} "{one_line(job.skill or job.prompt or "", 140)}"'


def _place(job: Job) -> str:
    if not job.worktree:
        return short_path(job.workdir)
    start = job.worktree if isinstance(job.worktree, str) else "its last commit"
    return f"a fresh worktree of {short_path(job.workdir)}, on a new branch from {start}"


def _undo(job: Job) -> Iterator[Fact]:
    if job.keeps_undo and not job.worktree:
        rest = ", .git and the secrets file" if job.secrets else " and .git"
        yield Fact("undo", f"covers its workdir, but not packages, caches{rest}")
    elif job.starts_agent and not job.worktree:
        yield Fact("undo", "off: what it changes cannot be shown or taken back")


def _launch(job: Job) -> Iterator[Fact]:
    """Whatever else decides which program runs."""
    if job.wrap:
        yield Fact("through", masked(_quoted(job.wrap)))
    if (program := job.claude or job.codex) and job.starts_agent:
        yield Fact(job.agent, short_path(program))
    if job.path:
        yield Fact("path", os.pathsep.join(map(short_path, job.path)))
    if job.env:
        passed = password_variables(job)
        shown = (f"{n}={shown_value(n, v, is_passed=n in passed)}" for n, v in job.env.items())
        yield Fact("env", ", ".join(shown))


def _gates(job: Job) -> Iterator[str]:
    if job.quiet_file:
        yield f"{short_path(job.quiet_file, job.workdir)} does not exist"
    if job.only_if:
        yield f"{_quoted(job.only_if)} says yes"
    if job.precheck:
        yield f"{_quoted(job.precheck)} succeeds"
    changes = [f"{listed(job.watch)} changed"] if job.watch else []
    changes += [f"the output of {_quoted(job.watch_command)} changed"] if job.watch_command else []
    if changes:
        yield " or ".join(changes)


def _fence(job: Job) -> Iterator[Fact]:
    may = ["edit its workdir"]
    if job.read:
        may.append(f"read {listed(short_path(path) for path in job.read)}")
    reach = worker_for(job).reach()
    commands, tools = [*map(command_in_words, reach.commands)], reach.tools
    if reach.is_confined:
        may.append("run any command in a sandbox")
        may += [f"reach {listed(job.network, most=100)}"] if job.network else []
    else:
        may.append(f"run {listed(commands, most=100)}" if commands else "run no commands")
    may += [f"use {listed(tools, most=100)}"] if tools else []
    if not reach.is_unfenced:
        yield Fact("may", "; ".join(may))
    never = [] if reach.deletions else ["delete files"]
    if reach.is_confined:
        hosts = "any other host" if job.network else "the network"
        never = ["write elsewhere", "see the rest of your home folder", f"reach {hosts}"]
    # Every job protects `lab`, which would only puzzle those who have none.
    kept = [short_path(path, job.workdir) for path in job.protect]
    if kept := [name for name in kept if name != "lab" or os.path.exists(f"{job.workdir}/lab")]:
        never.append(f"edit {listed(kept)}")
    never += [f"use {listed(job.deny)}"] if job.deny else []
    if never and not reach.is_unfenced:
        yield Fact("may not", ", nor ".join(never))
    if commands and reach.is_confined:
        named = listed(commands, most=100)
        yield Fact("outside", f"{named} may leave the sandbox, and run with your full rights")
    elif commands and not reach.is_unfenced:
        yield Fact("sandbox", "none: its commands run with your full rights")


def _quoted(command: str | tuple[str, ...]) -> str:
    """Never shortened: the plan is where a user reads what will run."""
    text = command_in_words(command).strip()
    return ruled(text) if "\n" in text else f"`{text}`"
