"""Durable tasks, done by the real CLI: what is carried forward, at what cost, and who ends them."""

import shutil

import pytest

from runner.model.receipt import CHECKPOINT_CHARACTERS
from runner.workers import conversation
from tests.testbed.beats import QUARTER, Beats
from tests.testbed.claude import call, receipt


@pytest.fixture
def task(user, agent):
    keys = agent | {"model": "sonnet", "notify_command": "cat >> ../notices"}
    return lambda **more: Beats(user, **keys | more)


def runs_in_last_request(api):
    return api.sent().count("Run id: ")


def test_by_default_nothing_is_carried_forward(user, api, task):
    job = task()
    api.play(receipt(checkpoint="at chapter 2"))
    assert job.words(2) == ["OK", "OK"]
    assert "chapter" not in api.sent()
    assert not list(user.home.glob(".claude/projects/*/*.jsonl"))


def test_the_last_checkpoint_is_carried_forward_alone(api, task):
    job = task(memory="checkpoint")
    api.play(receipt(checkpoint="at chapter 1"), receipt(checkpoint="at chapter 2"), receipt())
    assert job.words(4) == ["OK"] * 4
    assert "Your last checkpoint: none yet" in api.sent(0)
    assert "at chapter 1" in api.sent(1)
    assert "at chapter 1" not in api.sent(2)
    # A receipt without one erases nothing.
    assert "at chapter 2" in api.sent(3)
    assert runs_in_last_request(api) == 1


def test_a_checkpoint_is_bounded_and_only_this_runs_receipt_sets_it(api, task):
    job = task(memory="checkpoint")
    api.play(receipt(checkpoint="x" * 9000), receipt(checkpoint="stale", run_id="another"))
    assert job.words(2) == ["OK", "FAIL"]
    assert job.folder.checkpoint.read_text() == "x" * CHECKPOINT_CHARACTERS


def test_a_transcript_is_resumed_and_each_line_shows_its_own_cost(api, task):
    job = task(memory="transcript")
    sizes = (20_000, 2000, 20_000)
    api.play(*(receipt() | {"usage": {"input_tokens": 0, "output_tokens": n}} for n in sizes))
    first, second, third = (job.beat().cost for _ in sizes)
    assert runs_in_last_request(api) == 3
    assert first > 0.1
    assert (second, third) == pytest.approx((first / 10, first), abs=0.01)


def test_a_transcript_starts_afresh_from_the_checkpoint_after_so_many_runs(api, task, monkeypatch):
    monkeypatch.setattr(conversation, "MOST_RUNS", 3)
    job = task(memory="transcript")
    api.play(receipt(checkpoint="at chapter 2"))
    held = [(job.beat().word, runs_in_last_request(api)) for _ in range(4)]
    assert held == [("OK", 1), ("OK", 2), ("OK", 3), ("OK", 1)]
    assert "at chapter 2" in api.sent()


def test_a_transcript_is_bounded_by_its_growth_however_large_its_start(api, task):
    job = task(memory="transcript")
    sizes = (60_000, 80_000, 60_000 + conversation.MOST_TOKENS, 60_000)
    api.play(*(receipt() | {"usage": {"cache_read_input_tokens": size}} for size in sizes))
    held = [(job.beat().word, runs_in_last_request(api)) for _ in sizes]
    assert held == [("OK", 1), ("OK", 2), ("OK", 3), ("OK", 1)]


def test_prompts_that_were_never_answered_count_towards_the_bound(api, task, monkeypatch):
    monkeypatch.setattr(conversation, "MOST_RUNS", 3)
    job = task(memory="transcript", retries=0)
    api.play(receipt(), {"status": 500}, {"status": 500}, receipt())
    assert job.words(4) == ["OK", "FAIL", "FAIL", "OK"]
    assert runs_in_last_request(api) == 1


def test_an_outage_keeps_the_transcript_and_one_that_the_api_refuses_is_dropped(api, task):
    job = task(memory="transcript", retries=0)
    api.play(receipt("first words"), {"status": 500}, receipt())
    assert job.words(3) == ["OK", "FAIL", "OK"]
    assert "first words" in api.sent()
    api.play({"status": 400, "error": "invalid_request_error", "message": "bad history"})
    assert job.beat().word == "FAIL"
    api.play(receipt())
    assert job.beat().word == "OK"
    assert runs_in_last_request(api) == 1


def test_a_run_that_is_cut_off_is_charged_its_own_share_and_the_next_starts_afresh(api, task):
    job = task(memory="transcript", allow="sh")
    costly = receipt(checkpoint="at chapter 2") | {"usage": {"output_tokens": 40_000}}
    crash = call("Bash", command="sh crash.sh") | {"usage": {"output_tokens": 2000}}
    job.put("crash.sh", 'kill -9 "${CLAUDE_PID:?}"')
    api.play(costly, crash, costly)
    first, cut, last = (job.beat() for _ in range(3))
    assert cut.word == "FAIL"
    assert 0 < cut.cost < first.cost / 4
    assert (last.cost, runs_in_last_request(api)) == (first.cost, 1)
    assert "at chapter 2" in api.sent()


@pytest.mark.parametrize("loss", ["deleted", "garbled", "our note garbled", "our note mistyped"])
def test_a_lost_transcript_starts_afresh_from_the_checkpoint(user, api, task, loss):
    job = task(memory="transcript")
    api.play(receipt(checkpoint="at chapter 2") | {"usage": {"output_tokens": 20_000}})
    first = job.beat()
    [transcript] = user.home.glob(".claude/projects/*/*.jsonl")
    if loss == "deleted":
        shutil.rmtree(transcript.parent)
    elif loss == "garbled":
        transcript.write_text("\0not json")
    else:
        note = '{"format": 1, "id": [], "spent": "x", "runs": null, "base": 0}'
        job.folder.conversation.write_text(note if "mistyped" in loss else "{")

    second = job.beat()

    assert (second.word, second.cost) == ("OK", first.cost)
    assert runs_in_last_request(api) == 1
    assert "at chapter 2" in api.sent()
    assert (job.beat().cost, runs_in_last_request(api)) == (first.cost, 2)


def test_the_run_budget_counts_this_run_alone(user, api, task):
    job = task(memory="transcript", budget={"run": 0.25})
    look = call("Glob", pattern="*") | {"usage": {"output_tokens": 10_000}}
    api.play(*[look, receipt()] * 4)
    lines = [job.beat() for _ in range(4)]
    assert [line.word for line in lines] == ["OK"] * 4
    assert sum(line.cost for line in lines) > 0.25


@pytest.mark.parametrize(
    ("continuation", "decision", "state"),
    [
        ("operator", "continue", None),
        ("operator", "pause", None),
        ("operator", "complete", None),
        ("operator", "escalate", "WAITING"),
        ("agent", "continue", None),
        ("agent", "pause", "PAUSED"),
        ("agent", "complete", "ENDED"),
        ("agent", "escalate", "WAITING"),
    ],
)
def test_a_decision_holds_the_job_only_where_it_may(user, api, task, continuation, decision, state):
    job = task(continuation=continuation)
    api.play(receipt(decision=decision), receipt())
    line = job.beat()
    assert user.json("runs", "job", line.run_id)["record"]["decision"] == decision
    assert len(user.wake("job", job.now + QUARTER)) == (0 if state else 1)
    assert (user.home / "notices").exists() == bool(state)
    if state:
        assert user.status("job")["state"] == state
        assert "heartbeats resume job" in (user.home / "notices").read_text()


def test_a_task_is_not_complete_on_the_word_of_a_run_that_failed(api, task):
    job = task(continuation="agent", verify="false")
    api.play(receipt(decision="complete"))
    assert job.words(2) == ["FAIL", "FAIL"]
    assert len(api.requests) == 2


@pytest.mark.parametrize("decision", ["pause", "complete", "escalate"])
def test_only_resume_releases_a_held_job(user, api, task, decision):
    job = task(continuation="agent", memory="checkpoint")
    api.play(receipt(decision=decision, checkpoint="at chapter 2"), receipt())
    job.beat()

    job.apply(prompt="Do it differently.", every="5m", continuation="operator")
    assert "heartbeats resume job" in user.heartbeats("run", "job", "--force", code=2)
    user.heartbeats("destroy", "--yes")
    job.apply()
    assert user.wake("job", job.now + QUARTER) == []
    assert len(api.requests) == 1

    user.heartbeats("resume", "job")
    assert job.beat(2 * QUARTER).word == "OK"
    assert "at chapter 2" in api.sent()
