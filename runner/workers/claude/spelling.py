"""One spelling for each program and script, so that a rule names a file however it is written."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from runner.process.programs import find_program, words_of
from runner.workers.claude.rules import SHELLS, command_of, rules_for
from runner.workers.paths import located
from runner.workers.scripts import script_positions


class Spelling(NamedTuple):
    workdir: Path
    home: Path
    path: str
    """The job's `PATH`."""

    def changes(self, words: Sequence[str], folder: Path) -> dict[int, str]:
        """By position: a program on the PATH by its name, any other file by its full path."""
        changes = {}
        for number, is_program in script_positions(words):
            word = words[number]
            has_folder = bool(os.path.dirname(word))
            is_script = not is_program and ("." in word or os.path.isfile(self.workdir / word))
            if (has_folder or is_script) and not word.startswith(("*", "$")):
                file = located(word, folder, self.home)
                is_on_path = is_program and self._found(file.name) == file
                changes[number] = file.name if is_on_path else file.as_posix()
        return changes

    def _found(self, name: str) -> Path | None:
        environment: Mapping[str, str] = {"PATH": self.path}
        program = find_program(name, str(self.workdir), environment)
        return located(program, self.workdir, self.home) if program else None

    def of(self, words: Sequence[str], folder: Path) -> list[str]:
        changes = self.changes(words, folder)
        return [changes.get(number, word) for number, word in enumerate(words)]

    def rules(self, items: Iterable[str]) -> Iterator[str]:
        """The items that name a file, as rules that have it in our spelling."""
        for form in _forms(items):
            words = words_of(form)
            for number, spelled in self.changes(words, self.workdir).items():
                written = "|".join(
                    re.escape(mark + words[number] + mark) for mark in ("'", '"', "")
                )
                if found := re.search(rf"(?<!\S)({written})(?!\S)", form):
                    quoted = spelled if "*" in words[number] else shlex.quote(spelled)
                    form = form[: found.start()] + quoted + form[found.end() :]
            if words_of(form) != words:
                yield f"{SHELLS[0]}({form})"

    def patterns(self, items: Iterable[str]) -> list[str]:
        """For each command in the items, an expression that its words match, joined by spaces."""
        commands = (command for form in _forms(items) for command in _commands_in(words_of(form)))
        return [_pattern_for(" ".join(self.of(words, self.workdir))) for words in commands]


def _pattern_for(command: str) -> str:
    arguments = "( .*)?" if command.endswith(" *") else ""
    return "(?s)" + ".*".join(map(re.escape, command.removesuffix(" *").split("*"))) + arguments


def _forms(items: Iterable[str]) -> Iterator[str]:
    commands = filter(None, map(command_of, rules_for(items, SHELLS[:1])))
    return (re.sub(r":\*$", " *", command) for command in commands)


def _commands_in(words: list[str]) -> Iterator[list[str]]:
    """Without their variables and redirections, as the agent's line is read."""
    command: list[str] = []
    is_redirected = False
    for word in (*words, ";"):
        if word and not word.strip(";&|()"):
            yield from [command] if command else ()
            command, is_redirected = [], False
        elif re.fullmatch(r"&?[<>]+&?", word):
            command = command[:-1] if command[-1:] == ["2"] else command
            is_redirected = True
        elif not is_redirected and (command or not re.match(r"\w+=", word)):
            command.append(word)
