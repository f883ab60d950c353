"""What holds whichever worker a job has."""

from pathlib import Path

import runner
from runner.workers.claude.rules import rule_path
from tests.testbed.claude import receipt
from tests.testbed.one_job import assert_ok, put, read, run_job


def test_an_agents_transcript_is_still_steps_once_the_job_is_a_command(user, api, agent):
    notes = put(user.work / "notes.md")
    api.play(read(notes), receipt())
    assert_ok(run_job(user, agent))
    user.apply({"job": {"at": "03:07", "command": "true"}})
    shown = user.heartbeats("logs", "job")
    assert f"> Read({notes})" in shown
    assert "session_id" not in shown


def test_the_fence_covers_all_of_the_runners_own_code(user, agent):
    user.apply({"job": agent})
    rule = f"Edit({rule_path(Path(runner.__file__).parent)}/**)"
    assert rule in user.heartbeats("run", "job", "--dry-run")
