"""Every key of the file, once. A new job key is its row here, its field on `Job`, and its use."""

from enum import Enum, auto
from typing import Any, NamedTuple

from runner.model.job import Command, Job, WorkerKind


class Type(Enum):
    """What a value is. The reconciler has a reader and a schema for each."""

    LINE = auto()
    JOB_NAME = auto()
    PROSE = auto()
    DESCRIPTION = auto()
    BOOLEAN = auto()
    CHOICE = auto()
    COUNT = auto()
    POSITIVE = auto()
    COUNT_OR_NEVER = auto()
    MONEY = auto()
    MONEY_OR_NONE = auto()
    INTERVAL = auto()
    DURATION = auto()
    DURATION_OR_BOOLEAN = auto()
    REF_OR_BOOLEAN = auto()
    TIMEOUT = auto()
    TIMES = auto()
    HOURS = auto()
    DAYS = auto()
    CRON = auto()
    MOMENT = auto()
    END = auto()
    ZONE = auto()
    HOSTS = auto()
    DOMAINS = auto()
    URL = auto()
    URLS = auto()
    BOT = auto()
    SERVER = auto()
    CHAT = auto()
    PATH = auto()
    PATHS = auto()
    SEARCH_PATH = auto()
    PROGRAM = auto()
    SKILL = auto()
    GLOBS = auto()
    COMMAND = auto()
    PREFIX = auto()
    RULES = auto()
    GRANTS = auto()
    """Rules that let the agent run commands."""
    VARIABLE = auto()
    ENV = auto()
    BUDGET = auto()
    SHARED_BUDGET = auto()
    OVERRIDES = auto()
    DEFAULTS = auto()
    JOBS = auto()


class Combine(Enum):
    """What a layer's value does to that of a lower layer."""

    REPLACE = auto()
    ADD_UP = auto()
    BY_NAME = auto()


class Role(Enum):
    WHEN = auto()
    WHAT = auto()
    GATE = auto()
    """Looks for work before a run."""
    HOLD = auto()
    """A gate that only holds runs back."""
    MANNER = auto()
    """Otherwise alters whether, where or by what a run is done, or what counts as done."""


_ALL = frozenset(WorkerKind)


class Key(NamedTuple):
    type: Type
    summary: str
    role: Role | None = None
    workers: frozenset[WorkerKind] = _ALL
    combine: Combine = Combine.REPLACE
    choices: tuple[str, ...] = ()
    optional: bool = False
    """`none` takes back what a lower layer set."""
    private: bool = False
    """Messages leave the value out, because it may be a token."""

    @property
    def is_command(self) -> bool:
        return self.type in (Type.COMMAND, Type.PREFIX)

    @property
    def is_path(self) -> bool:
        return self.type in (Type.PATH, Type.PATHS, Type.SEARCH_PATH, Type.PROGRAM)


def _optional(type: Type, summary: str, role: Role | None = None, **more: Any) -> Key:
    return Key(type, summary, role, optional=True, **more)


def _choice(choices: str, summary: str, **more: Any) -> Key:
    return Key(Type.CHOICE, summary, choices=tuple(choices.split()), **more)


def _only(*workers: WorkerKind, **rows: Key) -> dict[str, Key]:
    """For the rows that name no workers of their own."""
    return {
        name: key._replace(workers=frozenset(workers)) if key.workers == _ALL else key
        for name, key in rows.items()
    }


FILE_KEYS = {
    "jobs": Key(Type.JOBS, "The jobs, by name."),
    "defaults": Key(Type.DEFAULTS, "Values for any job key."),
    "scheduler": _choice(
        "auto schtasks launchd systemd cron builtin", "The scheduler that wakes the jobs."
    ),
    "timezone": Key(Type.ZONE, "The IANA zone for all jobs."),
    "state_dir": Key(Type.PATH, "The folder that holds the job folders."),
    "secrets": Key(Type.PATH, "A dotenv file that fills ${NAME} in env, notify, ping and chat."),
    "watchdog": Key(Type.BOOLEAN, "Whether one more entry looks for missed slots."),
    "parallel": Key(Type.POSITIVE, "The most agents that work at once."),
    "budget": Key(Type.SHARED_BUDGET, "The most dollars a day and a month, for all jobs together."),
    "chat": Key(Type.CHAT, "A Telegram chat that gets questions and gives orders.", private=True),
}

CHAT_KEYS = {
    "telegram": Key(Type.BOT, "The Apprise URL of a bot and a chat.", private=True),
    "api": Key(Type.SERVER, "The URL of a self-hosted Bot API server.", private=True),
}

BUDGET_KEYS = {
    "run": Key(Type.MONEY, "Dollars for one run."),
    "day": Key(Type.MONEY_OR_NONE, "Dollars a day, or none."),
    "month": Key(Type.MONEY_OR_NONE, "Dollars a month, or none."),
}

SHARED_BUDGET_KEYS = {name: BUDGET_KEYS[name] for name in ("day", "month")}

_CLAUDE, _CODEX = frozenset({WorkerKind.CLAUDE}), frozenset({WorkerKind.CODEX})
_AGENTS = _CLAUDE | _CODEX

JOB_KEYS = {
    "description": Key(Type.DESCRIPTION, "Shown in listings."),
    "was": _optional(Type.JOB_NAME, "The job's former name, whose history it keeps."),
    "every": Key(Type.INTERVAL, "An interval, such as 15m or 2d.", Role.WHEN),
    "at": Key(Type.TIMES, "Times of day, such as 07:00 or 7am.", Role.WHEN),
    "cron": Key(Type.CRON, "Five cron fields, or a name such as @daily.", Role.WHEN),
    "once": Key(Type.MOMENT, "One date and time.", Role.WHEN),
    "days": _optional(Type.DAYS, "Days of the week, such as weekdays or mon-fri.", Role.MANNER),
    "active_hours": _optional(Type.HOURS, "When runs may start, such as 08:00-22:00.", Role.MANNER),
    "timezone": _optional(Type.ZONE, "The job's own IANA zone.", Role.MANNER),
    "jitter": _optional(Type.DURATION, "A random delay of up to this long.", Role.MANNER),
    "until": _optional(Type.END, "A date, or a duration from the first apply.", Role.MANNER),
    "catch_up": Key(
        Type.DURATION_OR_BOOLEAN, "Whether a missed slot runs late, or by how much at most."
    ),
    "wake": Key(Type.BOOLEAN, "Whether to wake the computer, where it can."),
    "enabled": Key(Type.BOOLEAN, "False keeps the entry, switched off."),
    "after": _optional(
        Type.LINE, "A job of this file. This one runs each time that it has worked.", Role.MANNER
    ),
    "approval": Key(Type.BOOLEAN, "Whether each run waits for `heartbeats answer`.", Role.MANNER),
    "hosts": Key(Type.HOSTS, "The host names or systems that get this job."),
    "overrides": Key(Type.OVERRIDES, "Values for one host or system."),
    "prompt": Key(Type.PROSE, "What the agent is asked to do.", Role.WHAT),
    "prompt_file": Key(Type.PATH, "A file that holds the prompt, read at each run.", Role.WHAT),
    "skill": Key(Type.SKILL, "A /skill with any arguments, or a playbook's path.", Role.WHAT),
    "checklist": Key(Type.PATH, "A file to work through, which the agent may edit.", Role.WHAT),
    "command": Key(Type.COMMAND, "A shell line or an argument list, with no agent.", Role.WHAT),
    "agent": _choice(
        "claude codex", "The agent that does the work.", role=Role.MANNER, workers=_AGENTS
    ),
    "tmux": _optional(Type.LINE, "The tmux target whose agent gets the prompt.", Role.MANNER),
    "workdir": Key(Type.PATH, "The folder that the job runs in."),
    "env": Key(Type.ENV, "Extra environment variables.", combine=Combine.BY_NAME, private=True),
    "path": _optional(Type.SEARCH_PATH, "The folders of PATH."),
    "wrap": _optional(
        Type.PREFIX,
        "A command to put in front of the job's own.",
        Role.MANNER,
        workers=_AGENTS | {WorkerKind.COMMAND},
    ),
    "claude": _optional(Type.PROGRAM, "The name or path of the Claude Code CLI.", workers=_CLAUDE),
    "codex": _optional(Type.PROGRAM, "The name or path of the Codex CLI.", workers=_CODEX),
    "watch": _optional(Type.GLOBS, "Globs. The job works only if a file changed.", Role.GATE),
    "watch_command": _optional(
        Type.COMMAND, "The job works only if this command's output changed.", Role.GATE
    ),
    "only_if": _optional(Type.COMMAND, "A test. When it says no, the run is quiet.", Role.GATE),
    "precheck": _optional(Type.COMMAND, "A command that must succeed first.", Role.GATE),
    "quiet_file": _optional(Type.PATH, "Runs are skipped while this file exists.", Role.HOLD),
    **_only(
        WorkerKind.CLAUDE,
        allow=_optional(Type.GRANTS, "Commands, tools or rules that the agent may use."),
        deny=_optional(
            Type.RULES, "Commands, tools or rules that are refused.", combine=Combine.ADD_UP
        ),
        protect=_optional(
            Type.PATHS, "Folders that stay read-only.", combine=Combine.ADD_UP, workers=_AGENTS
        ),
        read=_optional(
            Type.PATHS, "Paths outside workdir that the agent may read.", workers=_AGENTS
        ),
        sandbox=Key(Type.BOOLEAN, "Whether the agent may run any command, confined by the system."),
        network=_optional(Type.DOMAINS, "The hosts that commands in the sandbox may reach."),
        permission_mode=_choice(
            "dontAsk acceptEdits auto bypassPermissions manual default plan",
            "Overrides the fence.",
            optional=True,
        ),
        refusals=_choice("fail tolerate", "Whether a refused tool fails the run.", workers=_AGENTS),
        model=_optional(Type.LINE, "The model's name or alias.", workers=_AGENTS),
        fallback_model=_optional(Type.LINE, "The model that takes over while that is overloaded."),
        effort=_choice(
            "low medium high xhigh max",
            "How hard the model thinks.",
            optional=True,
            workers=_AGENTS,
        ),
        max_turns=Key(Type.POSITIVE, "The most turns in a run."),
    ),
    "timeout": Key(Type.TIMEOUT, "The longest that a run may take, with its gates and `verify`."),
    **_only(
        WorkerKind.CLAUDE,
        budget=Key(
            Type.BUDGET, "The most dollars for a run, a day and a month.", combine=Combine.BY_NAME
        ),
        billing=_choice("plan api", "With plan, no API key gets through.", workers=_AGENTS),
        retries=Key(Type.COUNT, "Further tries when the model was never reached.", workers=_AGENTS),
    ),
    "pause_after": Key(Type.COUNT_OR_NEVER, "Failures in a row before the job pauses itself."),
    "undo": _optional(Type.BOOLEAN, "Whether a run's changes are kept, for diff and undo."),
    "worktree": _optional(
        Type.REF_OR_BOOLEAN,
        "True, or a ref such as origin/main: work on a new branch, in a fresh git worktree.",
        Role.MANNER,
        workers=_ALL - {WorkerKind.TMUX},
    ),
    "verify": _optional(Type.COMMAND, "A command that must also succeed for OK.", Role.MANNER),
    **_only(
        WorkerKind.COMMAND,
        receipt=_choice(
            "optional required", "Whether a command must leave a receipt.", role=Role.MANNER
        ),
    ),
    "notify": _optional(Type.URLS, "Apprise URLs that get notices.", private=True),
    "notify_command": _optional(Type.COMMAND, "A command that gets notices.", private=True),
    "notify_on": _choice("failure attention result always", "When to notify."),
    "ping": _optional(Type.URL, "A URL told of start and outcome.", private=True),
    "memory": _choice("none checkpoint transcript", "What a run hands to the next."),
    "continuation": _choice("operator agent", "Who may pause or complete the job."),
    "keep_runs": Key(Type.POSITIVE, "How many run folders are kept."),
}

OVERRIDE_KEYS = {name: key for name, key in JOB_KEYS.items() if name not in ("hosts", "overrides")}


def keys_for(*roles: Role) -> tuple[str, ...]:
    return tuple(name for role in roles for name, key in JOB_KEYS.items() if key.role is role)


def keys_of(*types: Type) -> tuple[str, ...]:
    return tuple(name for name, key in JOB_KEYS.items() if key.type in types)


WHEN, WHAT, GATES = keys_for(Role.WHEN), keys_for(Role.WHAT), keys_for(Role.HOLD, Role.GATE)
COMMAND_KEYS = tuple(name for name, key in JOB_KEYS.items() if key.is_command)
PATH_FIELDS = (*(name for name, key in JOB_KEYS.items() if key.is_path), "playbook", "secrets")


def job_commands(job: Job) -> dict[str, Command]:
    """The commands that the job has, by key."""
    return _filled(job, COMMAND_KEYS)


def job_gates(job: Job) -> list[str]:
    return list(_filled(job, GATES))


def _filled(job: Job, fields: tuple[str, ...]) -> dict[str, Any]:
    return {field: value for field in fields if (value := getattr(job, field))}
