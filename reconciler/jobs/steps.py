"""A transcript as steps that a person can read."""

import json
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from runner.workers import Call

RESULT_LINES = 12
RESULT_CHARACTERS = 2000


class Step(NamedTuple):
    kind: Literal["output", "note", "said", "tool", "result", "error"]
    text: str


def steps_in(transcript: str) -> Iterator[Step]:
    """Whatever is not one of Claude Code's events is a program's own output."""
    # Not `splitlines`, which would also cut an event at a separator inside one of its strings.
    for line in transcript.removesuffix("\n").split("\n") if transcript else ():
        try:
            event = json.loads(line) if line.startswith("{") else {}
            steps = list(_steps(event)) if "session_id" in event and "type" in event else None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            steps = None
        yield from [Step("output", line.rstrip("\r\n"))] if steps is None else steps


def _steps(event: dict[str, Any]) -> Iterator[Step]:
    match event["type"], event.get("subtype"):
        case "system", "init":
            version, tools = event.get("claude_code_version", ""), ", ".join(event["tools"])
            yield Step("note", f"Claude Code {version}, model {event['model']}; tools: {tools}")
        case "system", "api_retry":
            cause = event.get("error_status") or event.get("error")
            yield Step("error", f"The request failed ({cause}) and is tried again.")
        case "assistant", _:
            for block in event["message"]["content"]:
                if block["type"] == "text":
                    yield Step("error" if event.get("error") else "said", block["text"])
                elif block["type"] == "tool_use":
                    yield Step("tool", _call(block["name"], block["input"]))
        case "user", _ if isinstance(event["message"]["content"], list):
            for block in event["message"]["content"]:
                if block["type"] == "tool_result":
                    kind: Literal["error", "result"] = (
                        "error" if block.get("is_error") else "result"
                    )
                    yield Step(kind, _shortened(_text(block["content"])))
        case "result", _:
            yield from (Step("error", str(error)) for error in event.get("errors", ()))


def _call(tool: str, arguments: dict[str, Any]) -> str:
    call = Call.of(tool, arguments)
    if call.subject or not arguments:
        return str(call)
    name = "Receipt" if tool == "StructuredOutput" else tool
    return _shortened(f"{name} {json.dumps(arguments, ensure_ascii=False)}")


def _text(content: str | list[dict[str, Any]]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text") or f"[{part['type']}]" for part in content)


def _shortened(text: str) -> str:
    shown = "\n".join(text[:RESULT_CHARACTERS].splitlines()[:RESULT_LINES])
    left_out = len(text.rstrip()) - len(shown)
    return f"{shown}\n[{left_out:,} more characters]" if left_out > RESULT_LINES else shown
