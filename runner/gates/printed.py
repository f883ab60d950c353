"""What gate commands print. It reaches the disk only if one of them fails."""

import threading
from itertools import islice

from runner.model.causes import Cause
from runner.process.capture import Capture
from runner.process.run import Run
from runner.store.files import make_folder
from runner.store.history import records_back
from runner.store.transcript import TAIL_BYTES, Transcript


class Printed(Transcript):
    def __init__(self) -> None:
        self._kept, self._lock = Capture(TAIL_BYTES), threading.Lock()

    def add(self, lines: bytes) -> None:
        with self._lock:
            self._kept.add(lines)

    def close(self) -> None:
        """It has no file."""

    def save(self, run: Run, cause: Cause) -> None:
        if not self._kept.text.strip():
            return
        make_folder(run.own_folder.path)
        transcript = Transcript(run.own_folder.transcript, run.secrets.redact_output)
        transcript.add(self._kept.text.encode())
        transcript.close()
        if cause == Cause.PRECHECK:
            _drop_last_refusal(run)


def _drop_last_refusal(run: Run) -> None:
    """A `precheck` that says no all night must not push real work out of `keep_runs`."""
    import shutil

    recent = islice(records_back(run.folder), 5000)
    if last := next((record for record in recent if record.cause == Cause.PRECHECK), None):
        shutil.rmtree(run.folder.run(last.id).path, ignore_errors=True)
