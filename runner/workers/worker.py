"""What every worker offers. Nothing outside its package knows a worker's flags or events."""

import contextlib
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import StrEnum, auto
from importlib import import_module
from typing import Any, ClassVar, NamedTuple

from problems import Problem
from runner.model.applied import Applied
from runner.model.finding import Finding
from runner.model.job import Command, Job, WorkerKind
from runner.model.keys import job_commands
from runner.model.record import Record
from runner.model.verdict import WorkResult
from runner.process.run import Run
from runner.store.folder import JobFolder

_PACKAGES = {
    WorkerKind.COMMAND: "runner.workers.command",
    WorkerKind.CLAUDE: "runner.workers.claude",
    WorkerKind.CODEX: "runner.workers.codex",
    WorkerKind.TMUX: "runner.workers.tmux",
}
"""Each exports `WORKER`."""


class Reach(NamedTuple):
    """What an agent that we start may do, besides editing its workdir."""

    commands: Sequence[str] = ()
    """`*` is a whole shell."""
    tools: Sequence[str] = ()
    deletions: Sequence[str] = ()
    is_unfenced: bool = False
    is_confined: bool = False
    """It may run any command in a sandbox, and `commands` are those that leave it."""
    acting_tools: Sequence[str] = ()
    """Those of `tools` that may do more than read."""
    denies_push: bool = False

    @property
    def has_shell(self) -> bool:
        return self.is_unfenced or self.is_confined or bool(self.commands)


class Preview(NamedTuple):
    arguments: Sequence[str] = ()
    variables: Mapping[str, str] = {}
    prompt: str | None = None


class StepKind(StrEnum):
    OUTPUT = auto()
    NOTE = auto()
    SAID = auto()
    TOOL = auto()
    RESULT = auto()
    ERROR = auto()


class Step(NamedTuple):
    kind: StepKind
    text: str


class Worker(ABC):
    title: ClassVar[str]
    mark: ClassVar[str | None] = None
    """A variable that it sets for the commands that it runs."""
    inherited: ClassVar[Sequence[str]] = ()
    """The variables that say where its files are. Any job may start it, so all jobs get them."""

    def __init__(self, job: Job) -> None:
        self.job = job

    @abstractmethod
    def programs(self) -> list[str]:
        """Those that the runner starts for it, besides a `wrap`."""

    def agent_program(self) -> str | None:
        """The agent that we start, from where `apply` found it."""
        return None

    def how_to_install(self, program: str) -> str | None:
        """None for a program that is not its own."""
        return None

    def reach(self) -> Reach:
        return Reach()

    def problems(self) -> Iterable[Problem]:
        """What would fail a run, as far as can be told without starting anything."""
        return ()

    def obstacles(self, applied: Applied) -> Iterable[Problem]:
        """Why its agent's program will not do, by one quick question to that."""
        return ()

    def examine(self, applied: Applied, folder: JobFolder) -> Iterable[Finding]:
        """Ask its program, without reaching a model. The programs and secrets must exist."""
        return ()

    def sign_in_fix(self, hindrance: str) -> str:
        """For a scheduled run that was not signed in. `hindrance` is the scheduler's."""
        return ""

    @abstractmethod
    def preview(self, run: Run) -> Preview:
        """What `run` would start. It halts where that would."""

    def await_readiness(self, run: Run, on_wait: Callable[[], None]) -> None:
        """Returns when it can take the work, or halts. `on_wait` is called while it cannot."""
        return

    @abstractmethod
    def run(self, run: Run, findings: Mapping[str, Any]) -> WorkResult:
        """`findings` are what the gates saw. What is spent is charged to `run` at once."""

    def confinement(self, run: Run) -> contextlib.AbstractContextManager[Sequence[str]]:
        """What goes in front of a command to keep it within the sandbox, if the job has one."""
        return contextlib.nullcontext(())

    def sign_in(self, environment: Mapping[str, str]) -> str | None:
        """The same for jobs that share a usage limit. It gives no token away."""
        return None

    def after_dead_run(self, applied: Applied, folder: JobFolder, record: Record) -> float | None:
        """Clears up after a run whose runner died, and returns what it cost."""
        return None

    @staticmethod
    def inert(text: str, *, is_json: bool = False) -> str:
        """For a prompt: text that the user did not write, spelled so that it is only read."""
        return text

    @staticmethod
    def steps(line: str) -> list[Step] | None:
        """None if this line of a transcript is not one of its own events."""
        return None


def worker_for(job: Job) -> Worker:
    return _worker_type(job.worker)(job)


def title_of(kind: WorkerKind) -> str:
    return _worker_type(kind).title


def inherited_variables() -> list[str]:
    return [name for kind in WorkerKind for name in _worker_type(kind).inherited]


def is_under_an_agent() -> bool:
    """Whether this process was started by a job's run, or by an agent's command."""
    import psutil

    marks = {"HEARTBEAT_RUN_ID", *(_worker_type(kind).mark for kind in WorkerKind)}
    for parent in psutil.Process().parents():
        with contextlib.suppress(psutil.Error):
            if "HEARTBEAT_RUN_ID" in parent.environ():
                return True
    return not marks.isdisjoint(os.environ)


def steps_in(transcript: str) -> Iterator[Step]:
    """Every worker is asked, since the job may have had another when this was written."""
    workers = [_worker_type(kind) for kind in WorkerKind]
    # Not `splitlines`, which would also cut an event at a separator inside one of its strings.
    for line in transcript.removesuffix("\n").split("\n") if transcript else ():
        known = (steps for worker in workers if (steps := worker.steps(line)) is not None)
        yield from next(known, [Step(StepKind.OUTPUT, line.rstrip("\r"))])


def commands_of(job: Job) -> list[Command]:
    return [*job_commands(job).values(), *worker_for(job).reach().commands]


def _worker_type(kind: WorkerKind) -> type[Worker]:
    worker: type[Worker] = import_module(_PACKAGES[kind]).WORKER
    return worker
