"""A private folder for one agent run's temporary files."""

import contextlib
import os
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

from runner.model.applied import Applied
from runner.model.record import Record
from runner.process.run import Run
from runner.store.files import remove_folder

_VARIABLES = ("TMPDIR", "TEMP", "TMP") if sys.platform == "win32" else ("TMPDIR",)


def scratch_of(applied: Applied, record: Record) -> Path:
    """It follows from the record, so whoever buries a dead run finds it.

    It is short, since the path of a socket in it may have only about 100 bytes.
    """
    named = (applied.recorded.environment.get(name, "") for name in _VARIABLES)
    usual = next(filter(os.path.isdir, (*named, "/tmp")), f"{applied.home}-scratch")
    mark = zlib.crc32(f"{record.id} {float(record.started)}".encode())
    return Path(os.path.realpath(usual), f"heartbeat-{mark:08x}")


def beside_scratch(scratch: Path) -> Path:
    """For our own files, which a sandbox shows and keeps read-only."""
    return scratch.with_suffix(".own")


def scratch_variables(run: Run) -> dict[str, str]:
    return dict.fromkeys(_VARIABLES, str(scratch_of(run.applied, run.record)))


@contextlib.contextmanager
def own_scratch(run: Run) -> Iterator[None]:
    if not run.job.starts_agent:
        yield
        return
    # One that is there already is someone else's, and stops the run.
    (scratch := scratch_of(run.applied, run.record)).mkdir(mode=0o700, parents=True)
    try:
        if run.job.sandbox:
            beside_scratch(scratch).mkdir(mode=0o700)
        yield
    finally:
        remove_scratch(run.applied, run.record)


def remove_scratch(applied: Applied, record: Record) -> None:
    for folder in (scratch := scratch_of(applied, record), beside_scratch(scratch)):
        with contextlib.suppress(OSError):
            if not folder.is_symlink():
                remove_folder(str(folder))
