"""What `codex exec --json` prints. Pure."""

import json
import re
import time
from typing import Any

from runner.model.refusal import Obstacle, Refusal
from runner.model.text import counted
from runner.workers.worker import Step, StepKind

Fields = dict[str, Any]

_TYPES = r"(thread|turn|item)\.\w+|error"
_DIAGNOSTIC = r"\d{4}-\d\d-\d\dT\S+Z +(?:ERROR|WARN) (codex[\w:]*): (?:error=)?(.*)"
_TOOLS = "codex_core::tools::router"
_REFUSED = {
    "patch rejected": Refusal("a patch to a file that it may not change", "", Obstacle.CLOSED),
    "approval policy is Never": Refusal("leave to go outside its sandbox", "", Obstacle.CLOSED),
}
"""A refusal has no event, only a line among the errors that does not say what it was about."""
_RESULT_LINES = 8


class Stream:
    def __init__(self) -> None:
        self.thread: str | None = None
        self.has_begun = self.has_items = False
        self.last_message = ""
        """Empty if anything came after it."""
        self.complaint = ""
        """The last error, if nothing has succeeded since. Codex may still be trying again."""
        self.ending: Fields = {}
        self.ended_at: float | None = None
        self.refused: list[Refusal] = []

    @property
    def is_completed(self) -> bool:
        return self.ending.get("type") == "turn.completed"

    def add(self, lines: bytes) -> None:
        for line in lines.decode(errors="replace").split("\n"):
            match event := _event(line):
                case {"type": "thread.started", "thread_id": str(thread)}:
                    self.thread = thread
                case {"type": "turn.started"}:
                    self.has_begun = True
                case {"type": "error", "message": str(message)}:
                    self.complaint, self.last_message = message, ""
                case {"type": "turn.completed" | "turn.failed"}:
                    self.ending, self.ended_at = event, time.monotonic()
                    self.complaint = _message(event) or self.complaint
                case {"item": {"type": "agent_message", "text": str(text)}}:
                    self.has_items, self.complaint, self.last_message = True, "", text
                case {"type": "item.started", "item": {"type": str()}}:
                    self.has_items, self.complaint, self.last_message = True, "", ""
                case {"item": {"type": str(kind)}} if kind != "error":
                    self.has_items = True

    def add_errors(self, lines: bytes) -> None:
        for source, text in re.findall(f"(?m)^{_DIAGNOSTIC}", lines.decode(errors="replace")):
            if source == _TOOLS:
                self.refused += (it for start, it in _REFUSED.items() if text.startswith(start))


def tokens_in(usage: object) -> int:
    """Cached and reasoning tokens are parts of these two."""
    match usage:
        case {"input_tokens": int(read), "output_tokens": int(written)}:
            return read + written
    return 0


def steps_of(line: str) -> list[Step] | None:
    if diagnostic := re.match(_DIAGNOSTIC, line):
        return [Step(StepKind.ERROR if diagnostic[1] == _TOOLS else StepKind.NOTE, diagnostic[2])]
    match event := _event(line):
        case {"type": "error" | "turn.failed"}:
            return [Step(StepKind.ERROR, _message(event))]
        case {"type": "item.started", "item": {"command": str(command)}}:
            return [Step(StepKind.TOOL, f"Shell({_unwrapped(command)})")]
        case {"type": "item.completed", "item": dict(item)}:
            return _steps_of_item(item)
    return [] if event else None


def _steps_of_item(item: Fields) -> list[Step]:
    kind = StepKind.RESULT if item.get("status") == "completed" else StepKind.ERROR
    match item:
        case {"type": "agent_message", "text": str(text)}:
            return [Step(StepKind.SAID, text)]
        case {"type": "command_execution", "aggregated_output": str(output)}:
            lines = output.splitlines()
            if (more := len(lines) - _RESULT_LINES) > 0:
                lines[_RESULT_LINES:] = [f"({counted(more, 'more line')})"]
            lines += [f"exit {item['exit_code']}"] if item.get("exit_code") else []
            return [Step(kind, "\n".join(lines))] if lines else []
        case {"type": "file_change", "changes": list(changes)}:
            files = (f"{it.get('kind')} {it.get('path')}" for it in changes if isinstance(it, dict))
            failed = [Step(kind, "the patch failed")] if kind == StepKind.ERROR else []
            return [Step(StepKind.TOOL, f"Patch({', '.join(files)})"), *failed]
        case {"message": str(text)} | {"text": str(text)}:
            return [Step(StepKind.NOTE, text)]
    return []


def _unwrapped(command: str) -> str:
    import shlex

    try:
        words = shlex.split(command)
    except ValueError:
        return command
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else command


def _message(event: Fields) -> str:
    match event:
        case {"message": str(text)} | {"error": {"message": str(text)}}:
            return text
    return ""


def _event(line: str) -> Fields:
    """Empty for any other line."""
    try:
        event = json.loads(line) if line.startswith('{"type"') else {}
    except (ValueError, RecursionError):
        return {}
    return event if re.fullmatch(_TYPES, str(event.get("type"))) else {}
