"""Having the scheduler itself show that it can start the runner, and sees what the jobs name.

The check has an entry of its own, for a moment and with no wakes, so it can never start a job.
"""

import contextlib
import os
import shutil
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from zlib import crc32

from problems import Problem
from reconciler.planning.apply import sole_applier
from reconciler.planning.desired import check_entry
from reconciler.planning.places import Place, places_in_commands, places_of
from reconciler.planning.plan import Plan
from renderers import scheduler_named
from renderers.entry import Entry
from renderers.scheduler import Scheduler, SchedulerError
from runner.model import CHECK, Applied, Finding, Level, duration, failing, noted, one_line, passing
from runner.store import JobFolder, answers_in, ask, lines_back, remove, why_unusable

REPORT_SECONDS = 20


def prove_applied(plan: Plan) -> list[Finding]:
    """After a change, and at each later apply of the file until it has passed."""
    unproved = plan.home / f"unproved-{crc32(os.fsencode(plan.config.path)):08x}"
    if not (any(change.after for change in plan.changes) or unproved.exists()):
        return []
    unproved.touch(0o600)
    jobs = {
        marker.folder: applied
        for name, _, marker, _, applied, _ in plan.desired.values()
        if marker and applied and applied.job.enabled and name not in plan.ended
    }
    findings = prove(jobs, plan.home)
    if not has_failed(findings):
        remove(unproved)
    return findings


def has_failed(findings: Iterable[Finding]) -> bool:
    return any(finding.level is Level.PROBLEM for finding in findings)


def prove(jobs: Mapping[str, Applied], home: Path) -> list[Finding]:
    """`jobs` are by folder. One start serves all that share a scheduler and an interpreter."""
    groups = defaultdict[tuple[str, str], dict[str, Applied]](dict)
    for folder, applied in jobs.items():
        groups[applied.scheduler, applied.start[0]][folder] = applied
    findings = list[Finding]()
    for (name, python), group in groups.items():
        with sole_applier(home):
            try:
                findings += _prove(scheduler_named(name), python, group, home / CHECK)
            finally:
                shutil.rmtree(home / CHECK, ignore_errors=True)
    return findings


def _prove(
    scheduler: Scheduler, python: str, jobs: Mapping[str, Applied], folder: Path
) -> Iterator[Finding]:
    users, names = _usable_here(jobs), [applied.job.name for applied in jobs.values()]
    report = ask(folder, [(place.path, place.use) for place in users])
    try:
        with _started(scheduler, check_entry(folder, python, scheduler)) as process:
            answers = _awaited(report, len(users), process)
    except (SchedulerError, OSError) as error:
        text = f"a check could not be started for {scheduler.name}: {error}"
        yield failing(text, scheduler.if_not_starting(CHECK)).of(*names)
        return
    if answers is None:
        yield failing(*_silence(scheduler, folder)).of(*names)
        return
    stuck = [f"no answer in {duration(REPORT_SECONDS)}"] if len(answers) < len(users) else []
    for (place, needing), why in zip(users.items(), [*answers, *stuck], strict=False):
        if why:
            text = f"the {place.purpose}, {place.path}, is hidden from {scheduler.name} ({why})"
            yield failing(text, scheduler.if_hidden).of(*needing)
    if not scheduler.starts_on_demand:
        text = f"{scheduler.name} starts nothing on demand, so the check ran without it"
        yield noted(text, "`heartbeats selftest --no-agent` waits for a real start")
    elif not (stuck or any(answers)):
        yield passing(f"{scheduler.name} started a check, which found the jobs' paths and programs")


def _usable_here(jobs: Mapping[str, Applied]) -> dict[Place, list[str]]:
    """With the jobs that need each. What this shell cannot use either, the plan has told of."""
    users = defaultdict[Place, list[str]](list)
    for folder, applied in jobs.items():
        places = dict[str, Place]()
        for place in (*places_of(applied, folder), *places_in_commands(applied)):
            # One that is yet to come must be visible when it does.
            path = place.path if os.path.exists(place.path) else os.path.dirname(place.path)
            places.setdefault(path, place._replace(path=path))
        for place in places.values():
            users[place].append(applied.job.name)
    return {place: names for place, names in users.items() if not why_unusable(*place[1:])}


@contextlib.contextmanager
def _started(scheduler: Scheduler, entry: Entry) -> Iterator["subprocess.Popen[bytes] | None"]:
    """Yields the process, if it is we who started it."""
    if scheduler.starts_on_demand:
        try:
            scheduler.change([entry], [])
            scheduler.start(entry)
            yield None
        finally:
            # The next apply removes one that stays.
            with contextlib.suppress(SchedulerError):
                scheduler.change([], [entry])
        return
    assert entry.marker
    with open(JobFolder(entry.marker.folder).runner_log, "wb") as log:
        process = subprocess.Popen(
            entry.command,
            env=scheduler.environment(),
            cwd=Path.home(),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def _awaited(
    report: Path, count: int, process: "subprocess.Popen[bytes] | None"
) -> list[str | None] | None:
    deadline, pause = time.monotonic() + REPORT_SECONDS, 0.005
    while True:
        is_over = time.monotonic() > deadline or (process and process.poll() is not None)
        answers = answers_in(report)
        if is_over or (answers is not None and len(answers) == count):
            return answers
        time.sleep(pause := min(pause * 1.2, 0.1))


def _silence(scheduler: Scheduler, folder: Path) -> Problem:
    said = next(lines_back([JobFolder(folder).runner_log]), None)
    why = f" ({one_line(said, 200)})" if said else ""
    if not scheduler.starts_on_demand:
        text = f"a check that was started the way {scheduler.name} would gave no report{why}"
        return Problem(text, "install heartbeats so that it needs nothing from your shell")
    text = f"{scheduler.name} was told to start a check, and no report came{why}"
    return Problem(f"{text}, so it would not run the jobs", scheduler.if_not_starting(CHECK))
