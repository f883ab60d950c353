"""Every check, by subject. Nothing is changed, and one subject's trouble hides no other.

Only a program that an applied job names is ever started: nobody has said yes to the rest.
"""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Literal

from reconciler.config.config import Config
from reconciler.config.home import selftest_folder
from reconciler.doctor import outcomes, scheduling
from reconciler.doctor.claude import check_claude, way_to_claude
from reconciler.doctor.files import Files
from reconciler.doctor.needs import can_start_claude, missing_session, unmet_needs
from reconciler.doctor.result import Result, from_sentence, merged, or_else
from reconciler.errors import CannotProceed, explanation
from reconciler.jobs.lookup import AppliedJob, listings
from reconciler.jobs.status import status_of
from reconciler.jobs.unapplied import unapplied
from reconciler.planning.checks import Checker
from reconciler.planning.desired import DesiredState
from reconciler.planning.plan import Plan, make_plan
from renderers import NAMES, scheduler_named
from renderers.scheduler import SchedulerError
from runner.model import Job, Schedule, in_zone_of
from runner.store import Damaged, JobFolder, Listing, Secrets

Report = dict[str, list[Result]]


def examine(home: Path, file: Path | None, now: float, *, notify: bool = False) -> Report:
    """With `file`, only that file and its jobs. `notify` also sends a test notice."""
    patient = _Patient(home, file, now)
    jobs, statuses = patient.applied, patient.statuses
    plans = scheduling.as_applied(jobs, home, now)
    live = [job.applied for job in patient.live]
    newest = [job.applied for job in {job.name: job for job in patient.to_run}.values()]
    checks: dict[str, Callable[[], Iterable[Result]]] = {
        "file": patient.check_files,
        "scheduler": patient.check_schedulers,
        "python": lambda: scheduling.check_interpreters(jobs, home),
        "claude": patient.check_claude,
        "jobs": patient.check_needs,
        "entries": lambda: [*scheduling.check_entries(plans), *patient.leftovers],
        "watchdog": lambda: scheduling.check_watchdog(plans, home, now),
        "runs": lambda: outcomes.check_runs(statuses),
        "notices": lambda: [
            *outcomes.check_notices(statuses, newest),
            *(outcomes.try_channels(live, now) if notify else ()),
        ],
    }
    secrets = [Secrets(path) for path in {job.applied.job.secrets for job in patient.to_run}]
    return {
        subject: [_masked(result, secrets) for result in merged(_guarded(check))]
        for subject, check in checks.items()
    }


class _Patient:
    def __init__(self, home: Path, file: Path | None, now: float) -> None:
        self.home, self.now = home, now
        self._plain_claude = cache(self._check_plain_claude)
        self.leftovers: list[Result] = []
        listed = self._listings(file)
        self.files = Files(file, listed)
        self.statuses = [status_of(job, JobFolder(at.folder), now) for job, at in listed.items()]
        self.applied = [AppliedJob(s.folder, s.applied) for s in self.statuses if s.applied]
        resting = {status.job for status in self.statuses if status.state == "ENDED"}
        self.live = [
            job for job in self.applied if job.applied.job.enabled and job.name not in resting
        ]
        self.plans: list[Plan] = []
        for config in self.files.configs:
            # The check of the scheduler says why a file could not be planned.
            with (
                contextlib.suppress(CannotProceed, SchedulerError, Damaged, OSError),
                in_zone_of({}),
            ):
                self.plans.append(make_plan(config, home, now))
        self.coming = list(self._coming())
        """The jobs that are new or different in their file, as an apply would make them."""
        self.to_run = [*self.live, *self.coming]

    def check_files(self) -> Iterator[Result]:
        yield from self.files.results
        paths = {str(config.path) for config in self.files.configs}
        jobs = {job.name: job.applied for job in self.applied}
        for _, names, _ in unapplied(paths, jobs, self.home, self.now):
            fix = "see `heartbeats plan`, then run `heartbeats apply`"
            yield Result("warning", "the file has changes that are not applied", fix, names)
        for found in self.plans:
            for other in found.unmanaged:
                if other.job in found.desired:
                    maker = other.marker.file if other.marker else "something else"
                    text = f"{maker} has made an entry of this name in {other.scheduler}"
                    fix = "rename the job; `heartbeats plan` shows the other ways out"
                    yield Result("problem", text, fix, (other.job,))

    def check_schedulers(self) -> Iterator[Result]:
        names = [job.applied.scheduler for job in self.applied]
        names += [found.scheduler for found in self.plans]
        names += [config.scheduler for config in self.files.configs if config.scheduler != "auto"]
        first_usable = (name for name in NAMES if not scheduler_named(name).unavailable())
        for name in dict.fromkeys(names or [next(first_usable)]):
            jobs = [job.name for job in self.live if job.applied.scheduler == name]
            yield from scheduling.check_scheduler(name, jobs, self.home)
            if name == "builtin" and all(c.scheduler != name for c in self.files.configs):
                yield from scheduling.why_builtin()

    def check_claude(self) -> Iterator[Result]:
        yield from check_claude([job.applied for job in self.live if can_start_claude(job.applied)])
        checked = {job.name: way_to_claude(job.applied.job) for job in self.live}
        for _, applied in self.coming:
            job = applied.job
            if not can_start_claude(applied) or checked.get(job.name) == way_to_claude(job):
                continue
            if job.claude or job.wrap or job.env or job.path:
                text = "its own way of starting Claude Code is tried only once it is applied"
                yield Result("note", text, "run `heartbeats doctor` again then", (job.name,))
            else:
                yield from (result.of(job.name) for result in self._plain_claude(job.billing))
        if any(job.applied.job.is_metered for job in self.to_run):
            return
        # No job needs it, so nothing about it is a problem yet.
        fix = "install Claude Code before you add an agent job"
        absent = Result("note", "`claude` is not on the PATH, and no job needs it", fix)
        for result in self._plain_claude("plan") or [absent]:
            yield result.of()._replace(level="ok" if result.level == "ok" else "note")

    def check_needs(self) -> Iterable[Result]:
        """A job that has been edited is checked as it runs, and as it is written."""
        checker, edited = Checker(), {job.name for job in self.live}
        results = [result for job in self.live for result in unmet_needs(job, checker)]
        known = set(results)
        for job in self.coming:
            when = "as the file now has it, " * (job.name in edited)
            fresh = (result for result in unmet_needs(job, checker) if result not in known)
            results += [result._replace(text=when + result.text) for result in fresh]
        results += [result for job in self.live for result in missing_session(job.applied)]
        return or_else(results, "each has its programs, paths and secrets") if self.to_run else ()

    def _listings(self, file: Path | None) -> dict[str, Listing]:
        try:
            listed = listings(self.home, file)
        except (Damaged, OSError):
            return {}  # The check of the files reads it again, and says so.
        ours = selftest_folder(self.home).resolve()
        for job, listing in list(listed.items()):
            if Path(listing.file).parent == ours:
                del listed[job]
                text = "a selftest is running, or was cut off before it had removed this job"
                fix = f'if none is running: `heartbeats destroy -f "{listing.file}"`'
                self.leftovers.append(Result("warning", text, fix, (job,)))
        return listed

    def _coming(self) -> Iterator[AppliedJob]:
        current = {job.name: job.applied.job for job in self.applied}
        for found in self.plans:
            for name, _, marker, _, applied, _ in found.desired.values():
                will_run = applied and applied.job.enabled and name not in found.ended
                if marker and applied and will_run and applied.job != current.get(name):
                    yield AppliedJob(JobFolder(marker.folder), applied)

    def _check_plain_claude(self, billing: Literal["plan", "api"]) -> list[Result]:
        """The one on this shell's PATH, in the home folder. Empty if there is none."""
        job = Job("doctor", Schedule(every=60), os.path.expanduser("~"), billing=billing)
        applied = DesiredState(Config(self.home, {}), self.home, "builtin", self.now).applied(
            job, None
        )
        return list(check_claude([applied])) if can_start_claude(applied) else []


def _guarded(check: Callable[[], Iterable[Result]]) -> Iterator[Result]:
    try:
        yield from check()
    except (CannotProceed, SchedulerError, Damaged, OSError) as error:
        text = (explanation(error) or "").removeprefix("Error: ")
        yield from_sentence("problem", text, "correct that, and run `heartbeats doctor` again")


def _masked(result: Result, all_secrets: list[Secrets]) -> Result:
    for secrets in all_secrets:
        result = result._replace(text=secrets.redact(result.text))
    return result
