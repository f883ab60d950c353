"""What `skill install` did for each agent."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from reconciler.skill.install import AGENTS, SkillAction, Target
from reconciler.views.terminal import folded, joined, styled
from reconciler.words import listed, short_path
from runner.model import printable


class Installation(NamedTuple):
    target: Target
    action: SkillAction
    kept: list[Path]


def question(target: Target) -> str:
    return printable(f"{_own(target)} is your own. Replace it, and keep a copy beside it?")


def installation_lines(done: Installation) -> Iterator[str]:
    name, call = AGENTS[done.target.agent]
    lead, margin = joined(styled(f"{name:<13}", bold=True)), " " * 13
    if done.action is SkillAction.REFUSED:
        yield from folded(lead, f"not installed: {_own(done.target)} is your own.", "warning")
        yield f"{margin}To replace it and keep a copy, add --force."
        return
    action = "up to date in" if done.action is SkillAction.UNCHANGED else done.action
    yield from folded(lead, f"{action} {short_path(str(done.target.path))}")
    for path in done.kept:
        yield from folded(margin, f"Yours is now {short_path(str(path))}")
    yield from folded(margin, f"In a new session, try: {call} did my jobs run?")


def installation_json(done: Installation) -> dict[str, Any]:
    return {
        "agent": done.target.agent,
        "path": str(done.target.path),
        "action": done.action,
        "own": list(map(str, done.target.own)),
        "kept": list(map(str, done.kept)),
    }


def _own(target: Target) -> str:
    return listed(short_path(str(path)) for path in target.own)
