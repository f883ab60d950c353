"""Where everything about one job is kept, and the lock that a run holds on it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class FileNamed:
    """A name in a folder, joined only when it is asked for."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, folder: "JobFolder", owner: type) -> Path:
        return folder.path / self.name


class JobFolder:
    job = FileNamed("job.json")
    deleted_job = FileNamed("job.deleted.json")
    renamed_job = FileNamed("job.renamed.json")
    former_job = FileNamed("job.former.json")
    history = FileNamed("history.jsonl")
    status = FileNamed("status.txt")
    log = FileNamed("runs.log")
    runs = FileNamed("runs")
    receipt = FileNamed("receipt.json")
    last_output = FileNamed("last-output.json")
    checkpoint = FileNamed("checkpoint.md")
    conversation = FileNamed("conversation.json")
    state = FileNamed("state.json")
    ledger = FileNamed("ledger.json")
    seen = FileNamed("seen.json")
    seen_copy = FileNamed("seen.copy.json")
    outbox = FileNamed("outbox.json")
    gathered = FileNamed("notices.log")
    queue = FileNamed("queue")
    answer_lock = FileNamed("answer.lock")
    asked = FileNamed("asked.json")
    hold = FileNamed("hold.json")
    request = FileNamed("request.json")
    process = FileNamed("process.json")
    workspace = FileNamed("workspace.json")
    litter = FileNamed("litter.json")
    ping_problem = FileNamed("ping-problem.txt")
    unwritable = FileNamed("unwritable")
    runner_log = FileNamed("runner.log")
    lock = FileNamed("lock")

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    def run(self, run_id: str) -> "RunFolder":
        return RunFolder(self.runs / run_id)

    def kept_run_ids(self) -> set[str]:
        """Those of the runs that have a folder."""
        return set(os.listdir(self.runs) if self.runs.is_dir() else ())

    def stop(self, run_id: str) -> Path:
        return self.path / f"stop-{run_id}"

    def is_locked(self) -> bool:
        with locked(self.lock, wait=0) as held:
            return not held


class RunFolder:
    """Only a run that did work or failed has one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.record = path / "record.json"
        self.transcript = path / "transcript.log"
        self.result = path / "result.json"
        self.receipt = path / "receipt.json"
        self.report = path / "report.md"
        self.changes = path / "changes.json"
        self.checkpoint = path / "checkpoint.md"


@contextmanager
def locked(path: Path, *, wait: float) -> Iterator[bool]:
    """Yields whether the lock was had. The system frees it when its holder dies."""
    from fasteners import InterProcessLock

    lock = InterProcessLock(path)
    held = lock.acquire(blocking=wait > 0, timeout=wait or None)
    try:
        yield held
    finally:
        if held:
            lock.release()
