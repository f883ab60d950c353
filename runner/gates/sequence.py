"""The gates in order. Each lets the run through or halts it; one that crashes is a FAIL."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from runner.gates.printed import Printed
from runner.model.causes import Cause, Word
from runner.model.record import NOTHING_NEW
from runner.model.verdict import Halt, Verdict, fail, skip
from runner.process.run import Run
from runner.store.documents import read_document

if TYPE_CHECKING:
    from runner.gates.watch import Watch

GATE_SECONDS = 120
QUIET = Verdict(Word.OK, Cause.QUIET, NOTHING_NEW)
_CRASHES = (126, 127, *range(129, 193))
"""A shell's codes for a program that it could not start, or that a signal ended."""


class GateResult(NamedTuple):
    findings: dict[str, Any]
    """What the gates saw, for the job to be told as data."""
    watch: "Watch | None" = None


def pass_gates(run: Run, *, force: bool) -> GateResult:
    run.transcript = printed = Printed()
    try:
        return _pass_each(run, force)
    except Halt as halt:
        if halt.verdict.word == Word.FAIL or halt.verdict.cause == Cause.PRECHECK:
            printed.save(run, halt.verdict.cause)
        raise
    finally:
        run.transcript = None


def _pass_each(run: Run, force: bool) -> GateResult:
    job, timeout = run.job, GATE_SECONDS
    findings = {}
    if not force and job.quiet_file and os.path.exists(job.quiet_file):
        raise Halt(skip(Cause.QUIET_FILE, f"keeping quiet while {job.quiet_file} exists"))
    if not os.path.isdir(job.workdir):
        raise Halt(
            fail(
                Cause.WORKDIR,
                f"the workdir {job.workdir} is missing",
                "restore it, or correct `workdir` and apply",
            )
        )
    # Half of the work may be enough to make it look done.
    is_due = force or run.goes_on
    if not is_due and not _is_wanted(run, timeout):
        raise Halt(QUIET)
    if not force and (output := _precheck(run, timeout)):
        findings["precheck_output"] = output
    if job.checklist:
        if not os.path.exists(job.checklist):
            raise Halt(
                skip(Cause.CHECKLIST, f"the checklist {job.checklist} is missing", "create it")
            )
        if not is_due and not _has_task(job.checklist):
            raise Halt(QUIET)
    if not (job.watch or job.watch_command):
        return GateResult(findings)
    return _watch(run, timeout, findings, force)


def _has_task(path: str) -> bool:
    if not (checklist := read_document("checklist", path)):
        return False
    from runner.gates.checklist import has_task

    return has_task(checklist)


@contextmanager
def _as_gate() -> Iterator[None]:
    """A gate that hangs or cannot start is the gate's failure, and says nothing of the work."""
    try:
        yield
    except Halt as halt:
        if halt.verdict.cause in (Cause.TIMEOUT, Cause.SLEPT, Cause.PROGRAM):
            raise Halt(fail(Cause.GATE, *halt.verdict.problem)) from None
        raise


def _is_wanted(run: Run, timeout: float) -> bool:
    if run.job.only_if is None:
        return True
    with _as_gate():
        finished = run.execute("only_if", run.job.only_if, timeout)
    # To `test`, `grep` and their like, 2 is an error and no answer.
    if finished.code < 0 or finished.code in (2, 255, *_CRASHES) or finished.failed_within:
        raise Halt(fail(Cause.GATE, finished.complaint("only_if"), "correct the command"))
    return not finished.code


def _precheck(run: Run, timeout: float) -> str:
    if run.job.precheck is None:
        return ""
    with _as_gate():
        finished = run.execute("precheck", run.job.precheck, timeout)
    if finished.code < 0 or finished.code in _CRASHES or finished.failed_within:
        raise Halt(fail(Cause.GATE, finished.complaint("precheck"), "correct the command"))
    if finished.code:
        raise Halt(skip(Cause.PRECHECK, finished.complaint("precheck")))
    return finished.output.strip()


def _watch(run: Run, timeout: float, findings: dict[str, Any], force: bool) -> GateResult:
    from runner.gates.watch import Watch

    try:
        with _as_gate():
            watch = Watch(run, timeout)
    except Halt as halt:
        if not force or halt.verdict.cause != Cause.GATE:
            raise
        run.note(f"forced past a broken gate ({halt})")
        return GateResult(findings)
    changes = watch.changes(force=force)
    if not changes and not force:
        # Forgetting removed files lets one that is put back count as new.
        watch.keep()
        raise Halt(watch.why_idle() or QUIET)
    watch.follow_work(changes, force=force)
    return GateResult(findings | changes, watch)
