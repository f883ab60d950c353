"""The key, its entry, and what goes wrong with a chat."""

import time

import pytest

from reconciler.jobs.status import status_of
from runner.model.chat import Address, address_in, leaving_out
from tests.chat.phone import COUNTS
from tests.testbed.runners import TELLS, notices
from tests.testbed.telegram import BOT, GROUP, ME, SECRET, TOKEN
from tests.testbed.user import eventually


def plain(text):
    return " ".join(text.split())


def chat_findings(user):
    found = user.json("doctor")["findings"]
    return [(each["level"], each["text"]) for each in found if each["subject"] == "chat"]


@pytest.mark.parametrize(
    ("url", "chat", "topic"),
    [
        (f"tgram://{TOKEN}/42", 42, None),
        (f"tgram://bot{TOKEN}/42/", 42, None),
        (f"tgram://{BOT}%3A{SECRET}/-1001?format=markdown", -1001, None),
        (f"tgram://{TOKEN}/-1001:7", -1001, 7),
        (f"tgram://{TOKEN}/-1001/?topic=7", -1001, 7),
        (f"tgram://{TOKEN}?to=-1001&thread=7", -1001, 7),
    ],
)
def test_a_url_means_what_it_does_to_apprise(url, chat, topic):
    import apprise

    theirs = apprise.Apprise.instantiate(url)
    assert (theirs.bot_token, list(theirs.targets)) == (TOKEN, [(chat, topic)])
    assert address_in(url) == Address(TOKEN, chat, topic)


def test_a_notify_url_keeps_its_other_chats():
    ours = Address(TOKEN, 42)
    assert leaving_out(ours, f"tgram://bot{TOKEN}/42?silent=yes") is None
    assert leaving_out(ours, f"tgram://{TOKEN}/42/7?silent=yes") == f"tgram://{TOKEN}/7?silent=yes"
    assert leaving_out(ours, "tgram://1:other/42") == "tgram://1:other/42"


@pytest.mark.parametrize(
    ("url", "said"),
    [
        (f"tgram://{TOKEN}", "names no chat"),
        (f"tgram://{TOKEN}/1/2", "several chats"),
        (f"tgram://{TOKEN}/@me", "by number"),
        (f"tgram://{SECRET}/1", "not the Apprise URL"),
    ],
)
def test_a_url_that_cannot_work_is_an_error_that_keeps_the_token(phone, user, url, said):
    user.write({"job": COUNTS}, chat={"telegram": url, "api": phone.telegram.url})
    written_out = user.heartbeats("validate", code=2)
    user.write({"job": COUNTS}, **phone.keys(url))
    for output in (written_out, user.heartbeats("plan", code=2)):
        assert said in plain(output) and SECRET not in output


@pytest.mark.parametrize(
    ("chat", "said"),
    [
        (f"tgram://{TOKEN}/1", "not a mapping"),
        ({"api": "http://localhost:1"}, "has no `telegram`"),
        ({"telegram": "${TELEGRAM}"}, "has no `secrets`"),
        ({"telegram": f"tgram://{TOKEN}/1", "api": "localhost"}, "not the URL of a server"),
    ],
)
def test_a_mistake_in_the_key_is_named(user, chat, said):
    user.write({"job": COUNTS}, chat=chat)
    output = user.heartbeats("validate", code=2)
    assert said in plain(output) and SECRET not in output


def test_a_token_that_is_written_out_is_warned_of_and_never_shown(phone, user):
    user.apply({"job": COUNTS})
    user.write(
        {"job": COUNTS}, chat={"telegram": f"tgram://{TOKEN}/{ME}", "api": phone.telegram.url}
    )
    assert "seems to hold a secret" in plain(user.heartbeats("validate"))
    shown = [user.heartbeats("plan", *options) for options in (["--verbose"], ["--json"])]
    shown += [user.apply(), user.heartbeats("status", "job"), user.heartbeats("doctor", code=None)]
    assert "tgram://..." in shown[0] and SECRET not in "".join(shown)
    assert "is paused" in phone.say("/pause job")


def test_the_entry_comes_is_checked_and_goes_with_the_key(phone, user):
    assert "reads the Telegram chat" in plain(phone.apply({"job": COUNTS}))
    assert (user.changes(), chat_findings(user)) == ({}, [("ok", "heartbeat-chat is in builtin")])
    (user.state / "builtin" / "heartbeat-chat.json").unlink()
    assert chat_findings(user) == [("problem", "the entry is missing from builtin")]
    user.apply()
    (phone.folder.parent / "jobs.json").unlink()
    assert [row["job"] for row in user.json("status")] == ["job"]
    user.write({"job": COUNTS})
    assert user.changes() == {"chat": "delete", "job": "update"}
    user.apply()
    assert (user.changes(), chat_findings(user)) == ({}, [])


@pytest.mark.parametrize("scheduler", ["cron", "systemd", "launchd", "schtasks"])
def test_the_entry_is_rendered_without_the_token(phone, user, scheduler):
    chat = {"telegram": f"tgram://{TOKEN}/{ME}", "api": phone.telegram.url}
    user.write({"job": COUNTS}, chat=chat)
    user.heartbeats("render", "--scheduler", scheduler, "--out", "out")
    files = {path.name: path.read_bytes() for path in (user.work / "out").iterdir()}
    assert any(name.startswith("heartbeat-chat") for name in files)
    assert SECRET.encode() not in b"".join(files.values()).replace(b"\0", b"")


def test_heartbeats_start_reads_the_chat(phone, user):
    phone.apply({"job": COUNTS})
    phone.telegram.say("/pause job")
    alarm = user.start("start")
    try:
        assert "is paused" in eventually(lambda: phone.telegram.texts)[0]
    finally:
        alarm.terminate()
        alarm.communicate()


@pytest.mark.parametrize("state_dir", ["jobs", "watchdog"])
def test_a_job_named_chat_works_until_the_key_needs_its_entry(phone, user, state_dir):
    user.apply({"chat": COUNTS}, state_dir=state_dir)
    assert user.json("run", "chat", code=0)["job"] == "chat"
    user.write({"chat": COUNTS}, **phone.keys())
    assert "was: chat" in plain(user.heartbeats("validate", code=2))
    other = user.write({"job": COUNTS}, user.work / "other.yaml", **phone.keys())
    assert "was: chat" in plain(user.heartbeats("plan", "-f", other, code=2))
    phone.apply({"talk": COUNTS | {"was": "chat"}}, state_dir=state_dir)
    assert (user.changes(), len(user.json("runs", "talk"))) == ({}, 1)
    assert "talk: OK" in phone.say("/heartbeat")
    user.write({"chat": COUNTS}, other)
    assert "was: chat" in plain(user.heartbeats("plan", "-f", other, code=2))


def test_a_job_named_chat_and_the_key_can_take_each_others_place(phone, user):
    user.apply({"chat": COUNTS})
    phone.apply({"job": COUNTS | {"at": "04:00"}})
    assert (user.changes(), phone.say("/heartbeat")[:8]) == ({}, "job: NEW")
    user.apply({"chat": COUNTS})
    assert (user.changes(), user.run("chat").word) == ({}, "OK")


def test_two_files_share_the_entry_and_each_chat_has_its_own_jobs(phone, user, telegram):
    phone.apply({"job": COUNTS})
    keys = phone.keys(f"tgram://{TOKEN}/{GROUP}", "team.env")
    team = user.write({"team": COUNTS}, user.work / "team.yaml", **keys)
    assert user.changes("-f", team) == {"team": "create"}
    user.heartbeats("apply", "--yes", "-f", team)
    for text, chat in (("/pause job", GROUP), ("/pause team", GROUP), ("/pause job", ME)):
        telegram.say(text, chat)
    assert ["is paused" in reply for reply in phone.read()] == [False, True, True]
    user.heartbeats("destroy", "--yes")
    assert (user.changes("-f", team), phone.say("/resume team")) == ({}, "")
    user.heartbeats("destroy", "--yes", "-f", team)
    assert list((user.state / "builtin").iterdir()) == []


def test_a_wake_with_no_message_makes_one_call_and_writes_nothing(phone, user, telegram):
    def files():
        return {path: path.stat().st_mtime_ns for path in user.state.rglob("*")}

    phone.apply({"job": COUNTS})
    before = files()
    assert (phone.read(), telegram.calls, files()) == ([], ["getUpdates"], before)


def test_being_offline_is_never_told_and_shows_only_when_it_lasts(phone, user, telegram):
    phone.apply({"job": COUNTS | TELLS})
    telegram.is_down = True
    phone.read(), phone.read()
    assert (notices(user), user.status("job")["warnings"]) == ("", [])
    later = status_of("job", user.folder("job"), time.time() + 7200)
    assert "cannot be reached" in later.chat_trouble.cause


@pytest.mark.parametrize("status", ["401", "409"])
def test_a_lasting_trouble_is_shown_and_told_once(phone, user, telegram, status):
    url = f"tgram://{TOKEN}{'x' if status == '401' else ''}/{ME}"
    phone.apply({"job": COUNTS, "other": COUNTS}, url, defaults=TELLS)
    for telegram.has_webhook in (True, True, False, True):
        phone.read()
    assert (notices(user).count(status), len(telegram.sent)) == (1, status == "409")
    shown = user.heartbeats("status")
    assert shown.count(f"({status})") == 1 and SECRET not in shown + notices(user)
    assert [(level, status in text) for level, text in chat_findings(user)] == [("problem", True)]
    telegram.has_webhook = False
    phone.keys(), phone.read()
    assert user.status("job")["warnings"] == []


def test_a_request_to_wait_is_kept_within_a_wake_and_across_wakes(phone, telegram):
    phone.apply({"job": COUNTS})
    telegram.waits = {"sendMessage": 1}
    assert "is paused" in phone.say("/pause job")
    telegram.waits = {"sendMessage": 600}
    assert phone.say("/resume job") == ""
    calls = len(telegram.calls)
    assert (phone.read(), len(telegram.calls)) == ([], calls)
    telegram.not_before = 0
    (phone.folder / f"wait-{BOT}.json").unlink()
    assert phone.read() == ["job is released."]
