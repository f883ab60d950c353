"""A process tree on Linux and macOS, including what has left its session or lost its parent."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Self

import runner
from runner.process.failures import Failure

if TYPE_CHECKING:
    from psutil import Process

assert sys.platform != "win32"

GRACE_SECONDS = 3
"""Between TERM and KILL. launchd allows the runner itself only five."""
KILL_ROUNDS = 100
_PR_SET_CHILD_SUBREAPER = 36
_SENT = (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGPIPE, signal.SIGTERM)
"""How a script ends a helper that it no longer needs."""
_NO_FAILURES = (0, *(128 + number for number in _SENT))
_QUIT_BIT = 1 << (signal.SIGQUIT - 1)

RunMark = tuple[str, str]
"""A job and a run id. Two jobs that start in the same second can draw the same id."""


class Tree:
    def __init__(
        self, arguments: Sequence[str], workdir: str, environment: Mapping[str, str], umask: int
    ) -> None:
        self._adopts = runner.runs_one_program_at_a_time and _adopt_orphans(True)
        self._mark = _mark_in(environment)
        self.ended = 0
        self.failure: Failure | None = None
        pipe = subprocess.PIPE
        try:
            self.process = subprocess.Popen(
                arguments,
                cwd=workdir,
                env=environment,
                umask=umask,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                start_new_session=True,
            )
        except OSError:
            self._stop_adopting()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._adopts:
            self.ended = _end(lambda: _marked(self._mark, self.process.pid))
        elif self.process.poll() is None or _reap_orphans():
            import psutil

            self.ended = _end(lambda: psutil.Process().children(recursive=True))
            if self.process.poll() is not None:
                _reap_orphans()
        self._stop_adopting()

    def reap(self) -> None:
        """Until an adopted process is reaped, a script that waits for it to go sees it alive."""
        if sys.platform == "linux" and self._adopts:
            peek = os.WEXITED | os.WNOHANG | os.WNOWAIT
            with contextlib.suppress(ChildProcessError):
                while dead := os.waitid(os.P_ALL, 0, peek):
                    if dead.si_pid == self.process.pid and self.process.returncode is None:
                        break
                    self.failure = self.failure or self._failure_of(dead.si_pid, dead.si_status)
                    os.waitpid(dead.si_pid, 0)

    def is_at_work(self) -> bool:
        """Whether anything is left in the program's session. A daemon leaves it."""
        self.reap()
        if self._adopts and not _has_children():
            return False
        import psutil

        for _ in range(2):  # one may start another and end, between the list and the look
            for pid in psutil.pids():
                with contextlib.suppress(OSError):
                    is_member = pid and os.getsid(pid) == self.process.pid
                    if is_member and (process := _process(pid)) and _is_alive(process):
                        return True
        self.reap()
        return False

    def _failure_of(self, pid: int, status: int) -> Failure | None:
        """Of a program that a script started with `&`: a shell has those ignore QUIT."""
        if status in _NO_FAILURES:
            return None
        with contextlib.suppress(OSError), open(f"/proc/{pid}/stat", errors="replace") as stat:
            name, _, rest = stat.read().partition("(")[2].rpartition(")")
            fields = rest.split()
            session, ignored, wait_status = int(fields[3]), int(fields[30]), int(fields[49])
            code = os.waitstatus_to_exitcode(wait_status)
            if session == self.process.pid and ignored & _QUIT_BIT and -code not in _SENT:
                return Failure(name, code, True) if code else None
        return None

    def _stop_adopting(self) -> None:
        if self._adopts:
            _adopt_orphans(False)


def end_abandoned(job: str, run_id: str, leader: tuple[int, float] | None) -> int:
    """End what a dead runner left, given its last program's id and start. Returns the count."""
    import psutil

    session = None
    if leader and psutil.boot_time() < leader[1]:
        session = leader[0]
        with _unreadable():
            if abs(psutil.Process(session).create_time() - leader[1]) > 2:
                session = None  # the number has gone to another program since
    return _end(lambda: _marked((job, run_id), session))


def _unreadable() -> contextlib.suppress:
    """On macOS, psutil can raise SystemError for a process that is ending or is not ours."""
    import psutil

    return contextlib.suppress(psutil.Error, OSError, SystemError)


def _adopt_orphans(on: bool) -> bool:
    if sys.platform != "linux":
        return False
    import ctypes

    return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, int(on), 0, 0, 0) == 0)


def _has_children() -> bool:
    if sys.platform == "linux":
        with contextlib.suppress(ChildProcessError):
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            return True
    return False


def _reap_orphans() -> bool:
    """Whether any child is still alive. The usual answer, no, needs no look at the process list."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _mark_in(environment: Mapping[str, str]) -> RunMark | None:
    run_id = environment.get("HEARTBEAT_RUN_ID")
    return (environment.get("HEARTBEAT_JOB", ""), run_id) if run_id else None


def _marked(mark: RunMark | None, session: int | None) -> "list[Process]":
    """The processes in the session or with the run's mark among their variables, and children."""
    import psutil

    found = set()
    for process in map(_process, psutil.pids()):
        with _unreadable():
            if process and (
                os.getsid(process.pid) == session or (mark and _mark_in(process.environ()) == mark)
            ):
                found.add(process)
                found.update(process.children(recursive=True))
    return [process for process in found if process.pid != os.getpid()]


def _process(pid: int) -> "Process | None":
    import psutil

    with _unreadable():
        return psutil.Process(pid) if pid else None
    return None


def _end(members: "Callable[[], list[Process]]") -> int:
    """TERM, then KILL. What a program starts in between, to tidy up, gets only the KILL."""

    seen: set[Process] = set()
    grace_ends, kills = time.monotonic() + GRACE_SECONDS, 0
    # Rounds are counted, not timed: a stalled machine must not use up the time before any KILL.
    while kills < KILL_ROUNDS and (alive := list(filter(_is_alive, {*seen, *members()}))):
        kills += bool(seen) and time.monotonic() > grace_ends
        # Parents first, or a script would see its command end and go on to the next one.
        for process in sorted(alive, key=_age):
            with _unreadable():
                if kills:
                    process.kill()
                elif not seen:
                    process.terminate()
                    process.send_signal(signal.SIGCONT)
        seen.update(alive)
        time.sleep(0.03)
    return len(seen)


def _age(process: "Process") -> tuple[float, int]:
    with _unreadable():
        return process.create_time(), process.pid
    return 0, process.pid


def _is_alive(process: "Process") -> bool:
    import psutil

    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
    except (OSError, SystemError):
        return psutil.pid_exists(process.pid)
