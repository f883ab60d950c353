"""`heartbeats render`: files for Windows and macOS, judged by programs that we did not write."""

import plistlib
import random
import shutil
import subprocess
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from reconciler.config.load import load
from tests.testbed import expand_plist, expand_task, fake_schtasks
from tests.testbed.needs import public_samples, require

FORMATS = {"schtasks": ("xml", expand_task), "launchd": ("plist", expand_plist)}
ZONES = [
    *("UTC", "Europe/Berlin", "America/New_York", "America/Santiago", "Asia/Kathmandu"),
    *("Australia/Lord_Howe", "Pacific/Kiritimati", "Pacific/Pago_Pago"),
]
EVERY_DAY, WEEKDAYS = range(7), range(5)
PLAIN = {
    "daily": ({"at": "07:00"}, EVERY_DAY, [420]),
    "weekdays": ({"at": ["07:00", "6:30pm"], "days": "weekdays"}, WEEKDAYS, [420, 1110]),
    "active": ({"every": "15m", "active_hours": "08:00-22:00"}, EVERY_DAY, range(480, 1320, 15)),
    "hourly": ({"every": "1h"}, EVERY_DAY, range(0, 1440, 60)),
    "sunday": ({"cron": "30 4 * * sun"}, [6], [270]),
}
TODAY = date.today()


def rendered(user, scheduler, jobs, zone="Europe/Berlin", **top_level):
    """The content of each job's file. `zone` is the machine's."""
    user.write({name: {"command": "true", **keys} for name, keys in jobs.items()}, **top_level)
    out, (ending, _) = user.home / scheduler, FORMATS[scheduler]
    user.heartbeats("render", "--scheduler", scheduler, "--out", out, env={"TZ": zone})
    return {name: (out / f"heartbeat-{name}.{ending}").read_bytes() for name in jobs}


def generated_job(rng):
    def time():
        return f"{rng.choice([0, 1, 2, 2, 3, 7, 12, 18, 23]):02}:{rng.choice([0, 0, 7, 30, 59]):02}"

    kind = rng.choice(["every", "every", "at", "cron", "once"])
    if kind == "every":
        job = {
            "every": rng.choice(
                ["5m", "7m", "15m", "25m", "45m", "1h", "90m", "2h", "5h", "13h", "2d", "7d"]
            )
        }
        if "d" not in job["every"] and rng.random() < 0.5:
            job["active_hours"] = rng.choice(["08:00-22:00", "22:10-06:00", "01:30-03:30"])
    elif kind == "at":
        job = {"at": sorted({time() for _ in range(rng.choice([1, 2, 9]))})}
    elif kind == "cron":
        fields = ("0 */20 3,41 10-14", "2 */5 9-17 0,23", "* * 1 13,28 */10", "* * 2,3 */3")
        job = {"cron": " ".join(rng.choice(f.split()) for f in (*fields, "* * 0 mon-fri"))}
    else:
        job = {"once": f"{TODAY + timedelta(rng.randrange(3, 360))} {rng.randrange(4, 23):02}:17"}
    if kind in ("every", "at") and job.get("every") != "7d" and rng.random() < 0.4:
        job["days"] = rng.choice(["weekdays", "sun", ["sat", "sun"]])
    return job


def generated_jobs(machine):
    rng = random.Random(machine)
    return {
        f"job-{n}": generated_job(rng) | {"timezone": rng.choice([machine, rng.choice(ZONES)])}
        for n in range(40)
    }


def slots_to_check(schedule, machine):
    """The next ones, some in each month, and those around each clock change of either zone."""
    now = int(datetime.now().timestamp())
    zones, days = (schedule.zone, machine), range(now, now + 366 * 86400, 86400)

    def offsets(instant):
        return [datetime.fromtimestamp(instant, zone).utcoffset() for zone in zones]

    changes = [day for day in days if offsets(day) != offsets(day + 86400)]
    for start, span in [(now, 3), *((day, 2) for day in changes), *((d, 0) for d in days[::29])]:
        for slot in schedule.after(start):
            yield slot
            if slot > start + span * 86400:
                break


@pytest.mark.parametrize("machine", ZONES[:6])
@pytest.mark.parametrize("scheduler", FORMATS)
def test_generated_schedules_wake_at_every_slot(user, scheduler, machine):
    jobs, expander = generated_jobs(machine), FORMATS[scheduler][1]
    files = rendered(user, scheduler, jobs, machine)
    for name, job in load(user.file).jobs.items():
        slots = list(slots_to_check(job.schedule, ZoneInfo(machine)))
        walls = (datetime.fromtimestamp(slot, ZoneInfo(machine)) for slot in slots)
        assert slots, jobs[name]
        assert not [wall for wall in walls if not expander.fires(files[name], wall)], jobs[name]


@pytest.mark.parametrize("machine", ZONES[1:4])
def test_every_task_passes_microsofts_schema(user, machine):
    require(shutil.which("xmllint"), "needs xmllint")
    jobs = generated_jobs(machine) | {"disabled": {"at": "07:00", "enabled": False}}
    rendered(user, "schtasks", jobs, machine)
    lint = ["xmllint", "--noout", "--schema", public_samples() / "xsd" / "task-microsoft.xsd"]
    done = subprocess.run([*lint, *user.home.glob("schtasks/*")], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count(" validates") == len([*jobs, "watchdog"])


@pytest.mark.parametrize("machine", ZONES[1:4])
def test_plistutil_reads_every_agent_as_it_was_meant(user, machine):
    require(shutil.which("plistutil"), "needs plistutil")
    rendered(user, "launchd", jobs := generated_jobs(machine), machine)
    files, binary = list(user.home.glob("launchd/*")), user.home / "binary.plist"
    assert len(files) == len([*jobs, "watchdog"])
    for file in files:
        subprocess.run(["plistutil", "-i", file, "-o", binary], check=True)
        assert binary.read_bytes().startswith(b"bplist")
        assert plistlib.loads(binary.read_bytes()) == plistlib.loads(file.read_bytes())


@pytest.mark.parametrize("top_level", [{}, {"timezone": "Europe/Berlin"}])
@pytest.mark.parametrize("scheduler", FORMATS)
def test_plain_schedules_wake_at_their_slots_only(user, scheduler, top_level):
    files = rendered(user, scheduler, {name: job[0] for name, job in PLAIN.items()}, **top_level)
    for name, (_, weekdays, minutes) in PLAIN.items():
        for day in (TODAY + timedelta(count) for count in range(366)):
            expected = set(minutes) if day.weekday() in weekdays else set()
            assert FORMATS[scheduler][1].minutes_on(files[name], day) == expected, (name, day)


def test_plain_schedules_have_the_triggers_that_a_person_would_make(user):
    def in_words(trigger):
        parts = [part for part in trigger.iter() if not len(part) or "Schedule" in part.tag]
        return " ".join(part.text.strip() or part.tag if part.text else part.tag for part in parts)

    files = rendered(user, "schtasks", {name: job[0] for name, job in PLAIN.items()})
    tasks = {name: fake_schtasks.parse(content.decode("utf-16")) for name, content in files.items()}
    workweek = "ScheduleByWeek Monday Tuesday Wednesday Thursday Friday 1"
    assert {name: [*map(in_words, task.find("Triggers"))] for name, task in tasks.items()} == {
        "daily": ["2020-01-01T07:00:00 ScheduleByDay 1"],
        "weekdays": [f"2020-01-01T07:00:00 {workweek}", f"2020-01-01T18:30:00 {workweek}"],
        "active": ["2020-01-01T08:00:00 PT15M PT13H45M ScheduleByDay 1"],
        "hourly": ["2020-01-01T00:00:00 PT1H"],
        "sunday": ["2020-01-01T04:30:00 ScheduleByWeek Sunday 1"],
    }


def test_a_task_wakes_the_computer_when_the_job_says_so(user):
    jobs = {
        "at": {"at": "07:00"},
        "asleep": {"at": "07:00", "wake": False},
        "every": {"every": "1h"},
        "awake": {"every": "1h", "wake": True},
    }
    files = rendered(user, "schtasks", jobs)
    waking = [name for name in files if "<WakeToRun>true" in files[name].decode("utf-16")]
    assert waking == ["at", "awake"]


@pytest.mark.parametrize("scheduler", FORMATS)
def test_rendering_lists_its_files_installs_nothing_and_holds_no_user_text(user, scheduler):
    user.write({"a": {"at": "07:00", "prompt": "my private words"}})
    out, ending = user.home / "new" / "out", FORMATS[scheduler][0]
    listed = user.json("render", "--scheduler", scheduler, "--out", out, code=0)
    assert listed == [str(out / f"heartbeat-{name}.{ending}") for name in ("a", "watchdog")]
    assert sorted(path.name for path in user.home.iterdir()) == ["bin", "new", "work"]
    assert b"private" not in (out / f"heartbeat-a.{ending}").read_bytes().replace(b"\0", b"")


def test_an_out_folder_that_cannot_be_made_is_named(user):
    user.write({"a": {"at": "07:00", "command": "true"}})
    out = user.file / "out"
    assert str(out) in user.heartbeats("render", "--scheduler", "launchd", "--out", out, code=2)
