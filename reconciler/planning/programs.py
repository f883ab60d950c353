"""The programs that a job names. Only a shell can be sure of a shell line's, so those warn."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from functools import cache

from runner.model import Applied, Command, Job
from runner.model.keys import job_commands
from runner.process import as_written, find_program, plain_environment, words_of
from runner.workers import commands_of, worker_for

_PROGRAM = re.compile(r"(~/)?[\w./+-]+")
_FUNCTION_OR_REDIRECTION = re.compile(r"\s*(\w+\s*\(|\d[<>])")


def side_commands(job: Job) -> list[Command]:
    """Those around the work, which no `wrap` goes before."""
    return [each for key, each in job_commands(job).items() if key not in ("wrap", "command")]


def programs_needed(job: Job) -> list[str]:
    """The programs that the runner itself starts. A shell line's first word may be a builtin."""
    shells = [as_written(command)[0] for command in side_commands(job)]
    return list(dict.fromkeys([*job.wrap[:1], *worker_for(job).programs(), *shells]))


def programs_named(job: Job) -> list[str]:
    first_words = [word for command in commands_of(job) for word in words_of(command)[:1]]
    bare = [word for word in first_words if not os.path.dirname(word)]
    names = [*programs_needed(job), worker_for(job).agent_program(), *bare]
    return list(dict.fromkeys(filter(None, names)))


def first_words(job: Job) -> dict[str, bool]:
    """With whether a run needs each: an agent may do without, and a `wrap` may bring a PATH."""
    may_do = [job.command if job.wrap else None, *worker_for(job).reach().commands]
    must_do = [None if job.wrap else job.command, *side_commands(job)]
    words = {}
    for command in filter(None, (*may_do, *must_do)):
        first = next(iter(words_of(command)), "")
        if _PROGRAM.fullmatch(first) and not _FUNCTION_OR_REDIRECTION.match(str(command)):
            words[first] = command in must_do and "PATH" not in job.env
    return words


def unknown_first_words(applied: Applied) -> Iterator[tuple[str, bool]]:
    """PowerShell has too many words of its own to tell."""
    job = applied.job
    for word, is_needed in first_words(job).items() if sys.platform != "win32" else ():
        if word in applied.recorded.programs or word in programs_needed(job):
            continue
        if "/" in word:
            if not find_program(os.path.expanduser(word), job.workdir, plain_environment(applied)):
                yield word, is_needed
        elif not _is_the_shells_own(word):
            yield word, is_needed


@cache
def _is_the_shells_own(word: str) -> bool:
    lookup = ["/bin/sh", "-c", 'command -v "$1"', "sh", word]
    return not subprocess.run(lookup, env={"PATH": os.devnull}, capture_output=True).returncode
