"""What a job may spend, what it is charged, and where that is shown."""

import time

import pytest

from runner.store.ledger import charge, load_ledger
from runner.store.records import load_record
from tests.testbed.beats import DAY, Beats
from tests.testbed.claude import call, receipt
from tests.testbed.runners import request_run
from tests.testbed.user import eventually


def spender(user, cost, **budget):
    job = Beats(user, budget=budget, keep_runs=1, notify_command="cat >> told")
    job.agent_does(f'cost={cost}; echo "$*" > "$HOME/arguments"')
    return job


def notices(user, words):
    return (user.work / "told").read_text().count(words)


def transcripts(user):
    return "".join(path.read_text() for path in user.folder("job").runs.glob("*/transcript.log"))


def test_by_default_a_day_stops_at_twenty_dollars(user):
    job = Beats(user)
    job.agent_does("cost=5")
    assert job.words(5) == ["OK"] * 4 + ["SKIP"]
    assert "the day's budget is spent ($20.00 of $20.00)" in user.line("job").summary
    assert job.starts == 4


def test_a_spent_day_is_told_once_and_the_next_day_starts_afresh(user):
    job = spender(user, 1, day=2)
    job.now += DAY / 2
    assert job.words(5) == ["OK", "OK", "SKIP", "SKIP", "SKIP"]
    assert notices(user, "day's budget is spent") == 1
    job.now += DAY / 2
    assert job.words(4) == ["OK", "OK", "SKIP", "SKIP"]
    assert notices(user, "day's budget is spent") == 2


def test_a_spent_month_is_told_once_and_outlives_the_history(user):
    job = spender(user, 1, month=3)
    assert [job.beat(DAY).word for _ in range(3)] == ["OK"] * 3
    assert len(list(job.folder.runs.iterdir())) == 1
    job.folder.history.unlink()
    assert [job.beat(DAY).word for _ in range(4)] == ["SKIP"] * 4
    assert notices(user, "month's budget is spent ($3.00 of $3.00)") == 1
    assert job.beat(30 * DAY).word == "OK"


def test_a_run_may_spend_only_what_the_day_has_left(user):
    job = spender(user, 0.4, run=1, day=1.25)
    job.beat()
    assert "--max-budget-usd 1.0 " in (user.home / "arguments").read_text()
    job.beat()
    assert "--max-budget-usd 0.85 " in (user.home / "arguments").read_text()


@pytest.mark.parametrize("damage", [None, "", "[]", '{"format":1,"days":{"x":"y"}}'])
def test_losing_the_ledger_does_not_refill_the_budget(user, damage):
    job = spender(user, 1, day=2)
    job.words(2)
    job.folder.ledger.unlink()
    if damage is not None:
        job.folder.ledger.write_text(damage)
    assert job.beat().word == "SKIP"


def test_failed_runs_are_charged_too(user):
    job = spender(user, "1; ok=false", day=2)
    assert job.words(3) == ["FAIL", "FAIL", "SKIP"]


def test_a_run_is_charged_once_however_often_its_ending_is_replayed(user):
    job = Beats(user)
    for _ in range(2):
        charge(job.folder, "the-run", 0.25, job.now)
    assert load_ledger(job.folder).on_day(job.now) == 0.25


def test_neither_force_nor_a_new_apply_refills_the_budget_but_raising_it_does(user):
    job = Beats(user, every="1d", budget={"month": 0.1})
    assert user.run("job").word == "OK"
    user.heartbeats("destroy", "--yes")
    job.apply()
    assert user.run("job", "--force").word == "SKIP"
    job.apply(budget={"month": 2})
    assert user.run("job").word == "OK"


def test_a_change_waits_for_the_budget(user):
    job = Beats(user, watch="*.txt", budget={"day": 0.1})
    job.put("a.txt")
    job.beat()
    assert job.is_quiet()
    job.put("b.txt")
    assert job.beat().word == "SKIP"
    job.now += DAY
    assert job.changed() == ["b.txt"]


def test_a_run_that_reports_nothing_is_charged_its_cap(user):
    job = Beats(user, budget={"run": 0.75})
    job.agent_does("kill -9 $$")
    line = job.beat()
    assert (line.word, line.cost) == ("FAIL", 0.75)
    assert load_ledger(job.folder).on_day(job.now) == 0.75


def test_a_real_run_that_is_killed_is_charged_what_its_transcript_shows(user, api, agent):
    job = Beats(user, **agent, model="sonnet", allow="./crash")
    job.put("crash", '#!/bin/sh\nkill -9 "$(cat "$HOME/pid")"').chmod(0o755)
    job.apply(wrap=[user.program("noting-pid", 'echo $$ > "$HOME/pid"; exec "$@"')])
    usage = {"input_tokens": 100_000, "output_tokens": 30_000}
    api.play(call("Bash", command="./crash") | {"usage": usage})
    line = job.beat()
    assert (line.word, line.cost) == ("FAIL", 0.75)
    assert "estimated" in " ".join(load_record(job.folder.run(line.run_id)).notes)


def test_a_reply_that_is_cut_off_before_its_count_is_charged_as_a_long_one(user, api, agent):
    Beats(user, **agent, every="1d", model="sonnet")
    api.play({"text": "A long essay.", "usage": {"output_tokens": 50_000}, "stall": 600})
    runner = request_run(user, "job")
    eventually(lambda: "A long essay." in transcripts(user), 120)
    user.heartbeats("stop", "job")
    runner.wait()
    assert 0.75 <= user.line("job").cost <= 1
    assert "content_block_delta" not in transcripts(user)


def test_a_run_that_outlived_its_runner_is_charged_its_cap(user, api, agent):
    Beats(user, **agent, every="1d", budget={"run": 2})
    api.play(call("Glob", pattern="*"), receipt() | {"delay": 600})
    runner = request_run(user, "job")
    eventually(lambda: "message_delta" in transcripts(user), 120)
    runner.kill()
    runner.wait()
    user.heartbeats("stop", "job")
    assert user.line("job").cost == 2


def test_the_real_agent_is_stopped_at_the_runs_budget(user, api, agent):
    job = Beats(user, **agent, model="sonnet", budget={"run": 0.5})
    api.play(call("Glob", pattern="*") | {"usage": {"output_tokens": 10_000}})
    line = job.beat()
    assert line.word == "FAIL"
    assert "budget of $0.50 for this run; raise `budget.run`" in line.summary
    assert 0.5 <= line.cost <= 0.5 + line.cost / len(api.requests)


def test_status_shows_what_the_real_agent_spent(user, api, agent):
    job = Beats(user, **agent, every="1d", model="sonnet")
    api.play(receipt() | {"usage": {"output_tokens": 20_000}})
    charge(job.folder, "long-ago", 9, time.time() - 40 * DAY)
    cost = user.run("job").cost
    assert cost > 0.1
    assert user.status("job")["spent"]["month"] == pytest.approx(cost, abs=0.005)
    heading, row = user.heartbeats("status").splitlines()[:2]
    assert (heading.split()[-1], row.split()[-1]) == ("MONTH", f"${cost:.2f}")


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"every": "1d"}, "up to 31 runs a month, at most $155.00"),
        ({}, "up to 2,976 runs a month, at most $620.00"),
        ({"budget": {"run": 0.1, "day": "none"}}, "up to 2,976 runs a month, at most $297.60"),
        ({"budget": {"month": 40}}, "up to 2,976 runs a month, at most $40.00"),
        ({"command": "true"}, "up to 2,976 runs a month; no agent"),
    ],
)
def test_the_plan_shows_the_runs_a_month_and_the_most_they_can_cost(user, keys, expected):
    assert expected in " ".join(Beats(user, timezone="UTC", **keys).plan.split())
