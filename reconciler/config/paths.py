"""Paths in the file, made absolute for one system. Nothing here looks at the disk."""

import glob
import ntpath
import os
import posixpath
import re
from pathlib import Path

from reconciler.config.problems import BadValue

_HOME = re.compile(r"(~|\$HOME|\$\{HOME\}|%USERPROFILE%)(?=[/\\]|$)")
_VARIABLE = re.compile(r"\$\{\w+\}|(?:^|[/\\])(?:\$[A-Z_]+|%[A-Za-z_]+%)(?:[/\\]|$)")
_DRIVE = re.compile(r"[A-Za-z]:([/\\]|$)")
_RECORDED_PATH = ("$PATH", "${PATH}", "%PATH%")
_ELSEWHERE = "Write a relative path or one under `~`, or move it under `overrides` for {}."


class Paths:
    def __init__(self, system: str) -> None:
        self.system = system
        self.windows = system == "windows"
        self.syntax = ntpath if self.windows else posixpath

    def absolute(self, text: str, base: str) -> str:
        home, rest = self._split_home(text)
        if not home and rest.startswith("~"):
            rest = os.path.expanduser(rest)
            if rest.startswith("~"):
                raise BadValue("names no user's home folder", "Write `~/` for your own.")
        path: str = self.syntax.normpath(self.syntax.join(base, home + rest))
        return path

    def program(self, text: str, base: str) -> str:
        """A name without a folder is left for `PATH` to find."""
        return self.absolute(text, base) if re.search(r"[/\\]", text) else text

    def pattern(self, text: str) -> str:
        home, rest = self._split_home(text)
        pattern = glob.escape(home) + rest
        return pattern.replace("\\", "/") if self.windows else pattern

    def search_path(self, text: str, base: str) -> list[str]:
        if not self.windows and (";" in text or _DRIVE.match(text)):
            raise self._foreign()
        return [
            "$PATH" if folder in _RECORDED_PATH else self.absolute(folder, base)
            for folder in map(str.strip, text.split(self.syntax.pathsep))
            if folder
        ]

    def _split_home(self, text: str) -> tuple[str, str]:
        """The home folder, if the path starts there, and the rest."""
        home = _HOME.match(text)
        rest = text[home.end() :] if home else text
        if _VARIABLE.search(rest):
            raise BadValue("has a variable, which paths do not expand", "Write it out, or use `~`.")
        if self.windows:
            if re.match(r"[/\\](?![/\\])|[A-Za-z]:(?![/\\])", text) or ":" in text[2:]:
                reason = "is not a full Windows path, and this is Windows"
                raise BadValue(reason, _ELSEWHERE.format("`macos` or `linux`"))
        elif "\\" in text or _DRIVE.match(text):
            raise self._foreign()
        return os.path.expanduser("~") if home else "", rest

    def _foreign(self) -> BadValue:
        fix = "Forward slashes work everywhere. " + _ELSEWHERE.format("`windows`")
        return BadValue(f"is a Windows path, and this is {self.system}", fix)


def portable_path(path: str, base: str | None = None) -> str:
    """An absolute path as a file that is shared between machines should have it."""
    for start, prefix in ((base, ""), (str(Path.home()), "~/")):
        if start and Path(path).is_relative_to(start):
            rest = Path(path).relative_to(start).as_posix()
            if rest == ".":
                return "~/" if prefix else "."
            return (prefix or ("./" if re.match(r"[~$%-]", rest) else "")) + rest
    return path
