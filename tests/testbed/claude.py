"""The real Claude Code CLI, from a private npm install, and scripts for its API."""

import functools
import json
import os
import shutil
import subprocess
import threading

from fasteners import InterProcessLock

from tests.testbed.fake_api import FakeApi
from tests.testbed.needs import PROJECT, require

NEWEST = "2.1.358"
VERSION = os.environ.get("HEARTBEATS_CLAUDE", NEWEST)
ANSWERS = [
    json.dumps({"type": "control_response", "response": {"request_id": name, "response": answer}})
    for name, answer in {
        "initialize": {"claude_code_version": NEWEST, "hooks_applied": True},
        "list_permission_rules": {},
    }.items()
]
"""What a stand-in says before it is given its prompt."""
GREETING = f"""[ "$1" = --version ] && exit
read -r _; read -r _; echo '{ANSWERS[0]}'; echo '{ANSWERS[1]}'
IFS= read -r prompt"""
"""The start of a stand-in's shell script. `$prompt` is then the message, in JSON."""


def npm_install(package, name, version):
    """The private folder that holds it."""
    folder = PROJECT / ".cache" / name
    if not (folder / "installed").exists():
        require(shutil.which("npm"), f"needs npm to install {package}")
        with InterProcessLock(f"{folder}.lock"):
            if not (folder / "installed").exists():
                command = [shutil.which("npm"), "install", "--prefix", folder]
                subprocess.run([*command, f"{package}@{version}"], check=True, capture_output=True)
                (folder / "installed").touch()
    return folder


@functools.cache
def install_claude(version=VERSION):
    """The CLI's path. Never a `claude` that the machine has already."""
    folder = npm_install("@anthropic-ai/claude-code", f"claude-{version}", version)
    return next(folder.glob("node_modules/@anthropic-ai/claude-code-*/claude"))


def before_sandbox():
    """For `under(..., outside=before_sandbox)`: the sandbox's user cannot write the cache."""
    install_claude()


def call(tool, **arguments):
    return {"tool_use": [{"name": tool, "input": arguments}]}


def receipt(summary="done", **fields):
    return call(
        "StructuredOutput", **{"run_id": "{{run_id}}", "ok": True, "summary": summary, **fields}
    )


def together(*turns):
    """One reply that makes all of their calls."""
    return {"tool_use": [each for turn in turns for each in turn["tool_use"]]}


class Api(FakeApi):
    """The scripted API in a thread. Its last turn repeats."""

    def __init__(self):
        super().__init__({"capture": {"run_id": r"Run id: (\S+)"}, "turns": [receipt()]})
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def play(self, *turns):
        with self.lock:
            self.turns, self.served = list(turns), 0

    def record(self, entry):
        if entry["path"] == "/v1/messages":
            self.requests.append(entry)

    def close(self):
        self.shutdown()
        self.server_close()

    @property
    def env(self):
        """For a job's `env`."""
        return {
            "ANTHROPIC_BASE_URL": self.url,
            "CLAUDE_CODE_OAUTH_TOKEN": "dummy-token",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }

    def tool_results(self):
        """What each tool call so far gave back, in order."""
        contents = (message["content"] for message in self.requests[-1]["body"]["messages"])
        blocks = (block for content in contents if isinstance(content, list) for block in content)
        return [block for block in blocks if block["type"] == "tool_result"]

    def sent(self, number=-1):
        """One request's messages as text."""
        return json.dumps(self.requests[number]["body"]["messages"], ensure_ascii=False)
