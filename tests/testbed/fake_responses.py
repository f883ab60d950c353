"""A scripted stand-in for the OpenAI Responses API, on loopback only.

A script is:

    {"capture": {"run_id": "Run id: (\\\\S+)"},
     "turns": [
       {"status": 429, "error": {"type": "usage_limit_reached"}, "headers": {"retry-after": "1"}},
       {"failed": {"code": "insufficient_quota", "message": "an error inside the stream"}},
       {"calls": [{"name": "exec_command", "arguments": {"cmd": "echo {{run_id}}"}},
                  {"name": "apply_patch", "input": "free text, for a custom tool"}]},
       {"text": "a stream that never completes", "cut_off": true},
       {"text": "done", "delay": 0.5, "usage": {"output_tokens": 900}}]}

Each POST to /v1/responses takes the next turn, and the last turn repeats for ever.
`{{name}}` in any string of a turn becomes group 1 of the last match of
`capture[name]` in the request's instructions and input.
A WebSocket upgrade gets 426, which makes Codex fall back to HTTP at once.
"""

import contextlib
import json
import re
import threading
import time
import uuid
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

from tests.testbed.fake_api import Json, fill, strings


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex}"


def items(turn: Json) -> Iterator[Json]:
    """Yield the output items that a turn describes."""
    if "text" in turn:
        content = [{"type": "output_text", "text": turn["text"]}]
        yield {"type": "message", "id": new_id("msg"), "role": "assistant", "content": content}
    for call in turn.get("calls", []):
        item = {"call_id": new_id("call"), **call}
        if "input" in call:
            yield {**item, "type": "custom_tool_call"}
        else:
            yield {**item, "type": "function_call", "arguments": json.dumps(call["arguments"])}


def events(turn: Json) -> Iterator[Json]:
    """Yield the events of a streamed reply."""
    response = {"id": new_id("resp")}
    yield {"type": "response.created", "response": response}
    if "failed" in turn:
        yield {"type": "response.failed", "response": {**response, "error": turn["failed"]}}
        return
    for index, item in enumerate(items(turn)):
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    if turn.get("cut_off"):
        return
    usage = {"input_tokens": 100, "output_tokens": 10, **turn.get("usage", {})}
    usage["total_tokens"] = usage["input_tokens"] + usage["output_tokens"]
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


class FakeResponses(ThreadingHTTPServer):
    """Holds the script, the position in it and the requests so far."""

    def __init__(self, script: Json) -> None:
        if not script.get("turns"):
            raise ValueError("the script needs at least one turn")
        self.turns: list[Json] = script["turns"]
        self.capture = {name: re.compile(rx) for name, rx in script.get("capture", {}).items()}
        self.requests: list[Json] = []
        self.served = 0
        self.lock = threading.Lock()
        super().__init__(("127.0.0.1", 0), Handler)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/v1"

    def next_turn(self, request: Json) -> Json:
        with self.lock:
            turn = self.turns[min(self.served, len(self.turns) - 1)]
            self.served += 1
        text = "\n".join(strings([request.get("instructions"), request.get("input")]))
        found = {name: m[1] for name, rx in self.capture.items() for m in rx.finditer(text)}
        filled: Json = fill(turn, found)
        return filled


class Handler(BaseHTTPRequestHandler):
    """Keeps each request for a reply, headers included: send it dummy credentials only."""

    server: FakeResponses
    protocol_version = "HTTP/1.1"  # a WebSocket client accepts no other

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        try:
            body = json.loads(raw)
        except ValueError:
            body = None
        path = urlsplit(self.path).path
        headers = {name.lower(): value for name, value in self.headers.items()}
        if "upgrade" in headers:
            self.fail({"status": 426})
        elif (self.command, path) != ("POST", "/v1/responses"):
            self.fail({"status": 404})
        elif not isinstance(body, dict):
            self.fail({"status": 400, "error": {"message": "the body is not plain JSON"}})
        else:
            self.server.requests.append({"bytes": len(raw), "headers": headers, "body": body})
            self.play(self.server.next_turn(body))

    do_GET = do_POST

    def play(self, turn: Json) -> None:
        time.sleep(turn.get("delay", 0))
        if "status" in turn:
            self.fail(turn)
        else:
            text = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events(turn))
            self.reply(turn, "text/event-stream", text)

    def fail(self, turn: Json) -> None:
        error = {"message": "scripted", **turn.get("error", {})}
        self.reply(turn, "application/json", json.dumps({"error": error}))

    def reply(self, turn: Json, content_type: str, text: str) -> None:
        data = text.encode()
        headers = {"content-type": content_type, "content-length": len(data), "connection": "close"}
        with contextlib.suppress(ConnectionError):  # the client may be gone after a delay
            self.send_response(turn.get("status", 200))
            for name, value in {**headers, **turn.get("headers", {})}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        """Keep stderr quiet."""
