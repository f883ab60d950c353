"""A `tmux` job: find the agent, type only if it is idle, see the prompt taken, await a receipt.

The session is the user's. Nothing here interrupts it, answers it or clears what it holds.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from problems import Problem
from runner.model.applied import Applied
from runner.model.causes import Cause
from runner.model.clock import Clock
from runner.model.endings import cut_short
from runner.model.finding import Finding, failing, passing
from runner.model.receipt import Receipt
from runner.model.record import Record
from runner.model.text import duration
from runner.model.verdict import Halt, Verdict, WorkResult, fail, skip
from runner.process.run import Run
from runner.store.folder import JobFolder, locked
from runner.workers.claude.mentions import skill_named
from runner.workers.prompt import live_briefing
from runner.workers.tmux.input_box import holds_only, typed_text
from runner.workers.tmux.pane import Tmux
from runner.workers.tmux.patience import Patience
from runner.workers.tmux.session import Session, Turn, session_in

POLL_SECONDS = 0.2
CALM_SECONDS = 1
"""How long the agent must stay idle, with nothing typed, before we type."""
SUBMIT_SECONDS = 15
ENTER_AGAIN_SECONDS = 2
SETTLE_SECONDS = 10
"""How long we wait for a receipt once the agent is idle, and for idleness once there is one."""
_LEAD = "Do this scheduled task: "
_SKILL_LEAD = " (follow this note too) "
_LONGEST_LEAD = 200
"""Claude Code would fold a much longer one out of sight."""


def await_idle(run: Run, on_wait: Callable[[], None]) -> None:
    """Before the work counts as begun, so that a runner which dies here loses no slot."""
    tmux = Tmux(run)
    try:
        session = _find(run, tmux)
    except Halt:
        return  # `deliver` says why
    _outwait(run, tmux, session, on_wait)


def deliver(run: Run, findings: Mapping[str, Any]) -> WorkResult:
    prompt = live_briefing(run, findings)
    tmux, patience = Tmux(run), Patience(run)
    while True:
        # Two jobs that share a slot would both find the box empty.
        with locked(Path(run.applied.home, "tmux.lock"), wait=4 * SUBMIT_SECONDS) as held:
            if not held:
                raise Halt(_not_typed(run, Cause.BUSY, "other jobs kept typing into tmux"))
            session = _find(run, tmux)
            looks = (_obstacle(run, tmux, session) for _ in _polls(run, CALM_SECONDS))
            if (obstacle := next(filter(None, looks), None)) is None:
                turn = Turn(run, session)
                lead = _type(run, tmux, session, prompt)
                _submit(run, tmux, session, turn, lead)
                break
        if obstacle.cause != Cause.BUSY or not patience.lasts(run.clock.now()):
            raise Halt(obstacle)
        _outwait(run, tmux, session)
    failure = _await_receipt(run, session, turn)
    return WorkResult(failure, turn.receipt(), turn.last_words)


def _outwait(
    run: Run,
    tmux: Tmux,
    session: Session,
    on_wait: Callable[[], None] = lambda: None,
) -> None:
    """A dialog or typing that comes in the course of the agent's work is waited out with it."""
    patience = Patience(run)
    try:
        while obstacle := _obstacle(run, tmux, session):
            may_pass = obstacle.cause == Cause.BLOCKED and patience.has_waited
            if not (obstacle.cause == Cause.BUSY or may_pass):
                return
            on_wait()
            if not patience.waits():
                raise Halt(obstacle)
    finally:
        patience.note()


def examine(applied: Applied, folder: JobFolder) -> Iterator[Finding]:
    """By the very search that a run makes."""
    run = Run(folder, applied, Record("doctor", time.time()), Clock())
    try:
        session = _find(run, Tmux(run))
    except Halt as halt:
        yield failing(*halt.verdict.problem)
    else:
        yield passing(f"Claude Code is running in tmux {session.pane.name}")


def _find(run: Run, tmux: Tmux) -> Session:
    target = run.job.tmux
    assert target is not None
    sessions = list(filter(None, map(session_in, tmux.panes(target))))
    if not sessions:
        raise Halt(_no_agent(target))
    if len(sessions) > 1:
        names = ", ".join(session.pane.name for session in sessions)
        fix = "name one of them in `tmux`"
        raise Halt(fail(Cause.NO_SESSION, f"tmux {target} holds several agents ({names})", fix))
    return sessions[0]


def _no_agent(target: str) -> Verdict:
    text = f"Claude Code is not running in tmux {target}, so nothing was typed"
    return fail(Cause.NO_AGENT, text, "start it there")


def _obstacle(run: Run, tmux: Tmux, session: Session) -> Verdict | None:
    """Why nothing may be typed now."""
    where, status = f"the agent in tmux {session.pane.name}", session.status()
    if status is None:
        return _no_agent(session.pane.name)
    if status not in ("idle", "shell", "waiting"):
        return _not_typed(run, Cause.BUSY, f"{where} is busy")
    screen = tmux.screen(session.pane)
    typed = typed_text(screen)
    if not screen.takes_input:
        obstacle = "is in copy mode, or takes no input"
    elif status == "waiting" or typed is None:
        obstacle = "has a dialog or another view open"
    elif typed:
        obstacle = "has unsent text in its input box"
    else:
        return None
    return _not_typed(run, Cause.BLOCKED, f"{where} {obstacle}")


def _not_typed(run: Run, cause: Cause, why: str) -> Verdict:
    again = f"`heartbeats run {run.job.name}` tries again"
    return skip(cause, f"{why}; nothing was typed", again)


def _type(run: Run, tmux: Tmux, session: Session, prompt: str) -> str:
    """Returns the words before the paste.

    They keep a first `!` from starting shell mode, and the model follows a paste only if asked to.
    """
    lead = _LEAD
    if skill := skill_named(prompt):
        line = prompt.partition("\n")[0]
        call = line if line.isprintable() and len(line) < _LONGEST_LEAD else f"/{skill}"
        lead, prompt = call + _SKILL_LEAD, prompt.removeprefix(call)
    tmux.paste(session.pane, lead)
    tmux.paste(session.pane, prompt)
    return lead


def _submit(run: Run, tmux: Tmux, session: Session, turn: Turn, lead: str) -> None:
    """Enter can be swallowed, so it is repeated, but only on a box that holds our text alone."""
    pressed: float | None = None
    typed = None
    for now in _polls(run, SUBMIT_SECONDS, interruptible=False):
        status = turn.follow()
        if status is None or turn.has_begun or turn.receipt():
            return
        typed = typed_text(tmux.screen(session.pane))
        if pressed and status == "busy" and typed == "":
            return
        if holds_only(typed, lead) and (not pressed or now - pressed > ENTER_AGAIN_SECONDS):
            tmux.press_enter(session.pane)
            pressed = now
    text = f"tmux {session.pane.name} did not take the prompt"
    if holds_only(typed, lead):
        problem = Problem(f"{text}: it is still in the input box", "send it or clear it")
    elif typed:
        problem = Problem(f"{text}: the input box holds other text too", "look at it there")
    elif pressed and (skill := skill_named(lead)):
        problem = Problem(f"{text}: check that the session has the skill /{skill}")
    else:
        problem = Problem(f"{text}: look at the session")
    raise Halt(fail(Cause.NOT_SUBMITTED, *problem))


def _await_receipt(run: Run, session: Session, turn: Turn) -> Verdict | None:
    """How the wait went wrong, if it did. An idle agent with no receipt is for `judge` to name."""
    where, status = f"the agent in tmux {session.pane.name}", None
    unsettled = time.monotonic()
    for now in _polls(run, run.time_left):
        status = turn.follow()
        has_receipt = isinstance(turn.receipt(), Receipt) and not turn.has_open_calls
        if has_receipt and status not in ("busy", "waiting"):
            return None
        if status is None:
            text = f"{where} exited before it gave a receipt"
            return fail(Cause.NO_AGENT, text, "start it again")
        if not has_receipt and status != "idle":
            unsettled = now
        elif now - unsettled > SETTLE_SECONDS:
            return None
    if turn.receipt() and not turn.has_open_calls:
        return None
    what, fix = "gave no receipt", "raise `timeout` if it needs longer"
    if status == "waiting":
        what, fix = "still waits for an answer in a dialog", "answer it there"
    return fail(Cause.TIMEOUT, f"after {duration(run.job.timeout)}, {where} {what}", fix)


def _polls(run: Run, seconds: float, *, interruptible: bool = True) -> Iterator[float]:
    """The time of each look. The last one comes after the deadline, however slow the machine."""
    deadline = time.monotonic() + seconds
    while True:
        if interruptible and (reason := run.interruption()):
            run.note("the agent in tmux was left as it was")
            raise Halt(cut_short("the agent", reason, seconds))
        yield (now := time.monotonic())
        if now >= deadline:
            return
        time.sleep(POLL_SECONDS)
