"""`python -I -m runner FOLDER`: what every scheduler entry runs.

The rest of the package is imported inside the guard, so even a broken upgrade ends in a FAIL line.
"""

import os
import sys
import time


def main(path: str) -> int:
    import signal

    from runner.model.clock import Clock, adopt_zone
    from runner.store.applied import load_applied
    from runner.store.folder import JobFolder
    from runner.store.index import INDEX_NAME

    clock, folder = Clock(), JobFolder(path)
    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: setattr(clock, "quitting", True))
    if (folder.path / INDEX_NAME).exists():
        from runner.wake.sweep import sweep

        return 0 if sweep(folder.path.parent, clock) else 1
    import runner
    from runner.wake.wake import wake

    if applied := load_applied(folder):
        adopt_zone(applied.recorded.environment)
    runner.runs_one_program_at_a_time = True
    return 0 if wake(folder, clock) else 1


def record_crash(path: str, error: Exception) -> None:
    import contextlib
    import traceback

    os.umask(0o077)
    now, log = time.localtime(), os.path.join(path, "runner.log")
    problem = " ".join(f"{type(error).__name__}: {error}".split())
    line = (
        f"FAIL {time.strftime('%Y-%m-%d %H:%M:%S run %Y%m%d-%H%M%S', now)}-0000 : the runner "
        f"could not work ({problem}); run `heartbeats doctor`, or see {log}\n"
    )
    for name, mode, text in (
        ("status.txt", "w", line),
        ("runs.log", "a", line),
        ("runner.log", "w", traceback.format_exc()),
    ):
        with (
            contextlib.suppress(OSError),
            open(os.path.join(path, name), mode, encoding="utf-8", errors="replace") as out,
        ):
            out.write(text)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python -I -m runner JOB_FOLDER")
    try:
        sys.exit(main(sys.argv[1]))
    except Exception as crash:
        record_crash(sys.argv[1], crash)
        raise
