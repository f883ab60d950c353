"""The live agent's answer to our prompt, as far as it has come."""

import contextlib
import json

from runner.model.receipt import BadReceipt, Receipt, parse_receipt
from runner.process.run import Run
from runner.workers.claude.events import Event, Events, blocks_of
from runner.workers.command import written_receipt
from runner.workers.tmux.session import Session


class Turn:
    def __init__(self, run: Run, session: Session) -> None:
        self._run, self._session = run, session
        self._events = Events(run.on_tool_call)
        self._spoken_receipt: Receipt | BadReceipt | None = None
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
        return self._spoken_receipt or written_receipt(self._run)

    def _take(self, message: Event, line: bytes) -> None:
        self._events.add(line)
        if self._run.transcript:
            self._run.transcript.add(line)
        for block in blocks_of(message):
            if isinstance(block, str):
                self.last_words = self._run.secrets.redact(block)
                self._spoken_receipt = receipt_in(block) or self._spoken_receipt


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
