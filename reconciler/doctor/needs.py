"""What each job needs from the machine: its programs, paths, secrets and room to write."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator

from reconciler.jobs.lookup import AppliedJob
from reconciler.planning.checks import Checker
from reconciler.planning.programs import first_words, programs_named, programs_needed
from runner.model import Applied, Finding, Halt, Job, failing, warning
from runner.process import find_program, job_environment, plain_environment
from runner.store import JobFolder, SecretError, Secrets
from runner.workers import task, worker_for

LEAST_FREE_BYTES = 20 * 2**20
_CORRECT_IT = "correct it, then run `heartbeats apply`"


def unmet_needs(target: AppliedJob, checker: Checker) -> list[Finding]:
    """None of the job's programs is started."""
    folder, applied = target
    job, found = applied.job, _programs_now(applied)
    # What has gone since the apply is told apart below, with its own fix.
    known = {**applied.recorded.programs, **found}
    as_known = applied._replace(recorded=applied.recorded._replace(programs=known))
    findings = [
        Finding(finding.level, finding.problem.or_fix(_CORRECT_IT))
        for finding in checker.findings(as_known, str(folder.path), urls=True)
    ]
    findings += _unreadable_task(job)
    findings += [*_gone(applied, found), *_no_room(folder), *_open_secrets(job)]
    return [finding.of(job.name) for finding in findings]


def can_be_examined(applied: Applied) -> bool:
    job, worker = applied.job, worker_for(applied.job)
    try:
        job_environment(applied, Secrets.of(job))
    except SecretError:
        return False
    if not os.path.isdir(job.workdir):
        return False
    if (agent := worker.agent_program()) and not job.wrap:
        return os.path.exists(applied.recorded.programs.get(agent, ""))
    return _programs_now(applied).keys() >= set(job.wrap[:1] or worker.programs())


def examine_workers(jobs: Iterable[AppliedJob]) -> Iterator[Finding]:
    """Jobs that would start theirs alike are asked about once."""
    alike: dict[str, list[AppliedJob]] = {}
    for each in jobs:
        job, recorded = each.applied.job, each.applied.recorded
        if can_be_examined(each.applied):
            program = recorded.programs.get(worker_for(job).agent_program() or "")
            way = (program, way_to_worker(job), recorded.environment)
            alike.setdefault(ascii(way), []).append(each)
    for group in alike.values():
        (folder, applied), names = group[0], [job.name for job in group]
        yield from (each.of(*names) for each in worker_for(applied.job).examine(applied, folder))


def way_to_worker(job: Job) -> tuple[object, ...]:
    """All that decides which worker a job reaches, and as whom."""
    start = (job.worker, worker_for(job).agent_program(), job.tmux, job.wrap, job.path)
    return (*start, job.workdir, job.billing, job.env, job.secrets, job.sandbox)


def _programs_now(applied: Applied) -> dict[str, str]:
    job, environment = applied.job, plain_environment(applied)
    places = {name: find_program(name, job.workdir, environment) for name in programs_named(job)}
    return {name: place for name, place in places.items() if place}


def _gone(applied: Applied, found: dict[str, str]) -> Iterator[Finding]:
    """An agent is started from where it was recorded; the rest are looked for at each run."""
    job = applied.job
    needed = {word for word, is_needed in first_words(job).items() if is_needed}
    for name, place in applied.recorded.programs.items():
        is_agent = name == worker_for(job).agent_program()
        if not os.path.exists(place) if is_agent else name not in found:
            fails = is_agent or name in needed or name in programs_needed(job)
            yield (failing if fails else warning)(
                f"{place} was there at the last apply, and is gone or no longer executable",
                "install it again, or run `heartbeats apply` from a shell that finds it",
            )


def _unreadable_task(job: Job) -> Iterator[Finding]:
    """A file that is missing has been reported already."""
    document = job.checklist or job.prompt_file or job.playbook
    try:
        if document and os.path.isfile(document):
            task(job)
    except Halt as halt:
        yield failing(*halt.verdict.problem.or_fix(_CORRECT_IT))


def _no_room(folder: JobFolder) -> Iterator[Finding]:
    place = next(path for path in (folder.path, *folder.path.parents) if os.path.exists(path))
    if not os.access(place, os.W_OK):
        fix = "make it yours again, or name another `state_dir`"
        yield failing(f"{place} is not writable, so no run can be recorded", fix)
    elif shutil.disk_usage(place).free < LEAST_FREE_BYTES:
        text = f"the disk of {folder.path.parent} is full, or nearly"
        yield failing(text, "free some space; a run that cannot be recorded does not start")


def _open_secrets(job: Job) -> Iterator[Finding]:
    with contextlib.suppress(OSError):
        if job.secrets and os.name == "posix" and os.stat(job.secrets).st_mode & 0o044:
            text = f"the mode of {job.secrets} lets other users read it"
            yield warning(text, "restrict it with `chmod 600`")
