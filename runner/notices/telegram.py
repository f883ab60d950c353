"""Calls to Telegram's Bot API. No error quotes a URL or a library's words, which hold the token."""

import contextlib
import json
import ssl
import threading
import time
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from problems import ProblemError
from runner.model.chat import GENERAL_TOPIC, Address
from runner.model.text import one_line, printable
from runner.notices.network import trust_public_roots
from runner.store.chat import Fault, load_retry_at, save_retry_at
from runner.store.files import MISSHAPEN

PUBLIC_API = "https://api.telegram.org"
LONGEST_MESSAGE = 4096
CALL_SECONDS = 15
SHORT_WAIT = 5
"""A `retry_after` up to this is waited out. After a longer one, a later wake goes on."""
LONGEST_WAIT = 24 * 3600
_LARGEST_ANSWER = 16 * 2**20


class ChatError(ProblemError):
    def __init__(self, fault: Fault, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix)
        self.fault = fault


def length(text: str) -> int:
    """Telegram counts UTF-16 units, so most emoji are two."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def fitting(text: str, room: int = LONGEST_MESSAGE) -> str:
    """The longest beginning that does."""
    return text.encode("utf-16-le", "replace")[: 2 * room].decode("utf-16-le", "ignore")


class Bot:
    def __init__(self, address: Address, api: str | None, home: Path) -> None:
        self.id, self._token, self._home = address.bot, address.token, home
        self._api = (api or PUBLIC_API).rstrip("/")
        self.ahead = 0.0
        """How far this machine's clock is ahead of the server's."""

    def send(self, chat: int, topic: int | None, text: str, reply_to: int | None = None) -> int:
        """Returns the message's id. With no `parse_mode`, nothing in the text is markup."""
        # For a preview, Telegram would fetch whatever address an agent wrote.
        fields: dict[str, Any] = {"link_preview_options": {"is_disabled": True}}
        if topic not in (None, GENERAL_TOPIC):
            fields["message_thread_id"] = topic
        if reply_to:
            reply = {"message_id": reply_to, "allow_sending_without_reply": True}
            fields["reply_parameters"] = reply
        sent = self.call("sendMessage", dict, chat_id=chat, text=printable(text), **fields)
        return int(sent.get("message_id", 0))

    def call(self, method: str, kind: type, **fields: Any) -> Any:
        """The result, which is of that `kind`."""
        for _ in range(3):
            wait = load_retry_at(self._home, self.id) - time.time()
            if SHORT_WAIT < wait <= LONGEST_WAIT:
                break
            time.sleep(wait if 0 < wait <= SHORT_WAIT else 0)
            status, answer = self._within_deadline(method, fields)
            if answer.get("ok") is True and isinstance(answer.get("result"), kind):
                return answer["result"]
            if status != 429:
                raise self._error(status, answer)
            seconds = min(_parameter(answer, "retry_after") or 60, LONGEST_WAIT)
            save_retry_at(self._home, self.id, time.time() + seconds)
        raise ChatError(Fault.OFFLINE, "Telegram has asked the bot to wait")

    def _within_deadline(self, method: str, fields: dict[str, Any]) -> tuple[int, dict[str, Any]]:
        """A socket's timeout covers neither a name's lookup nor an answer that trickles."""
        outcome: list[tuple[int, dict[str, Any]] | Exception] = []

        def post() -> None:
            try:
                outcome.append(self._post(method, fields))
            except (OSError, HTTPException, ValueError) as error:
                outcome.append(error)

        (thread := threading.Thread(target=post, daemon=True)).start()
        thread.join(CALL_SECONDS)
        result = outcome[0] if outcome else TimeoutError()
        if not isinstance(result, Exception):
            return result
        reason = result.reason if isinstance(result, URLError) else result
        # A hotel's sign-in page looks just so.
        is_untrusted = isinstance(reason, ssl.SSLCertVerificationError)
        why = ": its certificate is not trusted" if is_untrusted else ""
        raise ChatError(Fault.OFFLINE, f"Telegram cannot be reached{why}")

    def _post(self, method: str, fields: dict[str, Any]) -> tuple[int, dict[str, Any]]:
        trust_public_roots()
        url, headers = (
            f"{self._api}/bot{self._token}/{method}",
            {"Content-Type": "application/json"},
        )
        try:
            response = urlopen(
                Request(url, json.dumps(fields).encode(), headers), None, CALL_SECONDS
            )
        except HTTPError as refusal:
            response = refusal
        with response:
            body = response.read(_LARGEST_ANSWER)
        with contextlib.suppress(*MISSHAPEN):
            self.ahead = time.time() - parsedate_to_datetime(response.headers["Date"]).timestamp()
        with contextlib.suppress(*MISSHAPEN):
            return response.status, dict(json.loads(body))
        return response.status, {}

    def _error(self, status: int, answer: dict[str, Any]) -> ChatError:
        if answer.get("ok") is not False or status >= 500:
            return ChatError(Fault.OFFLINE, f"Telegram cannot be reached: the answer was {status}")
        if status in (401, 404):
            fix = "correct `chat.telegram` or its secret; @BotFather shows the token"
            return ChatError(Fault.TOKEN, f"Telegram does not know the bot's token ({status})", fix)
        if status == 409:
            cause = "another program or a webhook takes the bot's messages (409)"
            return ChatError(Fault.TAKEN, cause, "give heartbeats a bot of its own on each machine")
        if moved := _parameter(answer, "migrate_to_chat_id"):
            fix = f"write its new id, {moved}, in `chat.telegram`"
            return ChatError(Fault.REFUSED, "the group has become a supergroup", fix)
        said = str(answer.get("description")).replace(self._token.partition(":")[2], "[secret]")
        fix = "check the chat's id, and that the bot was started in it or added to it"
        return ChatError(Fault.REFUSED, f"Telegram answered {status}, {one_line(said, 120)}", fix)


def _parameter(answer: dict[str, Any], name: str) -> int | None:
    with contextlib.suppress(*MISSHAPEN):
        return int(answer["parameters"][name])
    return None
