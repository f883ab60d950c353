"""Which files are proved to be the agent's own work.

Its successful actions are replayed, in memory, on the content that the gate knew. A file that
ends up just as foretold holds nobody else's change. Any other is news.
"""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from itertools import chain, islice
from typing import NamedTuple, assert_never

from runner.gates import files
from runner.gates.shell_writes import ShellStep, printed_by, shell_steps, substituted
from runner.model.actions import Action, FileEdit, FileWrite, ShellLine

LARGEST_TEXT = 8 * 2**20
_FILES_READ_AHEAD, _BYTES_READ_AHEAD = 1000, 16 * 2**20
_EMPTY = files.digest_of(b"")


class Content(NamedTuple):
    digest: str
    text: bytes | None = None
    paths: frozenset[str] = frozenset()
    """Where it has been during the run."""


_ABSENT = Content("", b"")
_UNKNOWN = Content("unknown")


class OwnEdits:
    def __init__(self, workdir: str, known: files.Fingerprints, news: Iterable[str] = ()) -> None:
        self._workdir = self._shell_folder = workdir
        self._known, self._news = dict(known), news
        self._foretold: dict[str, Content] = {}
        self._texts: dict[str, bytes] = {}
        """Of known files, by digest."""
        self._stages: dict[str, set[str]] = defaultdict(lambda: {_EMPTY})
        """Each content that a path should have had, at one time or another."""
        self._sighted: dict[str, set[str]] = defaultdict(set)
        """Each that it was seen to have. An overwritten change leaves no other trace."""

    def read_ahead(self) -> None:
        """We may hear of an action only when it is over, and the earlier text is gone."""
        room = _BYTES_READ_AHEAD
        for name in islice(chain(self._news, self._known), _FILES_READ_AHEAD):
            if text := _read(os.path.join(self._workdir, name), min(room, LARGEST_TEXT)):
                self._texts[files.digest_of(text)] = text
                room -= len(text)

    def on_action(self, action: Action, has_succeeded: bool) -> None:
        with contextlib.suppress(OSError, ValueError):
            match action:
                case ShellLine(command) if has_succeeded:
                    self._replay_line(command)
                case ShellLine(command):
                    for step in shell_steps(command):
                        for name in filter(None, (step.target, *step.operands)):
                            self._look_at(_real(self._shell_folder, name))
                case FileWrite() | FileEdit():
                    path = _real(self._workdir, action.path)
                    if has_succeeded:
                        self._replay_edit(path, action)
                    else:
                        self._look_at(path)
                case _:
                    assert_never(action)

    def claim(self, name: str, mark: str) -> bool:
        """Whether the file with this fingerprint is the agent's work alone."""
        path, digest = _real(self._workdir, name), files.content_of(mark)
        content = self._foretold.get(path, _UNKNOWN)
        if content.digest != digest and digest != _EMPTY:
            # It was moved by a command that we cannot read, such as one with a wildcard.
            for written, there in self._foretold.items():
                if there.digest == digest and not os.path.lexists(written):
                    content = self._foretold.pop(written)
                    break
        return content.digest == digest and all(
            self._sighted[place] <= self._stages[place] for place in content.paths
        )

    def has_removed(self, name: str) -> bool:
        return self._foretold.get(_real(self._workdir, name)) is _ABSENT

    @cached_property
    def _marks(self) -> dict[str, str]:
        """By real path."""
        real_folder, marks = cache(os.path.realpath), {}
        for name, mark in self._known.items():
            folder, last = os.path.split(path := os.path.join(self._workdir, name))
            is_link = os.path.islink(path)
            marks[
                os.path.realpath(path) if is_link else os.path.join(real_folder(folder), last)
            ] = mark
        return marks

    def _content(self, path: str) -> Content:
        """A file that the gate did not know should not be there."""
        if path in self._foretold:
            return self._foretold[path]
        if path not in self._marks:
            return _ABSENT
        digest = files.content_of(self._marks[path])
        self._stages[path].add(digest)
        return Content(digest, b"" if digest == _EMPTY else self._texts.get(digest))

    def _look_at(self, path: str) -> None:
        if (text := _read(path, LARGEST_TEXT)) is None:
            return
        self._sighted[path].add(files.digest_of(text))
        size = self._marks.get(path, "").partition(" ")[0]
        if (known := self._content(path)).text is None:
            # If it has been added to by now, it still begins as it did.
            start = text[: int(size)] if size.isdigit() else text
            if files.digest_of(start) == known.digest:
                self._texts[known.digest] = start

    def _set(self, path: str, content: Content) -> None:
        paths = content.paths | self._content(path).paths | {path}
        self._foretold[path] = content._replace(paths=paths)
        self._stages[path].add(content.digest)

    def _write(self, path: str, text: bytes | None, *, appends: bool = False) -> None:
        start = self._content(path).text if appends else b""
        if start is None or text is None:
            self._set(path, _UNKNOWN)
        else:
            self._set(path, Content(files.digest_of(start + text), start + text))

    def _replay_edit(self, path: str, action: FileWrite | FileEdit) -> None:
        before = self._content(path)
        if action.found is not None:
            before = self._confirmed(path, before, _encoded(action.found))
            self._set(path, before)
        if isinstance(action, FileWrite):
            self._write(path, None if before is _UNKNOWN else _encoded(action.text))
        else:
            self._write(path, before.text and _edited(before.text, action))

    def _confirmed(self, path: str, expected: Content, found: bytes) -> Content:
        """What the tool found, if that is what we knew to be there."""
        if expected.text and expected.text.replace(b"\r\n", b"\n") == found:
            return expected
        for text in (found, found.replace(b"\n", b"\r\n")):
            digest = files.digest_of(text)
            if digest == expected.digest or (expected is _ABSENT and self._has_moved(digest)):
                return Content(digest, text, expected.paths)
        self._sighted[path].add(files.digest_of(found))
        return _UNKNOWN

    def _has_moved(self, digest: str) -> bool:
        places = (path for path, mark in self._marks.items() if mark.endswith(digest))
        return any(not os.path.lexists(path) for path in places)

    def _replay_line(self, command: str) -> None:
        output: bytes | None = None
        for step in shell_steps(command):
            given = output if step.is_piped_to else None
            output = self._replay_step(step, given if step.given is None else _encoded(step.given))
            if step.target:
                self._write(_real(self._shell_folder, step.target), output, appends=step.appends)

    def _replay_step(self, step: ShellStep, given: bytes | None) -> bytes | None:
        """Returns what it prints, if that is known."""
        paths = [_real(self._shell_folder, name) for name in step.operands]
        match step.words[:1], paths:
            case ["cd"], [folder]:
                self._shell_folder = folder
            case ["cat"], _:
                texts = [self._content(path).text for path in paths] or [given]
                return None if None in texts else b"".join(filter(None, texts))
            case ["tee"], _:
                for path in paths:
                    self._write(path, given, appends="-a" in step.options)
                return given
            case ["touch"], _:
                for path in (path for path in paths if self._content(path) is _ABSENT):
                    self._write(path, b"")
            case ["rm"], _:
                self._foretold |= dict.fromkeys(paths, _ABSENT)
            case ["cp" | "mv" as program], [*sources, target]:
                for source in sources:
                    self._carry(source, target, is_move=program == "mv")
            case ["sed"], [_, *edited] if any(option.startswith("-i") for option in step.options):
                for path in edited:
                    text = self._content(path).text
                    self._write(path, text and substituted(step.operands[0], text))
        printed = printed_by(step.words)
        return None if printed is None else _encoded(printed)

    def _carry(self, source: str, target: str, *, is_move: bool) -> None:
        if os.path.isdir(target):
            target = os.path.join(target, os.path.basename(source))
        content = self._content(source)
        if content is _ABSENT:
            self._set(target, _UNKNOWN)
        else:
            self._set(target, content)
            if is_move:
                self._foretold[source] = _ABSENT


def _edited(text: bytes, edit: FileEdit) -> bytes | None:
    """An editor keeps the kind of line end that most of the file has."""
    is_crlf = text.count(b"\r\n") * 2 > text.count(b"\n")
    text, new = (whole.replace(b"\r\n", b"\n") for whole in (text, _encoded(edit.new)))
    for old in map(_encoded, edit.old):
        if old in text:
            text = text.replace(old, new, -1 if edit.everywhere else 1)
            return text.replace(b"\n", b"\r\n") if is_crlf else text
    return None


def _read(path: str, largest: int) -> bytes | None:
    with contextlib.suppress(OSError):
        if os.path.isfile(path) and os.path.getsize(path) <= largest:
            with open(path, "rb") as file:
                return file.read(largest)
    return None


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _real(folder: str, name: str) -> str:
    return os.path.realpath(os.path.join(folder, os.path.expanduser(name)))
