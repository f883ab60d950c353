"""One run in progress: what its steps share, and how each of them starts a program."""

import contextlib
import math
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from runner.model.actions import OnAction
from runner.model.applied import Applied
from runner.model.causes import Cause
from runner.model.clock import Clock, stopwatch
from runner.model.endings import Cut, cannot_start, cut_short, how_it_ended, left_running
from runner.model.job import Command, Period
from runner.model.local_network import with_denial_named
from runner.model.record import Record
from runner.model.text import one_line, roughly
from runner.model.triggers import Answer
from runner.model.verdict import Halt, Verdict, WorkResult, fail, skip
from runner.process.capture import Capture
from runner.process.environment import job_environment
from runner.process.failures import Failure
from runner.process.programs import arguments_of, startable
from runner.process.supervision import Ended, Input, Launch, Listener, supervise
from runner.store.applied import load_applied
from runner.store.controls import asked_to_stop
from runner.store.files import Damaged, write_json
from runner.store.folder import JobFolder
from runner.store.secrets import SecretError, Secrets
from runner.store.transcript import Transcript


class Finished(NamedTuple):
    code: int
    output: str
    """To work from. It is masked wherever it is shown or stored."""
    last_words: str
    """The last line of output; after a failure, of the errors if there were any."""
    leftovers: int
    failure: Failure | None = None
    unmasked_words: str = ""

    @property
    def failed_within(self) -> bool:
        """Whether a program failed where its exit code cannot have been meant as the answer."""
        return bool(self.failure and self.failure.is_hidden)

    def complaint(self, what: str) -> str:
        said = f": {one_line(self.last_words, 250)}" if self.last_words else ""
        where = f" at `{self.failure.program}`" if self.failure and self.failure.program else ""
        return f"{what} {how_it_ended(self.code)}{where}{with_denial_named(said)}"


class Run:
    def __init__(self, folder: JobFolder, applied: Applied, record: Record, clock: Clock) -> None:
        self.folder = folder
        self.applied = applied
        self.job = applied.job
        self.record = record
        self.clock = clock
        self.own_folder = folder.run(record.id)
        self.secrets = Secrets.of(self.job)
        self.answer: Answer | None = None
        self.goes_on = False
        """Whether it is to finish work that a usage limit cut off."""
        self.programs_started = 0
        self.capped_by = Period.RUN
        self.start_clock()
        self.transcript: Transcript | None = None
        self.on_action: OnAction = lambda action, has_succeeded: None

    def start_clock(self, left: float | None = None) -> None:
        """Give the run its whole `timeout` from now, as after waiting for its turn, or `left`."""
        self._deadline = stopwatch() + (self.job.timeout if left is None else left)

    @property
    def time_left(self) -> float:
        """Seconds until the one deadline that the gates, the work and `verify` share."""
        return max(0.0, self._deadline - stopwatch())

    def note(self, text: str) -> None:
        self.record = self.record._replace(notes=(*self.record.notes, text))

    def charge(self, cost: float) -> None:
        self.record = self.record._replace(cost=(self.record.cost or 0.0) + cost)

    def learn(self, result: WorkResult) -> None:
        self.record = self.record._replace(
            remark=result.remark,
            worker=self.job.worker,
            cli_version=result.cli_version,
            model=result.model,
            turns=result.turns,
            refusals=result.refused,
            limit_resets=result.limit_resets,
            began_work=not result.did_nothing,
        )

    @cached_property
    def environment(self) -> dict[str, str]:
        try:
            variables = job_environment(self.applied, self.secrets)
        except SecretError as error:
            raise Halt(fail(Cause.SECRET, *error.problem)) from None
        mark = {"HEARTBEAT_JOB": self.job.name, "HEARTBEAT_RUN_ID": self.record.id}
        return variables | mark | {"PWD": self.job.workdir}

    def interruption(self) -> Cut | None:
        if self.clock.quitting:
            return Cut.SIGNAL
        return Cut.STOPPED if asked_to_stop(self.folder, self.record.id) else None

    def require_still_wanted(self) -> None:
        """For a run that waits, perhaps for hours, and has done nothing yet."""
        try:
            applied = load_applied(self.folder)
        except Damaged:
            return
        if applied is None or (self.job.enabled and not applied.job.enabled):
            what = "switched off" if applied else "deleted"
            raise Halt(skip(Cause.STOPPED, f"the job was {what} while this run waited to begin"))

    def supervise(
        self,
        arguments: Sequence[str],
        timeout: float,
        on_output: Listener,
        on_errors: Listener,
        *,
        variables: Mapping[str, str] = {},
        stdin: Input = b"",
        interrupt: Callable[[], Cut | None] = lambda: None,
        sift: Callable[[bytes], bytes] = lambda lines: lines,
        is_command: bool = False,
    ) -> Ended:
        """Only the lines of output that `sift` returns are heard and kept."""
        hear = self._transcribing(on_output)
        workdir, environment = self.job.workdir, {**self.environment, **variables}
        umask = self.applied.recorded.umask
        try:
            ended = supervise(
                Launch(
                    startable(arguments, workdir, environment),
                    workdir,
                    environment,
                    timeout,
                    umask,
                    stdin,
                    is_command,
                ),
                lambda lines: hear(sift(lines)),
                self._transcribing(on_errors),
                interrupt=lambda: self.interruption() or interrupt(),
                on_start=self._remember_leader,
            )
        except OSError as error:
            raise Halt(cannot_start(arguments[0], error.strerror or str(error))) from None
        if ended.leftovers:
            self.note(left_running(ended.leftovers))
        if ended.slept:
            self.note(f"the computer slept for {roughly(ended.slept)} during the run")
        return ended

    def execute(
        self,
        what: str,
        command: Command,
        longest: float = math.inf,
        *,
        wrap: Sequence[str] = (),
        variables: Mapping[str, str] = {},
        listener: Listener = lambda lines: None,
    ) -> Finished:
        """Run one of the job's commands. If it has to be cut short, so is the run."""
        output, errors = Capture(), Capture()
        timeout = min(longest, self.time_left)
        if not timeout:
            raise Halt(self._cut_short(what, Ended(0, Cut.TIMEOUT), timeout))

        def on_output(lines: bytes) -> None:
            output.add(lines)
            listener(lines)

        arguments = [*wrap, *arguments_of(command)]
        ended = self.supervise(
            arguments, timeout, on_output, errors.add, variables=variables, is_command=True
        )
        if ended.cut and timeout == longest:
            raise Halt(cut_short(what, ended.cut, longest, slept=ended.slept, adjustable=False))
        if ended.cut:
            raise Halt(self._cut_short(what, ended, timeout))
        first, second = (errors, output) if ended.code else (output, errors)
        # Nobody is shown the words of a gate that passed, so a quiet run looks for no secrets.
        is_shown = ended.code or self.record.began_work
        said = (first.last_line or second.last_line) if is_shown else ""
        last_words = said and self.secrets.redact(said)
        return Finished(ended.code, output.text, last_words, ended.leftovers, ended.failure, said)

    def _cut_short(self, what: str, ended: Ended, had: float) -> Verdict:
        assert ended.cut
        whole = self.job.timeout
        return cut_short(what, ended.cut, whole, slept=ended.slept, is_shared=whole - had >= 1)

    def _transcribing(self, listener: Listener) -> Listener:
        def on_lines(lines: bytes) -> None:
            if self.transcript:
                self.transcript.add(lines)
            listener(lines)

        return on_lines

    def _remember_leader(self, pid: int) -> None:
        """The program has started by now, and a full disk is no reason to cut it off."""
        self.programs_started += 1
        leader = {"run": self.record.id, "pid": pid, "started": time.time()}
        with contextlib.suppress(OSError):
            write_json(self.folder.process, leader)
