"""Which commands would be a way out of the sandbox for whatever the agent writes. Pure."""

import os
import re

from problems import Problem
from runner.process.programs import words_of

_INTERPRETERS = r"(ba|z|da|k|fi)?sh|python[\d.]*|node|ruby|perl|php|Rscript|pwsh|lua"
_RUN_THE_WORKDIR = """
    make just cmake ninja npm npx pnpm yarn bun deno tsx pip pip3 pipx uv uvx poetry tox nox pytest
    cargo go mvn gradle gradlew dotnet bundle rake composer pre-commit terraform docker podman
    env xargs timeout nice nohup time sudo eval exec source . awk sed find
"""
_CHANGE_FILES = "cat cp mv rm rmdir ln tee dd touch mkdir chmod tar unzip rsync curl wget"
_INSIDE = "Remove it: every command already runs inside, and `network` opens hosts to it."


def why_it_may_not_leave(command: str) -> Problem | None:
    program, *rest = [word for word in words_of(command.replace(":*", " *")) if word] or ["*"]
    name = os.path.basename(program)
    named = [word for word in rest if "*" not in word]
    if "*" in program or re.search(r"[;&|<>`]|\$\(", command):
        return Problem("is not one command", "Name each command that must leave the sandbox.")
    if name == "git" and rest[:1] not in (["push"], ["fetch"], ["ls-remote"]):
        fix = "Git works inside. Only `git push`, `git fetch` and `git ls-remote` may leave."
        return Problem("could run what the agent wrote", fix)
    if name in ("gh", "glab") and named[:1] != ["api"] and not named[1:]:
        return Problem("could run what the agent wrote", f"Name one use, as in `{name} pr create`.")
    has_script = bool(rest) and re.fullmatch(r"[^-*][^*]*", rest[0])
    if name in _RUN_THE_WORKDIR.split() or (re.fullmatch(_INTERPRETERS, name) and not has_script):
        return Problem("could run what the agent wrote", _INSIDE)
    if name in _CHANGE_FILES.split():
        return Problem("could change any file of yours", _INSIDE)
    return None
