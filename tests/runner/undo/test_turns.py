"""Agents whose workdirs overlap."""

import time

import pytest

from tests.runner.undo.test_commands import start_and_kill
from tests.testbed.one_job import put
from tests.testbed.user import eventually


def job(command, **keys):
    return {"at": "03:07", "command": command, "undo": True, **keys}


def holding(user):
    """`first` is at work until the file `go` exists. `second` is from another file, deeper in."""
    hold = "echo 1 > inner/first; touch ~/ready; until [ -e ~/go ]; do sleep .05; done"
    inner = user.write({"second": job("echo 2 > second", timeout="2s")}, user.work / "inner/h.yaml")
    user.heartbeats("apply", "--yes", "-f", inner)
    (user.home / "apart").mkdir()
    user.apply({"first": job(hold), "apart": job("touch file", workdir=user.home / "apart")})


def started(user, name):
    return user.start("run", name, "--foreground")


def changed(user, name):
    return [file["path"] for file in user.json("diff", name)]


def test_a_job_waits_for_its_turn_with_no_deadline_and_each_diff_has_one_author(user):
    holding(user)
    first = started(user, "first")
    eventually((user.home / "ready").exists)
    second = started(user, "second")
    eventually(lambda: "waiting for its turn, as first" in (user.status("second")["reason"] or ""))
    assert user.status("second")["state"] == "RUNNING"
    assert user.run("apart").word == "OK"
    time.sleep(2.2)

    put(user.home / "go")

    assert (first.wait(), second.wait()) == (0, 0)
    assert (changed(user, "first"), changed(user, "second")) == (["inner/first"], ["second"])
    assert "for its turn, after first" in user.heartbeats("runs", "second", "latest")
    assert [path.name for path in (user.state / "turns").iterdir()] == ["lock"]


def test_a_wait_can_be_stopped_and_an_undo_is_refused_meanwhile(user):
    holding(user)
    user.run("second")
    first = started(user, "first")
    eventually((user.home / "ready").exists)
    assert "first is working in that folder" in user.heartbeats("undo", "second", "-y", code=2)
    second = started(user, "second")
    eventually(lambda: "waiting" in (user.status("second")["reason"] or ""))

    assert "stopped by" in user.heartbeats("stop", "second")

    put(user.home / "go")
    assert (first.wait(), second.wait()) == (0, 1)


@pytest.mark.parametrize("jobs", [{}, {"second": job("echo 2 > second", enabled=False)}])
def test_a_job_that_is_deleted_or_switched_off_while_it_waits_does_no_work(user, jobs):
    holding(user)
    first = started(user, "first")
    eventually((user.home / "ready").exists)
    second = started(user, "second")
    eventually(lambda: "waiting" in (user.status("second")["reason"] or ""))

    user.heartbeats("apply", "--yes", "-f", user.write(jobs, user.work / "inner/h.yaml"))

    put(user.home / "go")
    assert "while this run waited to begin" in second.communicate()[0]
    assert (first.wait(), (user.work / "inner/second").exists()) == (0, False)


def test_the_next_job_buries_a_dead_one_before_it_changes_anything(user):
    holding(user)
    start_and_kill(user, user.home / "ready", "first")

    assert user.run("second").word == "OK"

    assert "the runner died" in user.line("first").summary
    assert (changed(user, "first"), changed(user, "second")) == (["inner/first"], ["second"])
