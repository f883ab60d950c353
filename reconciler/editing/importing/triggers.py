"""What a task's triggers say beyond its wakes: their zone, or why they give no times."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from xml.etree.ElementTree import Element

from reconciler.editing.importing.found import Untranslatable
from renderers.schtasks.settings import is_true, seconds
from runner.model import duration

_EVENTS = {
    "LogonTrigger": "logon",
    "BootTrigger": "boot",
    "IdleTrigger": "idle spell",
    "EventTrigger": "event",
    "RegistrationTrigger": "change to the task",
    "SessionStateChangeTrigger": "lock, unlock or connection",
}
_ODD_OFFSETS = {
    -570: "Pacific/Marquesas",
    210: "Asia/Tehran",
    270: "Asia/Kabul",
    330: "Asia/Kolkata",
    345: "Asia/Kathmandu",
    390: "Asia/Yangon",
    525: "Australia/Eucla",
    570: "Australia/Darwin",
}
"""Minutes ahead of UTC, and a place that keeps to that all year."""


def pinned_zone(task: Element) -> str | None:
    """A start with `Z` or an offset is one instant, and does not move with summer time."""
    starts = (each.findtext("{*}StartBoundary") for each in _live(task) if each.tag not in _EVENTS)
    offsets = {datetime.fromisoformat(start).utcoffset() for start in starts if start}
    if len(offsets) > 1:
        raise Untranslatable("Its times are in different zones.")
    if (offset := next(iter(offsets), None)) is None:
        return None
    minutes = offset // timedelta(minutes=1)
    if minutes % 60 == 0:
        # These names have the sign reversed.
        return f"Etc/GMT{-minutes // 60:+}" if minutes else "UTC"
    if minutes not in _ODD_OFFSETS:
        raise Untranslatable(f"Its times are {minutes} minutes from UTC, as no zone is all year.")
    return _ODD_OFFSETS[minutes]


def why_no_times(task: Element) -> str:
    reasons = dict.fromkeys(map(_reason, _live(task)))
    return " ".join(reasons) or "It has no trigger that is switched on."


def _live(task: Element) -> Iterator[Element]:
    for trigger in task.iterfind("{*}Triggers/*"):
        trigger.tag = trigger.tag.rpartition("}")[2]
        if is_true(trigger.findtext("{*}Enabled", "true")):
            yield trigger


def _reason(trigger: Element) -> str:
    gap = seconds(trigger.findtext("{*}Repetition/{*}Interval", "PT0S"))
    if (event := _EVENTS.get(trigger.tag)) and gap:
        return (
            f"It repeats every {duration(gap)} counted from each {event}, and a job goes by the "
            f"clock. If that will do, add one with `heartbeats add` and `--every {duration(gap)}`."
        )
    if event:
        return f"It starts at each {event}, and has no repeating time."
    for tag, unit in (("DaysInterval", "d"), ("WeeksInterval", "w")):
        if (count := trigger.findtext(f"*/{{*}}{tag}", "1")) != "1":
            return (
                f"It runs every {count}{unit} counted from its first day, and `every` counts from"
                " a fixed one. If that will do, add a job with `heartbeats add`."
            )
    if trigger.tag == "TimeTrigger":
        return "It runs on one occasion only. For that, add a job with `once`."
    if any(each.text == "Last" for each in trigger.iter()):
        return "It runs on the last day or in the last week of a month, which no schedule says."
    return "Its repetition does not fall on the same minutes each day, which no schedule says."
