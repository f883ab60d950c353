"""Work is tried again only if it cannot have begun. The clock is set, so the pauses are free."""

import json

import pytest

from reconciler.jobs.status import status_of
from tests.testbed.claude import receipt
from tests.testbed.one_job import apply_job, assert_fails, assert_ok, last_record, next_slot, write
from tests.testbed.runners import TELLS, notices
from tests.testbed.user import SetClock

DOWN = {"status": 500}


def serve_next_slot(user, keys):
    apply_job(user, keys)
    slot = next_slot(user)
    user.wake("job", slot)
    return slot, last_record(user)


def sessions(user):
    return list(user.home.glob(".claude/projects/*/*.jsonl"))


def limit_until(instant, claim="five_hour"):
    fields = {"status": "rejected", "reset": int(instant), "representative-claim": claim}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in fields.items()}
    return {"status": 429, "error": "rate_limit_error", "headers": headers}


def test_a_try_that_never_reached_the_model_is_repeated_and_costs_nothing(user, api, agent):
    api.play(DOWN, DOWN, receipt())
    slot, record = serve_next_slot(user, agent)
    assert_ok(record)
    assert record.notes == tuple(f"try {n} did not reach the model (service)" for n in (1, 2))
    assert record.ended - slot == 10 + 20
    last_try = json.loads(user.folder("job").last_output.read_text())["total_cost_usd"]
    assert record.cost == pytest.approx(last_try, abs=1e-6)
    assert len(user.lines("job")) == 1


@pytest.mark.parametrize(("retries", "requests"), [(0, 1), (None, 3)])
def test_retries_bounds_the_tries(user, api, agent, retries, requests):
    api.play(DOWN)
    _, record = serve_next_slot(user, agent | {"retries": retries})
    assert_fails(record, "service")
    assert (len(api.requests), record.cost) == (requests, None)


def test_a_run_that_reached_the_model_is_charged_and_never_repeated(user, api, agent):
    api.play(write(user.work / "note"), DOWN, receipt())
    slot, record = serve_next_slot(user, agent)
    assert_fails(record, "service")
    assert record.cost > 0
    assert user.wake("job", slot + 600) == []
    assert len(api.requests) == 2


@pytest.mark.parametrize(("status", "cause"), [(401, "sign-in"), (404, "model"), (400, "api")])
def test_what_waiting_cannot_cure_is_not_repeated(user, api, agent, status, cause):
    api.play({"status": status})
    _, record = serve_next_slot(user, agent)
    assert_fails(record, cause)
    assert record.notes == ()


def test_no_retry_is_begun_past_the_timeout(user, api, agent):
    api.play(DOWN)
    _, record = serve_next_slot(user, agent | {"retries": 9, "timeout": "1m"})
    assert_fails(record, "service")
    assert len(api.requests) <= 4  # the next pause alone is 80 s


def test_a_run_that_is_told_to_quit_between_tries_says_so(user, api, agent, monkeypatch):
    api.play(DOWN)
    monkeypatch.setattr(SetClock, "sleep", lambda clock, _: setattr(clock, "quitting", True))
    _, record = serve_next_slot(user, agent)
    assert_fails(record, "interrupted", "told to quit")
    assert len(api.requests) == 1


def test_a_usage_limit_holds_the_slot_until_it_resets(user, api, agent):
    apply_job(user, agent | {"catch_up": False, "pause_after": 1})
    slot = next_slot(user)
    api.play(limit_until(slot + 7200), receipt())
    user.wake("job", slot)
    assert_fails(last_record(user), "usage-limit", "usage limit", "05:07")
    assert last_record(user).cost is None

    assert user.wake("job", slot + 7199) == []
    assert len(api.requests) == 1
    user.wake("job", slot + 8000)
    assert (last_record(user).word, last_record(user).slot) == ("OK", slot)
    assert user.wake("job", slot + 9000) == []


def test_a_conversation_that_a_usage_limit_cut_off_goes_on_after_the_reset(user, api, agent):
    apply_job(user, agent)
    slot = next_slot(user)
    api.play(write(user.work / "note"), limit_until(slot + 7200), receipt())
    user.wake("job", slot)
    assert_fails(last_record(user), "usage-limit", "05:07", "carries on")
    first_cost = last_record(user).cost
    user.wake("job", slot + 8000)
    assert (last_record(user).word, last_record(user).slot) == ("OK", slot)
    assert "repeat nothing that is done" in api.sent()
    assert [block.get("is_error") for block in api.tool_results()] == [None]
    assert last_record(user).cost == pytest.approx(first_cost, rel=0.2)
    assert sessions(user) == []
    assert [line.word for line in user.wake("job", slot + 86400)] == ["OK"]


@pytest.mark.parametrize("gate", [{"checklist": "list.md"}, {"only_if": "grep -q ' ]' list.md"}])
def test_work_that_a_usage_limit_cut_off_goes_on_though_it_now_looks_done(user, api, agent, gate):
    (user.work / "list.md").write_text("- [ ] send it")
    apply_job(user, agent | gate)
    slot = next_slot(user)
    api.play(write(user.work / "note"), limit_until(slot + 7200), receipt())
    user.wake("job", slot)
    (user.work / "list.md").write_text("- [x] send it")
    assert user.wake("job", slot + 8000)[-1].summary == "done"
    assert user.wake("job", slot + 86400)[-1].summary == "nothing new"


def test_slots_that_pass_under_a_usage_limit_start_no_agent(user, api, agent):
    apply_job(user, agent | {"at": None, "every": "1h"})
    slot = next_slot(user)
    api.play(limit_until(slot + 9000), receipt())
    for hour in range(3):
        user.wake("job", slot + 3600 * hour)
    assert len(api.requests) == 1
    user.wake("job", slot + 9000)
    assert (last_record(user).word, last_record(user).slot) == ("OK", slot + 7200)


def test_a_cut_off_conversation_that_is_lost_is_not_begun_again(user, api, agent):
    apply_job(user, agent)
    slot = next_slot(user)
    api.play(write(user.work / "note"), limit_until(slot + 7200), receipt())
    user.wake("job", slot)
    sessions(user)[0].unlink()
    user.wake("job", slot + 8000)
    assert_fails(last_record(user), "cli", "is lost")
    assert len(api.requests) == 2


def test_a_once_job_that_meets_an_outage_runs_when_it_is_over(user, api, agent):
    api.play({"status": 529})
    slot, record = serve_next_slot(user, agent | {"at": None, "once": "2090-01-01 07:00"})
    assert_fails(record, "service", "tried again soon after 07:05")
    api.play(receipt())
    user.wake("job", slot + 780)
    assert (last_record(user).word, last_record(user).slot) == ("OK", slot)
    assert sessions(user) == []


@pytest.mark.parametrize(("claim", "held"), [("five_hour", ["same"]), ("seven_day_opus", [])])
def test_a_usage_limit_holds_every_job_on_that_sign_in_with_one_notice(
    user, api, agent, claim, held
):
    other = agent | {"env": agent["env"] | {"CLAUDE_CODE_OAUTH_TOKEN": "another-dummy"}}
    user.apply({"job": agent, "same": agent, "other": other}, defaults=TELLS)
    slot = next_slot(user)
    api.play(limit_until(slot + 7200, claim), receipt())
    words = {name: user.wake(name, slot)[-1].word for name in ("job", "same", "other")}
    assert words == {"job": "FAIL", "same": "SKIP" if held else "OK", "other": "OK"}
    assert notices(user).count("usage limit") == 1
    for name in ("job", *held):
        assert status_of(name, user.folder(name), slot + 7200 + 1500).state != "LATE"
        assert [line.word for line in user.wake(name, slot + 7200 + 1500)] == ["OK"]
