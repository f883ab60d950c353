"""The Telegram chat that a file names, as an Apprise URL."""

import re
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from problems import ProblemError

GENERAL_TOPIC = 1
"""A forum's first topic, whose messages name none."""
_URL = r"(?i)tgram://(?:bot)?(?:[\w:-]+@)?([0-9]+):([\w-]+)((?:/[^?]*)?)(?:\?(.*))?"
_FORM = "write it like `tgram://TOKEN/CHAT_ID`"


class BadAddress(ProblemError):
    """The text never quotes the URL."""


class Address(NamedTuple):
    token: str
    chat: int
    topic: int | None = None

    @property
    def bot(self) -> int:
        """Its user id, which is no secret."""
        return int(self.token.partition(":")[0])

    def __repr__(self) -> str:
        return f"Address(bot {self.bot}, chat {self.chat}, topic {self.topic})"


class _Url(NamedTuple):
    token: str
    targets: list[str]
    options: list[tuple[str, str]]


def address_in(url: str) -> Address:
    if (parts := _parts(url)) is None:
        raise BadAddress("is not the Apprise URL of a Telegram bot", _FORM)
    if not parts.targets:
        raise BadAddress("names no chat, and only a named one is obeyed", _FORM)
    if parts.targets[1:]:
        raise BadAddress("names several chats", "keep the one that may give orders")
    if not (target := re.fullmatch("(-?[0-9]{1,32})(?::([0-9]{1,32}))?", parts.targets[0])):
        raise BadAddress("does not name its chat by number", f"{_FORM}, since a name can move")
    options = dict(parts.options)
    topic = target[2] or options.get("topic") or options.get("thread")
    if topic and not re.fullmatch("[0-9]{1,32}", topic):
        raise BadAddress("does not name its topic by number", "write it like `?topic=12`")
    return Address(parts.token, int(target[1]), int(topic) if topic else None)


def leaving_out(address: Address, url: str) -> str | None:
    """A `notify` URL without this bot's way to this chat. None if that is all it has."""
    parts = _parts(url)
    if parts is None or parts.token != address.token:
        return url
    if not (rest := [t for t in parts.targets if t.partition(":")[0] != str(address.chat)]):
        return None
    query = url.partition("?")[2]
    kept = "&".join(pair for pair in query.split("&") if not pair.lower().startswith("to="))
    return url if rest == parts.targets else f"tgram://{parts.token}/{'/'.join(rest)}?{kept}"


def _parts(url: str) -> _Url | None:
    path, mark, query = url.strip().partition("?")
    if not (found := re.fullmatch(_URL, unquote(path) + mark + query, re.ASCII)):
        return None
    options = [(name.lower(), value) for name, value in parse_qsl(found[4] or "")]
    named = " ".join([found[3], *(value for name, value in options if name == "to")])
    targets = list(dict.fromkeys(re.findall(r"[^/,\s]+", named)))
    return _Url(f"{found[1]}:{found[2]}", targets, options)
