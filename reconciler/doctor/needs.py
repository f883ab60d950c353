"""What each job needs from the machine: its programs, paths, secrets and room to write."""

import contextlib
import os
import shutil
from collections.abc import Iterator

from reconciler.doctor.probe import ask
from reconciler.doctor.result import Result, from_sentence
from reconciler.jobs.lookup import AppliedJob
from reconciler.planning.checks import Checker
from reconciler.planning.environment import programs_named, programs_needed
from reconciler.planning.shell_lines import first_words
from runner.model import Halt, Job
from runner.process import find_program, job_environment, plain_environment
from runner.store import Applied, JobFolder, SecretError, Secrets
from runner.workers import task

LEAST_FREE_BYTES = 20 * 2**20
_CORRECT_IT = "correct it, then run `heartbeats apply`"


def unmet_needs(target: AppliedJob, checker: Checker) -> list[Result]:
    """None of the job's programs is started."""
    folder, applied = target
    job, found = applied.job, _programs_now(applied)
    # What has gone since the apply is told apart below, with its own fix.
    known = {**applied.recorded.programs, **found}
    as_known = applied._replace(recorded=applied.recorded._replace(programs=known))
    results = [
        from_sentence("problem" if finding.fails else "warning", finding.text, _CORRECT_IT)
        for finding in checker.findings(as_known, str(folder.path), urls=True)
    ]
    results += _unreadable_task(job)
    results += [*_gone(applied, found), *_no_room(folder), *_open_secrets(job)]
    return [result.of(job.name) for result in results]


def missing_session(applied: Applied) -> Iterator[Result]:
    job = applied.job
    is_askable = job.tmux and can_be_asked(applied) and "tmux" in _programs_now(applied)
    if is_askable and ask(applied, ["tmux", "has-session", "-t", job.tmux or ""]).complaint:
        fix = "start the agent in that session, or correct `tmux`"
        yield Result("problem", f"tmux has no session {job.tmux}", fix, (job.name,))


def can_be_asked(applied: Applied) -> bool:
    with contextlib.suppress(SecretError):
        job_environment(applied, Secrets(applied.job.secrets))
        return os.path.isdir(applied.job.workdir)
    return False


def can_start_claude(applied: Applied) -> bool:
    job, programs = applied.job, applied.recorded.programs
    if not (job.is_metered and can_be_asked(applied)):
        return False
    if job.wrap:
        return job.wrap[0] in _programs_now(applied)
    return os.path.exists(programs.get(job.claude or "claude", ""))


def _programs_now(applied: Applied) -> dict[str, str]:
    job, environment = applied.job, plain_environment(applied)
    places = {name: find_program(name, job.workdir, environment) for name in programs_named(job)}
    return {name: place for name, place in places.items() if place}


def _gone(applied: Applied, found: dict[str, str]) -> Iterator[Result]:
    """Claude Code is started from where it was recorded; the rest are looked for at each run."""
    job = applied.job
    needed = {word for word, is_needed in first_words(job).items() if is_needed}
    for name, place in applied.recorded.programs.items():
        is_claude = job.is_metered and name == (job.claude or "claude")
        if not os.path.exists(place) if is_claude else name not in found:
            fails = is_claude or name in needed or name in programs_needed(job)
            yield Result(
                "problem" if fails else "warning",
                f"{place} was there at the last apply, and is gone or no longer executable",
                "install it again, or run `heartbeats apply` from a shell that finds it",
            )


def _unreadable_task(job: Job) -> Iterator[Result]:
    """A file that is missing has been reported already."""
    document = job.checklist or job.prompt_file or job.playbook
    try:
        if document and os.path.isfile(document):
            task(job)
    except Halt as halt:
        yield from_sentence("problem", halt.verdict.summary, _CORRECT_IT)


def _no_room(folder: JobFolder) -> Iterator[Result]:
    place = next(path for path in (folder.path, *folder.path.parents) if os.path.exists(path))
    if not os.access(place, os.W_OK):
        fix = "make it yours again, or name another `state_dir`"
        yield Result("problem", f"{place} is not writable, so no run can be recorded", fix)
    elif shutil.disk_usage(place).free < LEAST_FREE_BYTES:
        text = f"the disk of {folder.path.parent} is full, or nearly"
        yield Result(
            "problem", text, "free some space; a run that cannot be recorded does not start"
        )


def _open_secrets(job: Job) -> Iterator[Result]:
    with contextlib.suppress(OSError):
        if job.secrets and os.name == "posix" and os.stat(job.secrets).st_mode & 0o044:
            text = f"the mode of {job.secrets} lets other users read it"
            yield Result("warning", text, "restrict it with `chmod 600`")
