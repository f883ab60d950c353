"""The one deadline of a run, and the clock that its programs go by."""

import subprocess
import time
import zoneinfo
from datetime import datetime

import pytest

from runner.model.clock import Clock
from runner.model.record import Record
from runner.process.environment import plain_environment
from runner.process.run import Run
from runner.store.applied import load_applied
from tests.testbed.beats import Beats


@pytest.mark.parametrize("gate", ["precheck", "watch_command"])
def test_gates_work_and_verify_share_one_timeout(user, gate):
    steps = dict.fromkeys((gate, "command", "verify"), "sleep 1.5; echo done")
    line = Beats(user, timeout="4s", **steps).beat()
    assert line.word == "FAIL"
    assert "verify timed out after 4s, counted from the start of the run" in line.summary


def test_an_agent_has_only_the_time_that_the_gates_left(user):
    job = Beats(user, timeout="3s", precheck="sleep 2")
    job.agent_does("sleep 2")
    assert "timed out after 3s" in job.beat().summary


def test_a_run_that_waited_its_turn_can_start_its_clock_afresh(user):
    folder = Beats(user, command="true", timeout="1s").folder
    run = Run(folder, load_applied(folder), Record("id", time.time()), Clock())
    time.sleep(1.05)
    assert run.time_left == 0
    run.start_clock()
    assert run.time_left > 0.5


def test_gates_agent_and_verify_go_by_the_jobs_zone(user):
    check = '[ "$(date +%z)" = +1400 ]'
    job = Beats(user, timezone="Pacific/Kiritimati", precheck=check, verify=check)
    job.agent_does(f"{check} || ok=false")
    assert job.beat().word == "OK"


def test_a_zone_in_env_wins_over_the_jobs(user):
    job = Beats(user, timezone="Pacific/Kiritimati", env={"TZ": "JST-9"}, command="date +%z")
    assert job.beat().summary == "+0900"


@pytest.mark.parametrize("zone", ["Asia/Kathmandu", "America/St_Johns", "UTC"])
def test_a_machine_without_zone_files_still_gives_the_jobs_time(user, monkeypatch, zone):
    applied = load_applied(Beats(user, timezone=zone, command="true").folder)
    monkeypatch.setattr(zoneinfo, "TZPATH", ())
    environment = plain_environment(applied) | {"TZDIR": "/nonexistent"}
    shown = subprocess.check_output(["date", "+%z"], env=environment, text=True)
    assert shown.strip() == f"{datetime.now(zoneinfo.ZoneInfo(zone)):%z}"
