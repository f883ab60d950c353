"""Every slot has a wake and is served once. Other people's programs say when the wakes are."""

import json
import re
import shutil
import subprocess
import time
from datetime import UTC, datetime
from itertools import takewhile
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim

from reconciler.config.load import load
from reconciler.planning.desired import DesiredState
from runner.model import slots
from runner.model.state import State
from tests.schedules.generated import COUNT, WINDOW, case, expected_slots
from tests.testbed.needs import require


@pytest.fixture
def machine_zone(monkeypatch):
    def adopt(zone):
        monkeypatch.setenv("TZ", zone)
        time.tzset()

    yield adopt
    monkeypatch.undo()
    time.tzset()


def installed(keys, scheduler, now, folder):
    file = folder / "heartbeats.yaml"
    file.write_text(json.dumps({"jobs": {"job": keys | {"command": "true"}}}))
    config = load(file)
    return DesiredState(config, folder, scheduler, now, here=False).job(
        config.jobs["job"], None, False
    )


def systemd_wakes(entry, zone, start):
    require(shutil.which("systemd-analyze"), "needs systemd-analyze to read timers")
    calendars = re.findall(r"OnCalendar=(.*)", entry.native["heartbeat-job.timer"].decode())
    wakes = set()
    for calendar in calendars:
        count = WINDOW // 60 if ":*:" in calendar else 900
        command = ["systemd-analyze", "calendar", f"--iterations={count}", f"--base-time=@{start}"]
        shown = subprocess.check_output([*command, calendar], env={"TZ": zone}, text=True)
        for text in re.findall(r"(\d{4}-\S+ \S+) UTC$", shown, re.MULTILINE):
            wakes.add(int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()))
    return sorted(wake for wake in wakes if start < wake < start + WINDOW)


def cron_wakes(entry, zone, start):
    [table], first = entry.native.values(), datetime.fromtimestamp(start, ZoneInfo(zone))
    minutes = range(start // 60 * 60 + 60, start + WINDOW, 60)
    walls = [datetime.fromtimestamp(at, first.tzinfo).replace(tzinfo=None) for at in minutes]
    wakes, earlier = set(), first.replace(tzinfo=None)
    for fields in re.findall(r"^([\d*]\S* \S+ \S+ \S+ \S+) ", table.decode(), re.MULTILINE):
        if any(field.startswith("*") for field in fields.split()[:2]):
            # Cron just matches these against the clock. cronsim slips on a half-hour change.
            named = set(takewhile(lambda wall: wall <= walls[-1], CronSim(fields, earlier)))
            wakes.update(at for at, wall in zip(minutes, walls, strict=True) if wall in named)
        else:
            times = map(datetime.timestamp, CronSim(fields, first))
            wakes.update(map(int, takewhile(lambda wake: wake < start + WINDOW, times)))
    return sorted(wakes)


WAKES = {"systemd": systemd_wakes, "cron": cron_wakes}


def served(applied, wakes):
    """Each wake comes twice, as after a reload."""
    state = State()
    for now in (wake + delay for wake in wakes for delay in (0.2, 20)):
        if debt := slots.owed(applied, state, now):
            # Only a gap in the clock can push a slot out of its active hours.
            in_hours = applied.job.schedule.is_active_at(debt.slot)
            assert (slots.why_dropped(applied, debt, now) is None) == in_hours
            assert not debt.is_late(now), f"no wake at {datetime.fromtimestamp(debt.slot, UTC)}"
            state = slots.settle(applied.job.schedule, state, debt.slot)
            yield debt.slot


@pytest.mark.parametrize("seed", range(COUNT))
def test_every_slot_has_a_wake_and_is_served_once(seed, machine_zone, tmp_path):
    generated = keys, machine, applied_at, start = case(seed)
    machine_zone(machine)
    expected = expected_slots(generated)
    for scheduler, wakes_of in WAKES.items():
        job = installed(keys, scheduler, applied_at, tmp_path)
        wakes = wakes_of(job.entry, machine, start)
        assert list(served(job.applied._replace(owes_from=start), wakes)) == expected, scheduler


@pytest.mark.parametrize("scheduler", WAKES)
@pytest.mark.parametrize(
    ("keys", "count"),
    [
        ({"at": "07:00"}, 3),
        ({"at": ["07:00", "18:30"], "days": "weekdays"}, 2),
        ({"every": "15m", "active_hours": "08:00-22:00"}, 3 * 56),
        ({"every": "2h", "active_hours": "22:00-06:00", "days": "fri"}, 4),
        ({"cron": "30 2 * * sun"}, 1),
    ],
)
def test_a_plain_schedule_wakes_at_its_slots_only(keys, count, scheduler, machine_zone, tmp_path):
    machine_zone("Europe/Berlin")
    friday = int(datetime(2027, 6, 4, 5).timestamp())
    job = installed(keys, scheduler, friday, tmp_path)
    wakes = WAKES[scheduler](job.entry, "Europe/Berlin", friday)
    assert list(served(job.applied, wakes)) == wakes
    assert len(wakes) == count


@pytest.mark.parametrize(
    ("keys", "night", "times"),
    [
        ({"at": "02:30"}, "2027-03-28", ["03:00+02:00"]),
        ({"at": "02:30"}, "2027-10-31", ["02:30+02:00"]),
        ({"cron": "30 * * * *"}, "2027-03-28", ["01:30+01:00", "03:30+02:00", "04:30+02:00"]),
        ({"every": "1h"}, "2027-10-31", ["02:00+02:00", "02:00+01:00", "03:00+01:00"]),
    ],
)
def test_next_follows_the_clock_changes_as_cron_does(user, keys, night, times):
    user.write({"job": keys | {"command": "true"}}, timezone="Europe/Berlin")
    listed = user.json("next", "job", "-n", len(times), "--from", f"{night} 01:00")
    assert listed == [f"{night}T{time[:5]}:00{time[5:]}" for time in times]


def test_real_wakes_through_a_repeated_hour_run_each_slot_once(user):
    user.env["TZ"] = "Europe/Berlin"
    year = datetime.now().year + 1
    sunday = max(day for day in range(25, 32) if datetime(year, 10, day).weekday() == 6)
    first = int(datetime(year, 10, sunday, tzinfo=UTC).timestamp())  # 02:00, the first time
    count = {"command": "echo run >> $HEARTBEAT_JOB.txt", "catch_up": False}
    user.apply({"fixed": count | {"at": "02:30"}, "rhythm": count | {"every": "30m"}})
    for now in range(first, first + 7200, 600):
        for job in ("fixed", "rhythm"):
            user.wake(job, now + 1)
    assert (user.work / "fixed.txt").read_text() == "run\n"
    assert (user.work / "rhythm.txt").read_text() == "run\n" * 4
