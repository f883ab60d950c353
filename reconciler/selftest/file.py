"""The selftest's own heartbeats.yaml, so that the user's file and jobs are never planned."""

import os
from collections.abc import Collection
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from reconciler.config.config import Config, this_machine
from reconciler.config.find import FILE_NAME, find_file
from reconciler.config.home import selftest_folder
from reconciler.config.load import parse, read
from reconciler.editing.emit import block
from reconciler.editing.splice import add_job
from reconciler.errors import CannotProceed
from reconciler.planning.actual import ActualState
from runner.model import Job, WorkerKind
from runner.store import readable_index
from runner.workers import title_of

EVERY_MINUTES = 5
_PROMPT = 'This is a test of scheduling. Use no tool. Report success, with the summary "it works".'


class Usual(NamedTuple):
    """What the user's file says about reaching the scheduler and the agent."""

    config: Config | None = None
    job: Job | None = None
    """An agent job that has nothing but the file's `defaults`."""
    broken: Path | None = None
    """The file, if its errors keep it from being used."""


class TestFile(NamedTuple):
    home: Path
    name: str
    scheduler: str
    with_agent: bool
    usual: Usual

    @property
    def path(self) -> Path:
        return selftest_folder(self.home) / FILE_NAME

    @property
    def workdir(self) -> Path:
        return self.path.with_name("work")

    @property
    def agent(self) -> str:
        return title_of(self.usual.job.worker if self.usual.job else WorkerKind.CLAUDE)

    def text(self, minute: int) -> bytes:
        """`minute` of the hour is one of its slots."""
        fields: dict[str, Any] = {
            "description": "Made by `heartbeats selftest`",
            "cron": f"{minute % EVERY_MINUTES}-59/{EVERY_MINUTES} * * * *",
            "until": "1h",
            "workdir": str(self.workdir),
            "timeout": "2m",
            "notify_on": "failure",
        }
        top: dict[str, Any] = {"scheduler": self.scheduler, "state_dir": "jobs", "watchdog": False}
        usual = self.usual.job
        if not self.with_agent:
            fields["command"] = "echo 'it works'"
        else:
            fields |= {"prompt": _PROMPT, "retries": 0} | (_way_to_agent(usual) if usual else {})
            variables = dict(usual.env) if usual else {}
            if usual is None or usual.worker is WorkerKind.CLAUDE:
                fields |= {"max_turns": 4, "budget": {"run": 0.5, "day": 1}}
                # Somebody is waiting, and Claude Code would retry a dead network for minutes.
                variables = {"CLAUDE_CODE_MAX_RETRIES": "2", **variables}
            fields |= {"env": variables} if variables else {}
            top |= {"secrets": usual.secrets} if usual and usual.secrets else {}
        return "\n".join([*block({**top, "jobs": {self.name: fields}}), ""]).encode()


def choose_file(home: Path, given: Path | None, *, with_agent: bool) -> TestFile:
    """On the scheduler of the user's jobs, and under a name that nothing else has."""
    usual, own = _usual(given), selftest_folder(home) / FILE_NAME
    applied = {job: at for job, at in readable_index(home).jobs.items() if at.file != str(own)}
    in_use = next((at.scheduler for at in applied.values()), "auto")
    actual = ActualState(usual.config or Config(own, {}, scheduler=in_use), home)
    others = (job for job, _, marker, *_ in actual.read() if not marker or marker.file != str(own))
    name = _free_name({*applied, *others, *actual.config.jobs, *actual.config.elsewhere})
    return TestFile(home, name, actual.scheduler, with_agent, usual)


def _usual(given: Path | None) -> Usual:
    try:
        path = find_file(given)
    except CannotProceed:
        if given or os.environ.get("HEARTBEATS_FILE"):
            raise
        return Usual()
    try:
        data = read(path)
        config = parse(data, path)
    except CannotProceed:
        return Usual(broken=path)
    name = _free_name({*config.jobs, *config.elsewhere})
    bare = {"every": "1h", "prompt": _PROMPT, "hosts": this_machine().system}
    if len(agents := {job.agent for job in config.jobs.values() if job.starts_agent}) == 1:
        bare["agent"] = agents.pop()
    try:
        return Usual(config, parse(add_job(data, name, bare, path), path).jobs[name])
    except CannotProceed:
        # These defaults suit no agent job, so there is nothing in them to follow.
        return Usual(config)


def _way_to_agent(usual: Job) -> dict[str, Any]:
    """Never its channels, ping, gates or permissions: those belong to the real jobs."""
    fields = {
        "agent": usual.agent,
        "claude": usual.claude,
        "codex": usual.codex,
        "path": list(usual.path),
        "model": usual.model,
        "billing": usual.billing,
    }
    if usual.wrap:
        # A wrapper such as `infisical run --` finds its settings in the folder.
        fields |= {"wrap": list(usual.wrap), "workdir": usual.workdir, "protect": "."}
    return {key: value for key, value in fields.items() if value}


def _free_name(taken: Collection[str]) -> str:
    names = ("test" if number == 1 else f"test-{number}" for number in count(1))
    return next(name for name in names if name not in taken)
