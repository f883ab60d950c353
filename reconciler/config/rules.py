"""What a job's settings must satisfy together. These hold on every machine."""

import re
from collections.abc import Iterator
from datetime import timedelta
from functools import lru_cache
from itertools import pairwise
from math import lcm

from reconciler.config.keys import GATES, WHAT, WHEN
from reconciler.config.layers import Setting
from reconciler.config.merge import Merged
from reconciler.config.problems import Problem, one_of, short
from runner.model import DAY, FIXED_MIDNIGHT, SEARCH_DAYS, SECRET_REFERENCE, WEEK, Schedule

SHORTEST_UNGATED = 5
_BILLED = (
    r"(?i)ANTHROPIC_(API_KEY|AUTH_TOKEN|PROFILE|FEDERATION_RULE_ID)"
    r"|CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|GATEWAY|ANTHROPIC_.*)"
)


def schedule_of(job: Merged) -> Schedule:
    return Schedule(**{key: job.get(key) for key in Schedule._fields if key in job.settings})


def contradictions(job: Merged, line: int, has_secrets: bool) -> list[Problem]:
    schedule = schedule_of(job)
    return [
        *_missing(job, line),
        *job.misfits,
        *_interval(job, schedule),
        *_slots(job, schedule),
        *_fence(job),
        *(() if has_secrets else _references(job)),
    ]


def _at(setting: Setting, reason: str, fix: str) -> Problem:
    return Problem(setting.line, f"{setting} {reason}", fix)


def _missing(job: Merged, line: int) -> Iterator[Problem]:
    for group, lack in ((WHEN, "when to run"), (WHAT, "what to do")):
        if job.broken.isdisjoint(group) and job.settings.keys().isdisjoint(group):
            yield Problem(line, f"nothing says {lack}", f"Add one of {one_of(group)}.")


def _interval(job: Merged, schedule: Schedule) -> Iterator[Problem]:
    if not schedule.every:
        return
    every = job.settings["every"]
    if schedule.every % DAY and schedule.at:
        fix = "Remove one of the two, or use `active_hours` to say when the interval starts."
        yield _at(every, f"is not whole days, so it cannot go with {job.settings['at']}", fix)
    elif schedule.every % DAY and schedule.every > DAY and schedule.active_hours:
        reason = f"is not whole days, so it cannot go with {job.settings['active_hours']}"
        yield _at(every, reason, "Write whole days, or `active_hours: none`.")
    gated = any(job.get(gate) or gate in job.broken for gate in GATES)
    if schedule.every < SHORTEST_UNGATED and job.kind in ("agent", "tmux") and not gated:
        fix = f"Write `{SHORTEST_UNGATED}m` or more, or add a gate: {one_of(GATES)}."
        yield _at(every, f"would prompt an agent {DAY // schedule.every} times a day", fix)


def _slots(job: Merged, schedule: Schedule) -> Iterator[Problem]:
    outside = f"is outside {job.settings.get('active_hours')}"
    widen = "Change the time, or write `active_hours: none` on the job."
    if schedule.once:
        slot, until = schedule.instant(schedule.once), job.get("until")
        if not schedule.is_active_at(slot):
            yield _at(job.settings["once"], outside, widen)
        if isinstance(until, str) and schedule.instant(until) <= slot:
            yield _at(job.settings["until"], f"is not after {job.settings['once']}", "Remove it.")
    elif not all(map(schedule.is_active, schedule.at)):
        verb = "has a time that " if len(schedule.at) > 1 else ""
        yield _at(job.settings["at"], verb + outside, widen)
    elif schedule.cron and not schedule.times_of_day(FIXED_MIDNIGHT):
        yield _at(job.settings["cron"], f"never runs: each time {outside}", widen)
    elif schedule.every and schedule.days and not _meets_its_days(schedule):
        reason = f"never falls on {job.settings['days']}"
        yield _at(job.settings["every"], reason, "Change the interval, or remove `days`.")


@lru_cache(maxsize=256)
def _meets_its_days(schedule: Schedule) -> bool:
    period = min(lcm(schedule.every or 1, WEEK) // DAY, SEARCH_DAYS)
    return any(schedule.minutes_on(FIXED_MIDNIGHT + timedelta(day)) for day in range(period))


def _fence(job: Merged) -> Iterator[Problem]:
    allowed = set(job.get("allow") or ())
    for deny in job.all("deny"):
        for item in filter(allowed.__contains__, deny.value):
            message = f"`{short(item)}` is in `allow`, and in `deny` on line {deny.line}"
            yield Problem(job.settings["allow"].line, message, "Remove it from one of the two.")
    for key in ("deny", "protect"):
        for lower, upper in pairwise(job.all(key)):
            if lower.value and not upper.value and upper.node and upper.node.plain:
                fix = f"Remove it, or move `{key}` from there to the jobs that need it."
                yield _at(upper, f"cannot take back line {lower.line}: `{key}` adds up", fix)
    if job.kind == "agent" and job.get("billing") != "api" and "billing" not in job.broken:
        for name, setting in (job.get("env") or {}).items():
            if re.fullmatch(_BILLED, name):
                fix = "Add `billing: api` to pay by use, or remove the variable."
                yield _at(setting, "would be withheld under `billing: plan`", fix)


def _references(job: Merged) -> Iterator[Problem]:
    addresses = (job.settings[key] for key in ("notify", "ping") if job.get(key))
    for setting in (*(job.get("env") or {}).values(), *addresses):
        text = setting.value if isinstance(setting.value, str) else " ".join(setting.value)
        if found := re.search(SECRET_REFERENCE, text):
            fix = "Add `secrets: PATH` at the top level, naming a dotenv file that defines it."
            yield _at(setting, f"uses `{short(found[0])}`, but the file has no `secrets`", fix)
