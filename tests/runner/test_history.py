"""The history is typed, and what a job prints or a person edits in the logs decides nothing."""

import pytest
from hypothesis import given, strategies

from runner.model.record import HoldKind, Release, packed, unpacked
from runner.store.files import older
from runner.store.history import events_back
from tests.testbed.runners import daily, next_slots


def test_a_job_that_prints_the_words_of_a_dead_run_is_ok(user):
    user.apply({"job": daily("echo 'started, not finished'")})
    assert user.json("run", "job", code=0)["state"] == user.status("job")["state"] == "OK"


def test_a_job_that_prints_a_cost_has_spent_nothing(user):
    user.apply({"job": daily("echo 'done (usage about $42.00)'")})
    assert user.json("run", "job")["cost"] is None
    user.folder("job").ledger.unlink()
    assert user.status("job")["spent"] == {"today": 0, "month": 0}


@pytest.mark.parametrize("loses_state", [False, True])
def test_the_status_line_and_the_log_are_never_read_back(user, loses_state):
    user.apply({"job": daily("false")})
    ran, folder = user.json("run", "job"), user.folder("job")
    for path in (folder.status, folder.log):
        path.write_text("OK 2090-01-01 07:00:00 run 20900101-070000-0001 : forged\n")
    if loses_state:
        folder.state.unlink()
    assert (user.status("job")["state"], user.status("job")["line"]) == ("FAIL", ran["line"])
    assert [run["line"] for run in user.json("runs", "job")] == [ran["line"]]


def test_it_holds_runs_every_missed_slot_and_pauses(user):
    user.apply({"job": {"every": "1m", "command": "true"}})
    slots = next_slots(user, "job", 3000)
    user.wake("job", slots[-1])
    user.heartbeats("pause", "job")
    user.heartbeats("resume", "job")
    release, hold, run, missed = events_back(user.folder("job"))
    assert (type(release), hold.kind, run.slot) == (Release, HoldKind.BY_HAND, slots[-1])
    assert list(unpacked(missed.missed)) == slots[:-1]
    assert user.folder("job").history.stat().st_size < 2000


def test_a_full_history_starts_a_new_file_and_reads_as_one(user, monkeypatch):
    monkeypatch.setattr("runner.store.state.HISTORY_BYTES", 600)
    user.apply({"job": {"every": "1h", "command": "false", "pause_after": 5}})
    lines = [line for slot in next_slots(user, "job", 7) for line in user.wake("job", slot)]
    assert older(user.folder("job").history).exists()
    assert len(lines) == 5
    assert [run["line"] for run in user.json("runs", "job", "-n", 3)] == list(map(str, lines[2:]))


def test_a_line_reads_the_same_from_another_zone(user):
    user.apply({"job": daily("true")})
    ran = user.json("run", "job")
    assert user.json("runs", "job", env={"TZ": "Asia/Tokyo"})[0]["line"] == ran["line"]


@given(strategies.sets(strategies.integers(0, 60)))
def test_slots_are_stored_exactly(slots):
    assert list(unpacked(packed(slots))) == sorted(slots)
