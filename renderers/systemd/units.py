"""An entry as a timer and a service unit, and back. Pure."""

import re
from collections.abc import Collection, Mapping

from renderers.entry import PREFIX, Entry, Marker, Pattern
from renderers.guard import split_guard, with_guard
from renderers.systemd.calendar import NEVER, read_calendar, write_calendar
from renderers.systemd.command import is_literal, read_command, write_command

KINDS = ("timer", "service")

# Settings for an entry that is neither on nor off.
STATE = "timer state"
STOPPED = "enabled but stopped"
NOT_ENABLED = "started but not enabled"

_HEADING = "# Written by `heartbeats apply`, which undoes edits made here.\n[Unit]"
_COSMETIC = re.compile(r"Description|Documentation|X-.*")
_BOOLEANS = {"yes": "true", "on": "true", "no": "false", "off": "false"}

Directives = dict[str, list[str]]
"""Values by names such as `timer [Timer] Persistent`."""


def render(entry: Entry) -> dict[str, bytes]:
    unit = [_HEADING, f"Description=heartbeats job {entry.job}"]
    if entry.marker:
        unit.append(f"X-Heartbeats={entry.marker.encode()}")
    # By default the sixth start in ten seconds fails, for a timer as for a service.
    unit.append("StartLimitIntervalSec=0")
    # systemd matches each local time once, and so sleeps through an hour's second pass.
    times = [write_calendar(wake) for wake in entry.wakes]
    times += [f"{write_calendar(wake)} UTC" for wake in entry.second_pass_wakes]
    # No WakeSystem=: without CAP_WAKE_ALARM, which a user manager lacks, the timer fails to start.
    timer = [
        *unit,
        "\n[Timer]",
        *(f"OnCalendar={when}" for when in times or [NEVER]),
        "AccuracySec=1s",
        "Persistent=true",
        "\n[Install]",
        "WantedBy=timers.target",
    ]
    service = [
        *unit,
        "\n[Service]",
        "Type=exec",
        f"ExecStart={write_command(with_guard(entry))}",
        "TimeoutStartSec=infinity",
        # `mixed` lets the runner record a stop before the rest of its tree is killed.
        f"KillMode={'process' if entry.at_login else 'mixed'}",
        "OOMPolicy=continue",
    ]
    if entry.at_login:
        # Not OnStartupSec=, which also fires when the timer is installed.
        timer.append(f"Also={entry.name}.service")
        service += ["\n[Install]", "WantedBy=default.target"]
    return {
        f"{entry.name}.timer": "\n".join([*timer, ""]).encode(),
        f"{entry.name}.service": "\n".join([*service, ""]).encode(),
    }


def parse(
    job: str, files: Mapping[str, bytes], wanted: Collection[str], active: Collection[str]
) -> Entry:
    """`files` are the job's units and their drop-ins; the others list enabled and started units."""
    timer, service = (f"{PREFIX}{job}.{kind}" for kind in KINDS)
    directives = read_directives(job, files)
    markers = (text for kind in KINDS for text in directives.get(f"{kind} [Unit] X-Heartbeats", ()))
    marker = next(filter(None, map(Marker.decode, markers)), None)
    wakes, second_pass_wakes = _take_wakes(directives)
    guard, command = split_guard(_take_command(directives))
    at_login = service in wanted
    if timer in files and timer not in wanted and not at_login:
        at_login = "default.target" in directives.get("service [Install] WantedBy", ())
    settings = {
        name: "; ".join(_BOOLEANS.get(value.lower(), value) for value in values)
        for name, values in directives.items()
        if values and not _COSMETIC.fullmatch(name.rpartition("] ")[2])
    }
    settings |= _faults(timer, service, files, wanted, active)
    if timer in files:
        enabled = timer in wanted and timer in active and can_start(PREFIX + job, files)
    else:
        enabled = at_login and marker is None
    return Entry(
        job,
        marker,
        command,
        wakes,
        second_pass_wakes,
        enabled=enabled,
        at_login=at_login,
        guard=guard,
        settings=settings,
        native=files,
    )


def read_directives(job: str, files: Mapping[str, bytes]) -> Directives:
    directives: Directives = {}
    for name in sorted(files):  # a unit sorts before its drop-ins, which apply in this order
        kind = "timer" if name.startswith(f"{PREFIX}{job}.timer") else "service"
        _collect(directives, kind, files[name])
    return directives


def can_start(name: str, files: Mapping[str, bytes]) -> bool:
    """Whether the timer is there, and so is the service that it starts. Empty means masked."""
    timer = files.get(f"{name}.timer", b"")
    return bool(timer and (files.get(f"{name}.service") or re.search(rb"(?m)^Unit *=", timer)))


def _faults(
    timer: str,
    service: str,
    files: Mapping[str, bytes],
    wanted: Collection[str],
    active: Collection[str],
) -> dict[str, str]:
    faults = {
        f"{kind} unit": "masked" if name in files else "missing"
        for kind, name in zip(KINDS, (timer, service), strict=True)
        if not files.get(name)
    }
    if not faults and (timer in wanted) != (timer in active):
        faults[STATE] = STOPPED if timer in wanted else NOT_ENABLED
    if not faults and service in wanted and timer not in wanted:
        faults["service state"] = "still starts at login"
    return faults


def _collect(directives: Directives, kind: str, content: bytes) -> None:
    section = pending = ""
    for raw in [*content.decode("utf-8-sig", "replace").split("\n"), ""]:
        line = raw.strip()
        if line.startswith(("#", ";")):
            continue
        if (len(line) - len(line.rstrip("\\"))) % 2:
            pending += line[:-1] + " "
            continue
        line, pending = pending + line, ""
        key, equals, value = line.partition("=")
        if line.startswith("["):
            section = line
        elif equals:
            values = directives.setdefault(f"{kind} {section} {key.strip()}", [])
            if value.strip():
                values.append(value.strip())
            elif section == "[Timer]" and key.startswith("On"):
                directives.pop("timer [Timer] OnCalendar", None)  # any empty time clears them all
                values.clear()
            else:
                values.clear()


def _take_wakes(directives: Directives) -> tuple[tuple[Pattern, ...], tuple[Pattern, ...]]:
    """The local and the UTC wakes. Times that are no pattern stay among the directives."""
    local: set[Pattern] = set()
    utc: set[Pattern] = set()
    name = "timer [Timer] OnCalendar"
    for value in directives.pop(name, ()):
        when = " ".join(value.split())
        try:
            (utc if when.endswith(" UTC") else local).add(read_calendar(when.removesuffix(" UTC")))
        except ValueError:
            if when != NEVER:
                directives.setdefault(name, []).append(when)
    return tuple(sorted(local)), tuple(sorted(utc))


def _take_command(directives: Directives) -> tuple[str, ...]:
    """The command. If it does not tell the whole story, its text stays among the directives."""
    name = "service [Service] ExecStart"
    values = directives.get(name, [])
    if len(values) != 1:
        return ()
    if is_literal(values[0]):
        del directives[name]
    return read_command(values[0])
