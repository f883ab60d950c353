"""The Claude Code in a pane, by the files that it keeps about itself, and its answer to us."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from runner.model.receipt import BadReceipt, Receipt, parse_receipt
from runner.process.run import Run
from runner.workers.claude.events import Event, Events, ToolUse, blocks_of
from runner.workers.command import written_receipt
from runner.workers.tmux.pane import Pane


class Session:
    def __init__(self, pane: Pane, process: psutil.Process, folder: Path) -> None:
        self.pane, self._process, self._folder = pane, process, folder
        self._listing = folder / "sessions" / f"{process.pid}.json"
        self._fields: dict[str, Any] = {}
        self._read: dict[Path, int] = {}

    def status(self) -> str | None:
        """As `claude agents --json` has it: `idle`, `busy`, `waiting` (for a person), or `shell`
        (idle, with a command in the background). None if it has exited or is suspended."""
        try:
            if self._process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE):
                return None
            # Caught in the middle of a write, the file still means what it did.
            with contextlib.suppress(ValueError):
                self._fields = json.loads(self._listing.read_bytes())
        except (OSError, psutil.Error):
            return None
        return str(self._fields.get("status", "starting"))

    def skip_history(self) -> None:
        self._read = {path: path.stat().st_size for path in self._transcripts()}

    def new_messages(self) -> Iterator[Event]:
        """The conversation's messages since the last look, shaped as `claude -p` prints them."""
        for line in self._new_lines():
            with contextlib.suppress(ValueError, LookupError, TypeError):
                entry = json.loads(line)
                if entry["type"] in ("user", "assistant") and not entry.get("isSidechain"):
                    kept = {key: entry[key] for key in ("type", "message")}
                    yield kept | {"session_id": entry["sessionId"]}

    def _new_lines(self) -> Iterator[bytes]:
        for path in self._transcripts():
            with contextlib.suppress(OSError), path.open("rb") as transcript:
                transcript.seek(self._read.get(path, 0))
                while (line := transcript.readline()).endswith(b"\n"):
                    self._read[path] = transcript.tell()
                    yield line

    def _transcripts(self) -> Iterator[Path]:
        return self._folder.glob(f"projects/*/{self._fields.get('sessionId')}.jsonl")


def session_in(pane: Pane) -> Session | None:
    """By the pane's processes: its current command reads `sh` or `node` behind a wrapper."""
    processes = []
    with contextlib.suppress(psutil.Error):
        first = psutil.Process(pane.pid)
        processes = [first, *first.children(recursive=True)]
    for process in processes:
        with contextlib.suppress(psutil.Error, KeyError):
            variables = process.environ()
            folder = variables.get("CLAUDE_CONFIG_DIR") or Path(variables["HOME"], ".claude")
            if (session := Session(pane, process, Path(folder))).status():
                return session
    return None


class Turn:
    def __init__(self, run: Run, session: Session) -> None:
        self._run, self._session = run, session
        self._events = Events(run.on_action)
        self._spoken_receipt: Receipt | BadReceipt | None = None
        self._open_calls: set[str] = set()
        self._is_written_too_soon = False
        self.has_begun = False
        self.last_words = ""
        session.skip_history()

    def follow(self) -> str | None:
        """Catch up with the conversation. Returns the session's status from just before."""
        status = self._session.status()
        for message in self._session.new_messages():
            line = json.dumps(message, ensure_ascii=False)
            self.has_begun = self.has_begun or self._run.record.id in line
            if self.has_begun:
                self._take(message, line.encode(errors="replace") + b"\n")
        return status

    def receipt(self) -> Receipt | BadReceipt | None:
        """One that was given before a call was seen to fail does not count."""
        written = None if self._is_written_too_soon else written_receipt(self._run)
        return self._spoken_receipt or written

    @property
    def has_open_calls(self) -> bool:
        return bool(self._open_calls)

    def _take(self, message: Event, line: bytes) -> None:
        self._events.add(line)
        if self._run.transcript:
            self._run.transcript.add(line)
        for block in blocks_of(message):
            if isinstance(block, str):
                self.last_words = self._run.secrets.redact(block)
                self._spoken_receipt = receipt_in(block) or self._spoken_receipt
            elif isinstance(block, ToolUse):
                self._open_calls.add(block.id)
                if any(
                    str(self._run.own_folder.receipt) in str(v) for v in block.arguments.values()
                ):
                    self._is_written_too_soon = bool(self._events.unseen_failures)
            else:
                self._open_calls.discard(block.id)
                if block.is_error:
                    self._spoken_receipt, self._is_written_too_soon = None, True


def receipt_in(reply: str) -> Receipt | BadReceipt | None:
    """The JSON object that ends a reply, in a code fence or not, if it is meant as a receipt."""
    text = reply.rstrip().rstrip("`").rstrip()
    start = len(text) if text.endswith("}") else 0
    while (start := text.rfind("{", 0, start)) >= 0:
        with contextlib.suppress(ValueError, RecursionError):
            fields = json.loads(text[start:])
            try:
                return parse_receipt(fields) if "run_id" in fields else None
            except BadReceipt as problem:
                return problem
    return None
