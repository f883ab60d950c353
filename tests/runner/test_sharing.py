"""`parallel` and the file's own `budget`, under wakes that come together."""

import time

import pytest

from reconciler.jobs.status import status_of
from runner.store.controls import Request, save_request
from runner.store.state import load_state
from tests.testbed.runners import next_slots, stand_in_claude, start_runner
from tests.testbed.user import eventually

WORKS = """echo "$init"; echo "+" >>"$HOME/witness"
until [ -e "$HOME/go" ]; do sleep 0.05; done; sleep 0.3
echo "-" >>"$HOME/witness"; echo "$result" | sed 's/0.01/0.4/'"""


def agents(user, count, top_level, **keys):
    """All woken at once, each in a folder of its own."""
    job, names = stand_in_claude(user, WORKS) | keys, [f"job-{n}" for n in range(count)]
    for name in names:
        (user.work / name).mkdir()
    user.apply({name: job | {"workdir": name} for name in names}, **top_level)
    (user.home / "witness").touch()
    [slot] = next_slots(user, names[0], 1)
    return slot, {name: start_runner(user, user.folder(name).path, at=slot) for name in names}


def finish(user, runners):
    (user.home / "go").touch()
    for runner in runners.values():
        runner.wait()
    signs = (user.home / "witness").read_text().split()
    most = max(signs[:n].count("+") - signs[:n].count("-") for n in range(len(signs)))
    return most, sorted(user.line(name).word for name in runners)


def waiting(user, names):
    runs = (load_state(user.folder(name), None).running for name in names)
    return sum(bool(run and run.waits_for) for run in runs)


@pytest.mark.parametrize(("top_level", "most"), [({}, 3), ({"parallel": 2}, 2)])
def test_no_more_agents_work_at_once_than_parallel_says(user, top_level, most):
    slot, runners = agents(user, 5, top_level)
    eventually(lambda: waiting(user, runners) == 5 - most, 60)
    eventually(lambda: (user.home / "witness").read_text().count("+") == most, 60)
    assert {status_of(name, user.folder(name), slot + 600).state for name in runners} == {"RUNNING"}
    assert finish(user, runners) == (most, ["OK"] * 5)


def test_the_timeout_of_a_job_that_waits_has_not_begun(user):
    for name in ("slow", "quick"):
        (user.work / name).mkdir()
    job = stand_in_claude(user, WORKS)
    jobs = {"slow": job | {"workdir": "slow"}, "quick": job | {"workdir": "quick", "timeout": "5s"}}
    user.apply(jobs, parallel=1)
    [slot] = next_slots(user, "slow", 1)
    runners = {"slow": start_runner(user, user.folder("slow").path, at=slot)}
    eventually((user.home / "witness").exists, 60)
    runners["quick"] = start_runner(user, user.folder("quick").path, at=slot)
    eventually(lambda: waiting(user, ["quick"]), 60)
    time.sleep(5)
    assert finish(user, runners) == (1, ["OK", "OK"])


def test_the_shared_budget_holds_when_all_wake_together_and_after_a_removal(user):
    slot, runners = agents(user, 5, {"budget": {"day": 0.8}}, budget={"run": 0.4})
    eventually(lambda: waiting(user, runners) == 3, 60)
    assert finish(user, runners)[1] == ["OK", "OK", "SKIP", "SKIP", "SKIP"]
    assert "use at most $24.80 a month" in _plan_of_an_edit(user)
    user.heartbeats("remove", *(name for name in runners if user.line(name).word == "OK"))
    user.apply()
    name = next(name for name in runners if user.line(name).word == "SKIP")
    save_request(user.folder(name), Request("20300101-070000-0001", slot + 60))
    assert "budget for all jobs is spent ($0.80 of $0.80)" in user.wake(name, slot + 60)[0].summary


def _plan_of_an_edit(user):
    user.file.write_text(user.file.read_text().replace("Do the task.", "Do it."))
    return user.heartbeats("plan")


def test_a_shared_limit_for_each_run_is_refused(user):
    user.write({}, budget={"run": 1})
    assert "belongs under `defaults`" in user.heartbeats("validate", code=2)
