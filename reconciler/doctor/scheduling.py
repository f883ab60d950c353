"""The schedulers, the interpreter in their entries, and whether the entries are as applied."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from reconciler.config.config import Config
from reconciler.config.home import is_keeping_time
from reconciler.doctor.findings import or_else
from reconciler.errors import CannotProceed
from reconciler.jobs.lookup import AppliedJob
from reconciler.jobs.status import JobStatus
from reconciler.planning.changes import Action, Change
from reconciler.planning.chat import check_chat
from reconciler.planning.desired import interpreter
from reconciler.planning.differences import ENTRY_COMMAND, differences
from reconciler.planning.interpreter import interpreter_problem, runner_problem
from reconciler.planning.plan import Plan, make_plan
from reconciler.words import listed
from renderers import scheduler_named
from renderers.entry import PREFIX
from renderers.scheduler import SchedulerError
from runner.model import CHAT, WATCHDOG, Finding, failing, in_zone_of, noted, passing, warning
from runner.store import Damaged, JobFolder, chat_folder, load_state, watchdog_folder

_ON_LINUX = ["systemd", "cron"]
RECENT_SECONDS = 3600
"""Two of the watchdog's rounds. It writes a line only when it crashes."""


def check_scheduler(name: str, jobs: Sequence[str], home: Path) -> Iterator[Finding]:
    scheduler = scheduler_named(name)
    fix = "repair it, or name another `scheduler` in the file and run `heartbeats apply`"
    try:
        if reason := scheduler.unavailable():
            yield failing(f"{name} cannot be used: {reason.cause}", reason.fix or fix).of(*jobs)
            return
        scheduler.read()
    except SchedulerError as error:
        yield failing(f"{name} cannot be read: {error}", fix).of(*jobs)
        return
    if name != "builtin":
        yield passing(f"{name} answers")
        yield from (noted(advice.as_sentences()) for advice in scheduler.advice())
    elif is_keeping_time(home):
        yield passing("builtin, and `heartbeats start` is running")
    else:
        yield (failing if jobs else noted)(
            "with builtin, jobs fire only while `heartbeats start` runs, and it is not running",
            "run `heartbeats start` and leave it running",
        ).of(*jobs)


def why_builtin() -> Iterator[Finding]:
    """For a user who left the choice to `auto`, and may have expected the system's scheduler."""
    for name in {"win32": ["schtasks"], "darwin": ["launchd"]}.get(sys.platform, _ON_LINUX):
        reason = scheduler_named(name).unavailable()
        if reason is None:
            fix = f"write `scheduler: {name}` in the file, and run `heartbeats apply`"
            yield noted(f"{name} would start jobs without `heartbeats start`", fix)
            return
        yield noted(f"{name} is not used: {reason}")


def check_interpreters(jobs: Sequence[AppliedJob]) -> Iterator[Finding]:
    users: dict[str, list[str]] = {}
    for job in jobs:
        users.setdefault(job.applied.start[0], []).append(job.name)
    for python, names in (users or {interpreter(): []}).items():
        is_ours = python == interpreter()
        if why := interpreter_problem() if is_ours else runner_problem(python):
            yield failing(*why).of(*names)
        elif is_ours:
            yield passing(f"{python} starts the runner")
        else:
            text = f"another copy of heartbeats, at {python}, starts the runs"
            yield warning(text, "`heartbeats apply` moves them to this one").of(*names)


def as_applied(jobs: Sequence[AppliedJob], home: Path, now: float) -> dict[str, Plan]:
    """For each file, the plan if it said just what was applied: any change in that is drift.

    So drift is found even when the file has been edited, is broken or is gone.
    """
    by_file: dict[str, list[AppliedJob]] = {}
    for job in jobs:
        by_file.setdefault(job.applied.file, []).append(job)
    plans = {}
    for file, group in by_file.items():
        folder, first = group[0]
        declared = {job.name: job.applied.job for job in group}
        config = Config(
            Path(file), declared, {}, first.scheduler, folder.path.parent, first.watched
        )
        try:
            with in_zone_of({}):
                plans[file] = make_plan(config, home, now)
        except (CannotProceed, SchedulerError, Damaged):
            continue  # The check of the scheduler or of the job's folder says why.
    return plans


def check_entries(plans: Mapping[str, Plan]) -> list[Finding]:
    findings = [
        finding
        for found in plans.values()
        for change in found.changes
        if change.job != WATCHDOG and not (change.after and change.after.is_chat_reader)
        for finding in _drift(change, found)
    ]
    strangers = {
        PREFIX + other.job
        for found in plans.values()
        for other in found.others
        if other.applied is None and other.marker is None
    }
    if strangers:
        text = f"not made by heartbeats, so not checked: {listed(sorted(strangers))}"
        findings.append(noted(text, "`heartbeats import` turns such entries into jobs"))
    return or_else(findings, "each is as it was applied") if plans else []


def check_watchdog(plans: Mapping[str, Plan], home: Path, now: float) -> Iterator[Finding]:
    for found in plans.values():
        jobs = [job.applied for job in found.desired.values() if job.applied]
        if not found.config.watchdog:
            text = "switched off, so nothing reports a job that never starts"
            fix = "remove `watchdog: false`, or give the jobs a `ping`"
            yield noted(text, fix).of(*(applied.job.name for applied in jobs))
            continue
        changes = (change for change in found.changes if change.job == WATCHDOG and change.after)
        findings = [finding.of() for change in changes for finding in _drift(change, found)]
        folder = JobFolder(watchdog_folder(home))
        if (crash := load_state(folder, None).last) and now - crash.instant < RECENT_SECONDS:
            text = f"it crashed at {crash.time}"
            findings.append(failing(text, f"see {folder.runner_log}"))
        if host := found.desired.get(WATCHDOG):
            yield from or_else(findings, f"{PREFIX}{WATCHDOG} is in {host.scheduler}")


def check_chat_reader(
    plans: Mapping[str, Plan], statuses: Sequence[JobStatus], home: Path, now: float
) -> Iterator[Finding]:
    findings = [failing(*each.chat_trouble) for each in statuses if each.chat_trouble]
    folder = JobFolder(chat_folder(home))
    if (crash := load_state(folder, None).last) and now - crash.instant < RECENT_SECONDS:
        findings.append(failing(f"it crashed at {crash.time}", f"see {folder.runner_log}"))
    for found in plans.values():
        if (reader := found.desired.get(CHAT)) and reader.is_chat_reader:
            changes = (change for change in found.changes if change.after == reader)
            own = [finding.of() for change in changes for finding in _drift(change, found)]
            own += (each.of() for each in check_chat(found.config.jobs.values(), blocks=False))
            yield from or_else([*own, *findings], f"{PREFIX}{CHAT} is in {reader.scheduler}")


def _drift(change: Change, found: Plan) -> Iterator[Finding]:
    """Fields are named and their values are not: a hand edit may have put a token in one."""
    job, before, after = change
    fix = "`heartbeats plan` shows it, and `heartbeats apply` repairs it"
    if after is None:
        if before and before.applied and before.entry:
            text = f"an entry that should be gone is still in {before.scheduler}"
            yield warning(text, fix).of(job)
    elif before is None or change.action is Action.CREATE:
        yield failing(f"the entry is missing from {after.scheduler}", fix).of(job)
    elif before.entry and after.entry and not before.entry.enabled and after.entry.enabled:
        yield failing(f"the entry is switched off in {after.scheduler}", fix).of(job)
    else:
        ignored = ENTRY_COMMAND if _is_from_another_copy(change, found) else None
        fields = [each.field for each in differences(change) if not each.is_upgrade]
        edited = [field.name for field in fields if field.is_in_entry and field != ignored]
        if edited:
            text = f"the entry in {after.scheduler} differs from what was applied: {listed(edited)}"
            yield failing(text, fix).of(job)


def _is_from_another_copy(change: Change, found: Plan) -> bool:
    """Then its command is right, and the check of the interpreter has the rest to say."""
    _, before, after = change
    if not (before and before.entry and after and after.entry):
        return False
    installed = (before, *found.others, *(each.before for each in found.changes))
    pythons = {each.applied.start[0] for each in installed if each and each.applied}
    return any(before.entry.command == (python, *after.entry.command[1:]) for python in pythons)
