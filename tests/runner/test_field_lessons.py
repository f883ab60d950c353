"""Ways in which scheduled agents have hurt their owners, where no other test tells the story."""

import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import psutil

import runner
from reconciler.jobs.status import status_of
from runner.process import awake
from tests.testbed.beats import DAY, Beats
from tests.testbed.claude import receipt
from tests.testbed.user import eventually

LISTENER = "echo $HEARTBEAT_STATUS >> ~/told"


def heard(user):
    return (user.home / "told").read_text().split()


def test_a_cli_that_freezes_at_its_start_and_ignores_term_is_killed(user, monkeypatch):
    monkeypatch.setattr("runner.workers.claude.agent.FIRST_OUTPUT_SECONDS", 2)
    frozen = user.program("frozen", "trap '' TERM; echo $$ > pid; exec sleep 600")
    line = Beats(user, prompt="Do it.", claude=frozen, retries=0).beat()
    assert (line.word, line.cost) == ("FAIL", None)
    assert "printed nothing" in line.summary
    assert not psutil.pid_exists(int((user.work / "pid").read_text()))


def test_the_users_heavy_shell_is_not_inherited_and_a_job_may_name_another(user):
    user.env["SHELL"] = "/bin/zsh"
    job = Beats(user, command=["env"])
    assert "/zsh" not in job.folder.run(job.beat().run_id).transcript.read_text()
    job.apply(env={"SHELL": "/bin/sh"})
    assert "SHELL=/bin/sh\n" in job.folder.run(job.beat().run_id).transcript.read_text()


def test_an_exhausted_quota_is_told_once_and_the_job_carries_on_unaided(user, api, agent):
    job = Beats(user, **agent, notify_command=LISTENER, pause_after=1)
    resets = int(job.now + DAY / 4)
    limit = {"status": "rejected", "reset": resets, "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
    api.play({"status": 429, "error": "rate_limit_error", "headers": headers}, receipt())
    for instant in range(int(job.now) + 900, resets, 900):
        user.wake("job", instant)
    assert (len(api.requests), heard(user)) == (1, ["FAIL"])
    assert user.wake("job", resets)[-1].word == "OK"
    assert heard(user) == ["FAIL", "OK"]


def test_an_expired_login_is_told_once_with_its_fix_and_never_pauses_the_job(user, api, agent):
    job = Beats(user, **agent, notify_command=LISTENER, pause_after=2)
    api.play({"status": 401, "error": "authentication_error", "message": "token has expired"})
    assert job.words(3) == ["FAIL"] * 3
    assert "claude auth login" in user.line("job").summary
    assert heard(user) == ["FAIL"]
    api.play(receipt())
    assert job.beat().word == "OK"


def test_a_run_writes_nothing_beside_the_file_nor_under_dot_claude(user, api, agent):
    job = Beats(user, **agent, watch="*.yaml", memory="checkpoint")
    api.play(receipt(report="a report", checkpoint="a note"))
    before = user.file.read_bytes(), user.file.stat().st_mtime_ns
    assert job.beat().summary == "done"
    assert list(user.work.rglob("*")) == [user.file]
    assert (user.file.read_bytes(), user.file.stat().st_mtime_ns) == before
    assert ".claude" not in job.folder.receipt.parts
    assert job.folder.receipt.exists()


def test_jobs_are_the_same_from_every_folder(user):
    Beats(user, command="true")
    (elsewhere := user.home / "elsewhere").mkdir()
    assert [row["job"] for row in user.json("status", cwd=elsewhere)] == ["job"]
    assert user.json("plan", "-f", "../work/heartbeats.yaml", cwd=elsewhere)["changes"] == []


def test_a_time_that_the_spring_change_skips_runs_once_right_after_the_gap(user):
    year = datetime.now().year + 1
    sunday = max(day for day in range(25, 32) if datetime(year, 3, day).weekday() == 6)
    gap = int(datetime(year, 3, sunday, 1, tzinfo=UTC).timestamp())
    keys = {"at": "02:30", "timezone": "Europe/Berlin", "catch_up": False, "command": "true"}
    user.apply({"job": keys})
    wakes = range(gap - 3600, gap + 7200, 600)
    assert [now for now in wakes if any(x.word == "OK" for x in user.wake("job", now))] == [gap]


def test_a_half_applied_upgrade_ends_in_a_fail_line_and_keeps_its_traceback(user, tmp_path):
    job = Beats(user, command="true")
    assert job.beat().word == "OK"
    broken = tmp_path / "upgrade"
    shutil.copytree(Path(runner.__file__).parent, broken / "runner")
    (broken / "runner/model/job.py").write_text("def half(")
    command = [sys.executable, "-m", "runner", job.folder.path]
    assert subprocess.run(command, cwd=broken, env=user.env, capture_output=True).returncode == 1
    assert user.line("job").word == "FAIL"
    assert "SyntaxError" in user.line("job").summary
    assert "def half(" in job.folder.runner_log.read_text()


def test_last_weeks_ok_does_not_pass_for_a_slot_that_never_ran(user):
    job = Beats(user, every="7d", command="true")
    assert job.beat().word == "OK"
    assert status_of("job", job.folder, job.now).state == "OK"
    late = status_of("job", job.folder, job.now + 8 * DAY)
    assert (late.state, late.needs_person, late.record.word) == ("LATE", True, "OK")


def test_idle_sleep_is_held_off_for_as_long_as_the_run(user, monkeypatch):
    held = user.work / "held"
    inhibitor = user.program("inhibit", f'touch "{held}"; "$@"; rm "{held}"')
    monkeypatch.setattr(awake, "_INHIBITORS", [(os.fspath(inhibitor),)])
    job = Beats(user, command="until [ -e held ]; do sleep 0.05; done; sleep 0.3; ls held")
    job.apply(timeout="20s")
    assert job.beat().summary == "held"
    assert eventually(lambda: not held.exists())
