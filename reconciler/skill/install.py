"""Where each agent looks for the skill, and putting it there without harming the user's own."""

import os
import re
import shlex
import shutil
import sys
from enum import StrEnum
from hashlib import sha256
from importlib.resources import files
from itertools import count
from pathlib import Path
from typing import NamedTuple

from renderers.calls import write_file

AGENTS = {"claude": ("Claude Code", "/heartbeat"), "codex": ("Codex", "$heartbeat")}
"""Each one's name, and how its user calls the skill."""
_SEALED = re.compile(rb"(.*)<!-- heartbeats skill install: ([0-9a-f]+) -->\n", re.DOTALL)


class SkillAction(StrEnum):
    INSTALLED = "installed"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    REFUSED = "refused"


class Target(NamedTuple):
    agent: str
    path: Path
    action: SkillAction
    """What installing comes to."""
    own: tuple[Path, ...]
    """The user's files that the skill would replace, hide or clash with."""


def skill_text() -> bytes:
    """It ends in its own digest, by which a later install knows that nobody has edited it."""
    text = (files("reconciler.skill") / "SKILL.md").read_text(encoding="utf-8")
    if not shutil.which("heartbeats"):
        python = shlex.quote(Path(sys.executable).as_posix())
        text += (
            f"\nWhere `heartbeats` is not on the PATH, run `{python} -I -m reconciler` for it.\n"
        )
    body = os.fsencode(f"{text}\n")
    return body + f"<!-- heartbeats skill install: {_digest(body)} -->\n".encode()


def target_for(agent: str) -> Target:
    if agent == "claude":
        folder = _folder("CLAUDE_CONFIG_DIR", ".claude")
        rival = folder / "commands" / "heartbeat.md"
    else:
        folder = Path.home() / ".agents"
        rival = _folder("CODEX_HOME", ".codex") / "skills" / "heartbeat" / "SKILL.md"
    path = folder / "skills" / "heartbeat" / "SKILL.md"
    own = tuple(each for each in (path, rival) if os.path.lexists(each) and not _is_ours(each))
    if not _is_ours(path):
        return Target(agent, path, SkillAction.INSTALLED, own)
    is_current = path.read_bytes() == skill_text()
    return Target(agent, path, SkillAction.UNCHANGED if is_current else SkillAction.UPDATED, own)


def install(target: Target) -> list[Path]:
    """Returns where the user's own files have been moved to."""
    # The rival may be the same file, through a linked folder.
    kept = [_set_aside(path) for path in target.own if os.path.lexists(path)]
    if target.action is not SkillAction.UNCHANGED:
        write_file(Path(os.path.realpath(target.path)), skill_text(), 0o644)
    return kept


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).expanduser().absolute()


def _is_ours(path: Path) -> bool:
    content = path.read_bytes().replace(b"\r\n", b"\n") if path.is_file() else b""
    sealed = _SEALED.fullmatch(content)
    return bool(sealed and sealed[2].decode() == _digest(sealed[1]))


def _digest(body: bytes) -> str:
    return sha256(body).hexdigest()[:16]


def _set_aside(path: Path) -> Path:
    names = (path.with_name(f"{path.name}.old{number or ''}") for number in count())
    return path.rename(next(name for name in names if not os.path.lexists(name)))
