"""Counting a week's beats, from lines that the real runner wrote and from a made-up year."""

import time
from collections import Counter
from datetime import datetime, timedelta

from reconciler.jobs.status import status_of
from reconciler.jobs.timeline import Week, mark_of
from runner.gates.sequence import QUIET
from runner.model.causes import Cause
from runner.model.record import new_record
from runner.model.state import State
from runner.model.verdict import done, fail, skip
from runner.store.history import add_record
from runner.store.ledger import load_ledger
from runner.store.state import save_state
from tests.testbed.history import fabricate, fleet
from tests.ui.served import daily

MIDNIGHT = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)


def at(day, hour):
    return (MIDNIGHT + timedelta(days=day, hours=hour)).timestamp()


def beats(user, name, now):
    """By days after `MIDNIGHT`, and hour."""
    week = Week(now, hours=1)
    found = week.marks(user.folder(name), status_of(name, user.folder(name), now))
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
    for verdict in (
        QUIET,
        done("nothing new"),
        done("missed the slot of 2020-01-01 07:00"),
        fail(Cause.EXIT, "nothing new"),
        skip(Cause.PRECHECK, "precheck failed"),
    ):
        add_record(user.folder("a"), new_record(at(0, 9)).ending(verdict, at(0, 9)))
    with user.folder("a").history.open("a") as history:
        history.write('{"format":2,"event":"run","id\x00\x00\n')
    save_state(user.folder("a"), State(running=new_record(at(0, 10))))
    assert beats(user, "a", at(0, 12)) == {
        (0, 9): {"quiet": 1, "worked": 2, "failed": 1, "skipped": 1},
        (0, 10): {"failed": 1},
    }


def test_a_made_up_past_reads_as_a_real_one_and_its_week_is_counted_in_full(user):
    jobs, now = fleet(4, user.program("claude", "exit 1")), time.time()
    user.apply(jobs)
    for name in jobs:
        records = fabricate(user.folder(name), now, days=40, run_folders=1)
        assert list(map(str, user.lines(name))) == [record.line for record in records]
        spent = sum(load_ledger(user.folder(name)).days.values())
        assert round(spent, 2) == round(sum(record.cost or 0 for record in records), 2)
        since = str(Week(now, 1).days[0])
        expected = Counter(mark_of(record) for record in records if record.time >= since)
        assert sum(map(Counter, beats(user, name, now).values()), Counter()) == expected
    assert user.changes() == {}


def test_more_runs_than_the_schedule_has_slots_are_all_counted(user):
    user.apply({"a": daily()})
    user.heartbeats("pause", "a")
    for second in range(300):
        record = new_record(at(0, 9) + second)
        add_record(user.folder("a"), record.ending(done("by hand"), record.started))
    assert beats(user, "a", at(0, 12)) == {(0, 9): {"worked": 300}}


def test_missed_slots_stay_where_they_were_after_the_schedule_changes(user):
    user.apply({"a": {"at": "07:00", "command": "true"}})
    for day in (0, 3):
        user.wake("a", at(day, 7))
    user.apply({"a": {"every": "15m", "command": "true"}})
    user.heartbeats("pause", "a")
    marks = {when: of for when, of in beats(user, "a", at(3, 8)).items() if when > (0, 7)}
    assert marks == {(1, 7): {"missed": 1}, (2, 7): {"missed": 1}, (3, 7): {"worked": 1}}
