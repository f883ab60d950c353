"""What a user types."""

import random
import sys
from functools import partial

from benchmark.measure import heartbeats, show_timing, timed

GOALS = {5: 15, 200: 35, 2000: 350}
"""Ten times the jobs may take ten times as long, and no more."""
FIRST_APPLY_GOALS = {"cron": 90, "systemd": 200}


def mixed_jobs(count, claude):
    """Hardly two alike, so that nothing that is remembered flatters the result."""
    dice, jobs = random.Random(count), {}
    for n in range(count):
        at = f"{dice.randrange(1, 23):02}:{dice.randrange(60):02}"
        when = (
            {"at": at, "days": "weekdays"},
            {"every": f"{dice.choice([10, 15, 20, 30])}m", "active_hours": f"{at}-24:00"},
            {"cron": f"{dice.randrange(60)} {dice.randrange(24)} * * {dice.randrange(7)}"},
            {"every": f"{dice.choice([1, 2, 4, 6])}h"},
            {"at": at, "timezone": "America/New_York"},
        )[n % 5]
        what = (
            {"prompt": f"Summarise source {n}.", "allow": ["git log", "mv"], "claude": claude},
            {"prompt": f"File batch {n}.", "watch": f"inbox/{n}-*.pdf", "claude": claude},
            {"command": f"tar czf backup-{n}.tgz notes"},
        )[n % 3]
        jobs[f"job-{n}"] = when | what
    return jobs


def write_jobs(user, count):
    (user.work / "inbox").mkdir(exist_ok=True)
    user.write(mixed_jobs(count, user.program("claude", "exit 1")))


def plan_and_status(user):
    show_timing("`--help`", timed(user, heartbeats("--help")), 6)
    libraries = (sys.executable, "-c", "import click, json, platformdirs")
    show_timing("Importing click, json and platformdirs, as `status` must", timed(user, libraries))
    for count, most in GOALS.items():
        write_jobs(user, count)
        show_timing(f"First `plan`, {count:,} jobs", timed(user, heartbeats("plan")), most)
        user.apply()
        for name, goal in (("plan", most), ("status", 5.5 if count == 5 else most)):
            show_timing(f"`{name}`, {count:,} jobs", timed(user, heartbeats(name)), goal)
        user.heartbeats("destroy", "--yes")


def after_an_edit(user):
    for count, most in list(GOALS.items())[:2]:
        write_jobs(user, count)
        user.apply()
        jobs = user.file.read_text()
        for label, defaults in (("`timeout`", "timeout: 1h"), ("`notify`", "notify: json://[::1]")):
            user.write(f"defaults:\n  {defaults}\n{jobs}")
            work = f"`plan`, {count} jobs that all get a new {label}"
            show_timing(work, timed(user, heartbeats("plan")))
        show_timing(f"`status`, {count} jobs, all edited", timed(user, heartbeats("status")), most)


def others(user):
    write_jobs(user, 200)
    user.apply()
    user.heartbeats("run", "job-2", code=None)
    original = user.file.read_bytes()
    for line in (
        "validate",
        "next job-7",
        "logs job-2",
        "add new --every 1h --command true",
        "remove job-7",
        "render --scheduler schtasks --out rendered",
    ):
        timing = timed(user, heartbeats(*line.split()), lambda: user.file.write_bytes(original))
        show_timing(f"`{line.split()[0]}`, 200 jobs", timing)


def checks_and_import(user):
    hand_made = (f"{n % 60} {n % 24} * * * echo {n} # heartbeat-old-{n}" for n in range(200))
    user.program("crontab", "cat <<END\n{}\nEND".format("\n".join(hand_made)))
    empty = partial(user.write, {}, scheduler="builtin")
    show_timing("`import`, 200 entries", timed(user, heartbeats("import", "--yes"), empty))
    user.apply()
    show_timing("`doctor`, 200 jobs", timed(user, heartbeats("doctor"), check=False))


def scheduler(user):
    write_jobs(user, 200)
    name = user.json("plan")["scheduler"]
    first = timed(user, heartbeats("apply", "--yes"), lambda: user.heartbeats("destroy", "--yes"))
    show_timing(f"First `apply`, 200 jobs, {name}", first, FIRST_APPLY_GOALS[name])
    show_timing(f"`plan`, 200 jobs, {name}", timed(user, heartbeats("plan")), GOALS[200])
    user.heartbeats("destroy", "--yes")
