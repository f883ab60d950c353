"""The files behind the jobs: whether each can be read, and what it says that is not applied."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from reconciler.config.config import Config
from reconciler.config.find import NoFile, find_file, path_named
from reconciler.config.load import load
from reconciler.config.problems import InvalidFile
from reconciler.errors import CannotProceed, problem_of
from reconciler.words import listed, short_path
from runner.model import Finding, counted, failing, noted, passing, warning
from runner.store import Listing


class Files:
    """The file that `plan` would use and, unless one was named, each that has applied a job."""

    def __init__(self, given: Path | None, listings: Mapping[str, Listing]) -> None:
        self.findings: list[Finding] = []
        self.configs: list[Config] = []
        paths = {listing.file for listing in listings.values()}
        try:
            paths.add(str(find_file(given).resolve()))
        except CannotProceed as error:
            if given and str(path_named(given).resolve()) not in paths:
                raise
            if not given:
                self.findings += _not_found(error, has_jobs=bool(paths))
        for path in sorted(paths):
            jobs = [job for job, listing in listings.items() if listing.file == path]
            self.findings.append(self._load(path, jobs))

    def _load(self, path: str, jobs: list[str]) -> Finding:
        name = short_path(path)
        if jobs and not os.path.exists(path):
            fix = f'apply it from where it is now, or run `heartbeats destroy -f "{path}"`'
            return warning(f"{name} is gone, and its jobs still run", fix).of(*jobs)
        try:
            config = load(Path(path))
        except InvalidFile as error:
            # The messages quote values, and a doctor's report is made to be passed on.
            lines = list(dict.fromkeys(str(problem.line) for problem in error.problems))
            errors = counted(len(error.problems), "error")
            text = f"{name} has {errors}, on line{'s' if lines[1:] else ''} {listed(lines)}"
            text += "; its jobs run as they were last applied" if jobs else ""
            return failing(text, f'`heartbeats validate -f "{path}"` explains each')
        except CannotProceed as error:
            return failing(problem_of(error).cause, "make it a file that you can read")
        self.configs.append(config)
        return passing(f"{name} is valid, with {counted(len(config.jobs), 'job')}")


def _not_found(error: CannotProceed, *, has_jobs: bool) -> Iterator[Finding]:
    cause, fix = problem_of(error)
    if os.environ.get("HEARTBEATS_FILE"):
        yield warning(cause[0].lower() + cause[1:], "correct that variable, or unset it")
    elif not isinstance(error, NoFile):
        # Something is in the way, such as a file with a near miss of the name.
        yield warning(cause, fix)
    elif not has_jobs:
        yield noted("there is no heartbeats.yaml yet", "write one with `heartbeats init`")
