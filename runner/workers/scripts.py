"""The scripts that a job's commands run. An agent that could edit one could do anything."""

import os
import re
from collections.abc import Iterator, Sequence

from runner.model.job import Job
from runner.process.programs import words_of
from runner.workers.worker import commands_of

_SHELL = r"(ba|z|da|k)?sh"
_SHELL_OPTION = r"-.*|errexit|nounset|pipefail|xtrace"
_INTERPRETER = rf"(?i)({_SHELL}|python[\d.]*|py|node|deno|bun|tsx|ruby|perl|php|Rscript|pwsh|powershell|source|\.)(\.exe)?"  # noqa: E501
_PASSES_ON = {"env", "exec", "nice", "nohup", "time", "timeout", "uv", "poetry", "npx", "run"}
_STARTS_A_COMMAND = {"--", "!", "{", "if", "then", "else", "do", "while"}
_RECIPES = {"make": "Makefile", "just": "justfile", "npm": "package.json"}


def scripts_of(job: Job) -> list[str]:
    names = (name for command in commands_of(job) for name in _scripts(words_of(command)))
    paths = (os.path.join(job.workdir, os.path.expanduser(name)) for name in names)
    return [path for path in map(os.path.normpath, paths) if not os.path.isdir(path)]


def _scripts(words: Sequence[str]) -> Iterator[str]:
    folder = ""
    for role, word in _roles(words):
        if role == "folder":
            folder = os.path.join(folder, os.path.expanduser(word))
            continue
        for name in _scripts(words_of(word)) if role == "shell line" else [word]:
            # Both, since the `cd` may have ended with a subshell.
            yield from dict.fromkeys((name, os.path.join(folder, os.path.expanduser(name))))


def _roles(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Only a word in a program's place counts: `test -s out.md` names the agent's own output."""
    expecting = "program"
    for word in (word.removesuffix(":*") for word in words):
        if word in _STARTS_A_COMMAND or not word.strip(";&|("):
            expecting = "program"
        elif expecting in ("folder", "shell line"):
            yield expecting, word
            expecting = ""
        elif not expecting or word in _PASSES_ON or re.fullmatch(r"\w+=.*|\d+[smh]?", word):
            continue
        elif expecting == "shell's script" and re.fullmatch(_SHELL_OPTION, word):
            expecting = "shell line" if re.fullmatch(r"-[a-z]*c[a-z]*", word) else expecting
        elif word.startswith("-"):
            expecting = "" if word in ("-c", "-m", "-e") else expecting
        elif word == "cd":
            expecting = "folder"
        elif re.fullmatch(_INTERPRETER, program := os.path.basename(word)):
            expecting = "shell's script" if re.fullmatch(_SHELL, program) else "script"
        else:
            if word in _RECIPES:
                yield "script", _RECIPES[word]
            elif "*" not in word and (expecting != "program" or re.search(r"[/\\]|\.py$", word)):
                yield "script", word
            expecting = ""


def script_positions(words: Sequence[str]) -> Iterator[tuple[int, bool]]:
    """Where one command names what it runs, and whether as a program or as a script for one."""
    is_program = True
    for number, word in enumerate(words):
        if word in ("-c", "-m", "-e") and not (word == "-e" and words[number - 1].endswith("sh")):
            return
        if re.fullmatch(r"-.*|\w+=.*|\d+[smh]?", word) or (word == "run" and number):
            continue
        yield number, is_program
        name = os.path.basename(word)
        if is_program and re.fullmatch(_INTERPRETER, name):
            is_program = False
        elif name not in _PASSES_ON:
            return
