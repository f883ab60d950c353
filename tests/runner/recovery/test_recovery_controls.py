"""`run`, `pause`, `resume` and `stop`, and a wake that meets a run in progress."""

import os
import signal
import time

from runner.store.controls import REQUEST_SECONDS, Request, save_request
from tests.testbed.runners import (
    DETACHED_CHILDREN,
    daily,
    job_processes,
    next_slots,
    notices,
    owe_a_slot,
    request_run,
    start_runner,
    wait_until_started,
)
from tests.testbed.user import COMMAND, eventually

WAITS_FOR_GO = "touch started; until [ -e go ]; do sleep 0.05; done; echo finished"


def test_a_run_by_hand_uses_up_no_slot(user):
    user.apply({"job": daily("true")})
    [slot] = next_slots(user, "job", 1)
    save_request(user.folder("job"), Request("20300101-070000-0001", slot))
    assert [line.word for line in user.wake("job", slot)] == ["OK", "OK"]


def test_a_run_by_hand_does_not_bring_a_second_run_for_a_slot_missed_long_ago(user):
    user.apply({"job": daily("echo ran >>runs")})
    owe_a_slot(user, "job")
    user.heartbeats("run", "job", "--foreground")
    assert (user.work / "runs").read_text() == "ran\n"
    assert user.status("job")["state"] == "LATE"
    assert user.wake("job", time.time())[-1].word == "OK"


def test_a_request_that_no_scheduler_served_expires(user):
    user.apply({"job": daily("true")})
    now = time.time()
    save_request(user.folder("job"), Request("20300101-070000-0001", now))
    assert user.wake("job", now + REQUEST_SECONDS + 1) == []


def test_a_run_goes_through_the_scheduler_and_exits_1_on_a_failure(user):
    user.apply({"job": daily("echo broken; exit 3")})
    assert "exited 3: broken" in user.heartbeats("run", "job", code=1)


def test_neither_apply_nor_run_undoes_a_pause(user):
    user.apply({"job": daily("echo one")})
    assert "job is paused" in user.heartbeats("pause", "job")
    assert "held already" in user.heartbeats("pause", "job")
    user.apply({"job": daily("echo two")})
    assert "`heartbeats resume job` releases it" in user.heartbeats("run", "job", code=2)
    [slot] = next_slots(user, "job", 1)
    save_request(user.folder("job"), Request("20300101-070000-0001", slot))
    assert user.wake("job", slot) == []
    assert user.status("job")["state"] == "PAUSED"


def test_a_pause_during_the_last_failure_allowed_leaves_no_daily_try(user):
    user.apply({"job": daily(f"{COMMAND} pause job; false", pause_after=1)})
    assert user.run("job").word == "FAIL"
    assert user.wake("job", next_slots(user, "job", 3)[-1]) == []


def test_resume_goes_on_from_the_next_slot_and_reports_none_as_missed(user):
    user.apply({"job": daily("true")})
    user.heartbeats("pause", "job")
    owe_a_slot(user, "job")
    assert "job is released" in user.heartbeats("resume", "job")
    assert "was not held" in user.heartbeats("resume", "job")
    assert user.wake("job", time.time()) == []
    assert [line.word for line in user.wake("job", next_slots(user, "job", 3)[2])] == ["OK"]


def test_a_damaged_pause_still_holds(user):
    user.apply({"job": daily("true")})
    user.heartbeats("pause", "job")
    user.folder("job").hold.write_text("{")
    assert user.wake("job", *next_slots(user, "job", 1)) == []


def test_a_pause_lets_the_current_run_finish(user):
    user.apply({"job": daily(WAITS_FOR_GO)})
    runner = request_run(user, "job")
    wait_until_started(user)
    assert "Its current run goes on" in user.heartbeats("pause", "job")
    (user.work / "go").touch()
    runner.wait()
    assert (user.line("job").word, user.status("job")["state"]) == ("OK", "PAUSED")


def test_stop_ends_the_tree_tells_nobody_and_leaves_the_next_slot(user):
    script = f"[ -e started ] && exit 0\n{DETACHED_CHILDREN}sleep 600"
    user.apply({"job": daily(script, pause_after=1)})
    assert "job is not running" in user.heartbeats("stop", "job")
    runner = request_run(user, "job")
    wait_until_started(user)
    assert user.status("job")["state"] == "RUNNING"
    assert "running already" in user.heartbeats("run", "job", code=2)
    assert "stopped by `heartbeats stop`" in user.heartbeats("stop", "job")
    runner.wait()
    assert (job_processes(user), notices(user)) == ([], "")
    assert [line.word for line in user.wake("job", *next_slots(user, "job", 1))] == ["OK"]


def test_stop_ends_what_a_dead_runner_left(user):
    user.apply({"job": daily("touch started; sleep 600")})
    runner = request_run(user, "job")
    wait_until_started(user)
    runner.kill()
    runner.wait()
    assert "the runner died" in user.heartbeats("stop", "job")
    assert job_processes(user) == []


def test_ctrl_c_stops_a_foreground_run_and_is_not_taken_for_a_shutdown(user):
    user.apply({"job": daily("touch started; sleep 600")})
    command = user.start(
        *("run", "job", "--foreground"),
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until_started(user)
    os.killpg(command.pid, signal.SIGINT)
    assert "stopped by" in command.communicate()[0]
    assert (job_processes(user), notices(user)) == ([], "")


def test_a_run_whose_runner_dies_is_reported_to_the_person_waiting(user):
    user.apply({"job": daily("kill -9 $PPID; sleep 600")})
    assert "the runner died" in user.heartbeats("run", "job", code=1)
    eventually(lambda: job_processes(user) == [])


def test_a_slot_that_meets_a_run_in_progress_is_logged_once_and_leaves_the_line(user):
    user.apply({"job": daily(WAITS_FOR_GO)})
    runner = request_run(user, "job")
    wait_until_started(user)
    running = user.line("job")
    applied_before = user.folder("job").job.read_bytes()
    owe_a_slot(user, "job")
    for _ in range(2):
        assert start_runner(user, user.folder("job").path).wait() == 0
    [waits] = user.lines("job")
    assert waits.word == "SKIP"
    assert f"run {running.run_id} is still going" in waits.summary
    assert user.line("job") == running
    user.folder("job").job.write_bytes(applied_before)
    (user.work / "go").touch()
    runner.wait()
    assert user.line("job").summary == "finished"


def test_a_slot_that_comes_during_a_run_is_served_after_it_with_no_further_wake(user):
    user.apply({"job": daily(WAITS_FOR_GO)})
    first, second = next_slots(user, "job", 2)
    go = str(user.work / "go")
    clock = (
        "import os\nfrom runner.model.clock import Clock\n"
        f"Clock.now = lambda self: {second} if os.path.exists({go!r}) else {first}"
    )
    runner = start_runner(user, user.folder("job").path, setup=clock)
    wait_until_started(user)
    (user.work / "go").touch()
    assert runner.wait() == 0
    assert [line.word for line in user.lines("job")] == ["OK", "OK"]
