"""Telegram's Bot API on loopback, which refuses what its documents say the real one does."""

import itertools
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

BOT, NAME = 7012345678, "Beats_Bot"
SECRET = "AAH-dummy_token_for_loopback_0123456"
TOKEN = f"{BOT}:{SECRET}"
ME, STRANGER, GROUP = 4242, 666, -1001234567890
_FIELDS = {
    "getMe": set(),
    "getUpdates": {"offset", "limit", "timeout", "allowed_updates"},
    "sendMessage": {
        *("chat_id", "text", "message_thread_id", "reply_parameters", "link_preview_options")
    },
}
"""No `parse_mode`: a message that had one would be markup."""


class Refusal(Exception):
    def __init__(self, status, description, **parameters):
        self.answer = {"ok": False, "error_code": status, "description": description}
        self.answer |= {"parameters": parameters} if parameters else {}


class Telegram(ThreadingHTTPServer):
    """Use it in a `with`, which fails if a client broke a rule."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Request)
        self.url, self.lock = f"http://127.0.0.1:{self.server_port}", threading.RLock()
        self.updates, self.sent, self.calls, self.broken_rules = [], [], [], []
        self.update_ids, self.message_ids = itertools.count(900), itertools.count(1)
        self.chats, self.has_webhook, self.is_down = {ME, STRANGER, GROUP}, False, False
        self.waits, self.not_before, self.clock_ahead = {}, 0, 0
        self.on_call = lambda method, fields: None
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        assert self.broken_rules == []

    def handle_error(self, request, client_address):
        """A client that was killed has gone before its answer."""

    @property
    def texts(self):
        return [message["text"] for message in self.sent]

    def say(self, text, chat=ME, *, reply_to=None, topic=None, ago=0, **more):
        """A person writes. Returns the update."""
        message = self._message(chat, {"id": abs(chat), "is_bot": False}, text, topic) | more
        message["date"] -= ago
        if topic and not reply_to:
            reply_to = {"message_id": topic, "from": {"id": BOT}, "forum_topic_created": {}}
        return self.deliver(message=message | ({"reply_to_message": reply_to} if reply_to else {}))

    def edit(self, update, text):
        changed = {"text": text, "edit_date": int(time.time())}
        return self.deliver(edited_message=update["message"] | changed)

    def deliver(self, **content):
        with self.lock:
            self.updates.append(update := {"update_id": next(self.update_ids), **content})
        return update

    def _message(self, chat, sender, text, topic):
        return {
            "message_id": next(self.message_ids),
            "from": sender,
            "chat": {"id": chat, "type": "private" if chat > 0 else "supergroup"},
            "date": int(time.time() + self.clock_ahead),
            **({} if text is None else {"text": text}),
            **({"message_thread_id": topic, "is_topic_message": True} if topic else {}),
        }

    def answer(self, path, fields):
        _, bot, method = path.split("/")
        self.calls.append(method)
        if bot != f"bot{TOKEN}":
            raise Refusal(401, "Unauthorized")
        self._require(method in _FIELDS and fields.keys() <= _FIELDS[method], f"{method} {fields}")
        self._require(time.time() >= self.not_before, "a call before retry_after was over")
        if seconds := self.waits.pop(method, None):
            self.not_before = time.time() + seconds
            raise Refusal(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)
        result = getattr(self, method)(**fields)
        self.on_call(method, fields)
        return result

    def _require(self, is_kept, rule):
        if not is_kept:
            self.broken_rules.append(rule)
            raise Refusal(400, f"Bad Request: {rule}")

    def getMe(self):
        return {"id": BOT, "is_bot": True, "username": NAME}

    def getUpdates(self, offset=0, limit=100, timeout=0, allowed_updates=()):
        if self.has_webhook:
            raise Refusal(409, "Conflict: can't use getUpdates method while webhook is active")
        self._require(1 <= limit <= 100 and offset >= 0, "limit or offset is out of range")
        self.updates = [update for update in self.updates if update["update_id"] >= offset]
        return self.updates[:limit]

    def sendMessage(self, chat_id, text, message_thread_id=None, **options):
        if chat_id not in self.chats:
            raise Refusal(400, "Bad Request: chat not found")
        self._require(text.strip(), "message text is empty")
        self._require(len(text.encode("utf-16-le")) <= 2 * 4096, "message is too long")
        self._require(message_thread_id != 1, "message thread not found")
        message = self._message(chat_id, self.getMe(), text.strip(), message_thread_id)
        self.sent.append(message | options)
        return message


class _Request(BaseHTTPRequestHandler):
    def do_POST(self):
        fields = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.server.is_down:
            return
        try:
            with self.server.lock:
                answer = {"ok": True, "result": self.server.answer(self.path, fields)}
        except Refusal as refusal:
            answer = refusal.answer
        body = json.dumps(answer).encode()
        self.send_response(answer.get("error_code", 200))
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_CONNECT(self):
        """As a job's proxy it forwards nothing, so Apprise cannot reach the real Telegram."""
        self.server.calls.append("CONNECT")
        self.send_error(403)

    def date_time_string(self, timestamp=None):
        return super().date_time_string(time.time() + self.server.clock_ahead)

    def log_message(self, *_):
        pass
