"""A `command` job: no agent of ours, though the command may be another one."""

from collections.abc import Mapping
from typing import Any

from runner.model.causes import Cause
from runner.model.endings import left_running
from runner.model.receipt import BadReceipt, Receipt
from runner.model.verdict import WorkResult, fail, see_logs
from runner.process.programs import as_written
from runner.process.run import Run
from runner.store.files import write_json
from runner.store.handover import checkpoint_file, keep_result
from runner.store.records import read_receipt
from runner.workers.worker import Preview, Worker


class CommandWorker(Worker):
    title = "the command"

    def programs(self) -> list[str]:
        return self._arguments()[:1]

    def preview(self, run: Run) -> Preview:
        return Preview(self._arguments())

    def run(self, run: Run, findings: Mapping[str, Any]) -> WorkResult:
        job, own = run.job, run.own_folder
        assert job.command is not None
        variables = {"HEARTBEAT_RECEIPT": str(own.receipt)}
        if run.answer:
            variables["HEARTBEAT_ANSWER"] = run.answer.text
        if own.changes.exists():
            variables["HEARTBEAT_CHANGES"] = str(own.changes)
        if job.memory != "none" and run.folder.checkpoint.exists():
            variables["HEARTBEAT_CHECKPOINT"] = str(checkpoint_file(run.folder, own, run.secrets))
        finished = run.execute(self.title, job.command, wrap=job.wrap, variables=variables)
        output = run.secrets.redact(finished.output)
        write_json(run.folder.last_output, {"exit_code": finished.code, "output": output})
        if job.followers:
            keep_result(own, run.secrets, finished.unmasked_words)
        failure = None
        if finished.code:
            failure = fail(Cause.EXIT, finished.complaint(self.title), see_logs(job))
        remark = left_running(finished.leftovers) if finished.leftovers else ""
        return WorkResult(failure, written_receipt(run), finished.last_words, remark=remark)

    def _arguments(self) -> list[str]:
        return [*self.job.wrap, *as_written(self.job.command or ())]


WORKER = CommandWorker


def written_receipt(run: Run) -> Receipt | BadReceipt | None:
    try:
        return read_receipt(run.own_folder.receipt)
    except BadReceipt as problem:
        return problem
