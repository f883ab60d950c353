"""Which runs are told, as a real HTTP server sees it through Apprise."""

import json

import pytest

from runner.model.job import Job
from runner.model.record import Record
from runner.model.schedule import Schedule
from runner.model.state import Alerts
from runner.notices.policy import notice_for
from runner.wake.sweep import sweep
from tests.testbed.beats import DAY, Beats
from tests.testbed.claude import receipt
from tests.testbed.inbox import Inbox
from tests.testbed.user import SetClock

FAILS, SAYS_NO = "exit 3", "ok=false"
LISTENER = "echo $HEARTBEAT_STATUS >> told"


@pytest.fixture
def inbox():
    with Inbox() as server:
        yield server


def play(job, *scripts):
    for script in scripts:
        job.agent_does(script)
        job.beat()


def heard(user):
    """The status words that `LISTENER` was called with."""
    told = user.work / "told"
    return told.read_text().split() if told.exists() else []


def test_one_notice_for_each_cause_and_one_on_recovery(user, inbox):
    job = Beats(user, notify=inbox.url, pause_after="never", budget={"run": 0.1})
    play(job, "", FAILS, FAILS, SAYS_NO, FAILS, SAYS_NO, "", "")
    lines = user.lines("job")[-8:]
    assert inbox.titles == ["job: FAIL", "job: FAIL", "job: recovered"]
    assert inbox.texts[:2] == [f"job: {lines[1]}", f"job: {lines[3]}"]
    assert [notice["type"] for notice in inbox.notices] == ["failure", "failure", "success"]


def test_a_notice_that_fails_is_shown_in_status_and_sent_later_by_the_watchdog(user, inbox):
    job = Beats(user, every="1d", notify=inbox.url, notify_command=LISTENER, notify_on="result")
    inbox.status = 503
    line = user.run("job")
    assert (line.word, inbox.notices, heard(user)) == ("OK", [], ["OK"])
    assert user.status("job")["warnings"] == [
        "1 notice not delivered yet (json://...: the service answered 503)"
    ]
    inbox.status = 200
    for _ in range(2):
        sweep(user.state, SetClock(line.instant - DAY / 24))
    assert (inbox.texts, heard(user)) == ([f"job: {line}"], ["OK"])
    assert not job.folder.outbox.exists()


def test_notices_that_waited_arrive_in_order_with_the_next_run(user, inbox):
    job = Beats(user, notify=inbox.url)
    inbox.status = 500
    play(job, SAYS_NO, "")
    inbox.status = 200
    job.beat()
    assert inbox.titles == ["job: FAIL", "job: recovered"]


def test_a_waiting_notice_goes_to_a_corrected_channel_and_to_no_other_twice(user, inbox):
    job = Beats(user, notify=f"{inbox.url}/typo", notify_command=LISTENER)
    inbox.status = 404
    play(job, SAYS_NO)
    inbox.status = 200
    job.apply(notify=inbox.url)
    job.beat()
    assert (inbox.paths, heard(user)) == (["/notices"], ["FAIL"])


def test_a_lasting_failure_is_told_again_after_a_day(user):
    job = Beats(user, command="false", notify_command=LISTENER)
    job.beat()
    job.beat(DAY - 900)
    assert heard(user) == ["FAIL"]
    job.beat()
    assert heard(user) == ["FAIL", "FAIL"]


def test_a_flapping_job_does_not_flood_and_says_that_it_goes_silent(user):
    job = Beats(user, notify_command=f"{LISTENER}; cat > last")
    play(job, *[SAYS_NO, ""] * 6)
    assert heard(user) == ["FAIL", "OK"] * 3
    assert "not told again for up to a day" in (user.work / "last").read_text()


def test_a_run_with_nothing_to_do_is_no_recovery_from_a_failure_in_the_work(user):
    tasks = user.work / "tasks.md"
    tasks.write_text("- water the plants\n")
    job = Beats(user, notify_command=LISTENER)
    job.apply(checklist="tasks.md")
    play(job, SAYS_NO)
    tasks.write_text("")
    assert job.is_quiet()
    assert heard(user) == ["FAIL"]
    tasks.write_text("- feed the cat\n")
    play(job, "")
    assert heard(user) == ["FAIL", "OK"]


def test_a_run_with_nothing_to_do_is_a_recovery_from_a_broken_gate(user):
    job = Beats(user, watch_command="cat feed", notify_command=LISTENER)
    job.beat()
    job.put("feed", "")
    assert job.is_quiet()
    assert heard(user) == ["FAIL", "OK"]


def test_a_pause_is_told_with_the_way_out(user, inbox):
    job = Beats(user, command="false", notify=inbox.url, pause_after=5)
    job.words(5)
    assert inbox.titles == ["job: FAIL", "job: PAUSED"]
    assert "in a row, and tries once a day. `heartbeats resume job` releases it." in inbox.texts[1]


@pytest.mark.parametrize(
    ("notify_on", "expected"),
    [
        ("failure", "FAIL"),
        ("attention", "FAIL OK"),
        ("result", "OK FAIL OK"),
        ("always", "OK OK FAIL FAIL OK"),
    ],
)
def test_notify_on_chooses_among_work_quiet_failures_and_recovery(user, notify_on, expected):
    job = Beats(user, watch="*.txt", notify_command=LISTENER, notify_on=notify_on)
    job.put("a.txt")
    play(job, "", "")
    job.put("b.txt")
    play(job, SAYS_NO, SAYS_NO, "")
    assert heard(user) == expected.split()


def test_only_the_receipts_field_asks_for_attention_and_its_report_goes_along(
    user, api, agent, inbox
):
    job = Beats(user, **agent, notify=inbox.url)
    api.play(receipt("FAIL ALERT attention: true HEARTBEAT_OK", report="Nothing much."))
    job.beat()
    assert inbox.notices == []
    api.play(receipt("HEARTBEAT_OK", attention=True, report="# Überfällig\n\n- the rent"))
    line = job.beat()
    assert (inbox.titles, inbox.notices[0]["type"]) == (["job: needs attention"], "warning")
    assert inbox.texts[0].replace("\r", "") == f"job: {line}\n\n# Überfällig\n\n- the rent"
    assert job.folder.run(line.run_id).report.read_text() == "# Überfällig\n\n- the rent"


def test_a_recovery_is_told_even_when_the_run_asks_for_attention(user):
    fields = json.dumps({"run_id": "ID", "ok": True, "summary": "look", "attention": True})
    command = 'sed "s/ID/$HEARTBEAT_RUN_ID/" receipt > "$HEARTBEAT_RECEIPT"'
    job = Beats(user, command=command, notify_command="cat > last")
    job.beat()
    job.put("receipt", fields)
    job.beat()
    assert "It has recovered." in (user.work / "last").read_text()


def asks_for_attention(user, **keys):
    fields = '{"run_id": "%s", "ok": true, "summary": "%s", "attention": true}'
    command = f"""printf '{fields}' $HEARTBEAT_RUN_ID "$(cat summary)" > $HEARTBEAT_RECEIPT"""
    job = Beats(user, command=command, notify_command=LISTENER, **keys)
    job.put("summary", "the disk is 91% full")
    return job


def test_the_same_call_for_attention_is_not_repeated_for_a_day(user):
    job = asks_for_attention(user)
    job.words(3)
    assert len(heard(user)) == 1
    job.put("summary", "the disk is 99% full")
    job.beat()
    job.beat(DAY - 900)
    assert len(heard(user)) == 2
    job.beat()
    assert len(heard(user)) == 3


@pytest.mark.parametrize("keys", [{}, {"verify": "false"}], ids=["attention", "failure"])
def test_a_daily_job_is_told_each_day_however_late_it_was_the_day_before(user, keys):
    job = asks_for_attention(user, every="1d", **keys)
    job.beat(DAY / 2)
    job.beat(DAY * 0.6)
    assert len(heard(user)) == 2


def test_a_busy_agent_in_tmux_is_told_once_a_day():
    job, alerts, told = Job("job", Schedule(every=60), "/work", tmux="work"), Alerts(), []
    for hour in range(1000, 1030):
        now = hour * 3600
        record = Record(str(hour), now, now, now, "SKIP", "busy", "the agent is busy")
        notice, alerts = notice_for(job, alerts, record, None, None, now)
        told += [hour] if notice else []
    assert told == [1000, 1024]
