"""Real runner processes, the processes that their jobs start, and a disk that can be filled."""

import contextlib
import json
import os
import subprocess
import sys
import time
from itertools import islice

import psutil

from runner.model.record import new_run_id
from runner.store.applied import load_applied, save_applied
from runner.store.controls import Request, save_request
from tests.testbed.claude import GREETING
from tests.testbed.needs import require, require_root
from tests.testbed.user import eventually

TELLS = {"notify_command": "cat >>notices; echo >>notices"}
DETACHED_CHILDREN = """
sleep 600 &
setsid sleep 600 &
(setsid sh -c 'sleep 600 &' &)
sh -c 'trap "" TERM; touch deaf; while :; do sleep 600; done' &
until [ -e deaf ]; do sleep 0.05; done
touch started
"""
"""A plain child, one in its own session, a double-forked one, and one that ignores TERM."""


def start_runner(user, folder, *, at=None, setup="", **options):
    """The entry's command. `at` sets its clock, which then runs on; `setup` is Python run first."""
    if at is not None:
        setup += (
            f"\nimport time, runner.model.clock; shift = {at} - time.time()"
            "\nrunner.model.clock.Clock.now = lambda self: time.time() + shift"
            "\nimport runner.idle; is_idle = runner.idle.is_idle"
            "\nrunner.idle.is_idle = lambda folder, now: is_idle(folder, now + shift)"
        )
    main = "import runpy; runpy.run_module('runner', run_name='__main__')"
    program = ["-c", f"{setup}\n{main}"] if setup else ["-m", "runner"]
    return subprocess.Popen([sys.executable, "-I", *program, folder], env=user.env, **options)


def request_run(user, name, **options):
    """A runner that serves a request, as one started by `heartbeats run` does."""
    save_request(user.folder(name), Request(new_run_id(time.time()), time.time()))
    return start_runner(user, user.folder(name).path, **options)


def start_sweep(user, **options):
    return start_runner(user, user.state / "watchdog", **options)


def wait_until_started(user):
    eventually((user.work / "started").exists, 60)


def next_slots(user, name, count):
    applied = load_applied(user.folder(name))
    return list(islice(applied.job.schedule.after(applied.owes_from), count))


def job_processes(user):
    """Whatever is alive in the jobs' working folder, apart from the `heartbeats` command."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            # A process that is just exiting has no `exe` any more.
            if process.cwd() == str(user.work) and "python" not in process.exe() + process.name():
                found.append(process)
    return found


def end_job_processes(user):
    for process in job_processes(user):
        with contextlib.suppress(psutil.Error):
            process.kill()


def stand_in_claude(user, script):
    """A job whose `claude` is a shell script, which has `$init` and `$result` to print."""
    init = {"type": "system", "subtype": "init", "apiKeySource": "none"}
    result = {
        "type": "result",
        "subtype": "success",
        "total_cost_usd": 0.01,
        "structured_output": {"run_id": "'$HEARTBEAT_RUN_ID'", "ok": True, "summary": "done"},
    }
    events = f"init='{json.dumps(init)}'\nresult='{json.dumps(result)}'"
    program = user.program("stand-in", f"{GREETING}\n{events}\n{script}")
    return {"every": "1d", "at": far_from_now(), "prompt": "Do the task.", "claude": program}


class SmallDisk:
    """A real tmpfs, mounted for the length of a `with`."""

    def __init__(self, path, size="2m"):
        self.path, self.size, self.filler = path, size, path / "filler"

    def __enter__(self):
        require_root("a small disk")
        self.path.mkdir(parents=True, exist_ok=True)
        mount = ["mount", "-t", "tmpfs", "-o", f"size={self.size}", "tmpfs", self.path]
        require(subprocess.run(mount).returncode == 0, "needs leave to mount a tmpfs")
        return self

    def __exit__(self, *_):
        subprocess.run(["umount", "--lazy", self.path], check=True)

    def fill(self, pages_left=0):
        with open(self.filler, "ab", buffering=0) as filler:
            with contextlib.suppress(OSError):
                while True:
                    filler.write(bytes(2**16))
            filler.truncate(max(filler.tell() - pages_left * os.sysconf("SC_PAGESIZE"), 0))

    def empty(self):
        self.filler.unlink(missing_ok=True)


def owe_a_slot(user, name):
    """As if the job had been applied two days ago and the computer switched off since."""
    applied = load_applied(user.folder(name))
    save_applied(user.folder(name), applied._replace(owes_from=applied.owes_from - 2 * 86400))


def far_from_now():
    """A daily time that does not come round during a test."""
    return time.strftime("%H:%M", time.localtime(time.time() - 6 * 3600))


def daily(command, **keys):
    return {"at": far_from_now(), "command": command, **TELLS, **keys}


def notices(user):
    """What `TELLS` has been given."""
    path = user.work / "notices"
    return path.read_text() if path.exists() else ""
