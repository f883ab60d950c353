"""Property lists, checked by plistutil, an independent expander and other projects' files."""

import plistlib
import shutil
import subprocess
from functools import cache

import pytest

from renderers import scheduler_named
from renderers.entry import Entry, Marker, Pattern
from renderers.launchd import launchctl, plist
from tests.renderers.test_schtasks_xml import (
    LEAP_YEAR,
    PLAIN,
    generated_wakes,
    minutes_on,
    some_days,
)
from tests.testbed import expand_plist
from tests.testbed.needs import public_samples, require

FOLDER = "/Users/Zoë & <Co>/jobs/a"
COMMAND = ("/opt/my python/bin/python", "-I", "-m", "runner", FOLDER)


@cache
def prepared(wakes, **flags):
    entry = Entry("a", Marker("/heartbeats.yaml", FOLDER), COMMAND, wakes, **flags)
    return scheduler_named("launchd").prepare(entry)


def content_of(entry):
    return entry.native["heartbeat-a.plist"]


def read_back(content):
    return plist.with_state(plist.read_plist("a", content), loaded=True, disabled=None)


@pytest.mark.parametrize("seed", range(60))
def test_a_generated_agent_wakes_at_every_minute(seed):
    wakes = generated_wakes(seed)
    entry = prepared(wakes)
    for day in some_days(wakes, seed):
        fired = expand_plist.minutes_on(content_of(entry), day)
        assert minutes_on(wakes, day) <= fired == minutes_on(entry.wakes, day), day
    intervals = plistlib.loads(content_of(entry))["StartCalendarInterval"]
    assert len(intervals) <= 1000
    # launchd reads Day with Weekday as either one, and has ignored Month beside Weekday.
    assert not any("Weekday" in each and each.keys() & {"Day", "Month"} for each in intervals)
    assert all(intervals)


def test_plistutil_reads_every_agent_as_it_was_meant(tmp_path):
    require(shutil.which("plistutil"), "needs plistutil")
    source, binary = tmp_path / "source.plist", tmp_path / "binary.plist"
    for wakes in [*map(generated_wakes, range(60)), *((each,) for each in PLAIN.values()), ()]:
        source.write_bytes(content_of(prepared(wakes)))
        subprocess.run(["plistutil", "-i", source, "-o", binary], check=True)
        assert binary.read_bytes().startswith(b"bplist")
        assert read_back(binary.read_bytes()) == prepared(wakes)
        binary.unlink()


@pytest.mark.parametrize("name", PLAIN)
def test_a_plain_schedule_wakes_at_its_slots_only(name):
    content = content_of(prepared((PLAIN[name],)))
    for day in LEAP_YEAR[:70]:
        assert expand_plist.minutes_on(content, day) == minutes_on([PLAIN[name]], day), day


def test_an_agent_has_only_the_keys_that_it_needs():
    assert plistlib.loads(content_of(prepared((PLAIN["weekdays"],)))) == {
        "Label": "heartbeat-a",
        "ProgramArguments": list(COMMAND),
        "EnvironmentVariables": {"HEARTBEATS_ENTRY": Marker("/heartbeats.yaml", FOLDER).encode()},
        "StandardErrorPath": f"{FOLDER}/runner.log",
        "ExitTimeOut": 20,
        "StartCalendarInterval": [{"Weekday": n, "Hour": 7, "Minute": 0} for n in range(1, 6)],
    }


def test_a_login_entry_runs_at_load_and_leaves_what_it_started_alive():
    keys = plistlib.loads(content_of(prepared((), at_login=True)))
    assert keys["RunAtLoad"] is keys["AbandonProcessGroup"] is True


@pytest.mark.parametrize(
    ("interval", "wakes"),
    [
        ({"Hour": 7}, {Pattern(hours=(7,))}),
        ({"Weekday": 7}, {Pattern(weekdays=(6,))}),
        ({"Weekday": 0}, {Pattern(weekdays=(6,))}),
        ({"Day": 13, "Weekday": 5}, {Pattern(days=(13,)), Pattern(weekdays=(4,))}),
    ],
)
def test_a_hand_written_interval_is_read_as_launchd_reads_it(interval, wakes):
    assert set(read_back(plistlib.dumps({"StartCalendarInterval": interval})).wakes) == wakes


def test_no_value_of_the_wrong_type_crashes_the_reader_or_passes_unseen():
    entry = prepared((PLAIN["daily"],), at_login=True)
    keys, loop = plistlib.loads(content_of(entry)), []
    loop.append(loop)
    for key in [*keys, "Program", "Disabled"]:
        for junk in ("x", -1, 1.5, b"\xff", [1], {"Hour": [1]}, loop):
            assert read_back(plistlib.dumps(keys | {key: junk}, fmt=plistlib.FMT_BINARY)) != entry


def test_other_projects_agents_are_understood_and_have_no_marker():
    files = (public_samples() / "plists").iterdir()
    entries = {file.stem: read_back(file.read_bytes()) for file in files}
    assert [name for name in entries if "unreadable" in entries[name].settings] == []
    assert all(each.marker is None for each in entries.values())
    assert entries["nudge-calendar-array"].wakes == (Pattern((0, 30)),)
    assert entries["nudge-calendar-array"].at_login
    assert [each.hours for each in entries["git-hourly"].wakes] == [tuple(range(1, 24))]
    assert entries["git-sync-interval"].settings["interval"].endswith(" seconds")
    assert entries["outset-login-window"].command


@pytest.mark.parametrize(("name", "running"), [("running", True), ("idle-calendar", False)])
def test_real_output_of_print_says_whether_a_job_runs(name, running):
    text = (public_samples() / "launchctl" / f"print-{name}.txt").read_text()
    assert launchctl.is_running("any", text) is running
    assert launchctl.marker_in(text) is None


def test_real_output_of_list_gives_only_our_labels(monkeypatch):
    rows = (public_samples() / "launchctl" / "list.txt").read_bytes()
    rows = rows.replace(b"com.apple.F", b"heartbeat-F")
    monkeypatch.setattr(launchctl, "call", lambda a: subprocess.CompletedProcess(a, 0, rows, b""))
    assert launchctl.running_by_label() == {"heartbeat-Finder": True, "heartbeat-FontWorker": False}
