"""A command as Task Scheduler holds it: a program and one string of arguments."""

import re
from collections.abc import Sequence
from subprocess import list2cmdline

from renderers.scheduler import SchedulerError

PROGRAM_LIMIT = 260
SCRIPT_HOST = (r"%SystemRoot%\System32\wscript.exe", "//B", "//E:JScript")
"""Runs a guard with no window, and says nothing if the script is missing."""

_WORD = re.compile(r'(?:\\[\\"]|"(?:\\[\\"]|[^"])*"?|[^ \t"])+')
_QUOTE = re.compile(r'(\\*)"')
_NOT_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_VARIABLE = re.compile(r"%.*%|\$\(Arg\d+\)", re.IGNORECASE)


def join(command: Sequence[str]) -> tuple[str, str]:
    return f'"{command[0]}"' if " " in command[0] else command[0], list2cmdline(command[1:])


def split(program: str, arguments: str) -> tuple[str, ...]:
    """By the rules of the C runtime, which are the ones that Python starts with."""
    if program.startswith('"') and program.endswith('"'):
        program = program[1:-1]
    words = (
        _QUOTE.sub(lambda run: "\\" * (len(run[1]) // 2) + '"' * (len(run[1]) % 2), word)
        for word in _WORD.findall(arguments)
    )
    return (program, *words)


def check(command: Sequence[str]) -> None:
    """Refuse a command that Task Scheduler would reject, or would change before starting it."""
    program, arguments = join(command)
    line = f"{program} {arguments}"
    fix = "choose a state_dir, and install heartbeats, in a folder without that in its path"
    if found := _NOT_XML.search(line):
        raise SchedulerError(f"Task Scheduler cannot hold {found[0]!a} in {line!a}", fix)
    if found := _VARIABLE.search(line):
        sign = "%" if found[0].startswith("%") else found[0]
        raise SchedulerError(
            f"Task Scheduler takes {sign} for a variable in `{line}`, and has no escape", fix
        )
    if (length := len(program.encode("utf-16-le")) // 2) > PROGRAM_LIMIT:
        raise SchedulerError(
            f"Task Scheduler allows {PROGRAM_LIMIT} characters for a program's path, and {program}"
            f" has {length}",
            "install heartbeats in a folder with a shorter path",
        )
