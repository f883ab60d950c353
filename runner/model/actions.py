"""What an agent does to files, in terms that are no one agent's."""

from collections.abc import Callable
from typing import NamedTuple


class FileWrite(NamedTuple):
    path: str
    text: str
    found: str | None = None
    """What the tool says that the file held, with `\\n` for each line's end."""


class FileEdit(NamedTuple):
    path: str
    old: tuple[str, ...]
    """The first of these that the file holds is replaced."""
    new: str
    everywhere: bool = False
    found: str | None = None


class ShellLine(NamedTuple):
    command: str


Action = FileWrite | FileEdit | ShellLine
OnAction = Callable[[Action, bool], None]
"""Is told of each action when it is asked for, and again, with true, if it succeeds."""
