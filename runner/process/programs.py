"""From a command in the file to the arguments that start it."""

import os
import re
import sys
from collections.abc import Mapping, Sequence

from runner.model.job import Command
from runner.process import powershell

SH = "/bin/sh"
POWERSHELL = ("powershell", "-NoProfile", "-NonInteractive", "-Command")
_SETS_E = re.compile(r"\bset +(?:[-+]\w+ +)*-(?:[a-z]*e|o +errexit)")
_CMD_WOULD_INTERPRET = set('%^&|<>"!\r\n')


def arguments_of(command: Command) -> Sequence[str]:
    if not isinstance(command, str):
        return command
    if sys.platform == "win32":
        return [*POWERSHELL, powershell.checked(command)]
    *shell, line = as_written(command)
    if is_plain_sh(line) or not _has_several_programs(line):
        return [*shell, line]
    from runner.process.sh.checks import checked

    return [*shell, checked(line, SH)]


def as_written(command: Command) -> Sequence[str]:
    """The arguments without the checks that are added to a shell line: for showing."""
    if not isinstance(command, str):
        return command
    if sys.platform == "win32":
        return [*POWERSHELL, command]
    # `-e` reaches what the checks cannot: the lines of a file that `.` reads.
    return [SH, "-ec" if "\n" in command.strip() else "-c", command]


def as_plain_sh(command: str) -> str:
    """Spelled so that it means here what it meant to another tool's `sh -c`."""
    if not _has_several_programs(command):
        return command
    if _SETS_E.search(command):
        import shlex

        return f"exec {SH} -c {shlex.quote(command)}"
    return f"set +e\n{command}" if "\n" in command.strip() else f"set +e; {command}"


def is_plain_sh(line: str) -> bool:
    return line.startswith(("set +e\n", "set +e;")) and not _SETS_E.search(line)


def _has_several_programs(line: str) -> bool:
    unquoted = re.sub(r"""\\.|'[^']*'|"[^"`$\\]*"|[<>]&""", "", line.strip())
    # Where quotes nest, only a full reading can tell.
    return any(
        sign in (line.strip() if '"' in unquoted or "#" in line else unquoted) for sign in "|;&\n`("
    )


def find_program(name: str, workdir: str, environment: Mapping[str, str]) -> str | None:
    """Where the job would find it: by its own PATH and folder, never by ours."""
    folders = [""] if os.path.dirname(name) else environment["PATH"].split(os.pathsep)
    endings = [""]
    if sys.platform == "win32":
        # npm puts a shell script with no ending beside each `.cmd`, and Windows cannot start it.
        endings = environment.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").lower().split(";")
        endings = [""] if name.lower().endswith(tuple(endings)) else endings
    for folder in folders:
        for ending in endings:
            path = os.path.normpath(os.path.join(workdir, folder, name + ending))
            if os.path.isfile(path) and os.access(path, os.X_OK):
                return path
    return None


def startable(arguments: Sequence[str], workdir: str, environment: Mapping[str, str]) -> list[str]:
    """The arguments with the program's full path. Raises OSError if they cannot be passed."""
    program = find_program(arguments[0], workdir, environment)
    if program is None:
        raise FileNotFoundError(2, "no such program, or it is not executable")
    if sys.platform == "win32" and program.lower().endswith((".cmd", ".bat")):
        # A path is quoted only if it has a space.
        exposed = "".join(arguments[1:]) + ("" if " " in program else program)
        if signs := _CMD_WOULD_INTERPRET.intersection(exposed):
            raise OSError(
                22,
                f"it is a batch file, and cmd.exe would act on the {min(signs)!r} in its command"
                " line; name the .exe that it starts instead",
            )
    return [program, *arguments[1:]]


def without_console(python: str) -> str:
    """On Windows, the interpreter beside this one that opens no window."""
    windowless = os.path.join(os.path.dirname(python), "pythonw.exe")
    return windowless if sys.platform == "win32" and os.path.exists(windowless) else python


def words_of(command: Command) -> list[str]:
    """Near enough to a shell's reading to tell programs from their arguments."""
    if not isinstance(command, str):
        return list(command)
    import shlex

    lexer = shlex.shlex(command.replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if os.name == "nt":
        lexer.escape = ""
    try:
        return list(lexer)
    except ValueError:
        return command.split()
