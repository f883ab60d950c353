"""What release 0.1.0 stored opens whole and keeps running. That release's own code writes it."""

import itertools
import json
import shutil

import pytest

from runner.model.record import unpacked
from runner.store.history import records_back
from runner.store.ledger import load_ledger
from runner.store.migration import is_unmigrated
from runner.store.state import load_state
from tests.faults.faults import KILLS_ITSELF
from tests.testbed.claude import receipt
from tests.testbed.one_job import shell
from tests.testbed.released import FORMAT_1, Release
from tests.testbed.runners import (
    TELLS,
    daily,
    job_processes,
    next_slots,
    notices,
    stand_in_claude,
    start_runner,
    wait_until_started,
)
from tests.testbed.sandbox import under
from tests.testbed.user import eventually

WAITS_FOR_GO = "touch started; until [ -e go ]; do sleep 0.05; done; echo finished"


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return Release(FORMAT_1, tmp_path_factory.mktemp("release"))


def applied_by(old, user, keys):
    user.write({"job": keys})
    assert "Applied" in old.heartbeats(user, "apply", "--yes")
    assert json.loads(user.folder("job").job.read_text())["format"] == 1
    return next_slots(user, "job", 12)


def with_a_past(old, user):
    """Work, a quiet run, three missed slots, a failure, and a quiet run. Returns the slots left."""
    script = (
        'echo "$init"; echo ran >>ran; [ ! -e fail ] || { rm fail in.txt; exit 1; }; echo "$result"'
    )
    keys = {"watch": "*.txt", "keep_runs": 1, **TELLS}
    slots = applied_by(old, user, stand_in_claude(user, script) | keys)
    (user.work / "in.txt").write_text("one")
    old.wake(user, "job", slots[0])
    old.wake(user, "job", slots[1])
    (user.work / "in.txt").write_text("two")
    (user.work / "fail").touch()
    old.wake(user, "job", slots[5])
    old.wake(user, "job", slots[6])
    assert [line.word for line in user.lines("job")] == ["OK", "OK", "SKIP", "FAIL", "OK"]
    return slots[6:]


def contents(folder):
    return {path: path.read_bytes() for path in folder.path.rglob("*") if path.is_file()}


def test_runs_and_status_read_as_before_and_looking_changes_nothing(old, user):
    with_a_past(old, user)
    stored = contents(user.folder("job"))
    failed = user.lines("job")[3].run_id
    for command in (["runs", "job"], ["status"], ["runs", "job", failed], ["logs", "job"]):
        assert user.heartbeats(*command, code=None) == old.heartbeats(user, *command)
    assert user.json("runs", "job") == json.loads(old.heartbeats(user, "runs", "job", "--json"))
    assert user.changes() == {}
    assert contents(user.folder("job")) == stored


def test_the_job_goes_on_with_its_history_spend_and_open_failure_and_no_apply(old, user):
    served, following, third, *_ = with_a_past(old, user)
    before, spent, told = user.json("runs", "job"), load_ledger(user.folder("job")), notices(user)
    assert user.wake("job", served + 60) == []
    assert [line.summary for line in user.wake("job", following)] == ["nothing new"]
    for written_only in (user.folder("job").log, user.folder("job").status):
        written_only.unlink()
    assert user.json("runs", "job")[:-1] == before
    assert "the work failed" in user.status("job")["reason"]
    assert (load_ledger(user.folder("job")), notices(user)) == (spent, told)
    [missed] = (run.missed for run in records_back(user.folder("job")) if run.missed)
    assert list(unpacked(missed)) == next_slots(user, "job", 5)[2:]
    (user.work / "in.txt").write_text("three")
    assert user.wake("job", third)[-1].summary == "done"
    assert "It has recovered" in notices(user)


def test_killed_at_any_step_it_loses_and_repeats_nothing(old, user, tmp_path):
    _, following, third, *_ = with_a_past(old, user)
    folder, before = user.folder("job"), user.json("runs", "job")
    shutil.copytree(folder.path, tmp_path / "copy")
    for steps in itertools.count():
        shutil.rmtree(folder.path)
        shutil.copytree(tmp_path / "copy", folder.path)
        setup = KILLS_ITSELF.format(steps=steps)
        assert start_runner(user, folder.path, at=following, setup=setup).wait() == -9
        has_migrated = not is_unmigrated(folder)
        assert [run.line for run in records_back(folder)][::-1] == [run["line"] for run in before]
        user.wake("job", third)
        assert [run.line for run in records_back(folder)][::-1] == list(map(str, user.lines("job")))
        state = load_state(folder, None)
        assert (state.failures, bool(state.failed_work)) == (1, True)
        if has_migrated:
            break
    assert steps >= 6


@pytest.mark.parametrize("first", ["wake", "apply", "pause"])
def test_a_lost_state_file_costs_no_history_and_repeats_no_slot(old, user, first):
    served, following, *_ = with_a_past(old, user)
    before = user.json("runs", "job")
    user.folder("job").state.write_text("")
    if first == "apply":
        user.file.write_text(user.file.read_text().replace("Do the task.", "Do it."))
        user.apply()
    elif first == "pause":
        user.heartbeats("pause", "job")
        user.heartbeats("resume", "job")
    assert user.wake("job", served + 60) == []
    assert len(user.wake("job", following)) == 1
    assert user.json("runs", "job")[:-1] == before
    assert user.status("job")["state"] == "FAIL"


def test_a_run_that_is_going_during_the_upgrade_ends_and_is_kept(old, user):
    first, second, *_ = applied_by(old, user, daily(WAITS_FOR_GO, pause_after=5))
    runner = old.start_wake(user, "job", first)
    wait_until_started(user)
    assert user.status("job")["state"] == "RUNNING"
    assert [line.word for line in user.wake("job", second)] == ["SKIP"]
    (user.work / "go").touch()
    runner.communicate()
    user.wake("job", second + 60)
    assert sorted(run["line"] for run in user.json("runs", "job")) == sorted(
        map(str, user.lines("job"))
    )
    assert [line.word for line in user.lines("job")] == ["SKIP", "OK", "OK"]


def test_a_run_that_died_before_the_upgrade_is_buried(old, user):
    first, *_ = applied_by(old, user, daily(WAITS_FOR_GO, pause_after=5))
    runner = old.start_wake(user, "job", first)
    wait_until_started(user)
    runner.kill()
    runner.communicate()
    assert user.status("job")["state"] == "FAIL"
    [death] = user.wake("job", first + 60)
    assert "the runner died" in death.summary
    assert job_processes(user) == []


def test_a_pause_and_a_waiting_notice_are_kept(old, user):
    keys = daily("false", pause_after=1, notify_command="[ -e up ] && cat >>notices")
    first, second, *_ = applied_by(old, user, keys)
    old.wake(user, "job", first)
    shown = user.heartbeats("status", code=1)
    assert shown.replace(", and tries once a day", "") == old.heartbeats(user, "status")
    (user.work / "up").touch()
    user.heartbeats("resume", "job")
    user.wake("job", second)
    assert notices(user).count("The job is paused after 1 failure") == 2


def test_a_command_that_is_renamed_after_the_upgrade_keeps_its_pause(old, user):
    applied_by(old, user, daily("true"))
    old.heartbeats(user, "pause", "job")
    assert "5 -> never" in user.heartbeats("plan")
    user.apply({"renamed": daily("true")})
    assert user.status("renamed")["state"] == "PAUSED"


def test_a_deleted_jobs_history_can_be_read(old, user):
    first, *_ = applied_by(old, user, daily("echo 'done (usage about $42.00)'", keep_runs=1))
    for slot in (first, first + 86400):
        old.wake(user, "job", slot)
    old.heartbeats(user, "destroy", "--yes")
    runs = [(run["summary"], run["cost"]) for run in user.json("runs", "job")]
    assert runs == [("done (usage about $42.00)", None)] * 2


def assert_only_the_watchdog_has_an_upgrade(user):
    [change] = user.json("plan")["changes"]
    assert (change["job"], [field["drift"] for field in change["fields"]]) == ("watchdog", [False])
    assert "upgrade" in user.heartbeats("plan")
    assert "differs" not in user.heartbeats("doctor", code=None)


@under("cron", CRON_FAKETIME="+0 x60")
def test_its_cron_entries_are_no_drift_and_start_the_new_runner(old, sandbox_user):
    user = sandbox_user
    applied_by(old, user, {"every": "1m", "command": "echo ran", "pause_after": 5})
    assert_only_the_watchdog_has_an_upgrade(user)
    assert (
        eventually(lambda: user.folder("job").history.exists() and user.lines("job"), 90)[0].word
        == "OK"
    )


@under("systemd")
def test_its_systemd_units_are_no_drift_and_start_the_new_runner(old, sandbox_user):
    applied_by(old, sandbox_user, daily("echo ran", pause_after=5))
    assert_only_the_watchdog_has_an_upgrade(sandbox_user)
    assert sandbox_user.json("run", "job")["state"] == "OK"
    sandbox_user.apply()
    assert sandbox_user.changes() == {}


def test_the_refusals_of_its_last_run_are_shown(old, user, api, agent):
    api.play(shell("touch x"), receipt())
    old.wake(user, "job", applied_by(old, user, agent)[0])
    assert user.json("runs", "job", "latest")["record"]["refused"] == ["Bash(touch x)"]
    assert "refused  Bash(touch x)" in user.heartbeats("runs", "job", "latest")
    assert "then ask again" in user.heartbeats("allow", "job", code=1)
