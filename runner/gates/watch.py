"""`watch` and `watch_command`: what is new since the last OK run."""

import contextlib
import hashlib
import threading
import time
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from runner.gates import files
from runner.model.causes import Cause
from runner.model.endings import cut_short
from runner.model.text import counted, duration, one_line
from runner.model.verdict import Halt, fail
from runner.process.capture import Capture
from runner.process.run import Run
from runner.process.supervision import POLL_SECONDS
from runner.store.files import Damaged, read_json, write_json

OUTPUT_BYTES = 2**20
ECHOES_TOLERATED = 3
_NO_OUTPUT = hashlib.sha256().hexdigest()


class Echo(NamedTuple):
    """What changed during the last run, with no known author."""

    files: Mapping[str, str] = {}
    """The content of each, by path."""
    runs: int = 0
    """How many in a row were woken by nothing else, and changed the same paths again."""


class Seen(NamedTuple):
    files: files.Fingerprints
    output: str = ""
    digest: str = _NO_OUTPUT
    echo: Echo = Echo()


class Watch:
    """What it saw before the run is kept only after an OK, so nothing is lost to a failure."""

    def __init__(self, run: Run, command_timeout: float) -> None:
        self._run = run
        self._before = Seen({})
        with contextlib.suppress(Damaged):
            self._before = read_json(run.folder.seen, _build) or self._before
        self._now = Seen(self._look(self._before.files), *self._ask(command_timeout))

    def changes(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        if names := files.changed(self._before.files, self._now.files):
            found["changed_files"] = names
        if self._run.job.watch_command and self._now.digest != self._before.digest:
            old, new = self._before.output.splitlines(), self._now.output.splitlines()
            found["watch_command_output"] = self._now.output
            found["watch_command_new_lines"] = _without(new, old)
            found["watch_command_gone_lines"] = _without(old, new)
        return found

    def follow_work(self, changes: Mapping[str, Any]) -> None:
        from runner.gates.edits import OwnEdits

        names = changes["changed_files"] if changes.keys() == {"changed_files"} else ()
        self._woken_by = {name: files.content_of(self._now.files[name]) for name in names}
        self._edits = OwnEdits(self._run.job.workdir, self._now.files)
        if self._run.job.watch:
            self._run.on_tool_call = self._edits.on_call

    def accept_own_work(self) -> None:
        """Files that are as the agent wrote them, or are known files under a new name."""
        known = self._now.files
        try:
            after = self._look(known)
        except Halt:
            return
        gone = known.keys() - after.keys()
        moved = Counter(files.kept_by_a_move(known.pop(name)) for name in gone)
        arrived = {}
        for name in files.changed(known, after):
            mark = after[name]
            if moved[kept := files.kept_by_a_move(mark)]:
                moved[kept] -= 1
                known[name] = mark
            elif self._edits.left(name, mark):
                known[name] = mark
            else:
                arrived[name] = files.content_of(mark)
        if arrived:
            self._run.note(
                f"{counted(len(arrived), 'watched file')} changed meanwhile, for the next run"
            )
            self._now = self._now._replace(echo=self._echo(arrived))

    def _echo(self, arrived: dict[str, str]) -> Echo:
        """One more run in the row, if only the last run woke this one and this wakes the next."""
        last, names = self._before.echo, sorted(arrived)
        repeats = self._woken_by == last.files and arrived.keys() == last.files.keys()
        runs = last.runs + 1 if repeats else 0
        if runs < ECHOES_TOLERATED:
            return Echo(arrived, runs)
        first = one_line(self._run.secrets.redact(names[0]), 100)
        more = f" and {len(names) - 1:,} more" if names[1:] else ""
        self._run.record = self._run.record._replace(woken_by_itself=first + more)
        return Echo(arrived)

    def keep(self) -> None:
        if self._now != self._before:
            write_json(self._run.folder.seen, self._now._asdict())

    def _look(self, known: files.Fingerprints) -> files.Fingerprints:
        """In a thread, since nothing can interrupt a call to a network drive that has gone."""
        job, answer = self._run.job, list[files.Fingerprints | Exception]()
        if not job.watch:
            return {}

        def scan() -> None:
            try:
                answer.append(files.fingerprints(job.workdir, job.watch, known))
            except Exception as error:
                answer.append(error)

        thread, deadline = (
            threading.Thread(target=scan, daemon=True),
            time.monotonic() + job.timeout,
        )
        thread.start()
        while not answer:
            if reason := self._run.interruption():
                raise Halt(cut_short("watch", reason, job.timeout))
            if time.monotonic() > deadline:
                fix = "is a drive not answering? Else narrow `watch`, or raise `timeout`"
                raise Halt(
                    fail(Cause.GATE, f"watch timed out after {duration(job.timeout)}; {fix}")
                )
            thread.join(POLL_SECONDS)
        if isinstance(answer[0], Exception):
            raise _explained(answer[0])
        return answer[0]

    def _ask(self, timeout: float) -> tuple[str, str]:
        command, digest = self._run.job.watch_command, hashlib.sha256()
        if command is None:
            return "", _NO_OUTPUT
        output = Capture(OUTPUT_BYTES)

        def take(lines: bytes) -> None:
            digest.update(lines)
            output.add(lines)

        finished = self._run.execute("watch_command", command, timeout, listener=take)
        if finished.code:
            raise Halt(fail(Cause.GATE, finished.complaint("watch_command"), "it must exit 0"))
        if digest.hexdigest() == self._before.digest:
            return self._before.output, self._before.digest
        return self._run.secrets.seal(output.text), digest.hexdigest()


def _explained(error: Exception) -> Exception:
    if isinstance(error, files.MissingFolder):
        problem, fix = f"the folder {error} does not exist", "create it, or correct `watch`"
    elif isinstance(error, OSError):
        problem, fix = (
            f"cannot read {error.filename}: {error.strerror}",
            "narrow `watch` or allow it",
        )
    else:
        return error
    return Halt(fail(Cause.GATE, f"watch: {problem}", fix))


def _build(fields: dict[str, Any]) -> Seen:
    changed, runs = fields.get("echo", Echo())
    echo = Echo(dict(changed), int(runs))
    return Seen(dict(fields["files"]), str(fields["output"]), str(fields["digest"]), echo)


def _without(lines: list[str], others: list[str]) -> list[str]:
    known = set(others)
    return [line for line in lines if line not in known]
