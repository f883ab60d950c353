"""The real Codex CLI, from a private npm install, and scripts for its API."""

import base64
import json
import os
import threading
from datetime import UTC, datetime

from tests.testbed.claude import npm_install
from tests.testbed.fake_api import strings
from tests.testbed.fake_responses import FakeResponses

VERSION = os.environ.get("HEARTBEATS_CODEX", "0.177.4")


def install_codex():
    """The CLI's path, as npm gives it to a user. Never a `codex` that the machine has already."""
    return npm_install("@openai/codex", f"codex-{VERSION}", VERSION) / "node_modules/.bin/codex"


def sign_in(home, account="dummy-account"):
    """Store a made-up ChatGPT login, which Codex takes for a real one."""
    claims = {"https://api.openai.com/auth": {"chatgpt_account_id": account}}
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims, "unsigned"))
    token = ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)
    tokens = {"id_token": token, "access_token": "dummy-login", "refresh_token": "dummy-refresh"}
    login = {
        "auth_mode": "chatgpt",
        "tokens": tokens | {"account_id": account},
        "last_refresh": datetime.now(UTC).isoformat(),
    }
    (home / ".codex").mkdir(exist_ok=True)
    (home / ".codex" / "auth.json").write_text(json.dumps(login), encoding="utf-8")
    return home / ".codex" / "auth.json"


def shell(*commands):
    return {"calls": [{"name": "exec_command", "arguments": {"cmd": each}} for each in commands]}


def script(code):
    """The default model's one tool: JavaScript that calls the others."""
    return {"calls": [{"name": "exec", "input": code}]}


def patch(*lines):
    text = "\n".join(("*** Begin Patch", *lines, "*** End Patch"))
    return script(f"text(await tools.apply_patch({json.dumps(text)}))")


def receipt(summary="done", **fields):
    return {"text": json.dumps({"run_id": "{{run_id}}", "ok": True, "summary": summary, **fields})}


class Api(FakeResponses):
    """The scripted API in a thread. Its last turn repeats."""

    def __init__(self):
        super().__init__({"capture": {"run_id": r"Run id: (\S+)"}, "turns": [receipt()]})
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def play(self, *turns):
        with self.lock:
            self.turns, self.served = list(turns), 0

    def close(self):
        self.shutdown()
        self.server_close()

    def tool_results(self):
        """What each tool call so far gave back, in order."""
        items = self.requests[-1]["body"]["input"]
        outputs = (item["output"] for item in items if item.get("type", "").endswith("_output"))
        return ["\n".join(strings(output)) for output in outputs]

    def sent(self, number=-1):
        """One request's messages as text."""
        return "\n".join(strings(self.requests[number]["body"]["input"]))
