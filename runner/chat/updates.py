"""From Telegram's updates to the messages that may be orders. Pure."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

from runner.store.chat import Message
from runner.store.files import MISSHAPEN

KINDS = ("message", "edited_message")


def messages_in(updates: Iterable[Any], bot: int, ahead: float, now: float) -> Iterator[Message]:
    """`ahead` is how far this machine's clock is ahead of Telegram's."""
    for update in updates:
        with contextlib.suppress(*MISSHAPEN):
            fields = update.get("message") or update["edited_message"]
            if _is_own_words(fields):
                edited = int(fields["edit_date"]) if "edited_message" in update else 0
                yield Message(
                    chat=int(fields["chat"]["id"]),
                    id=int(fields["message_id"]),
                    topic=int(fields["message_thread_id"])
                    if "is_topic_message" in fields
                    else None,
                    text=str(fields.get("text", "")),
                    # The date is in whole seconds.
                    sent=min(int(fields["date"]) + 1 + ahead, now),
                    is_private=fields["chat"]["type"] == "private",
                    replies_to=_replies_to(fields.get("reply_to_message"), bot),
                    edited=edited,
                )


def _is_own_words(fields: dict[str, Any]) -> bool:
    """A group's anonymous admin writes as the group, through a stand-in bot."""
    if "forward_origin" in fields or "forward_date" in fields:
        return False
    if "sender_chat" in fields:
        return bool(fields["sender_chat"]["id"] == fields["chat"]["id"])
    return not fields["from"]["is_bot"]


def _replies_to(earlier: dict[str, Any] | None, bot: int) -> int | None:
    """Each message in a topic counts as a reply to the one that opened it."""
    if not earlier or "forum_topic_created" in earlier or earlier.get("from", {}).get("id") != bot:
        return None
    return int(earlier["message_id"])
