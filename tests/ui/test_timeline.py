"""Counting a week's beats, from lines that the real runner wrote and from a made-up year."""

import time
from collections import Counter
from datetime import datetime, timedelta

from reconciler.jobs.status import status_of
from reconciler.jobs.timeline import Week, kind_of
from runner.store.ledger import load_ledger
from runner.store.line import NOT_FINISHED, Line, log_line, new_run_id, write_status
from tests.testbed.history import fabricate, fleet
from tests.ui.served import daily

MIDNIGHT = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)


def at(day, hour):
    return (MIDNIGHT + timedelta(days=day, hours=hour)).timestamp()


def beats(user, name, now):
    """By days after `MIDNIGHT`, and hour."""
    week = Week(now, hours=1)
    found = week.beats(status_of(name, user.folder(name), now))
    return {((week.starts[n] - MIDNIGHT).days, week.starts[n].hour): of for n, of in found.items()}


def test_a_missed_slot_is_marked_when_it_was_due_both_before_and_after_it_is_logged(user):
    user.apply({"a": {"at": "07:00", "command": "true"}})
    user.wake("a", at(0, 7))
    missed = {(day, 7): {"missed": 1} for day in (1, 2, 3)}

    def since_first_run(now):
        return {when: of for when, of in beats(user, "a", now).items() if when > (0, 7)}

    assert since_first_run(at(3, 12)) == missed
    user.wake("a", at(4, 7))
    assert since_first_run(at(4, 12)) == missed | {(4, 7): {"worked": 1}}


def test_a_jobs_own_words_do_not_change_the_kind_of_its_beat(user):
    user.apply({"a": daily()})
    user.heartbeats("pause", "a")
    for word, summary in (
        ("OK", "nothing new"),
        ("OK", "nothing new, but 3 old ones"),
        ("OK", "missed the slot of 2020-01-01 07:00"),
        ("FAIL", "nothing new"),
        ("SKIP", "precheck failed"),
    ):
        log_line(user.folder("a"), Line.at(at(0, 9), word, new_run_id(at(0, 9)), summary, None))
    with user.folder("a").log.open("a") as log:
        log.write("OK 2027-\x00\x00\n")
    write_status(user.folder("a"), Line.at(at(0, 10), "FAIL", "1-2-3", NOT_FINISHED, None))
    assert beats(user, "a", at(0, 12)) == {
        (0, 9): {"quiet": 1, "worked": 2, "failed": 1, "skipped": 1},
        (0, 10): {"failed": 1},
    }


def test_a_made_up_past_reads_as_a_real_one_and_its_week_is_counted_in_full(user):
    jobs, now = fleet(4, user.program("claude", "exit 1")), time.time()
    user.apply(jobs)
    for name in jobs:
        records = fabricate(user.folder(name), now, days=40, run_folders=1)
        assert user.lines(name) == [record.line for record in records]
        spent = sum(load_ledger(user.folder(name)).days.values())
        assert round(spent, 2) == round(sum(record.cost or 0 for record in records), 2)
        since = str(Week(now, 1).days[0])
        expected = Counter(kind_of(line) for line in user.lines(name) if line.time >= since)
        assert sum(map(Counter, beats(user, name, now).values()), Counter()) == expected
    assert user.changes() == {}


def test_more_runs_than_the_schedule_has_slots_are_all_counted(user):
    user.apply({"a": daily()})
    user.heartbeats("pause", "a")
    for _ in range(300):
        log_line(user.folder("a"), Line.at(at(0, 9), "OK", new_run_id(at(0, 9)), "by hand", None))
    assert beats(user, "a", at(0, 12)) == {(0, 9): {"worked": 300}}
