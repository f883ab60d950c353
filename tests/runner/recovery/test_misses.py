"""No slot passes without a trace, an outage costs no work, and a line promises what happens."""

import time

import pytest

from reconciler.jobs.status import status_of
from runner.store.applied import load_applied
from runner.store.controls import Request, save_request
from runner.store.folder import locked
from runner.wake.control import pause, resume
from tests.testbed.beats import Beats
from tests.testbed.runners import (
    TELLS,
    daily,
    next_slots,
    notices,
    owe_a_slot,
    stand_in_claude,
    start_sweep,
)

MINUTE, HOUR, DAY = 60, 3600, 86400
AWAY = {"watch_command": "cat server"}


def words(lines):
    return [line.word for line in lines]


def status(user, now):
    return status_of("job", user.folder("job"), now)


def test_a_slot_whose_work_never_began_is_tried_with_growing_gaps_and_told_once(user):
    user.apply({"job": daily("echo ran", **AWAY)})
    [slot] = next_slots(user, "job", 1)
    tried = [m for m in range(0, 480, 5) if user.wake("job", slot + m * MINUTE)]
    assert tried == [0, 5, 25, 85, 205, 445]
    assert status(user, slot + 500 * MINUTE).state == "FAIL"
    assert notices(user).count("job: FAIL") == 1
    (user.work / "server").write_text("up")
    assert [line.summary for line in user.wake("job", slot + 690 * MINUTE)] == ["ran"]
    assert user.wake("job", slot + 1000 * MINUTE) == []


def test_a_job_that_waits_is_late_only_once_the_watchdog_has_had_its_turn(user):
    user.apply({"job": daily("true", **AWAY)})
    [slot] = next_slots(user, "job", 1)
    user.wake("job", slot)
    assert [status(user, slot + m * MINUTE).state for m in (4, 36, 40)] == ["FAIL", "FAIL", "LATE"]


def test_the_watchdog_starts_the_next_try(user):
    user.apply({"job": daily("true", **AWAY)})
    [slot] = next_slots(user, "job", 1)
    user.wake("job", slot)
    starts = "import runner.wake.sweep as s, os\n"
    starts += "s.start_together = lambda _: os.mkdir('started') or {}"
    for minutes, is_started in ((3, False), (13, True)):
        start_sweep(user, at=slot + minutes * MINUTE, setup=starts, cwd=user.work).wait()
        assert (user.work / "started").exists() == is_started


@pytest.mark.parametrize(
    ("keys", "promise"),
    [
        ({"catch_up": False}, "the next slot tries again"),
        ({"active_hours": "07:00-07:10"}, "the next slot tries again"),
        ({"until": "2090-01-01 07:04"}, "`heartbeats run job` tries again"),
    ],
)
def test_no_try_is_promised_that_the_job_would_not_make(user, keys, promise):
    user.apply({"job": {"at": "07:00", "command": "true", **AWAY, **keys}})
    slot = time.mktime((2090, 1, 1, 7, 0, 0, 0, 0, -1))
    assert user.wake("job", slot)[-1].summary.endswith(promise)
    assert "FAIL" not in words(user.wake("job", slot + 13 * MINUTE))


def test_work_that_began_is_not_tried_again_nor_a_slot_whose_work_was_done_by_hand(user):
    user.apply({"job": daily("false"), "gated": daily("true", **AWAY)})
    [slot] = next_slots(user, "job", 1)
    assert words(user.wake("job", slot) + user.wake("gated", slot)) == ["FAIL", "FAIL"]
    (user.work / "server").write_text("up")
    save_request(user.folder("gated"), Request("20300101-070000-0001", slot + 60))
    assert words(user.wake("gated", slot + 60)) == ["OK"]
    assert user.wake("job", slot + HOUR) == user.wake("gated", slot + HOUR) == []


def test_a_command_does_not_pause_itself(user):
    user.apply({"job": {"every": "1h", "command": "false"}})
    lines = [line for slot in next_slots(user, "job", 8) for line in user.wake("job", slot)]
    assert words(lines) == ["FAIL"] * 8


def test_an_agent_that_has_paused_itself_tries_daily_and_goes_on_once_it_works(user):
    keys = stand_in_claude(user, '[ -e up ] && echo "$result"') | TELLS
    user.apply({"job": {k: v for k, v in keys.items() if k != "at"} | {"every": "6h"}})
    slots = next_slots(user, "job", 19)
    tried = [n for n, slot in enumerate(slots[:14]) if user.wake("job", slot)]
    assert tried == [0, 1, 2, 3, 4, 8, 12]
    assert "tries once a day" in user.status("job")["reason"]
    (user.work / "up").touch()
    assert [words(user.wake("job", slot)) for slot in slots[14:]] == [[], [], *[["OK"]] * 3]


def test_a_pause_by_hand_ends_the_daily_tries(user):
    user.apply({"job": daily("false", pause_after=1)})
    first, second = next_slots(user, "job", 2)
    user.wake("job", first)
    assert user.json("pause", "job") == [{"job": "job", "changed": True}]
    assert user.wake("job", second) == []


def test_runs_by_hand_do_not_pause_a_job(user):
    user.apply({"job": daily("false", pause_after=2)})
    assert [user.run("job").word for _ in range(3)] == ["FAIL"] * 3
    assert user.status("job")["state"] == "FAIL"


def test_a_failure_stays_in_view_when_the_state_is_lost(user):
    job = Beats(user, watch="*.pdf", command="rm a.pdf; false")
    job.put("a.pdf")
    assert job.beat().word == "FAIL"
    job.folder.state.write_text("")
    assert status(user, job.now).state == "FAIL"


def test_pausing_a_late_job_records_what_it_missed(user):
    user.apply({"job": daily("true")})
    owe_a_slot(user, "job")
    user.heartbeats("pause", "job")
    user.heartbeats("resume", "job")
    [missed] = user.json("runs", "job")
    assert missed["summary"].startswith("missed 2 slots")
    assert missed["summary"] in user.heartbeats("status")
    assert user.wake("job", time.time()) == []


def test_slots_that_pass_in_a_pause_during_a_run_are_neither_run_nor_missed(user):
    user.apply({"job": {"every": "1h", "command": "true"}})
    slots, folder = next_slots(user, "job", 5), user.folder("job")
    user.wake("job", slots[0])
    with locked(folder.lock, wait=0):
        pause(folder, load_applied(folder), slots[0] + 60)
        resume(folder, load_applied(folder), slots[3] + 60)
    assert user.wake("job", slots[3] + 120) == []
    assert words(user.wake("job", slots[4])) == ["OK"]


def test_real_slots_run_or_are_told_after_the_clock_was_days_ahead(user):
    user.apply({"job": daily("true")})
    slots = next_slots(user, "job", 7)
    user.wake("job", slots[0])
    user.wake("job", slots[5])
    after = [words(user.wake("job", slot)) for slot in slots[1:]]
    assert after == [*[["OK"]] * 4, ["SKIP"], ["OK"]]
    assert "it ran early, while the clock was ahead" in notices(user)


def test_days_switched_off_show_in_status_and_are_told_once(user):
    user.apply({"job": daily("true")})
    slots = next_slots(user, "job", 10)
    for slot in (slots[0], slots[7] + HOUR):
        user.wake("job", slot)
    assert status(user, slots[7] + 2 * HOUR).missed.summary.startswith("missed 6 slots")
    user.wake("job", slots[8])
    assert notices(user).count("missed 6 slots") == 1
    assert status(user, slots[8] + 2 * HOUR).missed is None


def test_a_night_asleep_is_recorded_and_not_told(user):
    user.apply({"job": {"every": "1h", "command": "true", **TELLS}})
    assert words(user.wake("job", next_slots(user, "job", 9)[-1])) == ["SKIP", "OK"]
    assert notices(user) == ""


def test_status_gives_the_cause_that_the_watchdog_found(user):
    user.apply({"job": daily("true")})
    owe_a_slot(user, "job")
    refuses = "import runner.wake.sweep as s; s.start_together = lambda _: {'job': 'it is off'}"
    start_sweep(user, setup=refuses).wait()
    assert (user.status("job")["state"], user.status("job")["reason"][-9:]) == ("LATE", "it is off")


def test_a_run_does_not_start_with_less_than_its_runs_need(user):
    job = Beats(user, budget={"run": 0.5, "day": 1})
    job.agent_does("cost=0.49")
    assert job.words(2) == ["OK", "OK"]
    assert "a run needs about $0.49" in job.beat().summary
    assert job.starts == 2


def test_a_drive_that_is_out_for_hours_pauses_nothing_and_the_promised_try_comes(user):
    (drive := user.work / "drive").mkdir()
    job = Beats(user, workdir="drive")
    drive.rmdir()
    assert job.words(5) == ["FAIL"] * 5
    assert "is tried again soon after" in user.line("job").summary
    drive.mkdir()
    assert job.beat(after=400).summary == "worked"


@pytest.mark.parametrize("name", ["secrets.env", "task.md", "../bin/stand-in"])
def test_a_slot_is_tried_again_when_a_file_that_it_needs_was_away(user, name):
    (user.work / "secrets.env").write_text("A=b")
    (user.work / "task.md").write_text("Do it.")
    job = Beats(user, {"secrets": "secrets.env"}, env={"A": "${A}"})
    del job.keys["prompt"]
    job.apply(prompt_file="task.md")
    (user.work / name).rename(user.home / "away")
    assert "is tried again soon after" in job.beat().summary
    (user.home / "away").rename(user.work / name)
    assert job.beat(after=400).summary == "worked"


def test_a_short_pause_does_not_cancel_the_promised_try(user):
    job = Beats(user, command="echo worked", watch_command="cat feed")
    assert "is tried again soon after" in job.beat().summary
    user.heartbeats("pause", "job")
    assert user.wake("job", job.now + 400) == []
    user.heartbeats("resume", "job")
    job.put("feed")
    assert job.beat(after=400).summary == "worked"
