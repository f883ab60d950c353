"""Refusals in words, for the status line, a run's record and `heartbeats allow`. Pure."""

import re
from collections.abc import Iterable, Sequence
from typing import assert_never

from runner.model.refusal import Grant, GrantKey, Obstacle, Refusal, Risk, grants_of

_LONGEST_IN_A_LINE = 120


def as_pasted(item: str) -> str:
    """As YAML that means the item, after a key, after a dash or between brackets."""
    is_plain = re.fullmatch(r"[\w~./]([\w ~./=()*@+-]|:(?=\w))*", item)
    is_keyword = item.lower() in ("true", "false", "yes", "no", "on", "off", "none", "null")
    return item if is_plain and not is_keyword else "'" + item.replace("'", "''") + "'"


def remedy_for(refusal: Refusal) -> str:
    culprit = f"`{refusal.culprit}`" if refusal.culprit else "it"
    match refusal.obstacle:
        case Obstacle.UNLISTED:
            return _additions(refusal.grants)
        case Obstacle.NEEDS_SANDBOX:
            return "only `sandbox: true` can let it run as it is written"
        case Obstacle.DENY:
            return f"`deny` rules out {culprit}"
        case Obstacle.PROTECT:
            return f"`protect` keeps {culprit} read-only"
        case Obstacle.CLOSED:
            return f"{culprit} is closed to the agent, by the fence or by your own settings for it"
        case Obstacle.OUTSIDE:
            return (
                f"{culprit} is outside the workdir, and too much to open: name a file in the task"
            )
        case Obstacle.UNKNOWN:
            return "nothing is known that would let it through"
        case _:
            assert_never(refusal.obstacle)


def hint_for(job: str, refusals: Sequence[Refusal]) -> str:
    """For a status line, which cuts what is long and joins blanks. An item is whole or absent."""
    command = f"`heartbeats allow {job}`"
    if left := next((each for each in refusals if not each.grants), None):
        if len(refusals) == 1:
            return remedy_for(left)
        return f"see what stands in the way with {command}"
    additions = _additions(grants := grants_of(refusals))
    if len(additions) > _LONGEST_IN_A_LINE or any(re.search("  |`", it.item) for it in grants):
        return f"see what to add with {command}"
    return f"{additions} with {command}"


def warning_for(risk: Risk) -> str:
    """It follows the items."""
    match risk:
        case Risk.RUNS_ANYTHING:
            return "the agent can RUN ANYTHING, with your full rights"
        case Risk.RUNS_ITS_CODE:
            return "the agent can RUN ANYTHING that it first writes into the project's code"
        case Risk.DELETES:
            return "the agent can DELETE files or uncommitted work"
        case Risk.WRITES_OUTSIDE:
            return "the agent can write outside its workdir, where `undo` keeps no copy"
        case Risk.INSTRUCTS:
            return "the agent can change what later agents obey"
        case _:
            assert_never(risk)


def _additions(grants: Iterable[Grant]) -> str:
    items: dict[GrantKey, list[str]] = {}
    for grant in grants:
        items.setdefault(grant.key, []).append(f"`{as_pasted(grant.item)}`")
    return "add " + " and ".join(f"{', '.join(each)} to `{key}`" for key, each in items.items())
