"""The wording for a program that did not start, or did not end by itself."""

import os
from enum import StrEnum, auto

from runner.model.causes import Cause
from runner.model.text import counted, duration, roughly
from runner.model.verdict import Verdict, fail


class Cut(StrEnum):
    """Why we ended a program."""

    TIMEOUT = auto()
    SLEPT = auto()
    STOPPED = auto()
    SIGNAL = auto()
    SILENT = auto()
    LINGERED = auto()
    UNFIT = auto()


def cannot_start(program: str, reason: str) -> Verdict:
    return fail(
        Cause.PROGRAM,
        f"cannot start {program}: {reason}",
        "if it moved, run `heartbeats apply` again",
    )


def cut_short(
    what: str,
    reason: Cut,
    timeout: float,
    *,
    slept: float = 0,
    adjustable: bool = True,
    is_shared: bool = False,
) -> Verdict:
    """`is_shared` says that earlier steps of the run used some of the time."""
    if reason == Cut.STOPPED:
        return fail(Cause.STOPPED, "stopped by `heartbeats stop`")
    if reason == Cut.SIGNAL:
        return fail(
            Cause.INTERRUPTED, f"the runner was told to quit while {what} ran (a shutdown?)"
        )
    if reason == Cut.SLEPT:
        return fail(
            Cause.SLEPT,
            f"the computer slept for {roughly(slept)}, through the {duration(timeout)} "
            f"deadline of {what}",
            "keep the lid open at this hour, or move the job",
        )
    fix = "raise `timeout` if it needs longer" if adjustable else "make it quicker"
    since = ", counted from the start of the run" if is_shared else ""
    return fail(Cause.TIMEOUT, f"{what} timed out after {duration(timeout)}{since}", fix)


def how_it_ended(code: int) -> str:
    return f"was killed by signal {-code}" if code < 0 and os.name == "posix" else f"exited {code}"


def left_running(count: int) -> str:
    return f"ended {counted(count, 'program')} that it left running"
