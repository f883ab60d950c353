"""What the chat's reader keeps, and which message asked which question."""

import contextlib
from collections.abc import Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from problems import Problem
from runner.model.job import CHAT, WATCHDOG
from runner.store.files import Damaged, Fields, make_folder, read_json, write_json
from runner.store.folder import JobFolder

QUESTIONS_REMEMBERED = 100


def chat_folder(home: Path) -> Path:
    """Apart from the job folders, since a job may have the same name."""
    return home / WATCHDOG / CHAT


def is_chat_folder(folder: JobFolder) -> bool:
    is_named_so = folder.path.parts[-2:] == (WATCHDOG, CHAT)
    return is_named_so and not (folder.job.exists() or folder.deleted_job.exists())


class Message(NamedTuple):
    """One that came from an obeyed chat."""

    chat: int
    id: int
    topic: int | None
    text: str
    sent: float
    """By this machine's clock."""
    is_private: bool
    replies_to: int | None
    """The message of the bot's that it is a reply to."""
    edited: int = 0
    """When, if it is an edit."""

    @property
    def key(self) -> str:
        return f"{self.chat}/{self.id}/{self.edited}"


class Reply(NamedTuple):
    chat: int
    topic: int | None
    to: int
    text: str
    made: float


class Reading(NamedTuple):
    """How far one bot has been read."""

    seen: Sequence[str] = ()
    inbox: Sequence[Message] = ()
    """Taken from Telegram, and not yet begun."""
    replies: Sequence[Reply] = ()


def load_reading(home: Path, bot: int) -> Reading:
    def build(fields: Fields) -> Reading:
        inbox, replies = fields["inbox"], fields["replies"]
        return Reading(fields["seen"], [Message(*m) for m in inbox], [Reply(*r) for r in replies])

    with contextlib.suppress(Damaged):
        return read_json(chat_folder(home) / f"bot-{bot}.json", build) or Reading()
    return Reading()


def save_reading(home: Path, bot: int, reading: Reading) -> None:
    write_json(chat_folder(home) / f"bot-{bot}.json", reading._asdict(), durable=True)


def load_retry_at(home: Path, bot: int) -> float:
    """Until when Telegram has asked to be left alone. The reader and the jobs share it."""
    with contextlib.suppress(Damaged):
        return read_json(chat_folder(home) / f"wait-{bot}.json", lambda f: float(f["until"])) or 0
    return 0


def save_retry_at(home: Path, bot: int, until: float) -> None:
    make_folder(chat_folder(home))
    write_json(chat_folder(home) / f"wait-{bot}.json", {"until": until})


class Fault(StrEnum):
    OFFLINE = "offline"
    """It passes by itself, as do a server's errors and its requests to wait."""
    ADDRESS = "address"
    TOKEN = "token"
    TAKEN = "taken"
    REFUSED = "refused"


class Trouble(NamedTuple):
    fault: Fault
    problem: Problem
    since: float


class Health(NamedTuple):
    troubles: Mapping[str, Trouble] = {}
    """By the file that names the chat."""
    told: Mapping[str, float] = {}
    """For each fault of each bot that was told, about when it was last met."""


def load_health(home: Path) -> Health:
    def build(fields: Fields) -> Health:
        troubles = {
            file: Trouble(Fault(fault), Problem(*problem), float(since))
            for file, (fault, problem, since) in fields["troubles"].items()
        }
        return Health(troubles, {key: float(at) for key, at in fields["told"].items()})

    with contextlib.suppress(Damaged):
        return read_json(chat_folder(home) / "health.json", build) or Health()
    return Health()


def save_health(home: Path, health: Health) -> None:
    write_json(chat_folder(home) / "health.json", health._asdict())


def question_asked_by(folder: JobFolder, bot: int, chat: int, message: int) -> str | None:
    """The id of the run whose question that message holds."""
    return _asked(folder).get(f"{bot}/{chat}/{message}")


def keep_asked(folder: JobFolder, bot: int, chat: int, message: int, run_id: str) -> None:
    asked = [*_asked(folder).items(), (f"{bot}/{chat}/{message}", run_id)]
    write_json(folder.asked, {"messages": dict(asked[-QUESTIONS_REMEMBERED:])}, durable=True)


def _asked(folder: JobFolder) -> dict[str, str]:
    with contextlib.suppress(Damaged):
        return read_json(folder.asked, lambda fields: dict(fields["messages"])) or {}
    return {}
