"""Many jobs at once: the report, a chain, an answer, and catching up."""

import subprocess
import time
from statistics import median

from benchmark.measure import heartbeats, show, show_timing, timed, wake
from benchmark.wakes import owe_a_slot
from tests.testbed.history import fabricate, fleet
from tests.testbed.user import eventually

ROUNDS = 5


def report(user):
    for count, most in ((20, None), (200, 50)):
        jobs = fleet(count, user.program("claude", "exit 1"))
        user.apply(jobs)
        for name in (name for name in jobs if not user.line(name)):
            fabricate(user.folder(name), time.time(), run_folders=1)
        timing = timed(user, heartbeats("report"), check=False)
        show_timing(f"`report`, {count} jobs with a year of history", timing, most)


def chain(user):
    for count in (1, 10):
        followers = {f"next-{n}": {"after": "first", "command": f"touch {n}"} for n in range(count)}
        user.apply({"first": {"every": "1d", "command": "touch first"}, **followers})
        seconds = median(_seconds_to_last_follower(user, count) for _ in range(ROUNDS))
        work = f"From a job's end until {count} follower(s) work"
        show(work, f"{seconds * 1000:,.0f} ms", "2,000 ms", seconds < 2)
    user.apply({"job": {"every": "1d", "command": "true", "approval": True}})
    timing = timed(user, heartbeats("answer", "job"), lambda: user.run("job"))
    show_timing("`answer`, to the end of the approved run", timing)


def _seconds_to_last_follower(user, count):
    marks = [user.work / str(n) for n in range(count)]
    user.run("first")
    eventually(lambda: all(mark.exists() for mark in marks))
    seconds = max(mark.stat().st_mtime for mark in marks) - (user.work / "first").stat().st_mtime
    eventually(lambda: not any(user.folder(f"next-{n}").is_locked() for n in range(count)))
    for mark in marks:
        mark.unlink()
    return seconds


def catch_up(user):
    each = [_seconds_to_catch_up(user, count) / count for count in (200, 2000)]
    show("Catching up 200 jobs on cron, to their lines", f"{each[0] * 1000:.0f} ms a job")
    ratio = each[1] / each[0]
    show("Catching up 2,000", f"{ratio:.2f} of that a job", "1.2", ratio <= 1.2)


def _seconds_to_catch_up(user, count):
    names = [f"job-{count}-{n}" for n in range(count)]
    user.apply({name: {"every": "1d", "command": "true"} for name in names})
    for name in names:
        owe_a_slot(user.folder(name))
    started = time.perf_counter()
    subprocess.run(wake(user.folder("../watchdog")), env=user.env, check=True)
    for name in names:
        eventually(lambda name=name: user.line(name), seconds=300)
    seconds = time.perf_counter() - started
    user.heartbeats("destroy", "--yes")
    return seconds
