"""An apply records the slots that the job it replaces has missed."""

import time
from datetime import datetime

import pytest

from runner.model.record import unpacked
from runner.store.applied import load_applied, save_applied
from runner.store.history import records_back

HOUR = 3600


def hourly(minutes_ago=30, **more):
    minute = datetime.fromtimestamp(time.time() - minutes_ago * 60).minute
    return {"cron": f"{minute} * * * *", "command": "echo hi", **more}


def applied_ago(user, job, seconds):
    user.apply({"a": job})
    then, folder = time.time() - seconds, user.folder("a")
    save_applied(folder, load_applied(folder)._replace(first_applied=then, owes_from=then))


def missed(user, name="a"):
    return [slot for run in records_back(user.folder(name)) for slot in unpacked(run.missed)]


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("a", {"cron": "0 0 29 2 *"}),
        ("a", {"enabled": False}),
        ("a", {"until": "2020-01-01"}),
        ("a", None),
        ("b", {"cron": "0 0 29 2 *", "was": "a"}),
    ],
)
def test_the_misses_of_a_late_job_outlast_its_edit(user, name, edit):
    job = hourly()
    applied_ago(user, job, 3 * HOUR)
    assert user.status("a")["state"] == "LATE"
    user.apply({name: job | edit} if edit else {})
    assert "missed 3 slots" in user.heartbeats("runs", name)
    user.apply()
    assert len(missed(user, name)) == 3


def test_a_revived_job_missed_only_the_slots_before_its_end(user):
    job = hourly()
    applied_ago(user, job | {"until": "2h"}, 5 * HOUR)
    user.apply({"a": job})
    assert len(missed(user)) == 2


def test_an_edit_that_keeps_the_schedule_leaves_the_slot_owed(user):
    job = hourly()
    applied_ago(user, job, HOUR)
    user.apply({"a": job | {"command": "echo new"}})
    assert missed(user) == []
    assert [line.word for line in user.wake("a", time.time())] == ["OK"]


def test_the_slots_of_a_job_that_is_off_are_no_misses(user):
    job = hourly()
    applied_ago(user, job | {"enabled": False}, 3 * HOUR)
    user.apply({"a": job})
    assert missed(user) == []


def test_a_slot_that_is_due_now_still_runs_if_the_new_schedule_has_it(user):
    job = hourly(0)
    applied_ago(user, job, HOUR / 2)
    user.apply(
        {"a": job | {"cron": job["cron"].replace(" ", f",{hourly()['cron'][:2].strip()} ", 1)}}
    )
    assert [line.word for line in user.wake("a", time.time())] == ["OK"]
    assert (missed(user), user.changes()) == ([], {})


def test_a_slot_that_is_due_now_is_recorded_if_the_new_schedule_lacks_it(user):
    applied_ago(user, hourly(0), HOUR / 2)
    user.apply({"a": hourly()})
    assert len(missed(user)) == 1


def test_after_a_failed_apply_the_slot_is_still_owed(user):
    applied_ago(user, hourly(), HOUR)
    (user.work / "x").write_text("not a folder")
    user.write({"a": hourly(20)}, state_dir="x")
    assert "as it was before" in user.heartbeats("apply", "--yes", code=2)
    assert (missed(user), user.status("a")["state"]) == ([], "LATE")
