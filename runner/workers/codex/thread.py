"""Codex's own log of a conversation, which has what its output leaves out."""

import contextlib
import json
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from runner.model.actions import Action, FileEdit, FileWrite, ShellLine
from runner.model.applied import Applied
from runner.workers.codex.events import Fields, tokens_in
from runner.workers.codex.program import as_options, codex_home, codex_program
from runner.workers.probe import ask

_THREAD = r"[\da-f-]{36}"


class LastTurn:
    def __init__(self, environment: Mapping[str, str], thread: str | None) -> None:
        self.is_known = False
        self.version: str | None = None
        self.model: str | None = None
        self.sizes: list[int] = []
        """The tokens of each request that was answered, with its reply."""
        self.has_called = False
        self.actions: list[Action] = []
        self.limits: Fields = {}
        if thread and re.fullmatch(_THREAD, thread):
            for log in sorted(codex_home(environment).glob(f"sessions/*/*/*/*{thread}*.jsonl")):
                with contextlib.suppress(OSError), log.open("rb") as lines:
                    for line in lines:
                        with contextlib.suppress(ValueError, RecursionError):
                            self._add(json.loads(line))

    @property
    def limit_resets(self) -> float | None:
        """When the last of the windows that are used up ends."""
        ends = []
        for window in self.limits.values():
            match window:
                case {"used_percent": int(used) | float(used), "resets_at": int(end)} if (
                    used >= 100
                ):
                    ends.append(end)
        return max(ends, default=None)

    @property
    def limit_is_shared(self) -> bool:
        """A limit on one model has an id of its own."""
        return self.limits.get("limit_id") in (None, "codex")

    def _add(self, entry: Any) -> None:
        match entry:
            case {"type": "session_meta", "payload": {"cli_version": str(version)}}:
                self.version = version
            case {"type": "turn_context", "payload": {"model": str(model)}}:
                self.model = model
            case {"payload": {"type": "task_started"}}:
                self.is_known, self.has_called = True, False
                self.sizes, self.actions, self.limits = [], [], {}
            case {"type": "token_usage_record", "payload": dict(record)}:
                self.sizes.append(tokens_in(record.get("usage")))
            case {"payload": {"type": "token_count", "rate_limits": dict(limits)}}:
                self.limits = limits
            case {"type": "response_item", "payload": {"call_id": str()}}:
                self.has_called = True
            case {"payload": {"type": "item_completed", "item": {"status": "completed"} as item}}:
                self.actions += _actions(item)


def forget_thread(applied: Applied, variables: Mapping[str, str], thread: str) -> None:
    if re.fullmatch(_THREAD, thread):
        alone = as_options({"features.daemon_auto_start": False})
        ask(applied, [*codex_program(applied), "delete", *alone, "--force", thread], variables)


def _actions(item: Any) -> Iterator[Action]:
    match item:
        case {"type": "CommandExecution", "command": [_, _, str(line)], "cwd": str(folder)}:
            yield ShellLine(shlex.join(["cd", unquote(folder.removeprefix("file://"))]))
            yield ShellLine(line)
        case {"type": "FileChange", "changes": dict(changes)}:
            for path, change in changes.items():
                yield from _patch(path, change)


def _patch(path: str, change: Any) -> Iterator[Action]:
    match change:
        case {"type": "add", "content": str(text)}:
            yield FileWrite(path, text)
        case {"type": "delete"}:
            yield ShellLine(shlex.join(["rm", path]))
        case {"type": "update", "unified_diff": str(diff)}:
            for hunk in re.split(r"(?m)^@@.*\n", diff)[1:]:
                lines = re.findall(r"(?m)^([ +-])(.*)(\n\\ No newline)?", hunk)
                old, new = (
                    "".join(
                        text + ("" if last else "\n") for mark, text, last in lines if mark != other
                    )
                    for other in "+-"
                )
                yield FileEdit(path, (old,), new) if old else FileWrite(path, new)
            if moved := change.get("move_path"):
                yield ShellLine(shlex.join(["mv", path, moved]))
