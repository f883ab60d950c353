"""What the chat can ask for, and who can ask."""

import itertools
import shutil
import subprocess

import pytest

from runner.store.folder import locked
from tests.chat.phone import APPROVES, COUNTS, Phone
from tests.testbed.claude import before_sandbox, receipt
from tests.testbed.runners import TELLS, notices
from tests.testbed.sandbox import under
from tests.testbed.telegram import GROUP, ME, NAME, SECRET, STRANGER, TOKEN
from tests.testbed.user import eventually


def asks(question, report="none"):
    """A command that asks each time that it runs."""
    fields = f'"ok": false, "summary": "s", "decision": "escalate", "problem": "{question}"'
    writes = (
        f"""printf '{{"run_id": "%s", %s}}' "$HEARTBEAT_RUN_ID" '{fields}, "report": "{report}"'"""
    )
    return COUNTS | {"command": f'{COUNTS["command"]}; {writes} >"$HEARTBEAT_RECEIPT"'}


def test_a_job_is_shown_paused_resumed_and_run(phone, user):
    phone.apply({"job": COUNTS, "other": COUNTS})
    assert "job is paused" in phone.say("/pause job")
    assert user.status("job")["state"] == "PAUSED"
    shown = phone.say("/heartbeat").splitlines()
    assert shown[0] == "job: PAUSED"
    assert shown[1].startswith("other: NEW, next ") and shown[1].endswith("03:07")
    assert "/resume job" in phone.say("/run job")
    assert "job is released" in phone.say("/resume Job")
    assert "job has started" in phone.say("/run job")
    assert phone.ran(lines=1) == ["ran"]
    assert user.status("job")["line"] in phone.say("/heartbeat job")


def test_a_slip_gets_a_hint(phone):
    phone.apply({"job": COUNTS})
    hints = {
        "/run": "needs a name; the jobs are job",
        "/run ../jobs/job": "no job named",
        "/run job now": "nothing more",
        "/skip job": "not waiting",
        "/start": "/run NAME",
        "hello": "/run NAME",
    }
    for text in hints:
        phone.telegram.say(text)
    for hint, reply in zip(hints.values(), phone.read(), strict=True):
        assert hint in reply
    assert phone.ran() == []


def test_the_reader_does_not_wait_for_the_run(phone, user):
    phone.apply({"job": COUNTS | {"command": "sleep 60"}})
    assert "has started" in phone.say("/run job")
    assert "running already" in phone.say("/run job")
    user.heartbeats("stop", "job")


def test_a_strangers_a_forwarded_and_a_bots_message_do_nothing(phone, telegram):
    phone.apply({"job": COUNTS})
    for _ in range(250):
        telegram.say("/run job", STRANGER)
    telegram.say("/run job", GROUP, **{"from": {"id": ME, "is_bot": False}})
    telegram.say("/run job", forward_origin={"type": "user"})
    telegram.say("/run job", **{"from": {"id": 5, "is_bot": True}})
    telegram.deliver(my_chat_member={})
    telegram.deliver(message={"chat": None})
    assert (phone.read(), phone.ran(), telegram.updates) == ([], [], [])


def test_a_repeated_update_does_nothing_and_nor_does_lost_state(phone, telegram):
    phone.apply({"job": COUNTS})
    update = telegram.say("/run job")
    assert len(phone.read()) == len(phone.ran(lines=1)) == 1
    telegram.updates.append(update)
    telegram.deliver(message=update["message"])
    assert phone.read() == []
    shutil.rmtree(phone.folder.parent)
    assert (phone.read(), phone.ran()) == ([], ["ran"])


def test_updates_that_are_numbered_anew_are_read(phone, telegram):
    phone.apply({"job": COUNTS})
    phone.say("/pause job")
    telegram.update_ids = itertools.count(3)
    assert "released" in phone.say("/resume job")


@pytest.mark.parametrize("loses_state", [False, True])
@pytest.mark.parametrize("call", [1, 2, 3])
def test_a_reader_that_is_killed_obeys_at_most_once(phone, telegram, call, loses_state):
    phone.apply({"job": COUNTS})
    telegram.say("/run job")
    with telegram.lock:
        reader = phone.start_reader()
        telegram.on_call = lambda *_: len(telegram.calls) == call and reader.kill()
    reader.communicate()
    assert reader.returncode < 0
    if loses_state:
        shutil.rmtree(phone.folder)
    phone.read()
    # Only a message that was confirmed, and whose copy was then lost, is never carried out.
    runs = 0 if loses_state and call == 2 else 1
    assert phone.ran(lines=runs) == ["ran"] * runs


def test_an_order_that_was_cut_off_is_told_so_and_not_repeated(phone, telegram, user):
    phone.apply({"job": COUNTS})
    telegram.say("/run job")
    # With the lock taken no run begins, so the reader is still in the middle of the order.
    with locked(user.folder("job").lock, wait=1):
        reader = phone.start_reader()
        eventually(user.folder("job").request.exists)
        reader.kill()
        reader.communicate()
        user.folder("job").request.unlink()
    assert ["cut off" in reply for reply in phone.read()] == [True]
    assert phone.ran() == []


def test_an_old_order_is_told_so_by_telegrams_clock(phone, telegram):
    phone.apply({"job": COUNTS})
    telegram.clock_ahead = 7200
    assert "Not carried out: it was read 30m late" in phone.say("/run job", ago=1810)
    assert phone.ran() == []
    telegram.clock_ahead = -7200
    assert "has started" in phone.say("/run job")
    assert phone.ran(lines=1) == ["ran"]


def test_an_edit_is_no_order_and_takes_back_an_unread_one(phone, telegram):
    phone.apply({"job": COUNTS})
    update = telegram.say("/run job")
    telegram.edit(update, "/run  job")
    assert ["edited" in reply for reply in phone.read()] == [True]
    assert phone.ran() == []


def test_in_a_groups_topic_only_orders_for_this_bot_count(phone, telegram):
    phone.apply({"job": COUNTS}, f"tgram://bot{TOKEN}/{GROUP}:12")
    for text in ("good morning", "/run@OtherBot job", "/weather"):
        telegram.say(text, GROUP, topic=12)
    telegram.say("/run job", GROUP, topic=13)
    telegram.say("/run job", GROUP)
    assert (phone.read(), phone.ran()) == ([], [])
    assert "is paused" in phone.say(f"/pause@{NAME.lower()} job", GROUP, topic=12)
    assert telegram.sent[-1]["message_thread_id"] == 12


def test_a_long_overview_comes_in_parts(phone):
    names = [f"{'x' * 55}-{n}" for n in range(70)]
    phone.apply(dict.fromkeys(names, COUNTS))
    shown = phone.say("/heartbeat")
    assert [line.partition(":")[0] for line in shown.splitlines()] == sorted(names)
    assert len(phone.telegram.sent) == 2


class TestAQuestion:
    def test_is_answered_by_a_reply_and_a_later_one_is_not(self, phone, telegram):
        phone.apply({"job": asks("Which one?")})
        first = phone.ask("job")
        assert first["text"].startswith("job asks: Which one?")
        assert "must be text" in phone.say(None, reply_to=first, sticker={})
        assert "Answered" in phone.say("no, $(not) that", reply_to=first)
        assert phone.ran(lines=2) == ["ran", "ran no, $(not) that"]
        for text in ("again", "/answer job again", "/skip", "/resume job"):
            telegram.say(text, reply_to=first)
        telegram.say("/answer job sent before it asked", ago=60)
        assert ["asked something newer" in reply for reply in phone.read()] == [True] * 5
        assert "Answered" in phone.say("/answer job the\nsecond")
        assert phone.ran(lines=3)[2:] == ["ran the", "second"]
        assert "Declined" in phone.say("/skip job")
        assert len(phone.ran(lines=4)) == 4

    def test_stays_text_and_fits_in_one_message(self, phone, telegram):
        question = "<b>a</b> & *b* [c](http://localhost/x) _"
        phone.apply({"job": asks(question, "\N{PILE OF POO}" * 3000)})
        message = phone.ask("job")
        assert question in message["text"] and "The rest is in" in message["text"]
        assert (len(telegram.sent), message["link_preview_options"]) == (1, {"is_disabled": True})

    def test_comes_once_though_notify_names_the_same_chat(self, phone, telegram, user):
        job = asks("Which?") | {"notify": "${TELEGRAM}", "env": {"https_proxy": telegram.url}}
        phone.apply({"job": job | TELLS})
        phone.ask("job")
        assert (telegram.calls, user.status("job")["warnings"]) == (["sendMessage"], [])
        assert "job asks: Which?" in notices(user)

    def test_that_could_not_be_sent_waits(self, phone, telegram, user):
        phone.apply({"job": asks("Which?") | TELLS})
        telegram.is_down = True
        user.run("job")
        assert "cannot be reached" in user.status("job")["warnings"][0]
        telegram.is_down, phone.folder = False, phone.folder.parent
        assert ["Which?" in text for text in phone.read()] == [True]


class TestAnApproval:
    def test_needs_a_plain_yes(self, phone, telegram, user):
        phone.apply({"job": APPROVES})
        message = phone.ask("job")
        unclear = (
            "yes, but tomorrow",
            "yes?",
            "not ok",
            "yes: no",
            "/answer job wait",
            "/answer x",
        )
        for text in (*unclear, None):
            telegram.say(text, reply_to=message)
        assert ["still waits" in reply for reply in phone.read()] == [True] * 7
        assert "not known as a question" in phone.say("yes", reply_to=telegram.sent[-1])
        assert "/run NAME" in phone.say("yes")
        assert (phone.ran(), user.status("job")["state"]) == ([], "WAITING")
        assert "Approved" in phone.say("Yes!", reply_to=message)
        assert phone.ran(lines=2) == ["ran"]

    @pytest.mark.parametrize(
        ("text", "ran"),
        [
            ("skip", []),
            ("/skip", []),
            ("/answer job no", []),
            ("/answer job", ["ran"]),
            ("/answer job yes: in blue", ["ran in blue"]),
        ],
    )
    def test_is_given_or_declined(self, phone, user, text, ran):
        phone.apply({"job": APPROVES})
        phone.say(text, reply_to=phone.ask("job"))
        assert phone.ran(lines=2) == ran
        assert user.status("job")["state"] != "WAITING"


def an_agents_question_is_answered(user, telegram, api, agent, wake):
    question = receipt("stopped", ok=False, decision="escalate", problem="Which invoice?")
    api.play(question, receipt("kept the second"))
    Phone(user, telegram).apply({"job": agent})
    assert user.changes() == {}
    user.heartbeats("run", "job", code=None)
    message = eventually(lambda: telegram.sent)[0]
    telegram.say("The first.", STRANGER, reply_to=message)
    update = telegram.say("The second.", reply_to=message)
    telegram.deliver(message=update["message"])
    wake()
    eventually(lambda: user.status("job")["state"] == "OK", 60)
    eventually(lambda: telegram.texts[1:])
    assert "in their own words: The second." in api.sent()
    assert (telegram.texts[1:], len(api.requests)) == (["Answered. job goes on."], 2)
    kept = (path for path in user.home.rglob("*") if path.is_file() and not path.is_symlink())
    assert [path.name for path in kept if SECRET.encode() in path.read_bytes()] == ["secrets.env"]


@under("cron", outside=before_sandbox, CRON_FAKETIME="+0 x30")
def test_an_agents_question_is_answered_under_cron(sandbox_user, telegram, api, agent):
    an_agents_question_is_answered(sandbox_user, telegram, api, agent, wake=lambda: None)


@under("systemd", outside=before_sandbox)
def test_an_agents_question_is_answered_under_systemd(sandbox_user, telegram, api, agent):
    def wake():
        subprocess.run(["systemctl", "--user", "start", "heartbeat-chat.service"], check=True)

    an_agents_question_is_answered(sandbox_user, telegram, api, agent, wake)
