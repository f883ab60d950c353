"""A runner that dies, a disk that is full, and a folder that cannot be written."""

import subprocess
import time
from itertools import islice

import pytest

from runner.model.record import NOT_FINISHED
from runner.store.applied import load_applied, save_applied
from tests.testbed.runners import (
    DETACHED_CHILDREN,
    SmallDisk,
    daily,
    end_job_processes,
    job_processes,
    next_slots,
    notices,
    request_run,
    start_runner,
    start_sweep,
    wait_until_started,
)


@pytest.fixture(autouse=True)
def nothing_outlives_a_failed_test(user):
    yield
    end_job_processes(user)


@pytest.fixture
def disk(user):
    with SmallDisk(user.state / "jobs") as small:
        yield small


def killed_mid_run(user, script):
    """Returns the slot that the dead run had claimed, and the next."""
    user.apply({"job": daily(f"[ -e started ] && exit 0\n{script}\nsleep 600")})
    slots = next_slots(user, "job", 2)
    runner = start_runner(user, user.folder("job").path, at=slots[0])
    wait_until_started(user)
    runner.kill()
    runner.wait()
    return slots


def test_the_next_wake_ends_what_a_killed_runner_left_and_does_not_replay_its_slot(user):
    first, second = killed_mid_run(user, DETACHED_CHILDREN)
    assert (user.line("job").word, user.line("job").summary) == ("FAIL", NOT_FINISHED)
    assert user.status("job")["state"] == "FAIL"
    assert job_processes(user)

    [death] = user.wake("job", first + 60)

    assert death.word == "FAIL"
    assert "the runner died mid-run" in death.summary
    assert job_processes(user) == []
    assert "the runner died" in notices(user)
    assert [line.word for line in user.wake("job", second)] == ["OK"]


def test_a_death_is_found_even_if_the_state_file_is_lost_too(user):
    first, second = killed_mid_run(user, "touch started")
    user.folder("job").state.write_bytes(b"\0" * 100)
    assert [line.word for line in user.wake("job", second)] == ["FAIL", "OK"]
    assert user.wake("job", first) == []
    assert job_processes(user) == []


def test_yesterdays_ok_does_not_stand_in_for_a_dead_run_whose_line_is_lost(user):
    user.apply({"job": daily("[ -e once ] && kill -9 $PPID; touch once")})
    assert user.run("job").word == "OK"
    request_run(user, "job").wait()
    user.folder("job").status.write_text("")
    assert user.status("job")["state"] == "FAIL"


def test_a_process_that_has_taken_the_dead_runs_number_is_left_alone(user):
    first, _ = killed_mid_run(user, "touch started")
    with subprocess.Popen(["sleep", "600"], start_new_session=True) as stranger:
        leader = f'"run": "{user.line("job").run_id}", "pid": {stranger.pid}'
        started = first - 86400 - 10
        user.folder("job").process.write_text(f'{{"format": 1, {leader}, "started": {started}}}')
        user.wake("job", first + 60)
        assert stranger.poll() is None
        stranger.kill()


def test_on_a_full_disk_nothing_starts_one_notice_goes_out_and_the_slot_stays_owed(user, disk):
    user.apply({"job": daily("touch started")})
    [slot] = next_slots(user, "job", 1)
    disk.fill()
    assert user.wake("job", slot) == user.wake("job", slot + 600) == []
    assert not (user.work / "started").exists()
    assert notices(user).count("No space left on device") == 1
    disk.empty()
    assert [line.word for line in user.wake("job", slot + 1200)] == ["OK"]


def test_on_a_read_only_disk_nothing_starts_and_one_notice_goes_out(user, disk):
    user.apply({"job": daily("touch started")})
    [slot] = next_slots(user, "job", 1)
    subprocess.run(["mount", "-o", "remount,ro", disk.path], check=True)
    for late in (0, 600):
        assert start_runner(user, user.folder("job").path, at=slot + late).wait() == 1
    assert not (user.work / "started").exists()
    assert notices(user).count("Read-only file system") == 1


@pytest.mark.parametrize("pages", range(1, 9))
def test_however_little_room_is_left_the_job_is_not_blamed_and_runs_once(user, disk, pages):
    user.apply({"job": daily("echo ran >>runs; echo fine")})
    [slot] = next_slots(user, "job", 1)
    disk.fill(pages_left=pages)
    user.wake("job", slot)
    assert user.line("job").word == "OK" or "No space left on device" in notices(user)
    disk.empty()
    user.wake("job", slot + 60)
    line = user.lines("job")[-1]
    assert line.word == "OK" or "disk" in line.summary
    ran = (user.work / "runs").read_text() if (user.work / "runs").exists() else ""
    assert ran == "ran\n" or (ran, line.word) == ("", "FAIL")


def test_a_started_program_goes_on_when_its_number_cannot_be_written(user):
    user.apply({"job": daily("sleep 0.2; echo fine")})
    user.folder("job").process.mkdir()
    [line] = user.wake("job", *next_slots(user, "job", 1))
    assert (line.word, line.summary) == ("OK", "fine")


def test_a_run_that_has_filled_the_disk_can_be_paused_and_stopped(user, disk):
    user.apply({"job": daily("touch started; sleep 600")})
    runner = request_run(user, "job")
    wait_until_started(user)
    disk.fill()
    user.heartbeats("pause", "job")
    user.heartbeats("stop", "job")
    runner.wait()
    assert job_processes(user) == []
    assert user.status("job")["state"] == "PAUSED"


def test_on_a_full_disk_the_watchdog_still_ends_a_dead_run_and_tells(user, disk):
    killed_mid_run(user, "touch started")
    disk.fill()
    assert start_sweep(user).wait() == 1
    assert job_processes(user) == []
    assert "No space left on device" in notices(user)


def test_a_slot_that_passed_while_the_job_file_was_damaged_is_still_owed(user):
    user.apply({"job": daily("true")})
    folder = user.folder("job")
    applied = load_applied(folder)
    newest, _, served = islice(applied.job.schedule.up_to(time.time()), 3)
    save_applied(folder, applied._replace(owes_from=served - 1))
    user.wake("job", served)
    folder.job.write_text("{")
    user.apply()
    assert [line.word for line in user.wake("job", newest + 60)] == ["SKIP", "OK"]


def test_a_success_under_a_wrong_clock_hides_no_failure_when_state_is_rebuilt(user):
    user.apply({"job": daily("test ! -e broken")})
    [slot] = next_slots(user, "job", 1)
    user.wake("job", slot + 1000 * 86400)
    user.folder("job").history.write_text("")
    (user.work / "broken").touch()
    assert user.run("job").word == "FAIL"
    user.folder("job").state.unlink()
    assert user.status("job")["state"] == "FAIL"


def test_a_damaged_job_file_is_a_failure_that_apply_mends(user):
    user.apply({"job": daily("true")})
    user.run("job")
    user.folder("job").job.write_text("{")
    assert start_runner(user, user.folder("job").path, stderr=subprocess.DEVNULL).wait() == 1
    assert user.line("job").word == "FAIL"
    assert "`heartbeats apply` restores it" in user.line("job").summary
    user.apply()
    assert user.run("job").word == "OK"
