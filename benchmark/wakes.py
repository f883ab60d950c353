"""What a scheduler starts."""

import time

from benchmark.measure import heartbeats, peak, show, show_timing, timed, wake
from runner.idle import NAME as IDLE_NOTE
from runner.model.record import NOTHING_NEW
from runner.store.applied import load_applied, save_applied
from runner.store.state import load_state, save_state
from tests.testbed.beats import Beats
from tests.testbed.history import Habits, fabricate


def owe_a_slot(folder):
    """Only the newest slot, as at an ordinary wake."""
    applied = load_applied(folder)
    schedule = applied.job.schedule
    before_newest = next(schedule.up_to(time.time())) - 1
    save_applied(folder, applied._replace(owes_from=before_newest))
    save_state(folder, load_state(folder, schedule)._replace(settled=(), last_slot=None))


def timed_run(user, name):
    folder = user.folder(name)
    return timed(user, wake(folder), lambda: owe_a_slot(folder))


def idle(user):
    schedules = {
        "`every`": {"every": "1d"},
        "`at` in a named zone": {"at": "07:00", "timezone": "Europe/Berlin"},
        "`cron`": {"cron": "30 2 * * sun"},
    }
    for label, keys in schedules.items():
        user.apply({"job": keys | {"command": "true"}})
        folder = user.folder("job")
        show_timing(f"Wake with no slot owed, {label}", timed(user, wake(folder)), 3, 25)
        assert user.line("job") is None
    first = timed(user, wake(folder), (folder.path / IDLE_NOTE).unlink)
    show_timing("The first such wake after an apply or a day", first)
    user.apply({f"job-{n}": {"every": "1d", "command": "true"} for n in range(200)})
    watchdog = user.folder("../watchdog")
    show_timing("The watchdog's sweep, 200 jobs", timed(user, wake(watchdog)))


def quiet(user):
    beats = Beats(user)
    gates = (
        ("`watch_command`", {"watch_command": "echo same"}, 0, 7),
        *(
            (f"`watch` on {files:,} files", {"watch": "inbox/**/*.md"}, files, most)
            for files, most in ((10, 7), (10_000, 20), (100_000, 150))
        ),
    )
    for label, keys, files, most in gates:
        for n in range(files):
            beats.put(f"inbox/{n // 5000}/{n // 100}/note-{n}.md", f"note {n}")
        time.sleep(3)  # a file that is only just written is not trusted by its date
        user.apply({"job": beats.keys | keys})
        assert user.run("job").summary == "worked"
        show_timing(f"Quiet run, {label}", timed_run(user, "job"), most)
        assert user.line("job").summary == NOTHING_NEW


def history(user):
    job = {"every": "15m", "command": "true"}
    user.apply({"new": job, "old": job})
    days = 100_000 / 96
    fabricate(user.folder("old"), time.time(), days, Habits(failed=0, skipped=0))
    for label, measure in (
        ("A `command` job's run", lambda name: timed_run(user, name)),
        ("`status NAME`", lambda name: timed(user, heartbeats("status", name))),
        ("`runs NAME`", lambda name: timed(user, heartbeats("runs", name))),
    ):
        new, old = measure("new"), measure("old")
        show_timing(label, new)
        ratio = old.multiple / new.multiple
        show(f"{label} after 100,000 runs", f"{ratio:.2f} of that", "1.2", ratio <= 1.2)


def flood(user):
    beats = Beats(user)
    event = '{"type":"user","message":{"content":"%s"}}' % ("x" * 950)
    for label, script in (
        ("in events", f"yes '{event}' | head -n 1000000"),
        ("as one line", "head -c 1000000000 /dev/zero | tr '\\0' x; echo"),
    ):
        beats.agent_does(script)
        owe_a_slot(beats.folder)
        used = peak(user, wake(beats.folder))
        assert user.line("job").summary == "worked", user.line("job")
        work = f"Runner's memory while an agent prints 1 GB {label}"
        show(work, f"{used:.0f} MiB", "60 MiB", used <= 60)
