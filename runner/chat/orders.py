"""What a message asks for, and doing it with the functions that the commands use."""

import re
import time
from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import NamedTuple

from problems import ProblemError
from runner.chat.overview import overview
from runner.model.applied import Applied
from runner.model.clock import Clock, in_zone_of
from runner.model.record import Hold, HoldKind, new_run_id
from runner.model.text import one_line, roughly
from runner.notices.chat import how_to_answer
from runner.store.applied import job_is_lost, load_applied
from runner.store.chat import Message, question_asked_by
from runner.store.controls import Request, load_hold, load_request, save_request
from runner.store.files import remove
from runner.store.folder import JobFolder
from runner.store.queue import load_queue
from runner.wake.control import current_run, give_answer, pause, resume, why_not_runnable
from runner.wake.starting import start_through_scheduler

OLDEST_ORDER = 10 * 60
START_TRIES, START_SECONDS = 3, 3
YES = frozenset({"yes", "y", "ok", "okay", "approve", "approved", "\N{THUMBS UP SIGN}"})
SKIP = frozenset({"skip", "no", "n", "decline", "\N{THUMBS DOWN SIGN}"})
HELP = """/heartbeat [NAME] - how the jobs stand
/run NAME - run it now
/pause NAME - hold it
/resume NAME - release it
/answer NAME TEXT - answer its question, or with no TEXT approve
/skip NAME - decline
You can also reply to a job's question."""


class Verb(StrEnum):
    HEARTBEAT = "heartbeat"
    RUN = "run"
    PAUSE = "pause"
    RESUME = "resume"
    ANSWER = "answer"
    SKIP = "skip"
    HELP = "help"


class Order(NamedTuple):
    verb: Verb | None
    """None for a reply in plain words."""
    words: str


def order_in(message: Message, own_name: Callable[[], str]) -> Order | None:
    """None for what a group's members say to each other, or to another bot."""
    text = message.text.strip()
    if found := re.fullmatch(r"/(\w+)(?:@(\w+))?(?:\s+(.*))?", text, re.DOTALL):
        if found[2] and found[2].lower() != own_name().lower():
            return None
        if found[1].lower() in set(Verb):
            return Order(Verb(found[1].lower()), found[3] or "")
        is_for_us = found[2] or message.is_private or message.replies_to
        return Order(Verb.HELP, "") if is_for_us else None
    if message.replies_to:
        return Order(None, text)
    return Order(Verb.HELP, "") if message.is_private and text else None


class _Question(NamedTuple):
    job: str
    run_id: str


class Orders:
    """For one chat, which has these `jobs`."""

    def __init__(self, jobs: Mapping[str, JobFolder], bot: int, clock: Clock) -> None:
        self._jobs, self._bot, self._clock = jobs, bot, clock

    def carry_out(self, order: Order, message: Message) -> str:
        """Returns the reply."""
        if order.verb is Verb.HELP:
            return HELP
        if message.edited:
            return "Not carried out: an edited message is no order. Send it as a new one."
        if (age := self._clock.now() - message.sent) > OLDEST_ORDER:
            return f"Not carried out: it was read {roughly(age)} late. Send it again if it stands."
        try:
            return self._carry_out(order, message)
        except (ProblemError, OSError) as error:
            return f"Not carried out: {error}"

    def _carry_out(self, order: Order, message: Message) -> str:
        verb, question = order.verb, self._question_of(message)
        name, text = self._job_and_text(order, question)
        if verb is Verb.HEARTBEAT:
            return overview({name: self._jobs[name]} if name else self._jobs)
        folder = self._jobs[name]
        if (applied := load_applied(folder)) is None:
            raise job_is_lost(folder.job)
        if (hold := load_hold(folder)) and verb not in (Verb.RUN, Verb.PAUSE):
            _require_same_question(name, hold, message, question)
        with in_zone_of(applied.recorded.environment):
            return self._act(verb, folder, applied, hold, text)

    def _act(
        self, verb: Verb | None, folder: JobFolder, applied: Applied, hold: Hold | None, text: str
    ) -> str:
        name, now = applied.job.name, self._clock.now()
        if verb is Verb.RUN:
            return _run(folder, applied, hold, now)
        if verb is Verb.PAUSE:
            state = "is paused" if pause(folder, applied, now) else "was held already"
            going = " Its current run goes on." if current_run(folder) else ""
            return f"{name} {state}.{going} To release it: /resume {name}"
        if verb is Verb.RESUME:
            off = "" if applied.job.enabled else " It stays off, since it has `enabled: false`."
            state = "is released" if resume(folder, applied, now) else "was not held"
            if hold and hold.paused_at:
                state = "is no longer paused, and still waits for your answer"
            return f"{name} {state}.{off}"
        return _answer(verb, folder, applied, hold, text, now)

    def _question_of(self, message: Message) -> _Question | None:
        for name, folder in self._jobs.items() if message.replies_to else ():
            if run_id := question_asked_by(
                folder, self._bot, message.chat, message.replies_to or 0
            ):
                return _Question(name, run_id)
        return None

    def _job_and_text(self, order: Order, question: _Question | None) -> tuple[str, str]:
        """A reply to a question needs no name. `/heartbeat` alone has none."""
        verb, words = order
        first, text = [*words.split(maxsplit=1), "", ""][:2]
        name = first.lower()
        if verb is None and question is None:
            fix = "reply to the question itself, or send /answer NAME TEXT"
            raise ProblemError("that message is not known as a question", fix)
        is_unnamed = name not in self._jobs and (verb is Verb.ANSWER or not name)
        if question and (verb is None or (verb in (Verb.ANSWER, Verb.SKIP) and is_unnamed)):
            return question.job, words
        if name not in self._jobs and (name or verb is not Verb.HEARTBEAT):
            cause = f"this chat has no job named {one_line(name, 80)}"
            known = one_line(", ".join(self._jobs), 500)
            raise ProblemError(cause if name else f"/{verb} needs a name", f"the jobs are {known}")
        if text and verb is not Verb.ANSWER:
            raise ProblemError(f"/{verb} takes one job's name and nothing more")
        return name, text


def _require_same_question(
    name: str, hold: Hold, message: Message, question: _Question | None
) -> None:
    if not hold.awaits_answer:
        return
    is_another = question is not None and question.job == name and question.run_id != hold.run_id
    if is_another or hold.since > message.sent:
        raise ProblemError(f"{name} has asked something newer", "reply to its latest message")


def _run(folder: JobFolder, applied: Applied, hold: Hold | None, now: float) -> str:
    name = applied.job.name
    if hold and hold.awaits_answer:
        raise ProblemError(f"{name} {hold.reason}\n\n{how_to_answer(name, hold)}")
    if hold:
        raise ProblemError(f"{name} is {hold.reason}", f"to release it: /resume {name}")
    if why := why_not_runnable(folder, applied, now, needs_entry=True):
        raise ProblemError(why)
    save_request(folder, request := Request(new_run_id(now), now))
    if why := _start(applied, lambda: load_request(folder, now) != request):
        remove(folder.request)
        raise ProblemError(f"{name} did not start ({why})")
    return f"{name} has started. To see how it ends: /heartbeat {name}"


def _answer(
    verb: Verb | None, folder: JobFolder, applied: Applied, hold: Hold | None, text: str, now: float
) -> str:
    name, declines, done = applied.job.name, verb is Verb.SKIP, "Answered"
    if hold is None or not hold.awaits_answer:
        raise ProblemError(f"{name} is not waiting for an answer")
    if hold.kind == HoldKind.APPROVAL and not declines:
        # Only an order can add words to a yes. A reply with more in it may be a condition.
        word, _, note = text.partition(":") if verb else (text, "", "")
        word = re.sub("[\ufe0f\U0001f3fb-\U0001f3ff]", "", word).strip().rstrip(".!").lower()
        declines, done = word in SKIP and not note, "Approved"
        if not (declines or word in YES or (verb and not text)):
            fix = f"reply with just yes or skip. To add a note: /answer {name} yes: NOTE"
            raise ProblemError(f"that is not plainly a yes or a skip, so {name} still waits", fix)
        text = note.strip()
    elif not (text or declines):
        raise ProblemError(f"an answer must be text. {how_to_answer(name, hold)}")
    answer = give_answer(folder, text, now, declines=declines, to=hold)

    def is_taken() -> bool:
        return load_hold(folder) != hold or all(t.id != answer.id for t in load_queue(folder))

    if why := _start(applied, is_taken):
        return (
            f"Your answer is kept, but {name} did not start ({why}). It goes on at its next wake."
        )
    return f"Declined. {name} skips this one." if declines else f"{done}. {name} goes on."


def _start(applied: Applied, has_begun: Callable[[], bool]) -> str | None:
    """Sees the run begin, and no more. A scheduler ignores a start while a wake is ending."""
    for _ in range(START_TRIES):
        if why := start_through_scheduler(applied):
            return why
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            if has_begun():
                return None
            time.sleep(0.05)
    return "see `heartbeats doctor`"
