"""The resolved job: what the file says about one job, with defaults, units and paths settled."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Literal, NamedTuple

from runner.model.schedule import Schedule

Command = str | tuple[str, ...]
"""A shell line, or an argument list."""

SECRET_REFERENCE = r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}"
WATCHDOG = "watchdog"
CHAT = "chat"
CHECK = "_check"
"""The entry and the folder of the check that `apply` starts. No job can have this name."""


class WorkerKind(StrEnum):
    """Who does a job's work."""

    COMMAND = "command"
    CLAUDE = "claude"
    CODEX = "codex"
    TMUX = "tmux"


class Period(StrEnum):
    """A part of `budget`."""

    RUN = "run"
    DAY = "day"
    MONTH = "month"


class Budget(NamedTuple):
    """Dollars; None is no limit."""

    run: float = 5.0
    day: float | None = 20.0
    month: float | None = None


class Job(NamedTuple):
    """Fields are named after the file's keys. Paths are absolute; durations are seconds.

    `${NAME}` stays unfilled in `env`, `notify`, `ping` and `chat`.
    """

    name: str
    schedule: Schedule
    workdir: str
    description: str | None = None
    was: str | None = None

    jitter: int = 0
    until: str | int | None = None
    """An ISO date and time, or seconds from the first apply."""
    catch_up: bool | int = True
    wake: bool = False
    enabled: bool = True
    after: str | None = None
    followers: tuple[str, ...] = ()
    """The jobs whose `after` names this one."""
    pace: Schedule | None = None
    """For a follower with no schedule: that of the job which sets its chain off."""
    approval: bool = False

    prompt: str | None = None
    prompt_file: str | None = None
    skill: str | None = None
    """A Claude Code skill with any arguments, as `/name ...`."""
    playbook: str | None = None
    """The `skill` key, where it names a file."""
    checklist: str | None = None
    command: Command | None = None
    tmux: str | None = None
    env: Mapping[str, str] = {}
    secrets: str | None = None
    path: tuple[str, ...] = ()
    """The folders of `PATH`. An element `$PATH` stands for the one recorded at apply."""
    wrap: tuple[str, ...] = ()
    claude: str | None = None
    """An absolute path, or a name to look for on `PATH`."""
    codex: str | None = None
    agent: Literal["claude", "codex"] = "claude"

    watch: tuple[str, ...] = ()
    """Globs with forward slashes: relative to `workdir`, or absolute."""
    watch_command: Command | None = None
    only_if: Command | None = None
    precheck: Command | None = None
    quiet_file: str | None = None

    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    protect: tuple[str, ...] = ()
    read: tuple[str, ...] = ()
    sandbox: bool = False
    network: tuple[str, ...] = ()
    permission_mode: str | None = None
    refusals: Literal["fail", "tolerate"] = "fail"
    model: str | None = None
    fallback_model: str | None = None
    effort: str | None = None
    max_turns: int = 40
    timeout: int = 30 * 60
    budget: Budget = Budget()
    parallel: int = 3
    shared_day: float | None = None
    shared_month: float | None = None
    """With `shared_day`, the file's own `budget`, for all of its jobs together."""
    billing: Literal["plan", "api"] = "plan"
    retries: int = 2
    pause_after: int = 5
    """0 never pauses."""

    undo: bool | None = None
    """None leaves it to `keeps_undo`, so that a stored job follows the default."""
    worktree: bool | str | None = None
    """A string is the ref to start from. False, unlike None, lets it push from a dirty checkout."""

    verify: Command | None = None
    receipt: Literal["optional", "required"] = "optional"
    """For `command` jobs. An agent always owes one."""
    notify: tuple[str, ...] = ()
    notify_command: Command | None = None
    notify_on: Literal["failure", "attention", "result", "always"] = "attention"
    ping: str | None = None
    chat: str | None = None
    """The file's `chat.telegram`."""
    chat_api: str | None = None
    memory: Literal["none", "checkpoint", "transcript"] = "none"
    continuation: Literal["operator", "agent"] = "operator"
    keep_runs: int = 100

    @property
    def worker(self) -> WorkerKind:
        if self.command is not None:
            return WorkerKind.COMMAND
        return WorkerKind(self.agent) if self.tmux is None else WorkerKind.TMUX

    @property
    def starts_agent(self) -> bool:
        return self.worker not in (WorkerKind.COMMAND, WorkerKind.TMUX)

    @property
    def has_budget(self) -> bool:
        """Whether its agent reports dollars, which count against `budget`."""
        return self.worker is WorkerKind.CLAUDE

    @property
    def follows_at_once(self) -> bool:
        return self.after is not None and not self.schedule.has_slots

    @property
    def keeps_undo(self) -> bool:
        return self.starts_agent if self.undo is None else self.undo

    @property
    def takes_turns(self) -> bool:
        """An agent does even without `undo`, or its changes would pass for another's."""
        return self.starts_agent or self.keeps_undo or bool(self.worktree)

    @property
    def leaves_receipt(self) -> bool:
        return self.command is None or self.receipt == "required"
