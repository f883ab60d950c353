"""What a job's settings must satisfy together. These hold on every machine."""

import re
from collections.abc import Iterator
from datetime import timedelta
from functools import lru_cache
from itertools import pairwise
from math import lcm

from reconciler.config.merge import Merged
from reconciler.config.problems import LineProblem, at_line, choose_one, one_of, short
from runner.model import (
    DAY,
    FIXED_MIDNIGHT,
    SEARCH_DAYS,
    SECRET_REFERENCE,
    WEEK,
    Job,
    Schedule,
    WorkerKind,
)
from runner.model.keys import WHAT, WHEN, Role, Type, keys_for, keys_of
from runner.workers import why_it_may_not_leave, worker_for

SHORTEST_UNGATED = 5
SKILL_NAME = re.compile(r"/[\w:.-]+(?<!\.md)(?<!\.txt)(\s|$)")
_ADDRESSES = keys_of(Type.URLS, Type.URL)
_LOOKING = keys_for(Role.GATE)
_BILLED = {
    WorkerKind.CLAUDE: r"(?i)ANTHROPIC_(API_KEY|AUTH_TOKEN|PROFILE|FEDERATION_RULE_ID)"
    r"|CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|GATEWAY|ANTHROPIC_.*)",
    WorkerKind.CODEX: r"(?i)CODEX_API_KEY",
}


def schedule_of(job: Merged) -> Schedule:
    return Schedule(**{key: job.get(key) for key in Schedule._fields if key in job.settings})


def contradictions(job: Merged, line: int, has_secrets: bool) -> list[LineProblem]:
    schedule = schedule_of(job)
    return [
        *_missing(job, line),
        *job.misfits,
        *_interval(job, schedule),
        *_slots(job, schedule),
        *_fence(job),
        *_skill(job),
        *_sandbox(job),
        *(() if has_secrets else _references(job)),
    ]


def _missing(job: Merged, line: int) -> Iterator[LineProblem]:
    for group, lack in ((WHEN, "when to run"), (WHAT, "what to do")):
        if group is WHEN and (job.get("after") or "after" in job.broken):
            continue
        if job.broken.isdisjoint(group) and job.settings.keys().isdisjoint(group):
            yield choose_one(line, f"nothing says {lack}", "Add", group)


def _interval(job: Merged, schedule: Schedule) -> Iterator[LineProblem]:
    if not schedule.every:
        return
    every = job.settings["every"]
    if schedule.every % DAY and schedule.at:
        fix = "Remove one of the two, or use `active_hours` to say when the interval starts."
        yield every.refused(f"is not whole days, so it cannot go with {job.settings['at']}", fix)
    elif schedule.every % DAY and schedule.every > DAY and schedule.active_hours:
        reason = f"is not whole days, so it cannot go with {job.settings['active_hours']}"
        yield every.refused(reason, "Write whole days, or `active_hours: none`.")
    gated = job.get("after") or any(job.get(gate) or gate in job.broken for gate in _LOOKING)
    prompts = job.worker not in (None, WorkerKind.COMMAND)
    if schedule.every < SHORTEST_UNGATED and prompts and not gated:
        fix = f"Write `{SHORTEST_UNGATED}m` or more, or add a gate: {one_of(_LOOKING)}."
        yield every.refused(f"would prompt an agent {DAY // schedule.every} times a day", fix)


def _slots(job: Merged, schedule: Schedule) -> Iterator[LineProblem]:
    outside = f"is outside {job.settings.get('active_hours')}"
    widen = "Change the time, or write `active_hours: none` on the job."
    if schedule.once:
        slot, until = schedule.instant(schedule.once), job.get("until")
        if not schedule.is_active_at(slot):
            yield job.settings["once"].refused(outside, widen)
        if isinstance(until, str) and schedule.instant(until) <= slot:
            yield job.settings["until"].refused(
                f"is not after {job.settings['once']}", "Remove it."
            )
    elif not all(map(schedule.is_active, schedule.at)):
        verb = "has a time that " if len(schedule.at) > 1 else ""
        yield job.settings["at"].refused(verb + outside, widen)
    elif schedule.cron and not schedule.times_of_day(FIXED_MIDNIGHT):
        yield job.settings["cron"].refused(f"never runs: each time {outside}", widen)
    elif schedule.every and schedule.days and not _meets_its_days(schedule):
        reason = f"never falls on {job.settings['days']}"
        yield job.settings["every"].refused(reason, "Change the interval, or remove `days`.")


@lru_cache(maxsize=256)
def _meets_its_days(schedule: Schedule) -> bool:
    period = min(lcm(schedule.every or 1, WEEK) // DAY, SEARCH_DAYS)
    return any(schedule.minutes_on(FIXED_MIDNIGHT + timedelta(day)) for day in range(period))


def _fence(job: Merged) -> Iterator[LineProblem]:
    allowed = set(job.get("allow") or ())
    for deny in job.all("deny"):
        for item in filter(allowed.__contains__, deny.value):
            message = f"`{short(item)}` is in `allow`, and in `deny` on line {deny.line}"
            yield at_line(job.settings["allow"].line, message, "Remove it from one of the two.")
    for key in job.added_up:
        for lower, upper in pairwise(job.all(key)):
            if lower.value and not upper.value and upper.node and upper.node.plain:
                fix = f"Remove it, or move `{key}` from there to the jobs that need it."
                yield upper.refused(f"cannot take back line {lower.line}: `{key}` adds up", fix)
    if job.worker in _BILLED and job.get("billing") != "api" and "billing" not in job.broken:
        for name, setting in (job.get("env") or {}).items():
            if re.fullmatch(_BILLED[job.worker], name):
                fix = "Add `billing: api` to pay by use, or remove the variable."
                yield setting.refused("would be withheld under `billing: plan`", fix)


def _sandbox(job: Merged) -> Iterator[LineProblem]:
    if not job.get("sandbox"):
        if job.get("network") and "sandbox" not in job.broken:
            fix = "Add `sandbox: true`, or write `network: none` on the job."
            yield job.settings["network"].refused("limits nothing without `sandbox`", fix)
        return
    if job.get("permission_mode") not in (None, "dontAsk"):
        reason = "would let the agent's file tools out of the `sandbox`"
        yield job.settings["permission_mode"].refused(reason, "Remove one of the two.")
    allowing = Job("", Schedule(), "", allow=job.get("allow") or ())
    for command in worker_for(allowing).reach().commands:
        if problem := why_it_may_not_leave(command):
            name = "a whole shell" if command == "*" else f"`{short(command)}`"
            message = f"with `sandbox`, `allow` names what leaves it, and {name} {problem.cause}"
            yield at_line(job.settings["allow"].line, message, problem.fix)


def _skill(job: Merged) -> Iterator[LineProblem]:
    if job.worker is WorkerKind.CODEX and SKILL_NAME.match((job.get("skill") or "").strip()):
        reason = "names a skill of Claude Code's, which Codex does not have"
        yield job.settings["skill"].refused(reason, "Give the path of its SKILL.md.")


def _references(job: Merged) -> Iterator[LineProblem]:
    addresses = (job.settings[key] for key in _ADDRESSES if job.get(key))
    for setting in (*(job.get("env") or {}).values(), *addresses):
        text = setting.value if isinstance(setting.value, str) else " ".join(setting.value)
        if found := re.search(SECRET_REFERENCE, text):
            fix = "Add `secrets: PATH` at the top level, naming a dotenv file that defines it."
            yield setting.refused(f"uses `{short(found[0])}`, but the file has no `secrets`", fix)
