"""An argument list as the command of a crontab line, which cron reads first and then a shell."""

import re
import shlex
from functools import cache

from renderers.scheduler import SchedulerError

# A run keeps its own records, and cron would mail whatever it printed.
_SILENCE = " >/dev/null 2>&1"
# BusyBox's cron cuts a line at any #, even inside quotes.
_HASH = "\"$(printf '\\43')\""

_BEFORE_COMMENT = re.compile(r"""(?:[^'"\\#]+|'[^']*'|"(?:\\.|[^"\\])*"|\\.|(?<!\s)#|[^#])*""")
_BEFORE_INPUT = re.compile(r"(?:[^\\%]+|\\.?)*")
_QUOTED = re.compile(r"""'[^']*'|"[^"$`\\]*"|\\.""")
_LITERAL = rf"[\w@%+=:,./-]|{_QUOTED.pattern}"
_WORD = re.compile(f"(?:{_LITERAL})+")
_ONLY_WORDS = re.compile(rf"((?:{_LITERAL}|[ \t])+)>\s*/dev/null\s+2>&1")


def write_command(arguments: tuple[str, ...]) -> str:
    for argument in arguments:
        if re.search(r"[\n\r\0]", argument):
            raise SchedulerError(
                f"a crontab line cannot hold the line break or NUL in {argument!r}",
                "move the folder or choose another scheduler",
            )
    return " ".join(map(_quote, arguments)) + _SILENCE


def _quote(argument: str) -> str:
    # Crons disagree on whether they strip the backslash from \% and \\. So a % goes outside
    # the quotes, where the shell reads it alike either way, and no two backslashes touch.
    pieces = re.findall(r"[%#]|[^%#\\]*\\|[^%#\\]+", argument) or [""]
    return "".join({"%": r"\%", "#": _HASH}.get(piece) or shlex.quote(piece) for piece in pieces)


def split_comment(text: str) -> tuple[str, str]:
    """What follows a line's times, as its command and its trailing comment."""
    command = _prefix(_BEFORE_COMMENT, text)
    return command.rstrip(" \t"), text[len(command) + 1 :].strip()


def split_input(text: str) -> tuple[str, str]:
    """What cron gives to the shell, and the rest, from the first bare %, which is its input."""
    line = _prefix(_BEFORE_INPUT, text)
    return re.sub(r"\\([\\%])", r"\1", line), text[len(line) :]


@cache
def read_arguments(shell_line: str) -> tuple[str, ...] | None:
    """The argument list, if the line means no more than one that `write_command` wrote."""
    if not (match := _ONLY_WORDS.fullmatch(shell_line.replace(_HASH, "'#'"))):
        return None
    return tuple(_QUOTED.sub(_unquote, word) for word in _WORD.findall(match[1]))


def _unquote(match: re.Match[str]) -> str:
    piece = match[0]
    return piece[1] if piece[0] == "\\" else piece[1:-1]


def _prefix(pattern: re.Pattern[str], text: str) -> str:
    match = pattern.match(text)
    return match[0] if match else ""
