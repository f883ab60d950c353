"""What an unknown key may have been meant as."""

from collections.abc import Mapping

from reconciler.config.problems import closest, one_of, short
from runner.model.keys import (
    BUDGET_KEYS,
    CHAT_KEYS,
    FILE_KEYS,
    JOB_KEYS,
    OVERRIDE_KEYS,
    SHARED_BUDGET_KEYS,
    WHEN,
    Key,
)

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
    if table is SHARED_BUDGET_KEYS:
        return (), "Write `day` or `month`. A limit for each run belongs under `defaults`."
    if table is BUDGET_KEYS or table is CHAT_KEYS:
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
