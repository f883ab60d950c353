"""Work is tried again only if it cannot have begun. The clock is set, so the pauses are free."""

import json

import pytest

from tests.testbed.claude import receipt
from tests.testbed.one_job import apply_job, assert_fails, assert_ok, last_record, next_slot, write
from tests.testbed.user import SetClock

DOWN = {"status": 500}


def serve_next_slot(user, keys):
    apply_job(user, keys)
    slot = next_slot(user)
    user.wake("job", slot)
    return slot, last_record(user)


def limit_until(instant):
    fields = {"status": "rejected", "reset": int(instant), "representative-claim": "five_hour"}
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


def test_a_usage_limit_after_a_tool_ran_does_not_replay_the_slot(user, api, agent):
    apply_job(user, agent)
    slot = next_slot(user)
    api.play(write(user.work / "note"), limit_until(slot + 7200), receipt())
    user.wake("job", slot)
    assert_fails(last_record(user), "usage-limit")
    assert user.wake("job", slot + 8000) == []
    assert [line.word for line in user.wake("job", slot + 86400)] == ["OK"]


def test_slots_that_pass_under_a_usage_limit_start_no_agent(user, api, agent):
    apply_job(user, agent | {"at": None, "every": "1h"})
    slot = next_slot(user)
    api.play(limit_until(slot + 9000), receipt())
    for hour in range(3):
        user.wake("job", slot + 3600 * hour)
    assert len(api.requests) == 1
    user.wake("job", slot + 9000)
    assert (last_record(user).word, last_record(user).slot) == ("OK", slot + 7200)
