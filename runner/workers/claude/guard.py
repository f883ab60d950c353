"""Our own look at each shell line, for what Claude Code's rules let through.

Those approve any command that they take for read-only, compare a script by its spelling, and do
not see what a folder holds. The guard only ever refuses: the rules still judge all that it passes.
"""

import glob
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from runner.workers.claude import utilities
from runner.workers.claude.fence import Fence
from runner.workers.claude.places import Places
from runner.workers.claude.shell import Part, Token, parts_of
from runner.workers.paths import located
from runner.workers.worker import Reach

_USE_FILE_TOOLS = "Look at files with the Read, Glob and Grep tools."


class Objection(NamedTuple):
    reason: str
    """For the agent."""
    is_trivial: bool = False
    """It only meant to look at what it may see, so nothing is left undone."""
    path: Path | None = None
    command: str = ""
    """The path that is shut, or the command that is denied."""


class Guard:
    def __init__(self, fence: Fence, reach: Reach, extra_folders: Sequence[Path]) -> None:
        self._spelling, self._is_unfenced = fence.spelling, reach.is_unfenced
        self._workdir, self._home, _ = fence.spelling
        self._allowed = fence.spelling.patterns(fence.allow)
        self._denied = fence.spelling.patterns(fence.deny)
        self._allows_all = reach.is_unfenced or "*" in reach.commands
        self._extra_folders = [Path(os.path.realpath(folder)) for folder in extra_folders]
        roots = (self._workdir, self._home)
        self._closed = Places(fence.deny, "Read", *roots)
        self._read_only = Places(fence.deny, "Edit", *roots)
        self._readable = Places(fence.allow, "Read", *roots)
        self._editable = Places(fence.allow, "Edit", *roots)

    def judge(self, line: str, folder: Path, *, is_powershell: bool) -> Objection | str:
        """The line to run, with its scripts spelled as the rules have them."""
        parts = parts_of(line, is_powershell=is_powershell)
        if parts is None:
            return line if self._allows_all else Objection("Write this as plain commands.")
        folders = [Path(os.path.realpath(folder))]
        refusals: list[Objection] = []
        respelled: dict[Token, str] = {}
        for part in parts:
            words = [token.text for token in part.tokens]
            refusals += self._refusals(part, folders)
            if not self._allows_all:
                respelled |= self._respelled(part.tokens, folders[-1])
            if words[:1] == ["cd"]:
                entered = self._paths(part.tokens[1:][-1:], folders[-1:]) or [self._home]
                is_sure = part.is_certain and os.path.isdir(entered[-1])
                folders = [*([] if is_sure else folders), Path(os.path.realpath(entered[-1]))]
        if refusals:
            return min(refusals, key=lambda refusal: refusal.is_trivial)
        return _with(respelled, line, is_powershell=is_powershell)

    def _refusals(self, part: Part, folders: list[Path]) -> Iterator[Objection]:
        yield from self._reading(self._paths(part.reads, folders))
        yield from self._writing(self._paths(part.writes, folders))
        if not part.tokens:
            return
        words = [token.text for token in part.tokens]
        starts = list(utilities.layers(words))
        if any(self._is_denied(words, folder) for folder in folders):
            yield Objection(
                f"`{shlex.join(words)}` is denied to this job.", command=shlex.join(words)
            )
        for folder in folders:
            yield from self._reaching(part.tokens[starts[-1] :], folder)
        spelled = self._spelling.of(words, folders[-1])
        if not self._allows_all and not any(is_among(self._allowed, spelled[n:]) for n in starts):
            yield from self._unlisted(part.tokens, folders)

    def _is_denied(self, words: list[str], folder: Path) -> bool:
        spelled = self._spelling.of(words, folder)
        for start in (*utilities.layers(words), *utilities.scripts_run(words)):
            behind_link = os.path.realpath(spelled[start]) if "/" in spelled[start] else ""
            for name in filter(None, (spelled[start], behind_link, os.path.basename(words[start]))):
                if is_among(self._denied, [name, *spelled[start + 1 :]]):
                    return True
        return False

    def _unlisted(self, tokens: list[Token], folders: list[Path]) -> Iterator[Objection]:
        words = [token.text for token in tokens]
        is_plain = not any(token.is_pattern or token.is_computed for token in tokens)
        if utilities.opens_no_file(words) and (is_plain or words[0] in ("echo", "printf")):
            return
        reason = f"`{utilities.program_of(words)}` is not among this job's commands as written."
        if not utilities.only_looks(words):
            yield Objection(reason)
            return
        paths = self._paths([tokens[number] for number in utilities.operands(words)], folders)
        strays = any(os.path.exists(path) and not self._may_read(path) for path in paths)
        yield Objection(f"{reason} Nothing was run. {_USE_FILE_TOOLS}", is_trivial=not strays)

    def _may_read(self, path: Path) -> bool:
        is_own = Path(os.path.realpath(path)).is_relative_to(self._workdir)
        return (is_own or path in self._readable) and path not in self._closed

    def _reaching(self, tokens: list[Token], folder: Path) -> Iterator[Objection]:
        """What a well-known program would reach by way of a pattern or a folder."""
        words = [token.text for token in tokens]
        program = utilities.program_of(words)
        named = [tokens[number] for number in utilities.operands(words)]
        paths = self._paths(named, [folder])
        if program in utilities.PLACING and len(named) > 1:
            paths, target = self._source_and_target(tokens, named, folder)
            yield from self._placing(paths, target)
        if program in (*utilities.MOVING, *utilities.REMOVING):
            yield from self._taking(paths)
        elif program in utilities.CREATING:
            yield from self._writing(paths)
        elif utilities.reads_folders(words):
            searched = paths if any(map(os.path.exists, paths)) else []
            if not searched and program not in utilities.PLACING:
                searched = [folder]
            yield from self._reading(list(filter(None, map(self._closed.first_within, searched))))
        elif utilities.reads_files(words):
            yield from self._reading(paths)

    def _source_and_target(
        self, tokens: list[Token], named: list[Token], folder: Path
    ) -> tuple[list[Path], Path]:
        target = named[-1]
        for option, following in zip(tokens, [*tokens[1:], target], strict=True):
            if re.fullmatch(r"-[A-Za-z]*t|--target-directory", option.text):
                target = following
            elif found := re.fullmatch(r"--target-directory=(.+)", option.text):
                target = option._replace(text=found[1])
        sources = [token for token in named if token is not target]
        paths, place = self._paths(sources, [folder]), self._paths([target], [folder])[-1]
        merges = any(re.fullmatch(r"-[A-Za-z]*T|--no-target-directory", t.text) for t in tokens)
        if merges or any(token.text.endswith("/.") for token in sources):
            paths += [inside for path in paths for inside in path.glob("*")]
        return paths, place

    def _placing(self, sources: list[Path], target: Path) -> Iterator[Objection]:
        for source in sources:
            place = Path(os.path.realpath(target), source.name) if os.path.isdir(target) else target
            below = [each for each in self._read_only.fixed_below(place) if _holds(source, each)]
            yield from self._writing([place])
            if below:
                yield Objection(
                    f"{place / below[0]} is read-only to this job.", path=place / below[0]
                )

    def _taking(self, paths: list[Path]) -> Iterator[Objection]:
        yield from self._reading(paths)
        yield from self._writing([path for path in paths if not os.path.islink(path)])
        for path in paths:
            for below in (*self._read_only.fixed_below(path), *self._closed.fixed_below(path)):
                if _holds(path, below):
                    yield Objection(
                        f"{path} holds {below}, which must stay where it is.", path=path / below
                    )

    def _reading(self, paths: list[Path]) -> Iterator[Objection]:
        for path in paths:
            if path in self._closed:
                yield Objection(
                    f"This would read {path}, which is closed. {_USE_FILE_TOOLS}", path=path
                )

    def _writing(self, paths: list[Path]) -> Iterator[Objection]:
        for path in paths:
            # Claude Code lets a command write in any of the user's `additionalDirectories`.
            is_extra = any(map(path.is_relative_to, self._extra_folders)) and not self._is_unfenced
            if path in self._read_only or (is_extra and path not in self._editable):
                yield Objection(f"{path} is read-only to this job.", path=path)

    def _paths(self, tokens: Sequence[Token], folders: list[Path]) -> list[Path]:
        paths = []
        for folder in folders:
            for token in tokens:
                names = []
                if token.is_pattern:
                    pattern = re.sub(r"\{.*\}", "*", token.text).replace("[^", "[!")
                    pattern = re.sub("^~", lambda _: glob.escape(str(self._home)), pattern)
                    names = glob.glob(pattern, root_dir=folder, include_hidden="{" in token.text)
                paths += [located(name, folder, self._home) for name in names or [token.text]]
        return paths

    def _respelled(self, tokens: list[Token], folder: Path) -> dict[Token, str]:
        """By its full path, a script is the allowed one whatever a `cd` before it came to."""
        words = [token.text for token in tokens]
        changes = self._spelling.changes(words, folder)
        return {
            tokens[number]: spelled
            for number, spelled in changes.items()
            if not tokens[number].is_computed
        }


def _holds(folder: Path, pattern: Path) -> bool:
    found = glob.iglob(str(pattern), root_dir=folder, recursive=True, include_hidden=True)
    return next(found, None) is not None


def is_among(patterns: list[str], words: Sequence[str]) -> bool:
    return any(re.fullmatch(pattern, " ".join(words)) for pattern in patterns)


def _with(respelled: dict[Token, str], line: str, *, is_powershell: bool) -> str:
    data = line.encode()
    for token in sorted(respelled, key=lambda token: -token.start):
        quoted = shlex.quote(respelled[token])
        # To PowerShell, a quoted path is a string and no command.
        if not is_powershell or quoted == respelled[token]:
            data = data[: token.start] + quoted.encode() + data[token.end :]
    return data.decode()
