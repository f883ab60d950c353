"""What a shell line needs in order to run unconfined: rules, and paths to read and write."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from runner.model.refusal import Grant, GrantKey
from runner.workers.claude import utilities
from runner.workers.claude.forms import Form, syntax_in
from runner.workers.claude.narrowest import (
    can_be_spelled_out,
    grants_for,
    is_writer,
    risk_of_settings,
)
from runner.workers.claude.rules import SHELLS
from runner.workers.claude.shell import Part, Token, parts_of
from runner.workers.claude.spelling import Spelling
from runner.workers.paths import located

_WITH_A_PROGRAM = ("sed", "awk", "jq")
_WITH_A_SEPARATOR = ("cut", "sort", "paste", "column")


class Needs:
    def __init__(self, spelling: Spelling, is_listed: Callable[[str], bool]) -> None:
        self._spelling, self._is_listed = spelling, is_listed
        self.grants: list[Grant] = []
        self.glue: list[Grant] = []
        """For the commands that need no rule once the job has a shell."""
        self.reads: list[Path] = []
        self.writes: list[Path] = []
        self.has_no_rule = False

    def add(self, line: str, folder: Path, *, is_powershell: bool) -> None:
        parts = parts_of(line, is_powershell=is_powershell)
        if parts is None:
            self.has_no_rule = True
            return
        form, settings, declarations = syntax_in(line, is_powershell=is_powershell)
        has_moved = False
        for part in parts:
            words = [token.text for token in part.tokens]
            self._redirect(part, folder)
            if words:
                start, end = part.tokens[0].start, part.tokens[-1].end
                written = line.encode()[start:end].decode()
                self._command(part.tokens, folder, settings.get(start, ""), written)
                self._files(part.tokens[list(utilities.layers(words))[-1] :], folder)
            if words[:1] == ["cd"]:
                entered = next(iter(self._paths(part.tokens[1:], folder)), self._spelling.home)
                has_moved, folder = has_moved or entered != folder, entered
                self.reads.append(entered)
        # After a `cd`, Claude Code trusts no path that is written to, and no repository.
        if form is Form.NONE or (has_moved and any(map(_depends_on_folder, parts))):
            self.has_no_rule = True
        elif form is Form.WHOLE:
            self.has_no_rule |= not can_be_spelled_out(line.strip())
            rule = f"{SHELLS[0]}({line.strip()})"
            self.grants.append(Grant(GrantKey.ALLOW, rule, risk_of_settings(line)))
        else:
            self.has_no_rule |= not all(map(can_be_spelled_out, declarations))
            self.grants += [
                Grant(GrantKey.ALLOW, f"{SHELLS[0]}({each})", risk_of_settings(each))
                for each in declarations
            ]

    def _redirect(self, part: Part, folder: Path) -> None:
        self.has_no_rule |= not all(map(_is_literal, (*part.reads, *part.writes)))
        # Claude Code takes no rule for a redirection to either of these.
        self.has_no_rule |= any(token.text.startswith(("~", "/dev/std")) for token in part.writes)
        self.reads += self._paths(part.reads, folder)
        self.writes += self._paths(filter(_is_a_file, part.writes), folder)

    def _command(self, tokens: list[Token], folder: Path, settings: str, written: str) -> None:
        words = [token.text for token in tokens]
        is_glue = utilities.opens_no_file(words) and not settings
        if is_glue and (all(map(_is_literal, tokens)) or words[0] in ("echo", "printf")):
            self.glue.append(Grant(GrantKey.ALLOW, words[0]))
        elif settings or not self._is_listed(" ".join(self._spelling.of(words, folder))):
            grants = grants_for(self._from_workdir(words, folder), settings, written)
            self.has_no_rule |= grants is None or tokens[0].is_computed
            self.grants += grants or ()

    def _from_workdir(self, words: list[str], folder: Path) -> list[str]:
        """A rule names a script from the workdir, wherever the agent stood."""
        words, workdir = list(words), self._spelling.workdir
        for number, spelled in self._spelling.changes(words, folder).items():
            if folder != workdir or os.path.isabs(words[number]):
                is_inside = Path(spelled).is_relative_to(workdir)
                relative = Path(spelled).relative_to(workdir).as_posix() if is_inside else ""
                words[number] = f"./{relative}" if relative else spelled
        return words

    def _files(self, tokens: list[Token], folder: Path) -> None:
        words = [token.text for token in tokens]
        program = utilities.program_of(words)
        if program.startswith("git") or utilities.opens_no_file(words):
            return
        named = [tokens[number] for number in utilities.operands(words)]
        if program in _WITH_A_PROGRAM:
            named = named[1:]
        elif program in _WITH_A_SEPARATOR:
            named = [token for token in named if token.text != "/"]
        elif program == "find":
            options = [token.start for token in tokens if token.text.startswith("-")]
            named = [token for token in named if not options or token.start < options[0]]
            self.has_no_rule |= not utilities.only_looks(words)
        if is_writer(words):
            # Claude Code lets no rule cover a pattern here, nor an option of `cp` or `mv`.
            has_options = program in utilities.PLACING and len(named) < len(tokens) - 1
            self.has_no_rule |= has_options or any(map(_is_unknown, named))
            paths = self._paths(filter(_is_a_file, named), folder)
            # To it, the source of a copy is written to as well.
            self.has_no_rule |= program == "cp" and not all(
                path.is_relative_to(self._spelling.workdir) for path in paths[:-1]
            )
            self.writes += paths[-1:] if program == "cp" else paths
        elif utilities.only_looks(words):
            # A rule for the whole line would open whatever file the variable names.
            self.has_no_rule |= any(token.is_computed for token in named)
            self.reads += self._paths(named, folder)

    def _paths(self, tokens: Iterable[Token], folder: Path) -> list[Path]:
        """A pattern stands for the folder that it searches."""
        home = self._spelling.home
        names = (
            fixed_part(token.text) if token.is_pattern else token.text
            for token in tokens
            if not token.is_computed and token.text != os.devnull
        )
        return [Path(os.path.realpath(located(name, folder, home))) for name in names]


def fixed_part(pattern: str) -> str:
    return re.sub(r"(?s)[^/]*[*?\[{].*", "", pattern) or "."


def _is_literal(token: Token) -> bool:
    return not (token.is_pattern or token.is_computed)


def _is_unknown(token: Token) -> bool:
    return token.is_computed or (token.is_pattern and re.search(r"[*?\[]", token.text) is not None)


def _is_a_file(token: Token) -> bool:
    return not re.fullmatch(r"\d|-|/dev/(null|stdout|stderr)", token.text)


def _depends_on_folder(part: Part) -> bool:
    words = [token.text for token in part.tokens]
    if not words:
        return any(map(_is_a_file, part.writes))
    words = words[list(utilities.layers(words))[-1] :]
    return words[0] == "git" or is_writer(words)
