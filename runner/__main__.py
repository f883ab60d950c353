"""`python -I -m runner FOLDER`: what every scheduler entry runs.

The rest of the package is imported inside the guard, so even a broken upgrade ends in a FAIL line.
"""

import os
import sys
import time


def main(path: str) -> int:
    import signal

    from runner.model.clock import Clock, adopt_zone
    from runner.model.job import CHAT, CHECK, WATCHDOG
    from runner.store.applied import has_index, load_applied
    from runner.store.folder import JobFolder

    clock, folder = Clock(), JobFolder(path)
    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: setattr(clock, "quitting", True))
    if folder.path.name == WATCHDOG:
        from runner.notices.stranded import keep_guard
        from runner.wake.sweep import sweep

        fine = sweep(folder.path.parent, clock)
        keep_guard(folder.path.parent, clock.now())
        return 0 if fine else 1
    if folder.path.name == CHAT:
        from runner.store.chat import is_chat_folder

        if is_chat_folder(folder):
            from runner.chat.reader import read_chats

            read_chats(folder.path.parents[1], clock)
            return 0
    import runner
    from runner.wake.wake import wake

    if path == "--imports":
        return 0
    if folder.path.name == CHECK:
        from runner.store.check import answer

        answer(folder.path)
        return 0
    applied = None
    try:
        applied = load_applied(folder)
    finally:
        if applied is None:
            from runner.wake.lost import report_lost

            is_lost = report_lost(folder, clock)
    if applied is None:
        return int(is_lost)
    if not has_index(applied.home):
        from runner.wake.lost import rebuild_index

        rebuild_index(applied)
    adopt_zone(applied.recorded.environment)
    runner.runs_one_program_at_a_time = True
    return 0 if wake(folder, clock) else 1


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
