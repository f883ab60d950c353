"""A path in a shell starts at the current folder; in the file, at the file or at `workdir`."""

import glob
import ntpath
import os
import re
import shlex
from pathlib import Path
from typing import Any

from reconciler.config.paths import portable_path
from reconciler.config.rules import SKILL_NAME
from runner.model.keys import JOB_KEYS, Type, keys_of
from runner.process import words_of

_PROGRAM = re.compile(r"[\w.-]+(/[\w.-]+)+(?=[\s;|&]|$)")
_NOT_RELATIVE = re.compile(r"~|\$\{?(HOME|PATH)\b|%\w+%")


def workdir_for(fields: dict[str, Any], inherited: str, file_folder: str) -> str | None:
    """The `workdir` to write, if any. A job runs where it was added, unless told otherwise."""
    here = os.getcwd()
    if typed := fields.get("workdir"):
        return _moved(typed, file_folder)
    if here == inherited:
        return None
    is_chosen = inherited != file_folder
    # An agent may edit its whole workdir, which a stray `add` must not make the home folder.
    is_too_wide = "command" not in fields and Path.home().resolve().is_relative_to(here)
    if (is_chosen or is_too_wide) and not _commands_need_this_folder(fields, inherited):
        return None
    return portable_path(here, file_folder)


def rebased(fields: dict[str, Any], workdir: str) -> dict[str, Any]:
    """The fields with each path as seen from `workdir`."""

    def moved(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [moved(key, item) for item in value]
        if not isinstance(value, str) or not value.strip():
            return value
        row = JOB_KEYS[key]
        if row.is_command or row.type is Type.GRANTS:
            return _moved_program(value, workdir)
        if row.type is Type.GLOBS:
            return _moved_pattern(value, workdir)
        if row.type is Type.SEARCH_PATH:
            folders = filter(None, value.split(os.pathsep))
            return os.pathsep.join(_moved(folder, workdir) for folder in folders)
        if row.type is Type.PROGRAM:
            path = _moved(value, workdir) if os.path.dirname(value) else None
            return value if path is None else path if "/" in path else f"./{path}"
        is_path = row.is_path or (row.type is Type.SKILL and not SKILL_NAME.match(value))
        return _moved(value, workdir) if is_path and key != "workdir" else value

    return {key: moved(key, value) for key, value in fields.items()}


def _is_kept(text: str) -> bool:
    """It means the same from any folder, or is for a Windows machine that shares the file."""
    return bool(_NOT_RELATIVE.match(text) or (os.name != "nt" and ntpath.splitdrive(text)[0]))


def _moved(text: str, base: str) -> str:
    if _is_kept(text):
        return text
    # The shell follows a link before it goes up; the file's reader does not.
    absolute = os.path.realpath if ".." in Path(text).parts else os.path.abspath
    return portable_path(absolute(text), base)


def _moved_pattern(text: str, workdir: str) -> str:
    if _is_kept(text) or os.path.isabs(text):
        return text
    ups = re.match(r"(\.\.?(/|$))*", text)
    assert ups
    start, rest = glob.escape(portable_path(os.path.abspath(ups[0]), workdir)), text[ups.end() :]
    return rest or start if start == "." else f"{start.rstrip('/')}/{rest}".rstrip("/")


def _moved_program(line: str, workdir: str) -> str:
    """The rest of a command is the command's own business, and is read in `workdir`."""
    found = _PROGRAM.match(line)
    if not found or not _is_only_here(found[0], workdir):
        return line
    return shlex.quote(os.path.abspath(found[0])) + line[found.end() :]


def _commands_need_this_folder(fields: dict[str, Any], workdir: str) -> bool:
    # Where notices go says nothing about where the work is.
    lines = (fields.get(key) for key in keys_of(Type.COMMAND) if key != "notify_command")
    words = (word for line in lines if line for word in words_of(line))
    return any(word == "." or _is_only_here(word, workdir) for word in words)


def _is_only_here(word: str, workdir: str) -> bool:
    return os.path.lexists(word) and not os.path.lexists(os.path.join(workdir, word))
