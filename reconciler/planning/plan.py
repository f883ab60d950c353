"""From the file and the machine to a checked plan. Nothing is changed here."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum, auto
from pathlib import Path
from typing import NamedTuple

from reconciler.config.config import Config
from reconciler.config.home import folder_for
from reconciler.planning.actual import ActualState
from reconciler.planning.changes import (
    Action,
    Change,
    Installed,
    batches_of,
    changes_between,
    counterpart,
    former_names,
)
from reconciler.planning.chat import add_chat_reader, check_chat
from reconciler.planning.checks import Checker
from reconciler.planning.desired import DesiredState, is_over, watchdog
from reconciler.planning.differences import Difference
from reconciler.planning.renames import Renames
from reconciler.planning.reused_folders import check_reused_folders
from renderers import scheduler_named
from renderers.entry import Entry
from runner.model import WATCHDOG, Finding, adopt_zone, failing
from runner.store import Damaged, Index, JobFolder, load_state


class Reason(StrEnum):
    """Why a change is in the plan."""

    NEW = auto()
    ENTRY_GONE = auto()
    EDITED = auto()
    DRIFTED = auto()
    RENAMED = auto()
    DISPLACED = auto()
    UPGRADED = auto()
    REPLACES_FOREIGN = auto()
    REMOVED = auto()
    FOREIGN = auto()
    OTHER_FILE = auto()
    DUPLICATE = auto()
    UNNEEDED = auto()


class Plan(NamedTuple):
    config: Config
    home: Path
    now: float
    scheduler: str
    prune: bool
    desired: Mapping[str, Installed]
    changes: Sequence[Change]
    renames: Mapping[str, Installed]
    """What each renamed job was, by its new name. That may be a job which was deleted earlier."""
    unmanaged: Sequence[Installed]
    of_other_files: Sequence[Installed]
    ended: Sequence[str]
    """The file's jobs that have no slot left."""
    findings: Sequence[Finding]
    unreachable: Sequence[str]
    """Schedulers that once held jobs and no longer answer."""
    old_index: Index
    checks: Mapping[str, Entry]
    """By scheduler: the entry of a check that is going on, or was killed."""

    @property
    def others(self) -> list[Installed]:
        """All that is not this file's, and stays."""
        return [*self.unmanaged, *self.of_other_files]

    @property
    def is_blocked(self) -> bool:
        return any(finding.blocks for finding in self.findings)

    @property
    def digest(self) -> str:
        """The same for two plans only if applying either would do the same."""
        from hashlib import sha256

        changes = [(change.before, _undated(change.after)) for change in self.changes]
        return sha256(ascii((changes, self.renames, self.unmanaged)).encode()).hexdigest()

    def reason(self, change: Change, changed: Sequence[Difference]) -> Reason:
        job, before, after = change
        if before is None:
            return Reason.NEW
        if change.action is Action.RENAME:
            return Reason.RENAMED
        if change.action is Action.CREATE:
            return Reason.ENTRY_GONE
        if before.marker is None:
            return Reason.REPLACES_FOREIGN if after else Reason.FOREIGN
        if changed and all(each.is_upgrade for each in changed):
            return Reason.UPGRADED
        if after:
            return Reason.DRIFTED if any(each.is_drift for each in changed) else Reason.EDITED
        if any(source.job == job for source in self.renames.values()):
            return Reason.DUPLICATE
        if job in self.renames:
            return Reason.DISPLACED
        if job in self.desired:
            return Reason.DUPLICATE
        if job == WATCHDOG or before.is_chat_reader:
            return Reason.UNNEEDED
        return Reason.REMOVED if before.marker.file == str(self.config.path) else Reason.OTHER_FILE


def make_plan(
    config: Config,
    home: Path,
    now: float,
    *,
    prune: bool = False,
    destroy: bool = False,
    urls: bool = True,
) -> Plan:
    """The process takes on this file's clock. To look at several files, use `in_zone_of`.

    `urls` checks new `notify` URLs with Apprise, which takes longer to load than a plan to make.
    """
    actual = ActualState(config, home)
    for applied in actual.applied_from_this_file():
        adopt_zone(applied.recorded.environment)
    ours, others = list[Installed](), list[Installed]()
    for installed in actual.read():
        (ours if actual.owns(installed, to_delete=destroy) else others).append(installed)
    found = Renames(config._replace(jobs={}) if destroy else config, home, ours, others)
    desired = {} if destroy else _desired_jobs(config, home, now, actual, ours, found.sources)
    renames = {job: source for job, source in found.sources.items() if job in desired}
    strays = [other for other in others if actual.is_unmanaged(other)]
    of_other_files = [other for other in others if not actual.is_unmanaged(other)]
    unmanaged = [] if prune else strays
    if host := _watchdog_host([*desired.values(), *unmanaged, *of_other_files], ours):
        desired[WATCHDOG] = watchdog(home, host)
    in_its_way = add_chat_reader(desired, [*unmanaged, *of_other_files], ours, home)
    changes = changes_between(desired, [*ours, *strays] if prune else ours, renames)
    ended = [] if destroy else [job for job in config.jobs if _is_over(desired.get(job), now)]
    findings = [*found.findings, *_conflicts(desired, of_other_files, unmanaged)]
    findings += list(_overflows(changes)) or _check(desired, changes, ended, urls)
    findings += [
        *in_its_way,
        *check_chat(() if destroy else config.jobs.values(), blocks=any(c.after for c in changes)),
    ]
    findings += check_reused_folders(config, home, changes, renames, ended)
    return Plan(
        config,
        home,
        now,
        actual.scheduler,
        prune,
        desired,
        changes,
        renames,
        unmanaged,
        of_other_files,
        ended,
        findings,
        actual.unreachable,
        actual.index,
        actual.checks,
    )


def _desired_jobs(
    config: Config,
    home: Path,
    now: float,
    actual: ActualState,
    ours: Sequence[Installed],
    renames: Mapping[str, Installed],
) -> dict[str, Installed]:
    wanted, desired = DesiredState(config, home, actual.scheduler, now), {}
    by_job = defaultdict[str, list[Installed]](list)
    for installed in ours:
        by_job[installed.job].append(installed)
    former = former_names(config.jobs, renames)
    for name, job in config.jobs.items():
        before = counterpart(by_job[former[name]], actual.scheduler) if name in former else None
        earlier = before.applied if before else None
        if before and not earlier:
            # A `state_dir` beside the file has moved along with it.
            earlier = actual.stored(str(folder_for(config, home, before.job).path))
        if after := wanted.job(job, earlier, has_entry=bool(before and before.entry)):
            is_mended = before and not earlier and before.entry == after.entry
            desired[name] = _still_owing(after) if is_mended else after
    return desired


def _still_owing(mended: Installed) -> Installed:
    """The slots that passed while its `job.json` was unreadable are missed, not forgotten."""
    if (applied := mended.applied) and mended.marker:
        with contextlib.suppress(Damaged, OSError):
            if last := load_state(JobFolder(mended.marker.folder), applied.job.schedule).last_slot:
                owes_from = min(last[0], applied.owes_from)
                return mended._replace(applied=applied._replace(owes_from=owes_from))
    return mended


def _watchdog_host(remaining: Sequence[Installed], ours: Sequence[Installed]) -> str | None:
    """It stays where it is while a job there needs it. A real scheduler beats `builtin`."""
    hosts = [job.scheduler for job in remaining if job.applied and job.applied.watched]
    current = {installed.scheduler for installed in ours if installed.job == WATCHDOG}
    return min(hosts, key=lambda host: (host == "builtin", host not in current), default=None)


def _is_over(installed: Installed | None, now: float) -> bool:
    return installed is None or installed.applied is None or is_over(installed.applied, now)


def _conflicts(
    desired: Mapping[str, Installed],
    of_other_files: Sequence[Installed],
    unmanaged: Sequence[Installed],
) -> Iterator[Finding]:
    for other in of_other_files:
        if other.job in desired and other.marker:
            text = f"{other.marker.file} has applied a job of this name"
            fix = "rename one of the two, or take it out of that file and apply that first"
            yield failing(text, fix, blocks=True).of(other.job)
    for other in unmanaged:
        if other.job in desired and other.scheduler == desired[other.job].scheduler:
            text = f"{other.scheduler} has a heartbeat-{other.job} that this file did not make"
            fix = "rename the job, or replace that entry with --prune"
            yield failing(text, fix, blocks=True).of(other.job)


def _overflows(changes: Sequence[Change]) -> Iterator[Finding]:
    for name, batch in batches_of(changes).items():
        install = list(batch.new.values())
        if install and (problem := scheduler_named(name).overflow(install, batch.gone)):
            yield failing(*problem, blocks=True).of(*batch.new)


def _check(
    desired: Mapping[str, Installed], changes: Sequence[Change], ended: Sequence[str], urls: bool
) -> Iterator[Finding]:
    """Trouble with a job that stays as it is does not hold up the others."""
    checker, changed = Checker(), {change.job: change for change in changes if change.after}
    for name in sorted(desired.keys() - set(ended)):
        applied, marker, change = desired[name].applied, desired[name].marker, changed.get(name)
        if applied and marker and applied.job.enabled:
            earlier = change.before.applied if change and change.before else None
            new_urls = bool(change) and not (earlier and earlier.job.notify == applied.job.notify)
            for finding in checker.findings(applied, marker.folder, urls=urls and new_urls):
                yield finding if change else finding._replace(blocks=False)
    after = (desired[name] for name in sorted(changed.keys() - set(ended)))
    jobs = [(each.applied, each.marker.folder) for each in after if each.applied and each.marker]
    if jobs := [each for each in jobs if each[0].job.enabled and each[0].job.takes_turns]:
        from reconciler.planning.coverage import coverage_findings

        yield from coverage_findings(jobs)


def _undated(installed: Installed | None) -> Installed | None:
    if installed is None or installed.applied is None:
        return installed
    return installed._replace(applied=installed.applied._replace(first_applied=0, owes_from=0))
