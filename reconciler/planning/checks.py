"""What would make a job fail or leak, found before it is applied."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from problems import Problem
from reconciler.planning.desired import interpreter
from reconciler.planning.places import Place, places_of
from reconciler.planning.programs import programs_needed, unknown_first_words
from renderers import scheduler_named
from runner.gates import MissingFolder, names_nothing
from runner.model import (
    SECRET_REFERENCE,
    Applied,
    Finding,
    Job,
    Level,
    channel_name,
    failing,
    masked_command,
    warning,
)
from runner.notices import desktop_command
from runner.process import find_program, plain_environment
from runner.store import SecretError, Secrets
from runner.workers import worker_for

NOBODY_IS_TOLD = Problem(
    "there is no channel and no desktop to show a failure on",
    "set `notify` or `notify_command`, for example under `defaults`",
)


class Checker:
    def __init__(self) -> None:
        self._secrets: dict[str | None, Secrets] = {}
        self._understood: dict[str, bool] = {}

    def findings(self, applied: Applied, folder: str, *, urls: bool) -> Iterator[Finding]:
        """`urls` also checks `notify` with Apprise, which is slow to load."""
        job, found = applied.job, applied.recorded.programs
        secrets = self._secrets.setdefault(job.secrets, Secrets(job.secrets))
        blocking = [
            *_missing_paths(job),
            *(_not_found(job, name) for name in programs_needed(job) if name not in found),
            *_missing_secrets(job, secrets),
            *_exposed_secrets(job),
            *(self._unknown_channels(job, secrets) if urls else ()),
            *_hidden(applied, folder),
        ]
        yield from (failing(*each, blocks=True).of(job.name) for each in dict.fromkeys(blocking))
        if os.path.isdir(job.workdir):
            yield from (finding.of(job.name) for finding in _warnings(applied))

    def _unknown_channels(self, job: Job, secrets: Secrets) -> Iterator[Problem]:
        for channel in job.notify:
            try:
                url = secrets.fill(channel)
            except SecretError:
                continue
            if url not in self._understood:
                from runner.notices import understands

                self._understood[url] = understands(url)
            if not self._understood[url]:
                text = f"notify: {channel_name(channel)} is not a URL that Apprise knows"
                yield Problem(text, "correct it")


def reaches_nobody(applied: Applied) -> bool:
    if applied.job.notify or applied.job.notify_command or sys.platform in ("win32", "darwin"):
        return False
    (program, *_), _ = desktop_command("", "")
    return find_program(program, applied.home, plain_environment(applied)) is None


def _warnings(applied: Applied) -> Iterator[Finding]:
    """What may well be put right by the first run."""
    job = applied.job
    if job.checklist and not os.path.exists(job.checklist):
        text = f"the checklist {job.checklist} is missing"
        yield warning(text, "runs are skipped until you create it")
    yield from (failing(*problem) for problem in worker_for(job).problems())
    for pattern in job.watch:
        try:
            if slip := names_nothing(job.workdir, pattern):
                yield warning(*slip)
        except MissingFolder as missing:
            text = f"the watched folder {missing} does not exist"
            yield failing(text, "create it, or correct `watch`")
    for word, is_needed in unknown_first_words(applied):
        yield Finding(Level.PROBLEM if is_needed else Level.WARNING, _not_found(job, word))


def _hidden(applied: Applied, folder: str) -> Iterator[Problem]:
    """What lies in a hidden workdir moves with it, and is not told apart."""
    scheduler, workdir = scheduler_named(applied.scheduler), applied.job.workdir
    yield from (of_workdir := scheduler.obstacles({"workdir": workdir}))
    for purpose, path, _ in (*places_of(applied, folder), Place("interpreter", interpreter())):
        if not (of_workdir and Path(path).is_relative_to(workdir)):
            yield from scheduler.obstacles({purpose: path})


def _missing_paths(job: Job) -> Iterator[Problem]:
    if not os.path.isdir(job.workdir):
        yield Problem(
            f"the workdir {job.workdir} does not exist", "create it, or correct `workdir`"
        )
        return
    for key, path in (("prompt_file", job.prompt_file), ("skill", job.playbook)):
        if path and not os.path.isfile(path):
            yield Problem(f"there is no file {path}", f"create it, or correct `{key}`")


def _not_found(job: Job, name: str) -> Problem:
    if os.path.dirname(name):
        text = f"{name} does not exist or is not executable"
        return Problem(text, "correct the path, or its mode")
    fix = worker_for(job).how_to_install(name) or "install it, or add its folder to `path`"
    return Problem(f"`{masked_command(name)}` is not on the PATH", fix)


def _missing_secrets(job: Job, secrets: Secrets) -> Iterator[Problem]:
    for value in (*job.env.values(), *job.notify, job.ping or ""):
        for reference in re.finditer(SECRET_REFERENCE, value):
            try:
                secrets.fill(reference[0])
            except SecretError as error:
                yield error.problem


def _exposed_secrets(job: Job) -> Iterator[Problem]:
    """A rule can refuse `cat secrets.env`, but not `cat *.env` or `grep -r`."""
    reach = worker_for(job).reach()
    if job.secrets and reach.has_shell and not reach.is_confined:
        secrets = os.path.join(os.path.realpath(job.secrets), "")
        for folder in (job.workdir, *job.read):
            if secrets.startswith(os.path.join(os.path.realpath(folder), "")):
                yield Problem(
                    f"the agent has a shell in {folder}, where it could read {job.secrets}",
                    "move the secrets file out of that folder",
                )
