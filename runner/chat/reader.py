"""One wake of `heartbeat-chat`. With no message it makes one call a bot, and writes nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from problems import ProblemError
from runner.chat.audience import Audience, files_with_chat
from runner.chat.health import Outage, keep_health
from runner.chat.updates import KINDS, messages_in
from runner.model.clock import Clock
from runner.notices.chat import chat_of
from runner.notices.telegram import Bot, ChatError, fitting
from runner.store.chat import (
    Fault,
    Message,
    Reading,
    Reply,
    chat_folder,
    load_reading,
    save_reading,
)
from runner.store.files import make_folder
from runner.store.folder import JobFolder, locked
from runner.store.secrets import Secrets
from runner.wake.lost import recovered_index

PAGE, MOST_PAGES = 100, 50
SEEN_REMEMBERED = 1000
REPLY_SECONDS = 24 * 3600
"""For how long a reply that cannot be sent is tried again."""
_CUT_OFF = "heartbeats was cut off during this order, and does not repeat it. See /heartbeat"


def read_chats(home: Path, clock: Clock) -> None:
    make_folder(chat_folder(home))
    with locked(JobFolder(chat_folder(home)).lock, wait=0) as held:
        if not held:
            return
        # Files that share a bot must share its reading, or each would take the other's messages.
        by_bot = defaultdict[tuple[str, str | None], list[Audience]](list)
        outages = []
        for file in files_with_chat(recovered_index(home)):
            job = file.applied.job
            try:
                address = chat_of(job, Secrets.of(job))
                by_bot[address.token, job.chat_api].append(Audience(address, file))
            except ProblemError as error:
                outages.append(Outage([file], Fault.ADDRESS, error.problem))
        for audiences in by_bot.values():
            try:
                _Reader(audiences, home, clock).read()
            except ChatError as error:
                files = [audience.file for audience in audiences]
                outages.append(Outage(files, error.fault, error.problem))
        keep_health(home, outages, clock.now())


class _Reader:
    """A message is stored, then confirmed to Telegram, and only then obeyed.

    So neither a kill nor the loss of our files can have it obeyed twice. No offset is kept between
    wakes: after a quiet week Telegram numbers its updates anew, and an old one would drop them.
    """

    def __init__(self, audiences: Sequence[Audience], home: Path, clock: Clock) -> None:
        self._audiences, self._home, self._clock = audiences, home, clock
        address, file = audiences[0]
        self._bot = Bot(address, file.applied.job.chat_api, home)
        self._reading = load_reading(home, self._bot.id)

    def read(self) -> None:
        if self._fetch():
            while self._reading.inbox and not self._clock.quitting:
                self._obey_next()
        self._send_replies()

    def _fetch(self) -> bool:
        """Whether Telegram has nothing more, and so has been told of all that we hold."""
        offset: dict[str, int] = {}
        for _ in range(MOST_PAGES):
            asked = {"limit": PAGE, "timeout": 0, "allowed_updates": KINDS, **offset}
            updates = self._bot.call("getUpdates", list, **asked)
            ids = [u["update_id"] for u in updates if isinstance(u, dict) and "update_id" in u]
            if not ids or (offset and max(ids) < offset["offset"]):
                return True
            seen, inbox = list(self._reading.seen), list(self._reading.inbox)
            for message in messages_in(updates, self._bot.id, self._bot.ahead, self._clock.now()):
                if self._jobs_for(message) and message.key not in seen:
                    seen.append(message.key)
                    inbox.append(message)
            self._keep(self._reading._replace(seen=seen[-SEEN_REMEMBERED:], inbox=inbox))
            offset = {"offset": max(ids) + 1}
        return False

    def _obey_next(self) -> None:
        from runner.chat.orders import Orders, order_in

        message, *rest = self._reading.inbox
        after, jobs = self._reading._replace(inbox=rest), self._jobs_for(message)
        order = order_in(message, lambda: self._name)
        # Whoever has edited a message before it was read has taken its first words back.
        is_withdrawn = any((each.chat, each.id) == (message.chat, message.id) for each in rest)
        if order is None or not jobs:
            self._keep(after)
            return
        self._keep(after._replace(replies=[*after.replies, *self._replies(message, _CUT_OFF)]))
        orders = Orders(jobs, self._bot.id, self._clock)
        text = orders.carry_out(order, message._replace(edited=message.edited or is_withdrawn))
        earlier = [
            r for r in after.replies if (r.chat, r.to, r.text) != (message.chat, message.id, text)
        ]
        self._keep(after._replace(replies=[*earlier, *self._replies(message, text)]))

    def _replies(self, message: Message, text: str) -> Iterator[Reply]:
        while text:
            part = fitting(text)
            if part != text and "\n" in part:
                part = part[: part.rindex("\n") + 1]
            if part.strip():
                yield Reply(message.chat, message.topic, message.id, part, self._clock.now())
            text = text[len(part) :]

    def _send_replies(self) -> None:
        """In order. A chat that refuses them does not hold up another."""
        errors: dict[int, ChatError] = {}
        for reply in self._reading.replies:
            is_obeyed = any(each.hears(reply.chat, reply.topic) for each in self._audiences)
            if is_obeyed and abs(self._clock.now() - reply.made) < REPLY_SECONDS:
                if reply.chat in errors:
                    continue
                try:
                    self._bot.send(reply.chat, reply.topic, reply.text, reply.to)
                except ChatError as error:
                    errors[reply.chat] = error
                    continue
            left = [other for other in self._reading.replies if other is not reply]
            self._keep(self._reading._replace(replies=left))
        if errors:
            raise next(iter(errors.values()))

    def _jobs_for(self, message: Message) -> dict[str, JobFolder]:
        heard = (each for each in self._audiences if each.hears(message.chat, message.topic))
        return {name: folder for each in heard for name, folder in each.file.jobs.items()}

    def _keep(self, reading: Reading) -> None:
        if list(map(list, reading)) != list(map(list, self._reading)):
            save_reading(self._home, self._bot.id, reading)
        self._reading = reading

    @cached_property
    def _name(self) -> str:
        return str(self._bot.call("getMe", dict).get("username"))
