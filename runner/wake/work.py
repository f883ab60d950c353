"""The work of a run that passed its gates: the job itself, its receipt, then `verify`."""

import json
from pathlib import Path
from typing import Any

from runner.model.causes import Cause, Word
from runner.model.credentials import masked_command
from runner.model.receipt import CHECKPOINT_CHARACTERS, BadReceipt, Decision, Receipt
from runner.model.text import one_line
from runner.model.verdict import Halt, Verdict, WorkResult, fail, judge, see_logs, skip
from runner.notices.ping import ping
from runner.process.awake import kept_awake
from runner.process.run import Run
from runner.store.files import replace
from runner.store.handover import keep_result, mask_handed_over
from runner.store.limits import lift_limit, limit_on, share_limit
from runner.store.secrets import redact_within
from runner.store.transcript import Transcript
from runner.workers.scratch import own_scratch
from runner.workers.worker import worker_for

QUESTION_CHARACTERS = 2000
_LACKS = (Cause.PROGRAM, Cause.PROMPT, Cause.SECRET)
"""Files that may be on a drive that is out, or in the middle of an update."""


def work(run: Run, findings: dict[str, Any]) -> Verdict:
    if findings:
        findings = redact_within(findings, run.secrets.unseal)
        if run.job.command is None:
            # An agent's prompt leaves the machine, and stays in its own transcript.
            findings = redact_within(findings, run.secrets.redact_certain)
        replace(run.own_folder.changes, json.dumps(findings, indent=1).encode())
    ping(run.folder, run.applied, run.secrets, "start")
    run.transcript = Transcript(run.own_folder.transcript, run.secrets.redact_output)
    try:
        with kept_awake(), own_scratch(run):
            outcome = _start_worker(run, findings)
            outcome = _share_limit(run, outcome)
            run.learn(outcome)
            outcome = _keep_receipt(run, outcome)
            verdict = judge(run.job, run.record.id, outcome)
            if verdict.word == Word.OK and run.job.worktree:
                from runner.snapshots.workspace import commit_worktree

                commit_worktree(run)
            if verdict.word == Word.OK:
                verdict = _verify(run, verdict)
            if verdict.word == Word.OK and isinstance(outcome.receipt, Receipt):
                _keep_checkpoint(run, outcome.receipt)
            return verdict
    finally:
        run.transcript.close()
        run.transcript = None
        mask_handed_over(run.own_folder, run.secrets)


def _start_worker(run: Run, findings: dict[str, Any]) -> WorkResult:
    started = run.programs_started
    try:
        return worker_for(run.job).run(run, findings)
    except Halt as halt:
        if halt.verdict.cause in _LACKS and run.programs_started == started:
            run.record = run.record._replace(began_work=False)
        raise


def wait_for_shared_limit(run: Run) -> None:
    """A run by hand goes ahead: the person may know that the limit is over."""
    sign_in = worker_for(run.job).sign_in(run.environment)
    if run.record.is_by_hand or sign_in is None:
        return
    if resets := limit_on(Path(run.applied.home), sign_in, run.clock.now()):
        run.record = run.record._replace(limit_resets=resets)
        raise Halt(skip(Cause.SHARED_LIMIT, "another job has met the plan's usage limit"))


def _share_limit(run: Run, outcome: WorkResult) -> WorkResult:
    home, sign_in = Path(run.applied.home), worker_for(run.job).sign_in(run.environment)
    if sign_in and outcome.failure is None and run.record.is_by_hand:
        lift_limit(home, sign_in)
    if not (sign_in and outcome.failure and outcome.limit_resets and outcome.limit_is_shared):
        return outcome
    if share_limit(home, sign_in, outcome.limit_resets, run.clock.now()):
        return outcome
    return outcome._replace(failure=outcome.failure._replace(cause=Cause.SHARED_LIMIT))


def _keep_receipt(run: Run, outcome: WorkResult) -> WorkResult:
    """Only this run's own receipt may leave a checkpoint, ask for attention or decide anything."""
    if outcome.receipt is None or isinstance(outcome.receipt, BadReceipt):
        return outcome
    is_own = outcome.receipt.run_id == run.record.id
    fields = redact_within(outcome.receipt._asdict(), run.secrets.redact)
    receipt = Receipt(**fields | ({"run_id": run.record.id} if is_own else {}))
    receipt = receipt._replace(decision=outcome.receipt.decision)
    stored = json.dumps(receipt._asdict(), indent=1).encode() + b"\n"
    receipt = receipt._replace(checkpoint=outcome.receipt.checkpoint)
    replace(run.own_folder.receipt, stored)
    if is_own:
        replace(run.folder.receipt, stored)
        run.record = run.record._replace(attention=receipt.attention, decision=receipt.decision)
        if receipt.decision == Decision.ESCALATE:
            question = one_line(receipt.problem or receipt.summary, QUESTION_CHARACTERS)
            run.record = run.record._replace(question=question or "(it did not say what)")
        if run.job.followers:
            whole = outcome.receipt
            keep_result(run.own_folder, run.secrets, whole.summary, whole.report or "")
        if receipt.report:
            replace(run.own_folder.report, receipt.report.encode(errors="replace"))
        if not receipt.ok:
            _keep_checkpoint(run, receipt)
    return outcome._replace(receipt=receipt)


def _keep_checkpoint(run: Run, receipt: Receipt) -> None:
    """An admitted failure's is kept at once. A claimed success must first prove true."""
    if receipt.checkpoint and run.job.memory != "none":
        if len(receipt.checkpoint) > CHECKPOINT_CHARACTERS:
            run.note(f"the checkpoint was cut to {CHECKPOINT_CHARACTERS} characters")
        note = run.secrets.seal(receipt.checkpoint, CHECKPOINT_CHARACTERS)
        replace(run.folder.checkpoint, note.encode(errors="replace"))


def _verify(run: Run, verdict: Verdict) -> Verdict:
    if run.job.verify is None:
        return verdict
    if run.transcript:
        run.transcript.add(f"verify: {masked_command(run.job.verify)}\n".encode(errors="replace"))
    with worker_for(run.job).confinement(run) as wrap:
        finished = run.execute("verify", run.job.verify, wrap=wrap)
    if finished.code == 0:
        return verdict
    problem = finished.complaint("verify")
    return fail(Cause.VERIFY, f"{problem}, though the job claimed success", see_logs(run.job))
