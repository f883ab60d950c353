"""What would make a job fail or leak, found before it is applied."""

import os
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from reconciler.planning.desired import interpreter
from reconciler.planning.environment import programs_needed
from reconciler.planning.shell_lines import unknown_first_words
from renderers import scheduler_named
from runner.gates import MissingFolder, split_pattern
from runner.model import SECRET_REFERENCE, Job
from runner.notices import channel_name, desktop_command
from runner.process import find_program, plain_environment
from runner.store import Applied, SecretError, Secrets
from runner.workers import worker_for

NO_DESKTOP = (
    "there is no channel and no desktop to show a failure on; "
    "set `notify` or `notify_command`, for example under `defaults`"
)


class Finding(NamedTuple):
    job: str
    text: str
    """The cause, then the fix."""
    blocks: bool = True
    fails: bool = True
    """Whether a run would fail as things stand."""


class Checker:
    def __init__(self) -> None:
        self._secrets: dict[str | None, Secrets] = {}
        self._understood: dict[str, bool] = {}

    def findings(self, applied: Applied, folder: str, *, urls: bool) -> Iterator[Finding]:
        """`urls` also checks `notify` with Apprise, which is slow to load."""
        job = applied.job
        secrets = self._secrets.setdefault(job.secrets, Secrets(job.secrets))
        places = {"workdir": job.workdir, "state folder": folder, "interpreter": interpreter()}
        blocking = [
            *_missing_paths(job),
            *_missing_programs(applied),
            *_missing_secrets(job, secrets),
            *_exposed_secrets(job),
            *(self._unknown_channels(job, secrets) if urls else ()),
            *scheduler_named(applied.scheduler).obstacles(places),
        ]
        yield from (Finding(job.name, text) for text in dict.fromkeys(blocking))
        if os.path.isdir(job.workdir):
            yield from _warnings(applied)

    def _unknown_channels(self, job: Job, secrets: Secrets) -> Iterator[str]:
        for channel in job.notify:
            try:
                url = secrets.fill(channel)
            except SecretError:
                continue
            if url not in self._understood:
                from runner.notices import understands

                self._understood[url] = understands(url)
            if not self._understood[url]:
                yield f"notify: {channel_name(channel)} is not a URL that Apprise knows; correct it"


def reaches_nobody(applied: Applied) -> bool:
    if applied.job.notify or applied.job.notify_command or sys.platform in ("win32", "darwin"):
        return False
    (program, *_), _ = desktop_command("", "")
    return find_program(program, applied.home, plain_environment(applied)) is None


def _warnings(applied: Applied) -> Iterator[Finding]:
    """What may well be there by the first run."""
    job = applied.job
    if job.checklist and not os.path.exists(job.checklist):
        text = f"the checklist {job.checklist} is missing; runs are skipped until you create it"
        yield Finding(job.name, text, blocks=False, fails=False)
    if job.permission_mode == "bypassPermissions" and _is_root() and "IS_SANDBOX" not in job.env:
        text = "Claude Code refuses bypassPermissions to root; use `allow`, or another account"
        yield Finding(job.name, text, blocks=False)
    for pattern in job.watch:
        try:
            split_pattern(job.workdir, pattern)
        except MissingFolder as missing:
            text = f"the watched folder {missing} does not exist; create it, or correct `watch`"
            yield Finding(job.name, text, blocks=False)
    for word, is_needed in unknown_first_words(applied):
        yield Finding(job.name, _not_found(word), blocks=False, fails=is_needed)


def _is_root() -> bool:
    return sys.platform != "win32" and os.geteuid() == 0


def _missing_paths(job: Job) -> Iterator[str]:
    if not os.path.isdir(job.workdir):
        yield f"the workdir {job.workdir} does not exist; create it, or correct `workdir`"
        return
    for key, path in (("prompt_file", job.prompt_file), ("skill", job.playbook)):
        if path and not os.path.isfile(path):
            yield f"there is no file {path}; create it, or correct `{key}`"


def _missing_programs(applied: Applied) -> Iterator[str]:
    found = applied.recorded.programs
    return (_not_found(name) for name in programs_needed(applied.job) if name not in found)


def _not_found(program: str) -> str:
    if program == "claude":
        return "`claude` is not on the PATH; install Claude Code, or set `claude` to its path"
    if os.path.dirname(program):
        return f"{program} does not exist or is not executable; correct the path, or its mode"
    return f"`{program}` is not on the PATH; install it, or add its folder to `path`"


def _missing_secrets(job: Job, secrets: Secrets) -> Iterator[str]:
    for value in (*job.env.values(), *job.notify, job.ping or ""):
        for reference in re.finditer(SECRET_REFERENCE, value):
            try:
                secrets.fill(reference[0])
            except SecretError as error:
                yield str(error)


def _exposed_secrets(job: Job) -> Iterator[str]:
    """A rule can refuse `cat secrets.env`, but not `cat *.env` or `grep -r`."""
    if job.secrets and worker_for(job).reach().has_shell:
        secrets = os.path.join(os.path.realpath(job.secrets), "")
        for folder in (job.workdir, *job.read):
            if secrets.startswith(os.path.join(os.path.realpath(folder), "")):
                yield (
                    f"the agent has a shell in {folder}, where it could read {job.secrets}; "
                    "move the secrets file out of that folder"
                )
