"""No notice is dropped, and one that is cut says where the rest is."""

import json
import re
from pathlib import Path

import pytest

from runner.notices import delivery
from tests.testbed.beats import Beats
from tests.testbed.inbox import Inbox

RECEIPT = 'sed "s/RUN/$HEARTBEAT_RUN_ID/" receipt > "$HEARTBEAT_RECEIPT"'
SHOWS = 'printf "%s\\n" "$@" >> ~/shown; echo "gave up:false"'


def calls(job, summary, report=""):
    fields = {"run_id": "RUN", "ok": True, "summary": summary, "report": report, "attention": True}
    job.put("receipt", json.dumps(fields))
    assert job.beat().word == "OK"


def rest_of(text):
    return Path(re.search(r" \[Cut here\. The rest is in (.+)\]$", text.strip())[1]).read_text()


def test_calls_for_attention_while_the_desktop_is_away_are_all_told_as_one(user):
    job = Beats(user, command=RECEIPT)
    for summary in ("rent is due", "the roof leaks", "call Ann"):
        calls(job, summary, report=f"{'word ' * 300}end of {summary}" * (summary == "call Ann"))
    for program in ("notify-send", "osascript"):
        user.program(program, SHOWS)
    calls(job, "water the fern")
    shown = (user.home / "shown").read_text()
    assert shown.count("job: 4 notices\n") == 1
    assert all(text in shown for text in ("rent is due", "the roof leaks", "call Ann", "the fern"))
    assert str(job.folder.gathered) in shown
    assert "end of call Ann" in job.folder.gathered.read_text()
    assert user.status("job")["warnings"] == []


def test_notices_past_the_outboxs_bound_are_gathered_and_all_told_once(user, monkeypatch):
    monkeypatch.setattr(delivery, "MOST_WAITING", 3)
    job = Beats(user, command=RECEIPT, notify_command="test -e up && cat >> told")
    for number in range(7):
        calls(job, f"call {number}.")
    assert user.status("job")["warnings"][0].startswith("7 notices not delivered")
    job.put("up")
    calls(job, "call 7.")
    told = (user.work / "told").read_text()
    assert [told.count(f"call {number}.") for number in range(8)] == [1] * 8


@pytest.mark.parametrize("words", [4300, 9000], ids=["43,000 characters", "90,000"])
def test_a_long_report_is_cut_between_words_and_says_where_the_rest_is(user, words):
    report = "wholeword " * words + "END"
    with Inbox() as hook, Inbox() as ntfy, Inbox() as parts:
        urls = [hook.url, f"ntfy://{ntfy.address}/a?mode=private", f"{parts.url}?overflow=split"]
        told = "cat > input; printenv HEARTBEAT_MESSAGE > variable"
        calls(Beats(user, command=RECEIPT, notify=urls, notify_command=told), "read this", report)
    variable, given = ((user.work / name).read_text() for name in ("variable", "input"))
    assert len(hook.texts) == len(ntfy.texts) == 1
    for text in (*hook.texts, *ntfy.texts, variable):
        assert "wholeword [Cut here" in text
        assert rest_of(text) == report
    for text in (given, parts.texts[-1]):
        assert text.strip().endswith("END") if words == 4300 else rest_of(text) == report


def test_a_service_that_counts_bytes_gets_one_marked_message(user):
    with Inbox() as ntfy:
        job = Beats(user, command=RECEIPT, notify=f"ntfy://{ntfy.address}/a?mode=private")
        calls(job, "read this", "日本語" * 5000)
    [text] = ntfy.texts
    assert rest_of(text) == "日本語" * 5000


def test_the_desktop_says_where_the_rest_of_a_report_is(user):
    for program in ("notify-send", "osascript"):
        user.program(program, SHOWS)
    calls(Beats(user, command=RECEIPT), "read this", "word " * 200)
    assert rest_of((user.home / "shown").read_text()) == "word " * 200
