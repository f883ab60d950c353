"""A failure in the work lasts until work succeeds, and belongs to one job alone."""

import pytest

from reconciler.jobs.status import status_of
from runner.store.controls import load_hold
from runner.wake import work
from tests.testbed.beats import Beats
from tests.testbed.inbox import Inbox

EMPTIES_AND_FAILS = ": > list.md; ok=false"


def filer(user, **keys):
    """A failure that leaves no task behind, so that quiet runs follow it."""
    job = Beats(user, **keys)
    del job.keys["prompt"]
    job.put("list.md", "")
    job.apply(checklist="list.md")
    job.agent_does(EMPTIES_AND_FAILS)
    return job


def status(job):
    return status_of("job", job.folder, job.now)


def test_status_shows_the_failure_through_quiet_runs_until_a_forced_run_succeeds(user):
    job = filer(user, every="1d")
    job.put("list.md", "- file a.pdf")
    assert [user.run("job").word for _ in range(2)] == ["FAIL", "OK"]
    status = user.status("job")
    assert (status["state"], status["needs_attention"]) == ("FAIL", True)
    assert "says it did not finish" in status["reason"]
    assert "`heartbeats run job --force`" in status["reason"]
    job.agent_does("")
    user.run("job", "--force")
    assert user.status("job")["state"] == "OK"


def test_quiet_runs_between_failures_neither_prevent_the_pause_nor_calm_the_monitor(user):
    with Inbox() as monitor:
        job = filer(user, pause_after=2, ping=f"http://{monitor.address}/id")
        job.put("list.md", "- file a.pdf")
        assert job.words(2) == ["FAIL", "OK"]
        job.put("list.md", "- file b.pdf")
        job.beat()
    assert "2 failures in a row" in load_hold(job.folder).reason
    assert monitor.paths == ["/id/start", "/id/fail", "/id/fail", "/id/start", "/id/fail"]


def test_a_death_in_the_middle_of_the_work_is_a_failure_in_the_work(user, monkeypatch):
    def empty_and_die(*_):
        file.write_text("")
        raise SystemExit

    job = filer(user)
    file = job.put("list.md", "- file a.pdf")
    monkeypatch.setattr(work, "work", empty_and_die)
    with pytest.raises(SystemExit):
        job.beat()
    assert job.is_quiet()
    assert "the runner died" in status(job).reason.cause


def test_a_quiet_run_clears_a_failure_from_before_the_work(user):
    job = Beats(user, watch="inbox/*")
    assert job.beat().word == "FAIL"
    (user.work / "inbox").mkdir()
    assert job.is_quiet()
    assert status(job).state == "OK"
