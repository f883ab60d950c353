"""What a systemd timer and its service run, where, and when."""

import getpass
import re
import shlex
from pathlib import Path

from reconciler.editing.importing.found import Untranslatable
from reconciler.editing.importing.native import OUTPUT_NOTE, Reading
from renderers.entry import Entry, Pattern
from renderers.systemd.calendar import read_calendar
from renderers.systemd.command import split_words
from renderers.systemd.units import Directives, read_directives
from runner.model import Command, duration
from runner.process import as_plain_sh

_WITHOUT_EFFECT = re.compile(
    r".* (\[Install\] .*|Description|Documentation|X-.*|AccuracySec|SyslogIdentifier)"
)
_NEEDED = re.compile(r"ExecStartPre|EnvironmentFile|(Condition|Assert)(?!ACPower).*")
_ZONE = re.compile(r"(.+) (UTC|[A-Za-z]+/[\w/+-]+)")
_UNITS = {
    name: seconds
    for seconds, names in {
        1: ("", "s", "sec", "second", "seconds"),
        60: ("m", "min", "minute", "minutes"),
        3600: ("h", "hr", "hour", "hours"),
        86400: ("d", "day", "days"),
        604800: ("w", "week", "weeks"),
    }.items()
    for name in names
}


def from_systemd(entry: Entry) -> Reading:
    left = read_directives(entry.job, entry.native)

    def take(name: str) -> str:
        return (left.pop(name, None) or [""])[-1]

    service = take("timer [Timer] Unit")
    if service not in ("", f"{entry.name}.service"):
        raise Untranslatable(f"Its timer starts another unit, {service}.")
    wakes, zone = calendar_of(left)
    folder = _filled(take("service [Service] WorkingDirectory").removeprefix("-"))
    reading = Reading((), wakes, folder if folder not in ("", "~") else str(Path.home()))
    for text in left.pop("service [Service] Environment", ()):
        pairs = (_filled(word).partition("=") for word in split_words(text))
        reading.variables |= {name: value for name, equals, value in pairs if equals}
    starts = left.pop("service [Service] ExecStart", [])
    if len(starts) == 1:
        reading.command = _command(starts[0], reading.variables)
    reading.keys |= _only_if(left.pop("service [Service] ExecCondition", []), reading.variables)
    if zone:
        reading.keys["timezone"] = zone
    gaps = (take(f"timer [Timer] OnUnit{state}Sec") for state in ("Active", "Inactive"))
    reading.interval = max(map(_seconds, gaps))
    if reading.interval:
        # These only give an interval its first start.
        for first in ("Boot", "Startup", "Active"):
            take(f"timer [Timer] On{first}Sec")
    if take("timer [Timer] Persistent").lower() not in ("true", "yes", "on", "1") and wakes:
        reading.notes.append("A slot that passes while the computer is off now runs once, late.")
    limit = "TimeoutStartSec" if take("service [Service] Type") == "oneshot" else "RuntimeMaxSec"
    spans = {"timer [Timer] RandomizedDelaySec": "jitter", f"service [Service] {limit}": "timeout"}
    for name, key in spans.items():
        if seconds := _seconds(take(name)):
            reading.keys[key] = duration(seconds)
    outputs = (take(f"service [Service] Standard{stream}") for stream in ("Output", "Error"))
    if logs := {text.partition(":")[2] for text in outputs if ":" in text}:
        reading.notes.append(OUTPUT_NOTE.format(" and ".join(sorted(logs))))
    reading.lost = _lost(left)
    return reading


def _lost(left: Directives) -> dict[str, str]:
    lost = {
        name.rpartition(" ")[2]: "; ".join(values)
        for name, values in left.items()
        if values and not _WITHOUT_EFFECT.fullmatch(name)
    }
    if needed := next(filter(_NEEDED.fullmatch, lost), None):
        raise Untranslatable(
            f"No key stands for its {needed}=, and the command may do harm without it. "
            "Move that into a script, and import again."
        )
    return lost


def calendar_of(directives: Directives) -> tuple[tuple[Pattern, ...], str | None]:
    """Takes out the timer's `OnCalendar` times, and gives them with their zone."""
    wakes, zones = [], set[str | None]()
    for text in directives.pop("timer [Timer] OnCalendar", ()):
        when = " ".join(text.split())
        zoned = _ZONE.fullmatch(when)
        zones.add(zoned[2] if zoned else None)
        try:
            wakes.append(read_calendar(zoned[1] if zoned else when))
        except ValueError:
            raise Untranslatable(f"No schedule says OnCalendar={when}.") from None
    if len(zones) > 1:
        raise Untranslatable("Its times are in different zones.")
    return tuple(wakes), next(iter(zones), None)


def _command(text: str, variables: dict[str, str]) -> tuple[str, ...]:
    """As systemd would start it. `$NAME` inside a word is left to the program, as systemd does."""
    words = [_filled(word) for word in split_words(text.lstrip("-+!"))]
    if text.lstrip("-+!").startswith(("@", ":", "|")) or re.search(
        r"\s;(\s|$)", re.sub(r"""'[^']*'|"[^"]*\"""", "", text)
    ):
        return ()
    known = {"HOME": str(Path.home()), "USER": getpass.getuser()} | variables

    def value(name: str) -> str:
        if name not in known:
            raise Untranslatable(f"Its command uses ${name}, which its unit does not set.")
        return known[name]

    arguments: list[str] = []
    for word in words:
        if re.fullmatch(r"\$\w+", word):
            arguments += split_words(value(word[1:]))
        else:
            filled = re.sub(r"\$\$|\$\{(\w+)\}", lambda use: value(use[1]) if use[1] else "$", word)
            arguments.append(filled)
    return tuple(arguments)


def _only_if(conditions: list[str], variables: dict[str, str]) -> dict[str, Command]:
    commands = [_command(text, variables) for text in conditions]
    if not all(commands) or any(re.match("[+!]*-", text) for text in conditions):
        raise Untranslatable("Its ExecCondition= could not be read. Move that into a script.")
    if commands[1:]:
        return {"only_if": as_plain_sh(" && ".join(map(shlex.join, commands)))}
    return {"only_if": commands[0]} if commands else {}


def _filled(text: str) -> str:
    specifiers = {"%": "%", "h": str(Path.home()), "u": getpass.getuser()}

    def value(found: re.Match[str]) -> str:
        if found[1] not in specifiers:
            raise Untranslatable(f"It uses systemd's {found[0]}. Write that out in the unit.")
        return specifiers[found[1]]

    return re.sub(r"%([%A-Za-z])", value, text)


def _seconds(span: str) -> float:
    """See systemd.time(7). 0 is none."""
    if span == "infinity":
        return 0
    parts = re.findall(r"([0-9]{1,9}(?:\.[0-9]+)?) *([A-Za-z]*)", span)
    if (span and not parts) or any(unit not in _UNITS for _, unit in parts):
        raise Untranslatable(f"The time span `{span}` could not be read.")
    return sum(float(count) * _UNITS[unit] for count, unit in parts)
