"""An entry as task XML."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache

from renderers.entry import DAYS, MONTHS, WEEKDAYS, Entry, Pattern
from renderers.schtasks import command_line
from renderers.schtasks.description import describe
from renderers.schtasks.settings import OURS, PRINCIPAL, SETTINGS, Setting
from renderers.schtasks.triggers import DAY, WEEKS, Dates, Trigger, patterns_of, triggers_for

NAMESPACE = "http://schemas.microsoft.com/windows/2004/02/mit/task"
TRIGGER_LIMIT = 48
FIRST_DAY = "2020-01-01"
"""Fixed, so that the same job always gives the same file."""

# Not from `calendar`, whose names follow the locale.
WEEKDAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


def prepare(entry: Entry, user: str) -> Entry:
    """`user` is the account whose logon starts an `at_login` entry."""
    command_line.check(entry.command)
    # A task ends at an action that cannot be started, so the guard comes first.
    commands = [(*command_line.SCRIPT_HOST, entry.guard)] if entry.guard else []
    actions = [line for command in (*commands, entry.command) for line in _action(command)]
    wakes, triggers = _schedule(entry.wakes, TRIGGER_LIMIT - entry.at_login)
    if entry.at_login:
        # Without a user it would mean any user, which only an administrator may ask for.
        triggers = (*triggers, *_block("LogonTrigger", [_leaf("UserId", user)]))
    switches = {"Enabled": entry.enabled, "WakeToRun": entry.wake_computer}
    sections = [
        *_block("RegistrationInfo", [_leaf("Description", describe(entry.marker, entry.command))]),
        *_block("Triggers", triggers),
        *_block("Principals", _block("Principal", _PRINCIPAL, ' id="Author"')),
        *_block("Settings", [*(_leaf(k, str(v).lower()) for k, v in switches.items()), *_SETTINGS]),
        *_block("Actions", actions, ' Context="Author"'),
    ]
    task = "\n".join(_block("Task", sections, f' version="1.3" xmlns="{NAMESPACE}"'))
    return replace(
        entry, wakes=wakes, second_pass_wakes=(), settings=OURS, native=task_file(entry, task)
    )


def task_file(entry: Entry, task: str) -> dict[str, bytes]:
    """`schtasks` reads non-ASCII text only from little-endian UTF-16 with a byte order mark."""
    text = f'\ufeff<?xml version="1.0" encoding="UTF-16"?>\n{task}\n'
    return {f"{entry.name}.xml": text.replace("\n", "\r\n").encode("utf-16-le")}


def _action(command: tuple[str, ...]) -> list[str]:
    program, arguments = command_line.join(command)
    return _block("Exec", [_leaf("Command", program), _leaf("Arguments", arguments)])


@lru_cache(maxsize=1024)
def _schedule(
    wakes: tuple[Pattern, ...], limit: int
) -> tuple[tuple[Pattern, ...], tuple[str, ...]]:
    triggers = triggers_for(wakes, limit)
    return patterns_of(triggers), tuple(line for each in triggers for line in _trigger(each))


def _trigger(trigger: Trigger) -> list[str]:
    dates, first, last, step = trigger
    # With no offset, the boundary follows the wall clock.
    start = _leaf("StartBoundary", f"{FIRST_DAY}T{first // 60:02}:{first % 60:02}:00")
    if not step:
        return _block("CalendarTrigger", [start, *_dates(dates)])
    interval = _leaf("Interval", _duration(step))
    if dates == Dates() and 60 % step == 0 and len(trigger.times) * step == DAY:
        # An endless repetition also covers a day of 25 hours.
        return _block("TimeTrigger", [start, *_block("Repetition", [interval])])
    # The end of a duration is inclusive.
    repetition = _block("Repetition", [interval, _leaf("Duration", _duration(last - first))])
    return _block("CalendarTrigger", [start, *repetition, *_dates(dates)])


@lru_cache(maxsize=1024)
def _dates(dates: Dates) -> list[str]:
    if dates == Dates():
        return _block("ScheduleByDay", [_leaf("DaysInterval", "1")])
    weekdays = _block("DaysOfWeek", (f"<{WEEKDAY_NAMES[day]} />" for day in dates.weekdays))
    if (dates.days, dates.months) == (DAYS, MONTHS):
        return _block("ScheduleByWeek", [*weekdays, _leaf("WeeksInterval", "1")])
    months = _block("Months", (f"<{MONTH_NAMES[month - 1]} />" for month in dates.months))
    if dates.weekdays == WEEKDAYS:
        days = _block("DaysOfMonth", (_leaf("Day", str(day)) for day in dates.days))
        return _block("ScheduleByMonth", [*days, *months])
    weeks = (_leaf("Week", week) for week, days in WEEKS.items() if days[0] in dates.days)
    return _block("ScheduleByMonthDayOfWeek", [*_block("Weeks", weeks), *weekdays, *months])


def _duration(minutes: int) -> str:
    hours, minutes = divmod(minutes, 60)
    return "PT" + (f"{hours}H" if hours else "") + (f"{minutes}M" if minutes else "")


def _leaf(tag: str, text: str) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return f"<{tag}>{text}</{tag}>"


def _block(tag: str, lines: Iterable[str], attributes: str = "") -> list[str]:
    return [f"<{tag}{attributes}>", *(f"  {line}" for line in lines), f"</{tag}>"]


def _changed(settings: Mapping[str, Setting]) -> list[str]:
    return [_leaf(tag, each.ours) for tag, each in settings.items() if each.ours != each.default]


_SETTINGS = _changed(SETTINGS)
_PRINCIPAL = [_leaf(tag, setting.ours) for tag, setting in PRINCIPAL.items()]
