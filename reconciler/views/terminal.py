"""Writing to the terminal. Colour is added here, after the text has been made harmless."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import click

from runner.model import printable

LABEL_WIDTH = 9
_COLOURS = {
    "green": ("OK", "create"),
    "red": ("FAIL", "LATE", "delete", "problem"),
    "yellow": ("SKIP", "PAUSED", "WAITING", "update", "rename", "warning"),
    "cyan": ("RUNNING",),
}
_COLOUR_OF = {meaning: colour for colour, meanings in _COLOURS.items() for meaning in meanings}


class Styled(str):
    """Text that is ready for the terminal."""


class Fact(NamedTuple):
    label: str
    text: str
    is_loud: bool = False
    sign: str = ""
    """`+` or `-`, for what an update adds or removes."""

    @property
    def lines(self) -> list[str]:
        return [line.strip() for line in self.text.split("\n") if line.strip()] or [""]


def styled(text: str, meaning: str = "", *, bold: bool = False, dim: bool = False) -> Styled:
    """`meaning` is a state, an action, `problem` or `warning`."""
    text = printable(text)
    if not _wants_colour():
        return Styled(text)
    return Styled(click.style(text, _COLOUR_OF.get(meaning), bold=bold or None, dim=dim or None))


def joined(*parts: str) -> Styled:
    return Styled("".join(part if isinstance(part, Styled) else printable(part) for part in parts))


def say(*lines: str, err: bool = False) -> None:
    say_all(lines or ("",), err=err)


def say_all(lines: Iterable[str], *, err: bool = False) -> None:
    click.echo("".join(f"{joined(line)}\n" for line in lines), nl=False, err=err)


def say_error(text: str) -> None:
    for line in text.split("\n"):
        say(*folded(line[: len(line) - len(line.lstrip())], line.lstrip()), err=True)


def say_json(value: Any) -> None:
    import json

    click.echo(json.dumps(value, indent=2))


def folded(lead: str, text: str, meaning: str = "", *, dim: bool = False) -> Iterator[Styled]:
    """`text` after `lead`, folded to the terminal with a hanging indent. A path is never cut."""
    indent, room = len(click.unstyle(lead)), width()
    pieces = [" ".join(printable(text).split("\n"))]
    if room and indent + len(pieces[0]) > room:
        from textwrap import wrap

        room = max(room - indent, 20)
        pieces = wrap(pieces[0], room, break_long_words=False, break_on_hyphens=False) or [""]
    for number, piece in enumerate(pieces):
        yield joined(" " * indent if number else lead, styled(piece, meaning, dim=dim))


def fact_lines(
    all_facts: Iterable[Fact], indent: str = "    ", column: int = LABEL_WIDTH
) -> Iterator[str]:
    for fact in all_facts:
        label, meaning = fact.label, "problem" if fact.is_loud else ""
        sign = styled(f"{fact.sign} ", "create" if fact.sign == "+" else "delete")
        for line in fact.lines:
            lead = joined(indent, styled(f"{label:<{column}}", meaning, dim=not fact.is_loud))
            yield from folded(joined(lead, sign) if fact.sign else lead, line, meaning)
            label = ""


def width() -> int | None:
    """None for a pipe, whose reader wants whole lines."""
    columns = os.environ.get("COLUMNS", "")
    return int(columns) if columns.isdecimal() else _terminal_width()


def confirm(question: str) -> bool:
    try:
        return click.confirm(question, err=True)
    except click.Abort:
        say()
        return False


def agrees(question: str) -> bool:
    if not has_person():
        say("Nothing was changed: there is no terminal to ask on. To agree, add --yes.", err=True)
        return False
    if not (agreed := confirm(question)):
        say("Nothing was changed.", err=True)
    return agreed


def has_person() -> bool:
    if sys.platform == "win32" and sys.stdin is not None:
        import ctypes
        import msvcrt

        # `isatty` says yes to NUL too.
        handle, mode = ctypes.c_void_p(msvcrt.get_osfhandle(0)), ctypes.c_ulong()
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(mode)))
    return sys.stdin is not None and sys.stdin.isatty()


@contextmanager
def working(text: str) -> Iterator[None]:
    """A spinner with the time so far, on a terminal only."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        progress.add_task(printable(text), total=None)
        yield


@cache
def _wants_colour() -> bool:
    refused = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return sys.stdout.isatty() and not refused


@cache
def _terminal_width() -> int | None:
    try:
        return os.get_terminal_size(sys.stdout.fileno()).columns or None
    except (OSError, ValueError):
        return None
