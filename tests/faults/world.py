"""A user with hourly jobs, a crontab shared with strangers, and what must stay true.

The jobs write down when they begin and end, away from the disk that gets filled. The checks go
by that witness, never by the runner's own account.
"""

import contextlib
import re
import subprocess
import sys
import time
from collections import Counter
from datetime import datetime

import psutil

from reconciler.jobs.status import status_of
from runner.model.record import Record, Release, unpacked
from runner.store.history import events_back
from tests.testbed.runners import job_processes, stand_in_claude, start_runner, start_sweep
from tests.testbed.user import eventually

HOUR = 3600
JOBS = ("shell", "agent")
FOREIGN = (
    b'MAILTO=""\n'
    b"# my backups, caf\xc3\xa9\n"
    b"15 3 29 2 * /bin/true 100\\% # not a heartbeat\n"
    b"\n"
    b"#0 4 * * * /bin/false\n"
    b"0 5 29 2 * /bin/true # heartbeat-by-hand\n"
)
WORK = """
echo "begin $HEARTBEAT_JOB $HEARTBEAT_RUN_ID" >>witness
(setsid sleep 600 >/dev/null 2>&1 &)
sleep 0.05
[ ! -e fail ] || exit 1
echo "end $HEARTBEAT_JOB $HEARTBEAT_RUN_ID" >>witness
"""


SERVER_DOWN = "[ ! -e away ] || exit 127"
API_DOWN = """
[ ! -e away ] || { echo '{"type": "result", "subtype": "success", "is_error": true,
  "api_error_status": 529, "total_cost_usd": 0}' | tr -d '\\n'; echo; exit 1; }"""
FOLLOWS = 'cat "$HEARTBEAT_CHANGES" >>followed; sleep 0.05'


def hour_of(run_id):
    return int(datetime.strptime(run_id[:15], "%Y%m%d-%H%M%S").timestamp()) // HOUR * HOUR


class World:
    def __init__(self, user, disk):
        self.user, self.disk = user, disk
        self.slot = (int(time.time()) // HOUR + 48) * HOUR
        """The present, as the runners are told it."""
        common = {"timezone": "UTC", "pause_after": 0, "notify_command": "true"}
        agent = stand_in_claude(user, f'echo "$init"{API_DOWN}{WORK}echo "$result"')
        del agent["at"]
        self.jobs = {
            "shell": common | {"every": "1h", "command": WORK, "precheck": SERVER_DOWN},
            # A killed run is charged its cap, and a day of those must not spend the day's budget.
            "agent": agent | common | {"every": "1h", "budget": {"run": 0.25}},
        }
        hourly = common | {"every": "1h"}
        self.jobs |= {
            "reader": hourly | {"watch": "notes/*", "command": "cat notes/* >>read; sleep 0.2"},
            "rival": self.jobs["agent"] | {"prompt": "Do the other task."},
            "up": hourly | {"command": "true"},
            "down": common | {"after": "up", "command": FOLLOWS},
            "asker": hourly | {"approval": True, "command": 'echo "$HEARTBEAT_ANSWER" >>answers'},
        }
        self.accounted_from = dict.fromkeys(JOBS, self.slot + HOUR)
        self.forgotten = set()
        (user.work / "notes").mkdir()
        self.extras = {}
        (user.work / "witness").touch()
        subprocess.run(["crontab", "-"], input=FOREIGN, check=True)
        self.write_file()
        self.converge()

    def lose_history(self, job):
        """With it go the slots that it accounted for, and runs that a wrong clock may repeat."""
        self.accounted_from[job] = self.slot + HOUR
        self.forgotten |= {run for run in self.witnessed("begin", job) if hour_of(run) != self.slot}

    def write_file(self):
        self.user.write(self.jobs | self.extras, scheduler="cron")

    def wake(self, job, at=None, setup=""):
        folder, quiet = self.user.folder(job).path, subprocess.DEVNULL
        return start_runner(self.user, folder, at=at or self.slot, setup=setup, stderr=quiet)

    def start(self, *arguments, setup="", errors=subprocess.DEVNULL):
        """The `heartbeats` command, a minute after the present slot."""
        clock = f"import time; real, shift = time.time, {self.slot + 60} - time.time()\n"
        clock += "time.time = lambda: real() + shift"
        code = f"{clock}\n{setup}\nfrom reconciler.cli import main; main()"
        return subprocess.Popen(
            [sys.executable, "-c", code, *arguments],
            cwd=self.user.work,
            env=self.user.env,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )

    def text_of(self, name):
        path = self.user.work / name
        return path.read_text() if path.exists() else ""

    def sweep(self):
        return start_sweep(self.user, at=self.slot, stderr=subprocess.DEVNULL)

    def wait_for_strays(self):
        """For the runners that a sweep started, and the `crontab` that a killed apply did."""

        def is_at_work(process):
            with contextlib.suppress(psutil.Error):
                words = process.cmdline()
                return "runner" in words or words[:1] == ["crontab"]

        eventually(lambda: not any(map(is_at_work, psutil.process_iter())), 120)

    def witnessed(self, event, job):
        lines = (self.user.work / "witness").read_text().splitlines()
        return [line.split()[2] for line in lines if line.startswith(f"{event} {job} ")]

    def runs_in(self, slot, event, job):
        hour = time.strftime("%Y%m%d-%H", time.localtime(slot))
        return [run_id for run_id in self.witnessed(event, job) if run_id.startswith(hour)]

    def crontab(self):
        return subprocess.run(["crontab", "-l"], capture_output=True, check=True).stdout

    def check_no_false_ok(self, job):
        folder, finished = self.user.folder(job), set(self.witnessed("end", job))
        for path in (folder.status, folder.log):
            text = path.read_text(errors="replace") if path.exists() else ""
            claimed = set(re.findall(r"(?m)^OK \S+ \S+ run (\S+) :", text))
            assert claimed <= finished, f"false OK in {path.name}: {claimed - finished}"

    def check_status_is_true(self, job):
        """The last hour's OK must not pass for this hour's."""
        status = status_of(job, self.user.folder(job), self.slot + 600)
        if status.state == "OK":
            assert self.runs_in(self.slot, "end", job), f"false OK in status: {status.record}"

    def check_no_slot_twice(self, job):
        served = Counter(
            hour_of(run) for run in self.witnessed("begin", job) if run not in self.forgotten
        )
        twice = [time.ctime(slot) for slot, count in served.items() if count > 1]
        assert not twice, f"slot served twice: {twice}"

    def check_every_slot_is_accounted_for(self, job):
        known = set()
        for event in events_back(self.user.folder(job)):
            if isinstance(event, Release):
                known.update(unpacked(event.passed))
            elif isinstance(event, Record):
                known.update(unpacked(event.missed), [] if event.is_aside else [event.slot])
        lost = set(range(self.accounted_from[job], self.slot + 1, HOUR)) - known
        assert not lost, f"no trace of {[time.ctime(slot) for slot in sorted(lost)]}"

    def check_no_process_left(self):
        deadline = time.monotonic() + 10
        while (left := job_processes(self.user)) and time.monotonic() < deadline:
            time.sleep(0.05)
        assert not left, f"process left: {left}"

    def check_foreign_entries(self):
        lines = self.crontab().splitlines(keepends=True)
        theirs = b"".join(line for line in lines if b"[heartbeat-" not in line)
        assert theirs == FOREIGN, f"foreign entry harmed: {theirs}"

    def converge(self):
        assert self.start("apply", "--yes").wait() == 0, self.user.heartbeats("plan", code=None)
        wanted = {*self.jobs, *self.extras}
        live = re.findall(r"(?m)^[^#\n].*# \[heartbeat-(\S+)\]$", self.crontab().decode())
        folders = {path.parent.name for path in self.user.state.glob("jobs/*/job.json")}
        assert set(live) == {*wanted, "watchdog"}, f"apply did not converge: {live}"
        assert folders == wanted, f"apply did not converge: {folders}"
        assert self.user.changes() == {}, "apply did not converge"
        self.check_foreign_entries()

    def check_next_slot_runs(self, job):
        self.slot += HOUR
        (self.user.work / "fail").unlink(missing_ok=True)
        self.user.wake(job, self.slot)
        line = self.user.line(job)
        assert line.word == "OK", f"the job did not recover: {line}"
        assert self.runs_in(self.slot, "end", job) == [line.run_id], "the next slot did not run"
