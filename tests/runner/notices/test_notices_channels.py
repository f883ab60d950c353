"""How a notice travels. Nothing here is sent beyond loopback, or to a real desktop."""

import sys
from xml.etree import ElementTree

import pytest

from runner.model.notice import Notice
from runner.notices import channels
from runner.notices.desktop import desktop_command
from runner.store.applied import load_applied
from runner.store.outbox import load_waiting
from runner.store.secrets import Secrets
from tests.testbed.beats import Beats
from tests.testbed.inbox import Inbox, Mailbox
from tests.testbed.user import OUT_OF_REACH

HOSTILE = """-x $(touch hacked) `touch hacked` <b>"it's"</b> & é"""
DESKTOP = "osascript" if sys.platform == "darwin" else "notify-send"


def failing(user, **keys):
    job = Beats(user, command="cat said >&2; false", **keys)
    job.put("said", f"\x1b[31m{HOSTILE}")
    return job


def test_the_usual_services_pass_the_plan_and_show_no_token(user):
    token = "t0ken" * 6
    urls = [
        f"tgram://123456789:{token}/987654",
        f"pover://{'u' * 30}@{token}",
        f"ntfy://{token}",
        f"slack://T0000000A/B0000000B/{token}/#general",
        f"https://hooks.slack.com/services/T0000000A/B0000000B/{token}",
        f"mailto://me:{token}@example.org",
    ]
    user.write({"job": {"every": "1h", "command": "true", "notify": urls}})
    plan = user.heartbeats("plan", "-v")
    assert all(f"{scheme}://..." in plan for scheme in ("tgram", "pover", "ntfy", "mailto"))
    assert token not in plan


@pytest.mark.parametrize("url", ["telegram://t0ken/1", "tgram://t0ken"])
def test_a_url_that_apprise_does_not_know_is_refused_before_it_is_needed(user, url):
    user.write({"job": {"every": "1h", "command": "true", "notify": url}})
    said = user.heartbeats("apply", "--yes", code=2)
    assert "not a URL that Apprise knows" in " ".join(said.split())
    assert "t0ken" not in said


def test_a_notice_reaches_an_ntfy_server_and_a_mail_server(user):
    with Inbox() as ntfy, Mailbox() as mail:
        urls = [
            f"ntfy://{ntfy.address}/alerts?mode=private",
            f"mailto://{mail.address}?from=jobs@example.org&to=me@example.org&mode=insecure",
        ]
        line = failing(user, notify=urls).beat()
    assert [(n["topic"], n["message"]) for n in ntfy.notices] == [("alerts", f"job: {line}")]
    [letter] = mail.mails
    assert (letter["to"], letter["subject"]) == ("me@example.org", "job: FAIL")
    assert HOSTILE in line.summary
    assert str(line) in letter.get_body(("plain",)).get_content()


def test_a_long_report_is_cut_to_what_the_service_takes(user):
    with Inbox() as inbox:
        applied = load_applied(Beats(user, notify=inbox.url).folder)
        notice = Notice("1", "OK", "title", "start " + "x" * 60_000)
        assert channels.send(applied, Secrets(None), inbox.url, notice) is None
    [text] = inbox.texts
    assert text.startswith("start x")
    assert len(text) < 40_000


def test_notify_command_gets_the_text_as_text(user):
    names = "HEARTBEAT_MESSAGE CLAUDE_JOB_MESSAGE HEARTBEAT_JOB CLAUDE_JOB_NAME HEARTBEAT_STATUS"
    line = failing(user, notify_command=f"(cat; printenv {names}) > told").beat()
    assert HOSTILE in line.summary
    told = (user.work / "told").read_text().splitlines()
    assert told == [f"job: {line}"] * 3 + ["job", "job", "FAIL"]
    assert not (user.work / "hacked").exists()


def test_a_missing_workdir_is_still_told(user):
    (user.work / "drive").mkdir()
    job = Beats(user, workdir="drive", notify_command="cat > ~/told")
    (user.work / "drive").rmdir()
    job.beat()
    assert "is missing" in (user.home / "told").read_text()


def test_notifiers_that_hang_are_cut_off_and_change_no_verdict(user, monkeypatch):
    monkeypatch.setattr(channels, "NOTIFIER_SECONDS", 1)
    with Inbox() as inbox:
        inbox.answering.clear()
        job = Beats(user, notify=inbox.url, notify_command="sleep 600", notify_on="always")
        assert job.beat().word == "OK"
    assert [waiting.problem for waiting in load_waiting(job.folder)] == [
        "json://...: timed out after 1s",
        "notify_command: timed out after 1s",
    ]


def test_with_no_channel_the_desktop_is_told_whatever_the_jobs_path(user):
    user.program(DESKTOP, 'printf "%s\\n" "$@" > ~/shown; echo "gave up:false"')
    job = Beats(user, command='read -r said < said; echo "$said"; exit 1', path="/nowhere")
    job.put("said", HOSTILE)
    job.beat()
    *_, title, body = (user.home / "shown").read_text().splitlines()
    if DESKTOP == "notify-send":
        body = ElementTree.fromstring(f"<markup>{body}</markup>").text
    assert title == "job: FAIL"
    assert HOSTILE in body


def test_with_a_channel_the_desktop_is_left_alone(user):
    user.program(DESKTOP, "touch ~/shown")
    assert failing(user, notify_command="true").beat().word == "FAIL"
    assert not (user.home / "shown").exists()


def test_with_no_desktop_status_says_so_and_the_notices_wait_as_one(user):
    job = failing(user, notify_on="always")
    job.words(3)
    [waiting] = load_waiting(job.folder)
    assert user.line("job").run_id in waiting.notice.text
    assert "3 notices not delivered" in user.status("job")["warnings"][0]
    assert "set `notify` to be told another way" in user.status("job")["warnings"][0]


@pytest.mark.parametrize("platform", ["darwin", "linux"])
def test_no_test_can_reach_a_real_desktop(monkeypatch, platform):
    with monkeypatch.context() as patched:
        patched.setattr(sys, "platform", platform)
        arguments, _ = desktop_command("title", "text")
    assert arguments[0] in OUT_OF_REACH
    assert arguments[-2:] == ["title", "text"]


def test_status_notify_sends_each_channel_its_own_jobs_once(user):
    with Inbox() as home, Inbox() as office:
        urls = {"garden": home.url, "rent": home.url, "payroll": office.url}
        user.apply({n: {"every": "90d", "command": "true", "notify": urls[n]} for n in urls})
        user.heartbeats("status", "--notify")
        assert home.titles == ["heartbeats: 2 jobs, none in trouble"]
        assert [name for name in urls if name in home.texts[0]] == ["garden", "rent"]
        assert [name for name in urls if name in office.texts[0]] == ["payroll"]
        office.status = 401
        said = user.heartbeats("status", "--notify", code=2)
    assert "Not sent: json://...: the service answered 401" in said
