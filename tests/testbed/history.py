"""A made-up past for applied jobs, written with the product's own types and in its own formats."""

import json
import random
from collections import Counter
from itertools import takewhile
from typing import NamedTuple

from runner.model import slots
from runner.model.causes import Cause, Word
from runner.model.receipt import Receipt
from runner.model.record import NOTHING_NEW, Record
from runner.model.state import State
from runner.model.text import local_time
from runner.model.verdict import Verdict
from runner.store.applied import load_applied, save_applied
from runner.store.files import write_json
from runner.store.history import write_status
from runner.store.ledger import DAYS_KEPT, Ledger
from runner.store.records import encoded, save_record
from runner.store.state import save_state

SCHEDULES = (
    {"every": "15m", "watch": "inbox/*"},
    {"every": "1h", "watch": "inbox/*"},
    {"at": "07:00", "days": "weekdays"},
    {"at": ["09:00", "18:00"]},
)


class Habits(NamedTuple):
    """The shares are of a job's slots. Only a job with a gate has quiet runs."""

    summaries: tuple[str, ...] = ("3 new items, 3 notes written", "1 new item, 1 note written")
    cost: float = 0.2
    quiet: float = 0.93
    failed: float = 0.005
    skipped: float = 0.005
    asleep: tuple[tuple[float, float], ...] = ()
    """From when to when the computer was off."""
    last_failure: str | None = None
    """The summary of the newest run, if that is to be a FAIL."""


def fleet(count, claude, schedules=SCHEDULES):
    """Jobs for `user.apply`. By default one in four runs every 15 minutes."""
    work = {"prompt": "File what is new.", "claude": str(claude)}
    return {f"job-{n:03}": schedules[n % len(schedules)] | work for n in range(count)}


def fabricate(folder, now, days=365, habits=Habits(), run_folders=None):  # noqa: B008
    """Make an applied job look as if it had served its slots for `days`, up to `now`.

    The same job and times give the same past. Returns the records, oldest first.
    `run_folders` defaults to the job's `keep_runs`.
    """
    applied, began = load_applied(folder), now - days * 86400
    save_applied(folder, applied._replace(first_applied=began, owes_from=began))
    job = applied.job
    served = list(takewhile(lambda slot: slot <= now, job.schedule.after(began)))
    records = list(_records(job, served, habits, now))
    if not records:
        return []
    if habits.last_failure:
        failure = {"word": "FAIL", "cause": "not-ok", "text": habits.last_failure}
        records[-1] = records[-1]._replace(**failure)

    folder.history.write_text("".join(f"{encoded(run)}\n" for run in records), encoding="utf-8")
    folder.log.write_text("".join(f"{run.line}\n" for run in records), encoding="utf-8")
    write_status(folder, records[-1])
    state = slots.settle(job.schedule, State(last=records[-1]), records[-1].slot)
    settled, size = ((served[0], records[-1].slot),), folder.history.stat().st_size
    save_state(folder, state._replace(settled=settled, history_bytes=size))
    spent = Counter()
    for record in records:
        spent[record.time[:10]] += record.cost or 0
    by_day = {day: round(cost, 6) for day, cost in list(spent.items())[-DAYS_KEPT:] if cost}
    write_json(folder.ledger, Ledger(by_day, records[-1].id)._asdict())
    with_work = [record for record in records if record.cause in ("done", "not-ok")]
    for record in with_work[::-1][: job.keep_runs if run_folders is None else run_folders][::-1]:
        _write_run_folder(folder.run(record.id), record)
    return records


def _records(job, served, habits, now):
    chance, missed = random.Random(job.name), []
    has_gate = bool(job.watch or job.watch_command)

    def record(slot, seconds, word, cause, summary, cost=None):
        run_id = f"{local_time(slot, '%Y%m%d-%H%M%S')}-{chance.randrange(10000):04}"
        verdict, ended = Verdict(Word(word), Cause(cause), summary), min(slot + seconds, now)
        return Record(run_id, slot, slot, cost=cost).ending(verdict, ended)

    for slot in served:
        if any(start <= slot < end for start, end in habits.asleep):
            missed.insert(0, slot)
            continue
        if missed:
            aside = slots.missed_record(missed, "; only the newest slot is made up", slot)
            yield aside._replace(id=record(slot, 0, "SKIP", "missed", "").id, is_aside=True)
            missed = []
        draw = chance.random()
        cost = round(habits.cost * chance.uniform(0.5, 1.5), 2) if job.has_budget else None
        if draw < habits.failed:
            summary = "the job says it did not finish: the source did not answer"
            yield record(slot, 20, "FAIL", "not-ok", summary, cost)
        elif draw < habits.failed + habits.skipped:
            yield record(slot, 0, "SKIP", "precheck", "precheck exited with 1")
        elif has_gate and draw > 1 - habits.quiet:
            yield record(slot, 0, "OK", "quiet", NOTHING_NEW)
        else:
            yield record(slot, 45, "OK", "done", chance.choice(habits.summaries), cost)


def _write_run_folder(own, record):
    save_record(own, record)
    receipt = Receipt(record.id, record.word == "OK", record.summary)
    own.receipt.write_text(json.dumps(receipt._asdict()), encoding="utf-8")
    own.transcript.write_text(f"{record.summary}\n", encoding="utf-8")
