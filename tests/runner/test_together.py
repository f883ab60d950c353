"""Questions, approvals and chains."""

import itertools
import json
import time

import pytest

from reconciler.jobs.status import status_of
from runner.store.queue import load_queue
from tests.faults.faults import KILLS_ITSELF
from tests.testbed.claude import before_sandbox, call, receipt
from tests.testbed.one_job import apply_job, put, shell
from tests.testbed.runners import TELLS, daily, next_slots, notices, start_runner, start_sweep
from tests.testbed.sandbox import under
from tests.testbed.user import COMMAND, eventually

DAY = 86400
ASKS = receipt("stopped", ok=False, decision="escalate", problem="Which invoice is the real one?")
KEEPS_WHAT_IT_GETS = 'cat "$HEARTBEAT_CHANGES" >got.json; echo "ran $HEARTBEAT_ANSWER" >>ran'


def ran(user):
    path = user.work / "ran"
    return path.read_text().splitlines() if path.exists() else []


def got(user):
    return json.loads((user.work / "got.json").read_text())


def ended(user, name, count=1):
    def lines():
        is_idle = not user.folder(name).is_locked()
        return is_idle and len(user.lines(name)) >= count and user.lines(name)

    return eventually(lines, 90)


def is_waiting(user, name):
    return eventually(lambda: user.status(name)["state"] == "WAITING", 90)


class TestAQuestion:
    def test_waits_is_told_and_is_answered_in_the_conversation_that_asked(self, user, api, agent):
        api.play(call("Glob", pattern="*.marker"), ASKS, receipt("kept the second"))
        apply_job(user, agent | TELLS)
        assert user.run("job").word == "SKIP"
        status = user.json("status", code=0)[0]
        assert (status["state"], status["needs_attention"]) == ("WAITING", True)
        assert "job asks: Which invoice is the real one?" in notices(user)
        assert 'heartbeats answer job "TEXT"' in notices(user)
        assert "Which invoice" in user.heartbeats("answer", "job", code=2)

        assert "kept the second" in user.heartbeats("answer", "job", "The second, $(not) this")
        assert "in their own words: The second, $(not) this" in api.sent()
        assert "*.marker" in api.sent()
        assert user.status("job")["state"] == "OK"
        assert list(user.home.glob(".claude/projects/*/*.jsonl")) == []
        assert "not waiting" in user.heartbeats("answer", "job", "again", code=2)

    @pytest.mark.parametrize("way", [("answer", "job", "--skip"), ("resume", "job")])
    def test_that_is_declined_starts_no_agent_and_is_forgotten(self, user, api, agent, way):
        api.play(ASKS, receipt())
        apply_job(user, agent)
        user.run("job")
        user.heartbeats(*way)
        assert len(api.requests) == 1
        assert user.run("job").word == "OK"
        assert "Which invoice" not in api.sent()

    def test_keeps_its_answer_through_an_outage(self, user, api, agent):
        api.play(ASKS, {"status": 529}, receipt())
        apply_job(user, agent | {"retries": 0})
        user.run("job")
        assert "tried again" in user.heartbeats("answer", "job", "The second.", code=1)
        assert user.wake("job", time.time() + 60) == []
        assert user.wake("job", time.time() + 400)[0].word == "OK"
        assert "The second." in api.sent()


class TestApproval:
    def waiting(self, user, **keys):
        user.apply({"job": daily(KEEPS_WHAT_IT_GETS, approval=True, watch="*.pdf", **keys)})
        assert user.run("job").summary == "nothing new"
        put(user.work / "a.pdf")
        user.run("job")

    def test_shows_what_passed_the_gates_and_works_only_after_a_yes(self, user):
        self.waiting(user)
        assert "waits for approval to work on a.pdf" in notices(user)
        assert user.wake("job", *next_slots(user, "job", 1)) == []
        assert "heartbeats answer job" in user.heartbeats("run", "job", "--force", code=2)
        assert ran(user) == []
        user.heartbeats("answer", "job", "go", "on")
        assert (ran(user), got(user)["changed_files"]) == (["ran go on"], ["a.pdf"])

    def test_does_not_cover_a_file_that_came_later(self, user):
        self.waiting(user)
        put(user.work / "b.pdf", "other")
        assert "a.pdf, b.pdf" in user.heartbeats("answer", "job")
        assert (ran(user), user.status("job")["state"]) == ([], "WAITING")
        user.heartbeats("answer", "job")
        assert len(ran(user)) == 1

    def test_that_a_run_by_hand_waits_for_comes_with_the_way_to_give_it(self, user):
        user.apply({"job": daily("true", approval=True)})
        assert "approve with `heartbeats answer job`" in user.heartbeats("run", "job", code=1)
        assert "To go on" not in user.heartbeats("answer", "job")

    def test_that_is_declined_is_not_asked_for_again(self, user):
        self.waiting(user)
        assert "declined" in user.heartbeats("answer", "job", "--skip")
        assert (user.run("job").summary, ran(user)) == ("nothing new", [])

    def test_does_not_end_a_pause_that_came_while_it_was_awaited(self, user):
        self.waiting(user)
        assert "job is paused" in user.heartbeats("pause", "--all")
        assert "no longer paused, and stays WAITING" in user.heartbeats("resume", "--all")
        user.heartbeats("pause", "job")
        user.heartbeats("answer", "job")
        assert (len(ran(user)), user.status("job")["state"]) == (1, "PAUSED")
        assert "is released" in user.heartbeats("resume", "job")

    def test_does_not_end_a_pause_that_came_during_the_run_that_asked(self, user):
        user.apply({"job": daily("true", approval=True, precheck=f"{COMMAND} pause job")})
        user.run("job")
        assert "stays paused" in user.heartbeats("status")
        user.heartbeats("answer", "job", "--skip")
        assert user.status("job")["state"] == "PAUSED"

    @pytest.mark.parametrize("keys", [{"enabled": False}, {"until": "2020-01-01"}])
    def test_is_not_kept_for_a_job_that_cannot_run(self, user, keys):
        self.waiting(user)
        user.apply({"job": daily(KEEPS_WHAT_IT_GETS, approval=True, watch="*.pdf", **keys)})
        assert "and apply, then answer" in user.heartbeats("answer", "job", code=2)
        assert load_queue(user.folder("job")) == []

    def test_is_told_once_and_again_each_day(self, user):
        self.waiting(user)
        counts = []
        for hours in (1, 25, 26, 50):
            start_sweep(user, at=time.time() + hours * 3600).wait()
            counts.append(notices(user).count("waits for approval"))
        assert counts == [1, 2, 2, 3]

    def test_cannot_come_from_a_job_or_an_agent(self, user, api, agent):
        self.waiting(user)
        user.program("heartbeats", f'exec env -u HEARTBEAT_RUN_ID {COMMAND} "$@"')
        jobs = {"job": daily(KEEPS_WHAT_IT_GETS, approval=True, watch="*.pdf")}
        jobs["script"] = daily("heartbeats answer job; true")
        user.apply(jobs | {"agent": agent | {"allow": "heartbeats"}})
        api.play(shell("heartbeats answer job"), receipt())
        for name in ("script", "agent"):
            user.run(name)
            assert "Only a person can answer" in user.heartbeats("logs", name)
        assert "Only a person" in user.heartbeats("answer", "job", env={"CLAUDECODE": "1"}, code=2)
        assert (ran(user), user.status("job")["state"]) == ([], "WAITING")


class TestAFollower:
    def chain(self, user, upstream="echo 3 items", **keys):
        follower = {"after": "up", "command": KEEPS_WHAT_IT_GETS, **keys}
        user.apply({"up": daily(upstream), "down": follower})

    def test_runs_once_with_its_upstreams_summary_and_a_second_plan_is_empty(self, user):
        self.chain(user)
        line = user.run("up")
        assert [line.word for line in ended(user, "down")] == ["OK"]
        assert got(user)["upstream_summaries"] == ["3 items"]
        assert got(user)["upstream_runs"] == [line.run_id]
        assert user.wake("down", time.time() + DAY) == []
        assert user.changes() == {}

    @pytest.mark.parametrize(
        "keys", [{"command": "false"}, {"precheck": "false"}, {"watch": "*.pdf"}]
    )
    def test_is_not_set_off_by_a_failed_skipped_or_quiet_run(self, user, keys):
        user.apply({"up": daily("true") | keys, "down": {"after": "up", "command": "true"}})
        user.run("up")
        assert (user.wake("down", time.time()), user.status("down")["state"]) == ([], "NEW")

    def test_with_a_schedule_runs_at_the_slot_if_its_upstream_has_worked_since(self, user):
        self.chain(user, every="1d")
        first, second, third = next_slots(user, "down", 3)
        assert user.wake("down", first)[0].summary == "nothing new"
        user.run("up"), user.run("up")
        assert ran(user) == []
        user.wake("down", second)
        assert len(got(user)["upstream_runs"]) == 2
        assert (user.wake("down", third)[0].summary, len(ran(user))) == ("nothing new", 1)

    def test_that_was_paused_serves_each_run_that_it_was_owed(self, user):
        self.chain(user)
        user.heartbeats("pause", "down")
        user.run("up"), user.run("up")
        user.heartbeats("resume", "down")
        assert status_of("down", user.folder("down"), time.time() + 300).state == "LATE"
        assert [line.word for line in user.wake("down", time.time())] == ["OK", "OK"]

    def test_is_called_off_when_its_upstreams_run_is_undone_as_a_whole(self, user):
        follower = {"after": "up", "approval": True, "command": KEEPS_WHAT_IT_GETS}
        user.apply({"up": daily("touch draft notes", undo=True), "down": follower})
        user.run("up")
        ended(user, "down")
        user.heartbeats("undo", "up", "notes", "--yes")
        assert user.status("down")["state"] == "WAITING"
        assert "down was waiting to follow that run" in user.heartbeats("undo", "up", "--yes")
        assert "not waiting" in user.heartbeats("answer", "down", code=2)
        assert user.wake("down", time.time()) == []

    def test_keeps_what_it_is_owed_through_a_rename_but_not_for_another_upstream(self, user):
        self.chain(user)
        user.heartbeats("pause", "down")
        user.run("up")
        jobs = {"new": daily("echo 3 items", was="up"), "other": daily("true")}
        user.apply(jobs | {"down": {"after": "new", "command": "true"}})
        assert len(load_queue(user.folder("down"))) == 1
        user.apply(jobs | {"down": {"after": "other", "command": "true"}})
        assert load_queue(user.folder("down")) == []

    def test_run_by_hand_gets_its_upstreams_latest_work(self, user):
        self.chain(user)
        user.run("up")
        ended(user, "down")
        (user.work / "got.json").unlink()
        assert (user.run("down").word, got(user)["upstream_summaries"]) == ("OK", ["3 items"])

    def test_runs_exactly_once_wherever_its_upstream_is_killed(self, user):
        self.chain(user)
        for steps, slot in zip(itertools.count(8, 2), next_slots(user, "up", 60), strict=False):
            setup = KILLS_ITSELF.format(steps=steps)
            code = start_runner(user, user.folder("up").path, at=slot, setup=setup).wait()
            user.wake("down", slot)
            user.wake("up", slot + 1)
            eventually(lambda: not load_queue(user.folder("down")))
            assert len(ran(user)) == [line.word for line in user.lines("up")].count("OK")
            if code == 0:
                break
        assert code == 0

    def test_is_shown_and_priced_by_its_upstream(self, user):
        agent = {"prompt": "Do it.", "claude": user.program("claude", "true"), "budget": {"run": 1}}
        jobs = {"c": agent | {"after": "b"}, "b": {"after": "a", "command": "true"}}
        user.write(
            jobs | {"a": {"command": "true"}}, defaults={"at": ["07:00", "19:00"], "jitter": "5m"}
        )
        plan = user.heartbeats("plan")
        assert "each time that b has done work" in plan
        assert "then     b" in plan
        assert "up to 62 runs a month, at most $62.00" in plan

    @pytest.mark.parametrize(
        ("after", "said"),
        [
            ({"a": "a"}, "circle (a after a)"),
            ({"a": "b", "b": "c", "c": "b"}, "circle (b after c after b)"),
            ({"collect": None, "b": "colect"}, "Did you mean `collect`?"),
        ],
    )
    def test_of_no_job_or_in_a_circle_is_an_error(self, user, after, said):
        when = {name: {"after": up} if up else {"at": "07:00"} for name, up in after.items()}
        user.write({name: keys | {"command": "true"} for name, keys in when.items()})
        assert said in user.heartbeats("validate", code=2)


def a_chain_with_a_question_and_an_approval(user, api, agent):
    api.play(ASKS, receipt("drafted", report="Dear all"))
    draft = {key: value for key, value in agent.items() if key != "at"} | {"after": "collect"}
    publish = {"after": "draft", "approval": True, "command": KEEPS_WHAT_IT_GETS}
    user.apply(
        {"collect": daily("echo 3 items"), "draft": draft, "publish": publish}, defaults=TELLS
    )
    user.heartbeats("run", "collect")
    is_waiting(user, "draft")
    assert "3 items" in api.sent()
    user.heartbeats("answer", "draft", "The second.")
    is_waiting(user, "publish")
    eventually(lambda: "Dear all" in notices(user))
    assert ran(user) == []
    user.heartbeats("answer", "publish")
    assert (len(ran(user)), got(user)["upstream_report"]) == (1, "Dear all")
    assert {job["state"] for job in user.json("status", code=0)} == {"OK"}
    assert user.changes() == {}


@under("cron", outside=before_sandbox)
def test_a_chain_with_a_question_and_an_approval_under_cron(sandbox_user, api, agent):
    a_chain_with_a_question_and_an_approval(sandbox_user, api, agent)


@under("systemd", outside=before_sandbox)
def test_a_chain_with_a_question_and_an_approval_under_systemd(sandbox_user, api, agent):
    a_chain_with_a_question_and_an_approval(sandbox_user, api, agent)


def test_status_says_what_a_follower_waits_for(user):
    user.apply({"a": {"every": "1d", "command": "true"}, "b": {"after": "a", "command": "true"}})
    assert "after a" in user.heartbeats("status")
    user.heartbeats("pause", "b")
    assert "after a" not in user.heartbeats("status")


def test_masking_spoils_nothing_that_a_follower_works_from(user):
    put(user.work / "s.env", "BUCKET=shop-2027\nTOKEN=hunter-22x\n").chmod(0o600)
    says = "touch shop-2027.csv; echo shop-2027 by hunter-22x"
    leaves = """printf '{"run_id": "%s", "ok": true, "summary": "a", "report": "in shop-2027"}' \
        "$HEARTBEAT_RUN_ID" >"$HEARTBEAT_RECEIPT"; cp "$HEARTBEAT_CHANGES" first.json"""
    jobs = {
        "first": daily(says, undo=True),
        "second": {"after": "first", "command": leaves},
        "third": {"after": "second", "command": KEEPS_WHAT_IT_GETS},
    }
    user.apply(jobs, secrets="s.env")
    assert user.run("first").summary == "[secret] by [secret]"
    ended(user, "third")
    first = json.loads((user.work / "first.json").read_text())
    assert first["upstream_summaries"] == ["shop-2027 by [secret]"]
    assert first["upstream_changed_files"] == ["shop-2027.csv"]
    assert got(user)["upstream_report"] == "in shop-2027"
    stored = [path.read_text() for path in (user.state / "jobs").rglob("result.json")]
    assert [("hunter" in text, "shop" in text) for text in stored] == [(False, False)] * 2
