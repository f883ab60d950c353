"""A job that gets a new name keeps all that it had."""

import signal
import subprocess
import sys
import time

import pytest

from runner.store.ledger import charge, load_ledger
from tests.commands.test_apply import JOB, entries
from tests.testbed.user import eventually

KILLED_AT_A_STEP = """
import os, sys
left, replace = int(sys.argv.pop(1)), os.replace
def fatal(*paths):
    global left
    if (left := left - 1) < 0:
        os.kill(os.getpid(), 9)
    replace(*paths)
os.replace = fatal
from reconciler.cli import main; main()
"""


def says(word, **more):
    return {"at": "03:07", "command": f"echo {word}", **more}


def applied_and_run(user, *names, **top_level):
    user.apply({name: says(name) for name in names}, **top_level)
    for name in names:
        user.wake(name, time.time() + 86400)


def histories(user, *names):
    return [[line.summary.split(";")[0] for line in user.lines(name)] for name in names]


def test_history_spend_pause_checkpoint_and_baseline_move_with_the_job(user):
    (user.work / "old.pdf").write_text("an invoice")
    job = JOB | {"watch": "*.pdf"}
    user.apply({"a": job})
    line = user.run("a")
    charge(user.folder("a"), "paid", 1.5, time.time())
    user.folder("a").checkpoint.write_text("page 4")
    user.heartbeats("pause", "a")
    assert "rename from a" in user.apply({"b": job | {"was": "a", "at": "04:00"}})
    assert (entries(user), user.changes()) == (["b", "watchdog"], {})
    assert (user.status("b")["state"], user.lines("b")) == ("PAUSED", [line])
    assert load_ledger(user.folder("b")).on_day(time.time()) == 1.5
    assert user.folder("b").checkpoint.read_text() == "page 4"
    user.heartbeats("resume", "b")
    assert user.run("b").summary == "nothing new"
    assert [status["job"] for status in user.json("status")] == ["b"]


def test_a_rename_that_changes_nothing_else_needs_no_was(user):
    applied_and_run(user, "a", "other")
    user.write({"b": says("a"), "other": says("other")})
    [change] = user.json("plan")["changes"]
    assert (change["action"], change["was"], change["fields"]) == ("rename", "a", [])
    assert "1 renamed" in user.apply()
    assert histories(user, "b") == [["a"]]


@pytest.mark.parametrize(("old", "new"), [("ab", "c"), ("a", "bc"), ("ab", "cd"), ("a", "ab")])
def test_a_likeness_that_is_not_the_only_one_is_no_rename(user, old, new):
    user.apply(dict.fromkeys(old, JOB))
    user.write(dict.fromkeys(new, JOB))
    assert "rename" not in user.changes().values()


def test_a_served_slot_is_not_run_again_and_an_owed_one_is_not_lost(user):
    tomorrow = time.time() + 86400
    user.apply({"a": says("a"), "late": says("late")})
    assert len(user.wake("a", tomorrow)) == 1
    user.apply({"b": says("a"), "later": says("late")})
    assert user.wake("b", tomorrow) == []
    assert [line.word for line in user.wake("later", tomorrow)] == ["OK"]


def test_two_jobs_swap_names_once(user):
    applied_and_run(user, "a", "b")
    user.apply({"a": says("b", was="b"), "b": says("a", was="a")})
    assert (histories(user, "a", "b"), user.changes()) == ([["b"], ["a"]], {})
    user.apply({"a": says("edited", was="b"), "b": says("a", was="a")})
    assert histories(user, "a", "b") == [["b"], ["a"]]


@pytest.mark.parametrize("was", [{"b": "a", "c": "b"}, {}, {"c": "b"}, {"b": "a"}])
def test_a_chain_moves_each_history_along(user, was):
    applied_and_run(user, "a", "b")
    user.apply({new: says(old, was=was.get(new, "none")) for new, old in (("b", "a"), ("c", "b"))})
    assert (histories(user, "b", "c"), user.changes()) == ([["a"], ["b"]], {})
    assert entries(user) == ["b", "c", "watchdog"]


def test_a_new_job_can_take_the_freed_name_at_once(user):
    applied_and_run(user, "a")
    user.apply({"a": says("new"), "b": says("a", was="a")})
    assert (histories(user, "a", "b"), user.changes()) == ([[], ["a"]], {})


def test_a_job_whose_name_is_taken_has_its_history_set_aside(user):
    applied_and_run(user, "a", "b")
    assert "set aside" in user.apply({"b": says("a", was="a")})
    assert (histories(user, "b"), user.changes()) == ([["a"]], {})
    [aside] = user.state.glob("jobs/b.until-*")
    assert " : b" in (aside / "runs.log").read_text()
    assert not (aside / "job.json").exists()


def test_a_was_left_in_the_file_is_harmless(user):
    applied_and_run(user, "a")
    user.apply({"b": says("a", was="a")})
    assert "Warning" not in user.apply({"a": says("new"), "b": says("a", was="a")})
    user.heartbeats("destroy", "--yes")
    user.apply()
    user.apply({"a": says("new"), "c": says("a", was="a")})
    assert (histories(user, "a", "c"), user.changes()) == ([[], ["a"]], {})


def test_a_was_means_nothing_on_a_machine_that_never_had_the_job(user):
    assert "Warning" not in user.apply({"a": says("new"), "b": says("a", was="a")})
    assert user.changes() == {}


def test_a_job_that_was_deleted_earlier_can_be_renamed(user):
    applied_and_run(user, "a")
    user.apply({})
    assert "rename" in user.apply({"b": says("b", was="a")})
    assert (histories(user, "b"), user.changes()) == ([["a"]], {})


def test_a_rename_can_go_with_a_new_state_dir(user):
    applied_and_run(user, "a")
    user.apply({"b": says("a", was="a")}, state_dir="../state")
    assert " : a" in (user.home / "state/b/runs.log").read_text()
    assert (user.changes(), list(user.state.glob("jobs/*/job.json"))) == ({}, [])


def test_a_rename_can_go_with_a_move_of_the_file(user):
    applied_and_run(user, "a")
    user.work = user.work.rename(user.home / "moved")
    user.apply({"b": says("a", was="a")}, file=user.work / "heartbeats.yaml")
    assert (histories(user, "b"), entries(user)) == ([["a"]], ["b", "watchdog"])


@pytest.mark.parametrize(
    ("jobs", "top_level", "error"),
    [
        ({"b": says("b", was="b")}, {}, "is the job's own name"),
        ({"b": says("b", was="../x")}, {}, "only lower-case letters"),
        ({"b": says("b", was="watchdog")}, {}, "is reserved"),
        ({"b": says("b", was="x"), "c": says("c", was="x")}, {}, "is also on `b`"),
        ({"b": says("b")}, {"defaults": {"was": "x"}}, "cannot be a default"),
        ({"invoices": says("invoices"), "b": says("b", was="invoices")}, {}, "still in the file"),
        ({"b": says("b", was="invoces")}, {}, "write `was: invoices`"),
        ({"b": says("b", was="theirs")}, {}, "names a job of"),
    ],
)
def test_a_bad_was_is_refused_with_its_cause(user, jobs, top_level, error):
    user.heartbeats("apply", "-yf", user.write({"theirs": JOB}, user.work / "other.yaml"))
    user.apply({"invoices": says("invoices")})
    user.write(jobs, **top_level)
    assert error in " ".join(user.heartbeats("apply", "--yes", code=2).split())
    assert entries(user) == ["invoices", "theirs", "watchdog"]


def test_a_running_job_keeps_its_name_until_the_run_has_ended(user):
    waits = JOB | {"command": "until [ -e go ]; do sleep 0.05; done; echo a"}
    user.apply({"a": waits, "b": says("b")})
    run = user.start("run", "a")
    try:
        eventually(lambda: user.line("a"))
        user.write({"b": waits | {"was": "a"}, "c": says("b", was="b"), "new": JOB})
        assert user.json("apply", "--yes", code=0)["pending"] == ["b", "c"]
        assert entries(user) == ["a", "b", "new", "watchdog"]
        assert user.status("a")["state"] == "RUNNING"
        assert "not applied" in user.heartbeats("status")
    finally:
        (user.work / "go").touch()
    assert run.communicate()[0].endswith(": a\n")
    eventually(lambda: not user.folder("a").is_locked())
    user.apply()
    assert (histories(user, "b", "c"), user.changes()) == ([["a"], []], {})


def test_a_job_and_its_follower_are_recognised_together(user):
    user.apply({"a": says("a"), "x": {"after": "a", "command": "echo x"}})
    user.write({"b": says("a"), "y": {"after": "b", "command": "echo x"}})
    assert user.changes() == {"b": "rename", "y": "rename"}


def test_a_follower_keeps_its_name_while_the_job_before_it_runs(user):
    waits = JOB | {"command": "until [ -e go ]; do sleep 0.05; done; echo a"}
    follower = {"after": "a", "command": "echo x"}
    user.apply({"a": waits, "x": follower})
    run = user.start("run", "a")
    try:
        eventually(lambda: user.line("a"))
        user.write({"a": waits, "y": follower})
        assert user.json("apply", "--yes", code=0)["pending"] == ["a", "y"]
    finally:
        (user.work / "go").touch()
    run.communicate()
    eventually(lambda: user.lines("x"))
    eventually(lambda: not user.json("apply", "--yes")["pending"])
    assert histories(user, "y") == [["x"]]


def test_a_failed_apply_gives_the_folders_their_names_back(user):
    applied_and_run(user, "a", "b", "c")
    before = {path: path.read_bytes() for path in user.state.glob("jobs/*/*") if path.is_file()}
    user.write({"b": says("a", was="a"), "c": says("b", was="b"), "d": JOB}, state_dir="x")
    (user.work / "x").write_text("not a folder")
    assert "as it was before" in user.heartbeats("apply", "--yes", code=2)
    assert {p: p.read_bytes() for p in user.state.glob("jobs/*/*") if p.is_file()} == before
    assert [status["job"] for status in user.json("status")] == ["a", "b", "c"]


@pytest.mark.parametrize("step", range(1, 24, 2))
def test_an_apply_that_is_killed_at_any_step_loses_no_history(user, step):
    applied_and_run(user, "a", "b", "c")
    user.write({"a": says("b", was="b"), "b": says("a", was="a"), "d": says("c")})
    command = [sys.executable, "-c", KILLED_AT_A_STEP, str(step), "apply", "--yes"]
    killed = subprocess.run(command, cwd=user.work, env=user.env, capture_output=True)
    assert killed.returncode == -signal.SIGKILL
    user.apply()
    assert (histories(user, "a", "b", "d"), user.changes()) == ([["b"], ["a"], ["c"]], {})
    assert sorted(path.name for path in user.state.glob("jobs/*")) == ["a", "b", "d"]
    assert user.wake("d", time.time() + 86400) == []
