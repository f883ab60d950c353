"""Running one program to its end or its deadline, and leaving nothing of it behind."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import IO, NamedTuple
from zlib import crc32

from runner.model.clock import stopwatch
from runner.model.endings import Cut
from runner.process.capture import too_long
from runner.process.failures import Failure, Reports
from runner.process.programs import is_plain_sh

if sys.platform == "win32":
    from runner.process.windows import Tree
else:
    from runner.process.posix import Tree

POLL_SECONDS = 0.2
SLEEP_GAP = 30
"""A pause this long between two polls means that the computer slept."""
LONGEST_LINE = 3 * 2**20
"""Reading an event of this size can take ten times as much memory."""
_KILLED = -9

Listener = Callable[[bytes], None]
"""Is given whole lines, several at a time."""
Input = bytes | Callable[[IO[bytes]], None]
"""All of it, or what takes over the pipe and closes it."""


class Launch(NamedTuple):
    arguments: Sequence[str]
    workdir: str
    environment: Mapping[str, str]
    timeout: float
    umask: int
    stdin: Input = b""
    is_command: bool = True
    """What a command starts is its work, and is waited for. An agent's result is its end."""


class Ended(NamedTuple):
    code: int
    cut: Cut | None = None
    slept: float = 0
    leftovers: int = 0
    """Processes that were still running after the program had ended by itself."""
    failure: Failure | None = None
    """The program within a command that failed. `code` is then its exit code."""


def supervise(
    launch: Launch,
    on_output: Listener,
    on_errors: Listener,
    *,
    interrupt: Callable[[], Cut | None] = lambda: None,
    on_start: Callable[[int], None] = lambda pid: None,
) -> Ended:
    """Raises OSError if the program cannot be started."""
    reports = Reports()

    def sifted(listener: Listener) -> Listener:
        return (lambda lines: listener(reports.sift(lines))) if launch.is_command else listener

    with Tree(launch.arguments, launch.workdir, launch.environment, launch.umask) as tree:
        process = tree.process
        on_start(process.pid)
        threads = [
            _in_background(_feed, process.stdin, launch.stdin),
            _in_background(_drain, process.stdout, sifted(on_output)),
            _in_background(_drain, process.stderr, sifted(on_errors)),
        ]
        cut, slept = _wait(tree, launch, interrupt)
    for thread in threads:
        # Bounded, because a process beyond our reach may still hold a pipe.
        thread.join(timeout=5)
    try:
        code = process.wait(1)
    except subprocess.TimeoutExpired:
        code = _KILLED  # stuck in the kernel, or another user's; it must not hold the job's lock
    failure = reports.first
    if launch.is_command and not (failure or code or is_plain_sh(launch.arguments[-1])):
        failure = tree.failure
    if failure and not code:
        failure = failure._replace(is_hidden=True)
    return Ended(failure.code if failure else code, cut, slept, 0 if cut else tree.ended, failure)


def _wait(
    tree: Tree, launch: Launch, interrupt: Callable[[], Cut | None]
) -> tuple[Cut | None, float]:
    """Time asleep counts towards the deadline. Setting the clock does not move it."""
    started = now = stopwatch()
    timeout, slept, pause = launch.timeout, 0.0, 0.005
    while True:
        if tree.process.returncode is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                tree.process.wait(POLL_SECONDS)
        else:
            time.sleep(pause := min(2 * pause, POLL_SECONDS))
        before, now = now, stopwatch()
        just_woke = now - before > SLEEP_GAP
        if just_woke:
            slept += now - before
        code = tree.process.poll()
        # After a failure, what is left may be a server that the line never came to stop.
        if code is not None and (code or not launch.is_command or not tree.is_at_work()):
            return None, slept
        if now - started > timeout:
            # A short nap is no excuse for a program that then hung for most of its time.
            return Cut.SLEPT if just_woke or slept > timeout / 2 else Cut.TIMEOUT, slept
        if reason := interrupt():
            return reason, slept
        tree.reap()


def _in_background(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def _feed(pipe: IO[bytes], data: Input) -> None:
    if callable(data):
        data(pipe)
        return
    with contextlib.suppress(OSError), pipe:
        pipe.write(data)


def _drain(pipe: IO[bytes], listener: Listener) -> None:
    """A line past the limit is left out whole: half of it could hold half a secret."""
    partial = bytearray()
    size = checksum = 0

    def end_line() -> bytes:
        line = b"".join((partial, b"\n")) if size <= LONGEST_LINE else too_long(size, checksum)
        partial.clear()
        return line

    with pipe:
        while block := os.read(pipe.fileno(), 2**16):
            first, newline, rest = block.partition(b"\n")
            size, checksum = size + len(first), crc32(first, checksum)
            partial += first
            if size > LONGEST_LINE:
                partial.clear()
            if newline:
                listener(end_line())
                lines, newline, rest = rest.rpartition(b"\n")
                if newline:
                    listener(lines + newline)
                partial += rest
                size, checksum = len(rest), crc32(rest)
    if size:
        listener(end_line())
