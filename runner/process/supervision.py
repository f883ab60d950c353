"""Running one program to its end or its deadline, and leaving nothing of it behind."""

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import IO, NamedTuple
from zlib import crc32

from runner.model.clock import stopwatch
from runner.model.endings import Cut
from runner.process.capture import too_long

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


class Ended(NamedTuple):
    code: int
    cut: Cut | None = None
    slept: float = 0
    leftovers: int = 0
    """Processes that were still running after the program had ended by itself."""


def supervise(
    launch: Launch,
    on_output: Listener,
    on_errors: Listener,
    *,
    interrupt: Callable[[], Cut | None] = lambda: None,
    on_start: Callable[[int], None] = lambda pid: None,
) -> Ended:
    """Raises OSError if the program cannot be started."""
    with Tree(launch.arguments, launch.workdir, launch.environment, launch.umask) as tree:
        process = tree.process
        on_start(process.pid)
        threads = [
            _in_background(_feed, process.stdin, launch.stdin),
            _in_background(_drain, process.stdout, on_output),
            _in_background(_drain, process.stderr, on_errors),
        ]
        cut, slept = _wait(tree, launch.timeout, interrupt)
    for thread in threads:
        # Bounded, because a process beyond our reach may still hold a pipe.
        thread.join(timeout=5)
    try:
        code = process.wait(1)
    except subprocess.TimeoutExpired:
        code = _KILLED  # stuck in the kernel, or another user's; it must not hold the job's lock
    return Ended(code, cut, slept, 0 if cut else tree.ended)


def _wait(
    tree: Tree, timeout: float, interrupt: Callable[[], Cut | None]
) -> tuple[Cut | None, float]:
    """Time asleep counts towards the deadline. Setting the clock does not move it."""
    started = now = stopwatch()
    slept = 0.0
    while True:
        with contextlib.suppress(subprocess.TimeoutExpired):
            tree.process.wait(POLL_SECONDS)
        before, now = now, stopwatch()
        just_woke = now - before > SLEEP_GAP
        if just_woke:
            slept += now - before
        if tree.process.poll() is not None:
            return None, slept
        if now - started > timeout:
            # A short nap is no excuse for a program that then hung for most of its time.
            return Cut.SLEPT if just_woke or slept > timeout / 2 else Cut.TIMEOUT, slept
        if reason := interrupt():
            return reason, slept
        if sys.platform != "win32":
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
