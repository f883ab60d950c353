"""`python -I -m runner FOLDER`: what every scheduler entry runs.

The rest of the package is imported inside the guard, so even a broken upgrade ends in a FAIL line.
"""

import atexit
import gc
import os
import sys
import time


def main(path: str) -> int:
    from runner.idle import is_idle

    if is_idle(path, time.time()):
        return 0
    # Looking for cycles among freshly imported modules, and again at exit, finds none.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from runner.dispatch import dispatch

    return 0 if dispatch(path) else 1


def record_crash(path: str, error: Exception) -> None:
    import contextlib
    import json
    import traceback

    os.umask(0o077)
    now, log = time.time(), os.path.join(path, "runner.log")
    local = time.localtime(now)
    run_id = time.strftime("%Y%m%d-%H%M%S-0000", local)
    text = " ".join(f"the runner could not work ({type(error).__name__}: {error})".split())
    fix = f"run `heartbeats doctor`, or see {log}"
    line = f"FAIL {time.strftime('%Y-%m-%d %H:%M:%S', local)} run {run_id} : {text}; {fix}\n"
    record = {"format": 2, "event": "run", "id": run_id, "started": now, "ended": now}
    record |= {"cause": "crash", "text": text, "fix": fix, "utc_offset": local.tm_gmtoff}
    for name, mode, content in (
        ("history.jsonl", "a", f"\n{json.dumps(record)}\n"),
        ("status.txt", "w", line),
        ("runs.log", "a", line),
        ("runner.log", "w", traceback.format_exc()),
    ):
        with (
            contextlib.suppress(OSError),
            open(os.path.join(path, name), mode, encoding="utf-8", errors="replace") as out,
        ):
            out.write(content)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python -I -m runner JOB_FOLDER")
    try:
        sys.exit(main(sys.argv[1]))
    except Exception as crash:
        record_crash(sys.argv[1], crash)
        raise
