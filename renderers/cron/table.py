"""Entries as the lines of a crontab, and back. Pure.

    # [heartbeat-NAME] heartbeats/1 file=... folder=...
    0 7 * * 1-5 COMMAND # [heartbeat-NAME]

Each of our lines names its job. There is no block with a start and an end, so no damage to one
line can make another line look like ours.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from renderers.cron.command import read_arguments, split_comment, split_input, write_command
from renderers.cron.times import AT_LOGIN, NEVER, misses_repeated_hour, read_times, write_times
from renderers.entry import HOURS, PREFIX, Entry, Marker, Pattern
from renderers.guard import split_guard, with_guard
from renderers.scheduler import SchedulerError

SUFFIX = ".crontab"
LONGEST_COMMAND = 998

_NAME = rf"{PREFIX}([\w.-]*\w)"
_MARKER_LINE = re.compile(rf"\s*#[#\s]*\[{_NAME}\]\s+(heartbeats/.*)")
_OUR_TAG = re.compile(rf"\[{_NAME}\](.*)")
# A name at the start of a comment labels a line. Further on it is only a mention.
_HAND_TAG = re.compile(rf"[#\s]*{_NAME}")
# cronie lets root start a line with a dash, which keeps it out of the log.
_JOB_LINE = re.compile(
    r"([#\s]*)-?(@[a-z]+|(?:[\d*~][\d*~,/-]*\s+){3}[\w*~,/-]+\s+[\w*~,/-]+)\s+(\S.*)"
)
_VARIABLE = re.compile(r"""\s*(SHELL|HOME|TZ|CRON_TZ|RANDOM_DELAY)\s*=\s*["']?(.*?)["' \t]*$""")
_BOURNE_SHELL = re.compile(r".*/(ba|da|k|z)?sh")


class JobLine(NamedTuple):
    live: bool
    times: str
    command: str
    comment: str


class Line(NamedTuple):
    """A line that belongs to an entry."""

    number: int
    text: str
    inherited: Mapping[str, str]
    """The variables set above it that change when or how it runs."""
    tagged: bool
    job_line: JobLine | None = None


def render(entry: Entry) -> bytes:
    tag = f"# [{entry.name}]"
    command = f"{write_command(with_guard(entry))} {tag}"
    if (length := len(os.fsencode(command))) > LONGEST_COMMAND:
        raise SchedulerError(
            f"the command of {entry.name} takes {length} bytes and cron allows {LONGEST_COMMAND}",
            "shorten `state_dir` or the job's name, or choose another scheduler",
        )
    wakes = entry.wakes
    if entry.second_pass_wakes:
        # Only a line with a * fires in both passes of a repeated hour.
        wakes = tuple(wake._replace(hours=HOURS) for wake in wakes)
    times = list(dict.fromkeys(map(write_times, wakes))) + ([AT_LOGIN] if entry.at_login else [])
    lines = [f"{tag} {entry.marker.encode()}"] if entry.marker else []
    switch = "" if entry.enabled else "# "
    lines += [f"{switch}{when} {command}" for when in times or [write_times(NEVER)]]
    return os.fsencode("".join(f"{line}\n" for line in lines))


def parse(table: bytes) -> dict[str, Entry]:
    return {job: _entry(job, lines) for job, lines in _claim(_split(table)).items()}


def edit(table: bytes, install: Sequence[Entry], remove: Sequence[Entry]) -> bytes:
    """The table after a change. The lines of every other entry stay as they are."""
    texts = _split(table)
    claimed = _claim(texts)
    for entry in remove:
        for line in claimed.get(entry.job, ()):
            if line.tagged or entry.marker is None:
                texts[line.number] = ""
    top, bottom = [], []
    for entry in install:
        text = os.fsdecode(entry.native[entry.name + SUFFIX])
        old = claimed.get(entry.job, [])
        for line in old:
            texts[line.number] = ""
        inherited = {name: value for name, value in entry.settings.items() if name.isupper()}
        if old and old[0].inherited == inherited:
            texts[old[0].number] = text
        elif entry.marker and not inherited:
            top.append(text)  # above the user's SHELL= and CRON_TZ= lines, out of their reach
        else:
            bottom.append(text)
    *lines, last = [text for text in top + texts + bottom if text] or [""]
    # cron refuses a table whose last line has no newline, unless that line is a comment.
    if last.strip() and not last.lstrip().startswith("#"):
        last = _ended(last)
    return os.fsencode("".join(map(_ended, lines)) + last)


def _ended(text: str) -> str:
    return text.removesuffix("\n") + "\n"


def _split(table: bytes) -> list[str]:
    return re.findall(r".*\n|.+", os.fsdecode(table))


def _claim(texts: Sequence[str]) -> dict[str, list[Line]]:
    """The lines of each job. Where it has tagged lines, hand-made ones of its name are foreign."""
    tagged: dict[str, list[Line]] = defaultdict(list)
    hand_made: dict[str, list[Line]] = defaultdict(list)
    inherited: dict[str, str] = {}
    heading = None
    for number, text in enumerate(texts):
        above, heading = heading, None
        if marker := _MARKER_LINE.match(text):
            tagged[marker[1]].append(Line(number, text, inherited, True))
        elif match := _JOB_LINE.match(text):
            job_line = _job_line(match)
            tag = _OUR_TAG.match(job_line.comment)
            line = Line(number, text, inherited, bool(tag), job_line)
            if tag:
                tagged[tag[1]].append(line)
            elif name := _HAND_TAG.match(job_line.comment):
                hand_made[name[1]].append(line)
            elif above:
                hand_made[above[1]] += [Line(number - 1, above.string, inherited, False), line]
        elif text.lstrip().startswith("#"):
            heading = _HAND_TAG.match(text)
        elif variable := _VARIABLE.match(text):
            inherited = {**inherited, variable[1]: variable[2]}
            if _BOURNE_SHELL.fullmatch(inherited.get("SHELL", "")):
                del inherited["SHELL"]
    return hand_made | tagged


def unclaimed(table: bytes) -> Iterator[tuple[int, JobLine]]:
    """The job lines that belong to no entry, each with its number from 1."""
    texts = _split(table)
    claimed = {line.number for lines in _claim(texts).values() for line in lines}
    for number, text in enumerate(texts):
        if number not in claimed and (match := _JOB_LINE.match(text)):
            yield number + 1, _job_line(match)


def _job_line(match: re.Match[str]) -> JobLine:
    return JobLine("#" not in match[1], match[2], *split_comment(match[3]))


def times_of(entry: Entry) -> list[str]:
    """The time fields of the lines that count."""
    [text] = entry.native.values()
    return _times(_counting(_claim(_split(text))[entry.job]))


def _counting(lines: Sequence[Line]) -> list[JobLine]:
    """Lines that are commented out count only when all are: that is an entry switched off."""
    written = [line.job_line for line in lines if line.job_line]
    return [line for line in written if line.live] or written


def _times(job_lines: Sequence[JobLine]) -> list[str]:
    return [" ".join(line.times.split()) for line in job_lines]


def _entry(job: str, lines: Sequence[Line]) -> Entry:
    markers = [
        Marker.decode(found[2]) for line in lines if (found := _MARKER_LINE.match(line.text))
    ]
    job_lines = _counting(lines)
    wakes, settings = _wakes(job_lines)
    commands = list(dict.fromkeys(_command(line, lines[0].tagged) for line in job_lines))
    remarks = [tag[2] for line in job_lines if (tag := _OUR_TAG.match(line.comment))]
    settings |= {
        "marker lines": str(len(markers)) if len(markers) > 1 else "",
        "other commands": "; ".join(" ".join(command) for command in commands[1:]),
        "standard input": "".join(split_input(line.command)[1] for line in job_lines),
        "trailing text": "".join(remarks).strip(),
    }
    for line in lines:
        settings |= line.inherited
    guard, command = split_guard(commands[0] if commands else ())
    return Entry(
        job,
        next(filter(None, markers), None),
        command,
        wakes,
        enabled=any(line.live for line in job_lines),
        at_login=any(line.times == AT_LOGIN for line in job_lines),
        guard=guard,
        settings={name: value for name, value in settings.items() if value},
        native={PREFIX + job + SUFFIX: os.fsencode("".join(_ended(line.text) for line in lines))},
    )


def _command(line: JobLine, tagged: bool) -> tuple[str, ...]:
    shell_line, _ = split_input(line.command)
    return (tagged and read_arguments(shell_line)) or ("/bin/sh", "-c", shell_line)


def _wakes(job_lines: Sequence[JobLine]) -> tuple[tuple[Pattern, ...], dict[str, str]]:
    """The lines' wakes, and as settings whatever the wakes do not show about their times."""
    wakes: set[Pattern] = set()
    unusual = []
    times = _times(job_lines)
    for when in times:
        if when == AT_LOGIN:
            continue
        try:
            wakes.update(read_times(when))
            if misses_repeated_hour(when):
                unusual.append(when)
        except ValueError:
            unusual.append(when)
    repeats = len(times) - len(set(times))
    settings = {"times": "; ".join(unusual), "duplicate lines": str(repeats or "")}
    return tuple(sorted(wakes - {NEVER})), settings
