"""Every check, by subject. Nothing stays changed, and one subject's trouble hides no other.

Only a program that an applied job names is ever started: nobody has said yes to the rest.
"""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Literal

from problems import Problem, ProblemError
from reconciler.config.config import Config
from reconciler.config.home import default_state_dir, selftest_folder
from reconciler.doctor import outcomes, scheduling
from reconciler.doctor.files import Files
from reconciler.doctor.findings import merged, or_else
from reconciler.doctor.needs import can_be_examined, examine_workers, unmet_needs, way_to_worker
from reconciler.errors import CannotProceed, problem_of
from reconciler.jobs.lookup import AppliedJob, listings
from reconciler.jobs.status import status_of
from reconciler.jobs.unapplied import unapplied
from reconciler.planning.checks import Checker
from reconciler.planning.desired import DesiredState, interpreter
from reconciler.planning.plan import Plan, make_plan
from reconciler.planning.proof import prove
from renderers import NAMES, scheduler_named
from runner.model import (
    Finding,
    Job,
    Level,
    Schedule,
    WorkerKind,
    failing,
    in_zone_of,
    noted,
    warning,
)
from runner.store import Damaged, JobFolder, Listing, Secrets
from runner.workers import worker_for

Report = dict[str, list[Finding]]
_PLAIN_JOB = Job("doctor", Schedule(every=60), "")


def examine(home: Path, file: Path | None, now: float, *, notify: bool = False) -> Report:
    """With `file`, only that file and its jobs. `notify` also sends a test notice."""
    setup = _Setup(home, file, now)
    jobs, statuses = setup.applied, setup.statuses
    plans = scheduling.as_applied(jobs, home, now)
    live = [job.applied for job in setup.live]
    newest = [job.applied for job in {job.name: job for job in setup.to_run}.values()]
    agents = [each.applied.job.worker for each in setup.to_run if each.applied.job.starts_agent]
    checks: dict[str, Callable[[], Iterable[Finding]]] = {
        "file": setup.check_files,
        "scheduler": setup.check_schedulers,
        "python": lambda: scheduling.check_interpreters(jobs),
        **{kind.value: partial(setup.check_agent, kind) for kind in (_PLAIN_JOB.worker, *agents)},
        "jobs": setup.check_needs,
        "entries": lambda: [*scheduling.check_entries(plans), *setup.leftovers],
        "start": setup.check_start,
        "watchdog": lambda: scheduling.check_watchdog(plans, home, now),
        "chat": lambda: scheduling.check_chat_reader(plans, statuses, home, now),
        "runs": lambda: outcomes.check_runs(statuses),
        "notices": lambda: [
            *outcomes.check_notices(statuses, newest),
            *(outcomes.try_channels(live, now) if notify else ()),
        ],
    }
    secrets = [Secrets.of(job.applied.job) for job in setup.to_run]
    return {
        subject: [_masked(finding, secrets) for finding in merged(_guarded(check))]
        for subject, check in checks.items()
    }


class _Setup:
    def __init__(self, home: Path, file: Path | None, now: float) -> None:
        self.home, self.now = home, now
        self._plain_agent = cache(self._check_plain_agent)
        self.leftovers: list[Finding] = []
        by_job = self._listings(file)
        self.files = Files(file, by_job)
        self.statuses = [status_of(job, JobFolder(at.folder), now) for job, at in by_job.items()]
        self.applied = [AppliedJob(s.folder, s.applied) for s in self.statuses if s.applied]
        resting = {status.job for status in self.statuses if status.state == "ENDED"}
        self.live = [
            job for job in self.applied if job.applied.job.enabled and job.name not in resting
        ]
        self.plans: list[Plan] = []
        for config in self.files.configs:
            # The check of the scheduler says why a file could not be planned.
            with contextlib.suppress(CannotProceed, ProblemError, OSError), in_zone_of({}):
                self.plans.append(make_plan(config, home, now))
        self.coming = list(self._coming())
        """The jobs that are new or different in their file, as an apply would make them."""
        self.to_run = [*self.live, *self.coming]

    def check_files(self) -> Iterator[Finding]:
        yield from self.files.findings
        paths = {str(config.path) for config in self.files.configs}
        jobs = {job.name: job.applied for job in self.applied}
        for _, names, _ in unapplied(paths, jobs, self.home, self.now):
            fix = "see `heartbeats plan`, then run `heartbeats apply`"
            yield warning("the file has changes that are not applied", fix).of(*names)
        for found in self.plans:
            for other in found.others:
                if other.job in found.desired:
                    maker = other.marker.file if other.marker else "something else"
                    text = f"{maker} has made an entry of this name in {other.scheduler}"
                    fix = "rename the job; `heartbeats plan` shows the other ways out"
                    yield failing(text, fix).of(other.job)

    def check_schedulers(self) -> Iterator[Finding]:
        names = [job.applied.scheduler for job in self.applied]
        names += [found.scheduler for found in self.plans]
        names += [config.scheduler for config in self.files.configs if config.scheduler != "auto"]
        first_usable = (name for name in NAMES if not scheduler_named(name).unavailable())
        for name in dict.fromkeys(names or [next(first_usable)]):
            jobs = [job.name for job in self.live if job.applied.scheduler == name]
            yield from scheduling.check_scheduler(name, jobs, self.home)
            if name == "builtin" and all(c.scheduler != name for c in self.files.configs):
                yield from scheduling.why_builtin()

    def check_start(self) -> list[Finding]:
        """The checks of the scheduler and of the interpreter tell of the jobs that are left out."""
        can_start = cache(lambda name: not scheduler_named(name).unavailable())
        jobs = {
            str(folder.path): applied
            for folder, applied in self.live
            if can_start(applied.scheduler) and applied.start[0] == interpreter()
        }
        return prove(jobs, self.home)

    def check_agent(self, kind: WorkerKind) -> Iterator[Finding]:
        live = [job for job in self.live if job.applied.job.worker == kind]
        yield from examine_workers(live)
        checked = {job.name: way_to_worker(job.applied.job) for job in live}
        plain = _PLAIN_JOB._replace(agent="codex") if kind is WorkerKind.CODEX else _PLAIN_JOB
        usual = worker_for(plain)
        for _, applied in self.coming:
            job, worker = applied.job, worker_for(applied.job)
            is_new = job.worker == kind and checked.get(job.name) != way_to_worker(job)
            if not (is_new and can_be_examined(applied)):
                continue
            if worker.agent_program() != usual.agent_program() or job.wrap or job.env or job.path:
                text = f"its own way of starting {worker.title} is tried only once it is applied"
                yield noted(text, "run `heartbeats doctor` again then").of(job.name)
            else:
                yield from (
                    finding.of(job.name) for finding in self._plain_agent(job.agent, job.billing)
                )
        if any(job.applied.job.worker == kind for job in self.to_run):
            return
        # No job needs it, so nothing about it is a problem yet.
        text = f"`{usual.agent_program()}` is not on the PATH, and no job needs it"
        absent = noted(text, f"install {usual.title} before you add an agent job")
        for level, problem, *_ in self._plain_agent(plain.agent, "plan") or [absent]:
            yield Finding(level if level == Level.OK else Level.NOTE, problem)

    def check_needs(self) -> Iterable[Finding]:
        """A job that has been edited is checked as it runs, and as it is written."""
        checker, edited = Checker(), {job.name for job in self.live}
        findings = [finding for job in self.live for finding in unmet_needs(job, checker)]
        known = set(findings)
        for job in self.coming:
            when = "as the file now has it, " if job.name in edited else ""
            fresh = (finding for finding in unmet_needs(job, checker) if finding not in known)
            findings += [
                Finding(level, Problem(when + cause, fix), jobs)
                for level, (cause, fix), jobs, _ in fresh
            ]
        findings += examine_workers(job for job in self.live if not job.applied.job.starts_agent)
        return or_else(findings, "each has its programs, paths and secrets") if self.to_run else ()

    def _listings(self, file: Path | None) -> dict[str, Listing]:
        try:
            by_job = listings(self.home, file)
        except (Damaged, OSError):
            return {}  # The check of the files reads it again, and says so.
        ours = selftest_folder(self.home).resolve()
        for job, listing in list(by_job.items()):
            if Path(listing.file).parent == ours:
                del by_job[job]
                text = "a selftest is running, or was cut off before it had removed this job"
                fix = f'if none is running: `heartbeats destroy -f "{listing.file}"`'
                self.leftovers.append(warning(text, fix).of(job))
        return by_job

    def _coming(self) -> Iterator[AppliedJob]:
        current = {job.name: job.applied.job for job in self.applied}
        for found in self.plans:
            for name, _, marker, _, applied, _ in found.desired.values():
                will_run = applied and applied.job.enabled and name not in found.ended
                if marker and applied and will_run and applied.job != current.get(name):
                    yield AppliedJob(JobFolder(marker.folder), applied)

    def _check_plain_agent(
        self, agent: Literal["claude", "codex"], billing: Literal["plan", "api"]
    ) -> list[Finding]:
        """The one on this shell's PATH, in the home folder. Empty if there is none."""
        job = _PLAIN_JOB._replace(workdir=os.path.expanduser("~"), agent=agent, billing=billing)
        desired = DesiredState(Config(self.home, {}), self.home, "builtin", self.now)
        folder = JobFolder(default_state_dir(self.home) / job.name)
        return list(examine_workers([AppliedJob(folder, desired.applied(job, None))]))


def _guarded(check: Callable[[], Iterable[Finding]]) -> Iterator[Finding]:
    try:
        yield from check()
    except (CannotProceed, ProblemError, OSError) as error:
        yield failing(*problem_of(error).or_fix("correct that, and run `heartbeats doctor` again"))


def _masked(finding: Finding, all_secrets: list[Secrets]) -> Finding:
    for secrets in all_secrets:
        finding = finding._replace(problem=Problem(*map(secrets.redact_certain, finding.problem)))
    return finding
