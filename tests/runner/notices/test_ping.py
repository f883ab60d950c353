import pytest

from tests.testbed.beats import Beats
from tests.testbed.doctor import examine
from tests.testbed.inbox import Inbox


@pytest.fixture
def monitor():
    with Inbox() as server:
        yield server


def test_the_monitor_hears_of_each_start_success_and_failure(user, monitor):
    job = Beats(user, ping=f"http://{monitor.address}/id?create=1")
    job.beat()
    job.agent_does("ok=false")
    job.words(2)
    signals = ["/start", "", "/start", "/fail", "/start", "/fail"]
    assert monitor.paths == [f"/id{signal}?create=1" for signal in signals]


def test_a_quiet_run_is_a_success_and_a_skip_never_is(user, monitor):
    gates = {"watch": "*.txt", "quiet_file": "hush", "precheck": "test ! -e offline"}
    job = Beats(user, ping=f"http://{monitor.address}/id", **gates)
    job.beat()
    job.put("offline")
    job.beat()
    job.put("hush")
    job.beat()
    assert monitor.paths == ["/id", "/id/fail", "/id/log"]


def test_a_failed_ping_is_shown_changes_no_verdict_and_is_not_sent_late(user, monitor):
    job = Beats(user, ping=f"http://{monitor.address}/id")
    monitor.status = 404
    assert job.beat().word == "OK"
    assert user.status("job")["warnings"] == ["the last ping failed (the server answered 404)"]
    monitor.status = 200
    job.beat()
    assert monitor.paths == ["/id/start", "/id"]
    assert user.status("job")["warnings"] == []


@pytest.mark.parametrize("answer", ["OK (not found)", "OK (rate limited)\n"])
def test_a_ping_that_the_monitor_throws_away_is_a_problem(user, monitor, answer):
    job = Beats(user, command="true", ping=f"http://{monitor.address}/id")
    monitor.answer = answer.encode()
    assert job.beat().word == "OK"
    assert answer.strip() in user.status("job")["warnings"][0]
    assert answer.strip() in examine(user).problem("notices")["text"]
    monitor.answer = b"OK"
    job.beat()
    assert user.status("job")["warnings"] == []
