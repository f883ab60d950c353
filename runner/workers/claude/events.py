"""Claude Code's stream of events, read once for the verdict, the ledger and the steps."""

import contextlib
import json
import re
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from runner.model.actions import OnAction
from runner.model.refusal import NETWORK
from runner.workers.claude.actions import Actions
from runner.workers.claude.rules import SHELLS
from runner.workers.worker import Step, StepKind

Event = dict[str, Any]
_MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_WITH_USAGE = ("message_start", "message_delta")
RESULT_LINES = 12
RESULT_CHARACTERS = 2000
_ABSENT = "<tool_use_error>Error: No such tool available"
_SKILL_LINE_REFUSED = r'(?s)Shell command permission check failed for pattern "(?:!`|```!)(.*?)`+"'


class Call(NamedTuple):
    tool: str
    subject: str
    """The command, path or URL that it was about."""

    @staticmethod
    def of(tool: str, arguments: Event) -> "Call":
        keys = ("command", "file_path", "notebook_path", "path", "url", "pattern", "query", "skill")
        return Call(tool, next((str(arguments[key]) for key in keys if key in arguments), ""))

    def __str__(self) -> str:
        return f"{self.tool}({self.subject})" if self.subject else self.tool


class Usage(NamedTuple):
    model: str
    tokens: Event
    is_final: bool
    """Until a reply's last event, its output count is a placeholder."""


class ToolUse(NamedTuple):
    id: str
    tool: str
    arguments: Event


class ToolResult(NamedTuple):
    id: str
    text: str
    is_error: bool


def blocks_of(event: Event) -> Iterator[str | ToolUse | ToolResult]:
    """The parts of a message. A string is what the agent said."""
    content = event["message"]["content"]
    for block in content if isinstance(content, list) else ():
        match event["type"], block["type"]:
            case "assistant", "text":
                yield block["text"]
            case "assistant", "tool_use":
                yield ToolUse(block["id"], block["name"], block["input"])
            case "user", "tool_result":
                text = block.get("content", "")
                if not isinstance(text, str):
                    text = "\n".join(part.get("text") or f"[{part['type']}]" for part in text)
                yield ToolResult(block["tool_use_id"], text, bool(block.get("is_error")))


def without_fragments(lines: bytes) -> bytes:
    """A reply's pieces would fill the transcript, and a secret cut in two could not be masked."""
    if b'"stream_event"' not in lines:
        return lines
    return b"".join(line for line in lines.splitlines(keepends=True) if not _is_fragment(line))


def _is_fragment(line: bytes) -> bool:
    with contextlib.suppress(*_MISSHAPEN):
        event = json.loads(line)
        return event["type"] == "stream_event" and event["event"]["type"] not in _WITH_USAGE
    return False


class Events:
    def __init__(self, on_action: OnAction = lambda *_: None) -> None:
        self.init: Event = {}
        self.has_begun = False
        """Whether it has taken up its prompt."""
        self.result: Event = {}
        self.result_seen: float | None = None
        self.receipt: object = None
        self.replies: list[str] = []
        """The ids of the replies that said something, in order."""
        self.usage: dict[str, Usage] = {}
        """By id, for each reply that has so much as begun."""
        self.refused: list[Call] = []
        self.excused: set[str] = set()
        """The ids of refused calls that do not count as refusals."""
        self.shell_lines_run: set[str] = set()
        self.was_forked = False
        """Whether a skill did the work in a conversation of its own."""
        self.tools_used: set[str] = set()
        self.api_error: str | None = None
        self.retried: Event = {}
        """The last failed request, unless a reply has come since."""
        self.limit_resets: float | None = None
        self.limit_is_shared = True
        self._calls: dict[str, Call] = {}
        self._actions = Actions(on_action)
        self._streaming: dict[str | None, str] = {}
        """The id of the reply under way, for the agent and for each subagent."""
        self._speaking: dict[str | None, str] = {}
        self._failed: dict[str | None, list[tuple[Call, str]]] = {}
        self._handed_in: dict[str, object] = {}
        self._accepted: object = None
        self._had_subagent = False

    @property
    def unseen_failures(self) -> list[tuple[Call, str]]:
        """The calls of the last reply that failed, with their errors. No reply came after."""
        speakers = self._failed if self.was_forked else [None]
        return [failure for speaker in speakers for failure in self._failed.get(speaker, ())]

    def reopen(self) -> None:
        """It is told to go on, so it owes a result and a receipt again."""
        self.result, self.result_seen, self.receipt, self._accepted = {}, None, None, None
        self._failed.clear()

    def add(self, lines: bytes) -> None:
        if b'"type"' not in lines:
            return
        for line in lines.splitlines():
            # A wrapper may print between the events, and a newer CLI may reshape one.
            if line.startswith(b"{"):
                with contextlib.suppress(*_MISSHAPEN):
                    self._take(json.loads(line))

    def _take(self, event: Event) -> None:
        match event["type"], event.get("subtype"):
            case "system", "init":
                self.init, self.has_begun = event, True
            case "system", "task_started":
                self.has_begun = self._had_subagent = True
            case "system", "api_retry":
                self.retried = event
            case "assistant", _:
                self._take_reply(event)
            case "stream_event", _:
                self._take_usage(event["event"], event.get("parent_tool_use_id"))
            case "user", _:
                self._take_blocked_hosts(event)
                self._take_blocks(event)
            case "rate_limit_event", _ if event["rate_limit_info"]["status"] == "rejected":
                self.limit_resets = float(event["rate_limit_info"]["resetsAt"])
                kind = event["rate_limit_info"].get("rateLimitType", "five_hour")
                self.limit_is_shared = kind in ("five_hour", "seven_day")
            case "result", _:
                self._take_result(event)

    def _take_blocked_hosts(self, event: Event) -> None:
        """They are in no list of the result, and their command may even have succeeded."""
        for about in event.get("tool_result_meta") or ():
            for host in about.get("blocked_hosts") or ():
                if (call := Call(NETWORK, str(host))) not in self.refused:
                    self.refused.append(call)

    def _take_usage(self, part: Event, speaker: str | None) -> None:
        if part["type"] == "message_start":
            message = part["message"]
            self._streaming[speaker] = message["id"]
            self.usage[message["id"]] = Usage(message["model"], message["usage"], is_final=False)
        elif part["type"] == "message_delta":
            model, tokens, _ = self.usage[reply := self._streaming[speaker]]
            totals = {kind: count for kind, count in part["usage"].items() if count}
            self.usage[reply] = Usage(model, tokens | totals, is_final=True)

    def _take_result(self, event: Event) -> None:
        self.result, self.result_seen = event, time.monotonic()
        self.was_forked = event.get("num_turns") == 0 and self._had_subagent
        # The result leaves out a receipt that a forked skill handed in.
        given = event.get("structured_output")
        self.receipt = (
            self._accepted if given is None and self.was_forked else given or self.receipt
        )
        for denial in event.get("permission_denials", ()):
            if denial.get("tool_use_id") not in self.excused:
                self.refused.append(Call.of(denial["tool_name"], denial["tool_input"]))
        # A skill's own !`command` is refused before the first turn, and is in no list.
        if event["num_turns"] == 0 and (line := re.match(_SKILL_LINE_REFUSED, event["result"])):
            self.refused.append(Call("Bash", line[1].strip()))

    def _take_reply(self, event: Event) -> None:
        message = event["message"]
        if event.get("error"):
            self.api_error = event["error"]
            return
        self.retried, self.result_seen = {}, None
        is_whole = bool(message.get("stop_reason"))  # as when the request was not streamed
        self.usage.setdefault(message["id"], Usage(message["model"], message["usage"], is_whole))
        if message["id"] not in self.replies:
            self.replies.append(message["id"])
        if self._speaking.get(speaker := event.get("parent_tool_use_id")) != message["id"]:
            self._speaking[speaker], self._failed[speaker] = message["id"], []
        self._take_blocks(event)

    def _take_blocks(self, event: Event) -> None:
        for block in blocks_of(event):
            self._weigh(block, event.get("parent_tool_use_id"))
            match block:
                case ToolUse(id, tool, arguments):
                    self.tools_used.add(tool)
                    self._calls[id] = Call.of(tool, arguments)
                    self._actions.begin(id, tool, arguments)
                case ToolResult(id, is_error=False):
                    self._calls.pop(id)
                    self._actions.succeed(id, event)
                # The CLI lists refused calls in its result, but not calls to a tool it lacks.
                case ToolResult(id, text) if text.startswith(_ABSENT):
                    self.refused.append(self._calls.pop(id))

    def _weigh(self, block: str | ToolUse | ToolResult, speaker: str | None) -> None:
        """What it means for the receipt."""
        match block:
            case ToolUse(id, "StructuredOutput", arguments):
                self._handed_in[id] = arguments
            case ToolResult(id, _, is_error) if id in self._handed_in:
                self._accepted = self._accepted if is_error else self._handed_in[id]
            case ToolResult(id, text, is_error=True) if id in self._calls:
                self._failed.setdefault(speaker, []).append((self._calls[id], text))
            case ToolResult(id) if id in self._calls and self._calls[id].tool in SHELLS:
                self.shell_lines_run.add(id)


def steps_of(line: str) -> list[Step] | None:
    with contextlib.suppress(*_MISSHAPEN):
        if line.startswith("{") and "session_id" in (event := json.loads(line)):
            return list(_steps(event))
    return None


def _steps(event: Event) -> Iterator[Step]:
    match event["type"], event.get("subtype"):
        case "system", "init":
            version, tools = event.get("claude_code_version", ""), ", ".join(event["tools"])
            text = f"Claude Code {version}, model {event['model']}; tools: {tools}"
            yield Step(StepKind.NOTE, text)
        case "system", "api_retry":
            cause = event.get("error_status") or event.get("error")
            yield Step(StepKind.ERROR, f"The request failed ({cause}) and is tried again.")
        case "assistant" | "user", _:
            yield from (_step(block, bool(event.get("error"))) for block in blocks_of(event))
        case "result", _:
            yield from (Step(StepKind.ERROR, str(error)) for error in event.get("errors", ()))


def _step(block: str | ToolUse | ToolResult, failed: bool) -> Step:
    if isinstance(block, str):
        return Step(StepKind.ERROR if failed else StepKind.SAID, block)
    if isinstance(block, ToolResult):
        return Step(StepKind.ERROR if block.is_error else StepKind.RESULT, _shortened(block.text))
    _, tool, arguments = block
    if (call := Call.of(tool, arguments)).subject or not arguments:
        return Step(StepKind.TOOL, str(call))
    name = "Receipt" if tool == "StructuredOutput" else tool
    return Step(StepKind.TOOL, _shortened(f"{name} {json.dumps(arguments, ensure_ascii=False)}"))


def _shortened(text: str) -> str:
    shown = "\n".join(text[:RESULT_CHARACTERS].splitlines()[:RESULT_LINES])
    left_out = len(text.rstrip()) - len(shown)
    return f"{shown}\n[{left_out:,} more characters]" if left_out > RESULT_LINES else shown
