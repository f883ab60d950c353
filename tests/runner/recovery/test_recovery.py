"""Slots that are late, held, doubled or dropped. The wakes run in this process, on a set clock."""

import json
from datetime import datetime
from unittest import mock

import pytest

from runner.model.schedule import Schedule
from runner.model.slots import STRETCHES_KEPT, settle
from runner.model.state import State
from runner.store.controls import Request, save_request
from runner.store.records import load_record
from tests.testbed.runners import TELLS, next_slots, notices, stand_in_claude

MINUTE, HOUR, DAY = 60, 3600, 86400


def hourly(user, count, **keys):
    """Apply one job and return its first slots."""
    user.apply({"job": {"every": "1h", "timezone": "UTC", "command": "echo ran", **TELLS, **keys}})
    return next_slots(user, "job", count)


def words(lines):
    return [line.word for line in lines]


def record_of(user, line):
    return load_record(user.folder("job").run(line.run_id))


def test_a_new_job_owes_nothing_from_the_past_and_a_slot_runs_once(user):
    [slot] = hourly(user, 1)
    assert user.wake("job", slot - 1) == []
    assert words(user.wake("job", slot)) == ["OK"]
    assert user.wake("job", slot + 1) == user.wake("job", slot + 59 * MINUTE) == []


def test_after_a_night_asleep_only_the_newest_slot_is_made_up(user):
    slots = hourly(user, 8)
    missed, ran = user.wake("job", slots[-1] + 20 * MINUTE)
    assert missed.word == "SKIP"
    assert missed.summary.startswith("missed 7 slots")
    assert ran.word == "OK"
    assert record_of(user, ran).slot == slots[-1]
    assert record_of(user, ran).notes[0].startswith("20m late, for the slot of")
    assert words(user.wake("job", slots[-1] + HOUR)) == ["OK"]


@pytest.mark.parametrize(("catch_up", "allowed"), [(False, 2 * MINUTE), ("10m", 10 * MINUTE)])
def test_a_slot_later_than_catch_up_allows_is_dropped_and_told(user, catch_up, allowed):
    first, second = hourly(user, 2, catch_up=catch_up)
    assert words(user.wake("job", first + allowed)) == ["OK"]
    [dropped] = user.wake("job", second + allowed + 1)
    assert dropped.word == "SKIP"
    assert "late is more than catch_up allows" in dropped.summary
    assert user.line("job") == dropped
    assert notices(user).count("missed the slot of") == 1
    assert user.wake("job", second + allowed + 2) == []


def test_no_late_run_starts_outside_active_hours(user):
    slots = hourly(user, 30, active_hours="08:00-22:00")
    last_of_day = next(slot for slot in slots if slot % DAY == 21 * HOUR)
    [dropped] = user.wake("job", last_of_day + 2 * HOUR)
    assert dropped.word == "SKIP"
    assert "outside active_hours" in dropped.summary


def test_jitter_delays_each_slot_differently_and_never_makes_it_late(user):
    slots = hourly(user, 12, jitter="20m", catch_up=False)
    records = [record_of(user, line) for slot in slots for line in user.wake("job", slot)]
    assert [(r.word, r.slot, r.notes) for r in records] == [("OK", slot, ()) for slot in slots]
    delays = {record.started - record.slot for record in records}
    assert len(delays) > 6
    assert 0 <= min(delays) <= max(delays) <= 20 * MINUTE


def test_jitter_never_carries_a_run_out_of_active_hours(user):
    slots = hourly(user, 8, jitter="50m", active_hours="08:00-08:05")
    lines = [line for slot in slots for line in user.wake("job", slot)]
    assert words(lines) == ["OK"] * 8
    assert all(line.instant % DAY < 8 * HOUR + 5 * MINUTE for line in lines)


def test_until_ends_the_job_once(user):
    slots = hourly(user, 5, until="3h")
    lines = [line for slot in slots for line in user.wake("job", slot)]
    assert words(lines) == ["OK", "OK", "OK", "ENDED"]
    assert user.line("job").word == "ENDED"


def test_a_slot_at_the_very_moment_of_until_does_not_run(user):
    user.apply({"job": {"at": "07:00", "until": "2090-01-01 07:00", "command": "true"}})
    end = datetime(2090, 1, 1, 7).timestamp()
    user.wake("job", end - DAY)
    assert words(user.wake("job", end)) == ["ENDED"]


def test_slots_that_were_missed_before_until_are_not_hidden_by_the_ending(user):
    slots = hourly(user, 5, until="3h")
    user.wake("job", slots[0])
    missed, ended = user.wake("job", slots[4])
    assert missed.summary.startswith("missed 2 slots")
    assert ended.word == "ENDED"
    assert "missed 2 slots" in notices(user)


def test_a_job_pauses_itself_after_five_failures_in_a_row_and_says_so(user):
    slots = hourly(user, 7, command="false", pause_after=5)
    lines = [line for slot in slots for line in user.wake("job", slot)]
    assert words(lines) == ["FAIL"] * 5
    assert user.status("job")["state"] == "PAUSED"
    assert "paused after 5 failures in a row" in user.heartbeats("status", code=1)
    assert notices(user).count("`heartbeats resume job` releases it") == 1


def test_an_ok_or_a_resume_starts_the_count_of_failures_again(user):
    slots = iter(hourly(user, 7, command="rm good", pause_after=2))
    assert words(user.wake("job", next(slots))) == ["FAIL"]
    (user.work / "good").touch()
    assert [words(user.wake("job", next(slots))) for _ in range(4)] == [
        ["OK"],
        ["FAIL"],
        ["FAIL"],
        [],
    ]
    user.heartbeats("resume", "job")
    assert user.wake("job", next(slots))[-1].word == "FAIL"
    assert not user.folder("job").hold.exists()


def test_a_corrected_clock_does_not_leave_the_job_silent(user):
    first, second, third = hourly(user, 3)
    user.wake("job", first)
    assert words(user.wake("job", first + 365 * DAY)) == ["SKIP", "OK"]
    assert words(user.wake("job", second)) == words(user.wake("job", third)) == ["OK"]


def test_a_clock_that_was_wrong_for_months_does_not_swallow_the_present():
    schedule, state = Schedule(every=60, timezone="UTC"), State()
    today = 1_900_000_800 // HOUR * HOUR
    for slot in (today, *range(today + 365 * DAY, today + 565 * DAY, DAY)):
        state = settle(schedule, state, slot)
    assert len(state.settled) == STRETCHES_KEPT
    assert state.settled[0] == (today, today)


def test_a_clock_that_is_set_back_repeats_no_slot(user):
    slots = hourly(user, 4)
    for slot in slots[:3]:
        user.wake("job", slot)
    assert [words(user.wake("job", slot)) for slot in slots] == [[], [], [], ["OK"]]


def test_flying_west_does_not_repeat_the_morning(user):
    user.apply({"job": {"at": "07:00", "command": "true"}})
    berlin_seven = datetime.fromisoformat("2090-01-10T07:00+01:00").timestamp()
    user.env["TZ"] = "Europe/Berlin"
    assert user.wake("job", berlin_seven)[-1].word == "OK"
    user.env["TZ"] = "America/New_York"
    assert user.wake("job", berlin_seven + 6 * HOUR) == []
    assert words(user.wake("job", berlin_seven + 30 * HOUR)) == ["OK"]


@pytest.mark.parametrize(
    "damage", [None, b"", b"\0" * 80, b'{"format": 1}', b"[" * 10**5], ids=range(5)
)
def test_a_lost_state_file_neither_repeats_a_slot_nor_skips_one(user, damage):
    first, second = hourly(user, 2)
    user.wake("job", first)
    state = user.folder("job").state
    state.unlink() if damage is None else state.write_bytes(damage)
    assert user.wake("job", first + 1) == []
    assert words(user.wake("job", second)) == ["OK"]


def test_a_line_about_missed_slots_does_not_pass_for_the_run_that_was_to_follow(user):
    slots = hourly(user, 3)
    with mock.patch("runner.wake.serve.perform", side_effect=SystemExit), pytest.raises(SystemExit):
        user.wake("job", slots[2])
    assert words(user.lines("job")) == ["SKIP"]
    assert user.wake("job", slots[2] + 1)[-1].word == "OK"


def test_losing_the_state_and_the_log_does_not_make_a_finished_run_look_dead(user):
    [slot] = hourly(user, 1)
    [line] = user.wake("job", slot)
    user.folder("job").state.unlink()
    user.folder("job").history.unlink()
    assert user.wake("job", slot + 1) == []
    assert user.line("job") == line


class TestAUsageLimit:
    def hit(self, user, wait, *, ahead=0, **keys):
        """The slot that met the limit. The agent works again afterwards."""
        script = 'echo "$init"; if [ -e limit ]; then cat limit; rm limit; else echo "$result"; fi'
        user.apply({"job": stand_in_claude(user, script) | TELLS | keys})
        slot = next_slots(user, "job", 1)[0] + ahead
        limit = {"status": "rejected", "resetsAt": slot + wait}
        result = {"subtype": "success", "is_error": True, "api_error": "usage_limit_reached"}
        events = [
            {"type": "rate_limit_event", "rate_limit_info": limit},
            {"type": "result", **result},
        ]
        (user.work / "limit").write_text("".join(f"{json.dumps(event)}\n" for event in events))
        assert "usage limit" in user.wake("job", slot)[-1].summary
        return slot

    def test_holds_the_slot_until_it_resets_even_without_catch_up(self, user):
        slot = self.hit(user, 3 * HOUR, catch_up=False)
        assert user.wake("job", slot + HOUR) == []
        [line] = user.wake("job", slot + 3 * HOUR + 29 * MINUTE)
        assert (line.word, record_of(user, line).slot) == ("OK", slot)

    def test_that_a_run_by_hand_gets_past_does_not_bring_the_work_again(self, user):
        slot = self.hit(user, 3 * HOUR, catch_up=False)
        save_request(user.folder("job"), Request("20300101-070000-0001", slot + HOUR))
        lines = user.wake("job", slot + HOUR) + user.wake("job", slot + HOUR + 20 * MINUTE)
        assert [(line.word, record_of(user, line).slot) for line in lines] == [
            ("OK", None),
        ]

    def test_that_outlasts_several_slots_is_followed_by_one_run(self, user):
        slot = self.hit(user, 2 * DAY + HOUR)
        assert user.wake("job", slot + DAY) == user.wake("job", slot + 2 * DAY) == []
        missed, ran = user.wake("job", slot + 2 * DAY + HOUR)
        assert missed.summary.startswith("missed the slot of")
        assert (ran.word, record_of(user, ran).slot) == ("OK", slot + 2 * DAY)

    def test_noted_under_a_wrong_clock_does_not_hold_the_job_for_a_year(self, user):
        slot = self.hit(user, HOUR, ahead=365 * DAY) - 365 * DAY
        assert user.wake("job", slot)[-1].word == "OK"
