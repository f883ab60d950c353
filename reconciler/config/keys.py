"""Every key of the file, once. The reader and the JSON Schema both come from these tables."""

from collections.abc import Mapping
from typing import NamedTuple

from reconciler.config import shapes, values
from reconciler.config.problems import closest, one_of, short
from reconciler.config.shapes import Shape, choice, count, spelled


class Key(NamedTuple):
    shape: Shape | None
    """None for a mapping, whose own keys are read one by one."""
    summary: str
    optional: bool = False
    """`none` takes back what a lower layer set."""
    private: bool = False
    """Messages leave the value out, because it may be a token."""


WHEN = ("every", "at", "cron", "once")
WHAT = ("prompt", "prompt_file", "skill", "checklist", "command")
GATES = ("watch", "watch_command", "precheck")
AGENT_ONLY = (
    *("allow", "deny", "protect", "read", "permission_mode", "refusals"),
    *("model", "max_turns", "budget", "billing", "retries", "claude"),
)
PERMISSION_MODES = (
    "dontAsk",
    "acceptEdits",
    "auto",
    "bypassPermissions",
    "manual",
    "default",
    "plan",
)

FILE_KEYS = {
    "jobs": Key(None, "The jobs, by name."),
    "defaults": Key(None, "Values for any job key."),
    "scheduler": Key(
        choice("auto", "schtasks", "launchd", "systemd", "cron", "builtin"),
        "The scheduler that wakes the jobs.",
    ),
    "timezone": Key(spelled(values.zone), "The IANA zone for all jobs."),
    "state_dir": Key(shapes.LINE, "The folder that holds the job folders."),
    "secrets": Key(shapes.LINE, "A dotenv file that fills ${NAME} in env, notify and ping."),
    "watchdog": Key(shapes.BOOLEAN, "Whether one more entry looks for missed slots."),
}

JOB_KEYS = {
    "description": Key(shapes.DESCRIPTION, "Shown in listings."),
    "every": Key(spelled(values.every), "An interval, such as 15m or 2d."),
    "at": Key(shapes.TIMES, "Times of day, such as 07:00 or 7am."),
    "cron": Key(spelled(values.cron), "Five cron fields, or a name such as @daily."),
    "once": Key(spelled(values.once), "One date and time."),
    "days": Key(shapes.DAYS, "Days of the week, such as weekdays or mon-fri.", optional=True),
    "active_hours": Key(
        spelled(values.active_hours), "When runs may start, such as 08:00-22:00.", optional=True
    ),
    "timezone": Key(spelled(values.zone), "The job's own IANA zone.", optional=True),
    "jitter": Key(shapes.DURATION, "A random delay of up to this long.", optional=True),
    "until": Key(
        spelled(values.until), "A date, or a duration from the first apply.", optional=True
    ),
    "catch_up": Key(shapes.CATCH_UP, "Whether a missed slot runs late, or by how much at most."),
    "wake": Key(shapes.BOOLEAN, "Whether to wake the computer, where it can."),
    "enabled": Key(shapes.BOOLEAN, "False keeps the entry, switched off."),
    "hosts": Key(shapes.HOSTS, "The host names or systems that get this job."),
    "overrides": Key(None, "Values for one host or system."),
    "prompt": Key(shapes.PROSE, "What the agent is asked to do."),
    "prompt_file": Key(shapes.LINE, "A file that holds the prompt, read at each run."),
    "skill": Key(shapes.PROSE, "A /skill with any arguments, or a playbook's path."),
    "checklist": Key(shapes.LINE, "A file to work through, which the agent may edit."),
    "command": Key(shapes.COMMAND, "A shell line or an argument list, with no agent."),
    "tmux": Key(shapes.LINE, "The tmux target whose agent gets the prompt.", optional=True),
    "workdir": Key(shapes.LINE, "The folder that the job runs in."),
    "env": Key(None, "Extra environment variables.", private=True),
    "path": Key(shapes.PATHS, "The folders of PATH.", optional=True),
    "wrap": Key(shapes.WRAP, "A command to put in front of the job's own.", optional=True),
    "claude": Key(shapes.LINE, "The name or path of the Claude Code CLI.", optional=True),
    "watch": Key(shapes.GLOBS, "Globs. The job works only if a file changed.", optional=True),
    "watch_command": Key(
        shapes.COMMAND, "The job works only if this command's output changed.", optional=True
    ),
    "precheck": Key(shapes.COMMAND, "A command that must succeed first.", optional=True),
    "quiet_file": Key(shapes.LINE, "Runs are skipped while this file exists.", optional=True),
    "allow": Key(shapes.RULES, "Commands, tools or rules that the agent may use.", optional=True),
    "deny": Key(shapes.RULES, "Commands, tools or rules that are refused.", optional=True),
    "protect": Key(shapes.PATHS, "Folders that stay read-only.", optional=True),
    "read": Key(shapes.PATHS, "Paths outside workdir that the agent may read.", optional=True),
    "permission_mode": Key(choice(*PERMISSION_MODES), "Overrides the fence.", optional=True),
    "refusals": Key(choice("fail", "tolerate"), "Whether a refused tool fails the run."),
    "model": Key(shapes.LINE, "The model's name or alias.", optional=True),
    "max_turns": Key(count(1), "The most turns in a run."),
    "timeout": Key(shapes.TIMEOUT, "The longest that a run may take."),
    "budget": Key(None, "The most dollars for a run, a day and a month."),
    "billing": Key(choice("plan", "api"), "With plan, no API key gets through."),
    "retries": Key(count(0), "Further tries when the model was never reached."),
    "pause_after": Key(shapes.PAUSE_AFTER, "Failures in a row before the job pauses itself."),
    "verify": Key(shapes.COMMAND, "A command that must also succeed for OK.", optional=True),
    "receipt": Key(choice("optional", "required"), "Whether a command must leave a receipt."),
    "notify": Key(shapes.NOTIFY, "Apprise URLs that get notices.", optional=True, private=True),
    "notify_command": Key(
        shapes.COMMAND, "A command that gets notices.", optional=True, private=True
    ),
    "notify_on": Key(choice("failure", "attention", "result", "always"), "When to notify."),
    "ping": Key(shapes.PING, "A URL told of start and outcome.", optional=True, private=True),
    "memory": Key(choice("none", "checkpoint", "transcript"), "What a run hands to the next."),
    "continuation": Key(choice("operator", "agent"), "Who may pause or complete the job."),
    "keep_runs": Key(count(1), "How many run folders are kept."),
}

OVERRIDE_KEYS = {name: key for name, key in JOB_KEYS.items() if name not in ("hosts", "overrides")}


def _limit(text: str) -> float | None:
    return None if text.lower() in ("none", "unlimited") else values.money(text)


BUDGET_KEYS = {
    "run": Key(spelled(values.money), "Dollars for one run."),
    "day": Key(spelled(_limit), "Dollars a day, or none."),
    "month": Key(spelled(_limit), "Dollars a month, or none."),
}

_GUESSES = {
    WHEN: "schedule when",
    ("every",): "interval frequency period repeat",
    ("at",): "time times",
    ("once",): "date",
    ("days",): "day weekdays on",
    ("active_hours",): "between hours window during",
    ("timezone",): "tz zone",
    ("until",): "end ends expires",
    ("enabled",): "disabled active paused",
    ("hosts",): "os platform machine machines",
    ("workdir",): "cwd dir directory folder working_directory working_dir",
    ("prompt",): "task message instructions text",
    ("skill",): "playbook",
    ("command",): "cmd run script exec shell",
    ("env",): "environment variables vars",
    ("allow",): "tools allowed_tools allowedtools permissions",
    ("deny",): "disallowed_tools disallowedtools block",
    ("budget",): "cost max_cost max_budget_usd",
    ("notify",): "notifications alert",
    ("ping",): "healthcheck healthchecks",
    ("description",): "name title comment",
    ("jobs",): "tasks heartbeats",
    ("secrets",): "env_file dotenv",
    ("day",): "daily per_day",
    ("month",): "monthly per_month",
}


def guess(name: str, table: Mapping[str, Key]) -> tuple[tuple[str, ...], str]:
    """The keys that an unknown one may stand for, and the advice to give."""
    word = name.strip().lower().replace("-", "_").replace(" ", "_")
    if name.partition(":")[0] in table:
        return (name.partition(":")[0],), "Put a space after the colon."
    if name != name.strip():
        return (word,), "It has a special space, as text from a web page may. Use ordinary spaces."
    if place := None if word in table else _place(word, table):
        return (), place
    for keys, guesses in _GUESSES.items():
        if word in guesses.split() and keys[0] in table:
            return keys, f"Did you mean {one_of(keys)}?"
    if near := closest(word, table):
        return (near,), f"Did you mean `{near}`?"
    if table is BUDGET_KEYS:
        return (), f"Write {one_of(table)}."
    if table is FILE_KEYS:
        return (), f"Remove it, or indent a job under `jobs`. For anchors, write `x-{short(word)}`."
    return (), "Remove it. `heartbeats schema` lists every key."


def _place(word: str, table: Mapping[str, Key]) -> str | None:
    if word in JOB_KEYS and table is FILE_KEYS:
        return "Move it under `defaults`, or into a job."
    if word in JOB_KEYS and table is OVERRIDE_KEYS:
        return "Move it out of `overrides`."
    if word in FILE_KEYS:
        return "Move it to the top level, with no indentation."
    return None
