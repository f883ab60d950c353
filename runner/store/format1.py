"""The fields of the files that 0.1.0 wrote, as format 2 has them. Pure.

That release kept much only as words, so this is the one place that reads our own sentences.
"""

import re
import time
from datetime import UTC, datetime
from itertools import takewhile

from runner.model.causes import Cause, Word
from runner.model.job import Job
from runner.model.record import HoldKind, Slots, packed
from runner.store.files import Fields

_LINE = r"(OK|FAIL|SKIP|ENDED) (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) run ([\d-]+) : (.*)"
_HOLDS = {
    "paused by hand": HoldKind.BY_HAND,
    "paused by the agent": HoldKind.BY_AGENT,
    "ended": HoldKind.COMPLETE,
    "paused: the agent": HoldKind.ESCALATED,
    "paused: it keeps": HoldKind.WAKES_ITSELF,
    "paused after": HoldKind.FAILURES,
}


def applied(fields: Fields) -> Fields:
    fields["recorded"] = fields.pop("surroundings")
    return fields


def hold(fields: Fields) -> Fields:
    kinds = (kind for start, kind in _HOLDS.items() if fields["reason"].startswith(start))
    return {"kind": next(kinds, HoldKind.UNKNOWN), "reason": fields["reason"]}


def record(fields: Fields) -> Fields:
    offset = time.localtime(fields["ended"] or fields["started"]).tm_gmtoff
    fields |= {"text": fields.pop("summary"), "utc_offset": offset}
    return fields


def state(fields: Fields) -> Fields:
    """Its last run was in `status.txt` alone, which `migration` adds."""
    sent, attention = {}, {}
    for key, times in fields["alerts"]["sent"].items():
        if key.startswith("attention "):
            attention[key.split()[1]] = times[-1]
        else:
            sent[key] = times
    failure = fields["failed_work"]
    return fields | {
        "alerts": fields["alerts"] | {"sent": sent, "attention": attention},
        "running": fields["running"] and record(fields["running"]),
        "failed_work": failure and line("{} {} run {} : {}".format(*failure), None),
        "last": None,
        "history_bytes": 0,
    }


def line(text: str, job: Job | None) -> Fields | None:
    """The record behind a line of `runs.log`, as far as the line shows it."""
    if not (match := re.fullmatch(_LINE, text.rstrip("\r\n"))):
        return None
    word, shown, run_id, summary = match.groups()
    try:
        wall = datetime.fromisoformat(shown)
        started = datetime.fromisoformat(run_id[:15].replace("-", "T")).timestamp()
    except ValueError:
        return None
    ended, cost = wall.timestamp(), None
    # A command's own last words can look like a cost.
    usage = re.fullmatch(r"(.*) \(usage about \$(\d+\.\d\d)\)", summary)
    if usage and job and job.has_budget:
        summary, cost = usage[1], float(usage[2])
    return {
        "id": run_id,
        "started": started,
        "ended": ended,
        "utc_offset": round(wall.replace(tzinfo=UTC).timestamp() - ended),
        "word": word,
        "text": summary,
        "cost": cost,
        **_meaning(word, summary, job),
    }


def _meaning(word: str, summary: str, job: Job | None) -> Fields:
    if word == Word.OK:
        return {"cause": Cause.QUIET if summary == "nothing new" else Cause.DONE}
    if word == Word.SKIP and summary.endswith(" slot waits"):
        return {"cause": Cause.OVERLAP, "is_aside": True, "slot_stays_owed": True}
    if word == Word.SKIP and summary.startswith("missed "):
        is_aside = summary.endswith("; only the newest slot is made up")
        return {"cause": Cause.MISSED, "is_aside": is_aside, "missed": _missed(summary, job)}
    return {"cause": Cause.UNTIL if word == Word.ENDED else Cause.UNRECORDED}


def _missed(summary: str, job: Job | None) -> Slots:
    """The line names the first and the last. Those between are known if the schedule still fits."""
    named = re.findall(r"\d{4}-\d\d-\d\d \d\d:\d\d", re.split("[:;] ", summary)[0])
    ends = [int(datetime.fromisoformat(text).timestamp()) for text in named]
    if job and ends[1:]:
        between = list(takewhile(lambda slot: slot >= ends[0], job.schedule.up_to(ends[1])))
        if summary.startswith(f"missed {len(between):,} slots"):
            return packed(between)
    return packed(ends)
