"""`heartbeat-*` entries that heartbeats did not make, each as a `command` job."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from reconciler.config.paths import portable_path
from reconciler.editing.importing import leftovers
from reconciler.editing.importing.found import Found, Leftover, Untranslatable
from reconciler.editing.importing.guards import split_guarded
from reconciler.editing.importing.native import Reading, from_cron, from_launchd, from_task
from reconciler.editing.importing.times import interval_keys, schedule_keys
from reconciler.editing.importing.units import from_systemd
from renderers.cron import table
from renderers.entry import Entry
from runner.model import Command, duration, one_line
from runner.process import as_plain_sh

NO_DEADLINE = "1d"
"""Every run has one. The default would cut short a long backup that used to finish."""

_SHELL = re.compile(r"(.*/)?(ba|da|k|z)?sh")
_CLAUDE = re.compile(r"""(?<![\w.=-])claude["']?(\s|$)""")


def crontab_entries(crontab: bytes) -> dict[str, Entry]:
    """A read of the scheduler hides a hand-made line behind an applied job of its name."""
    return table.parse(_without_ours(crontab))


def untagged(crontab: bytes) -> Iterator[Found]:
    """Lines that start Claude Code, and that their owner has not handed over with a name."""
    for number, line in table.unclaimed(_without_ours(crontab)):
        if line.live and _calls_claude(line.command) and "claude-jobs:" not in line.comment:
            found = Found(f"line-{number}", "cron", f"line {number}")
            found.obstacle = (
                f"It starts claude at `{line.times}`, but only a line that is named as ours is "
                "touched. To bring it in, run `crontab -e`, put `# heartbeat-NAME` on a line of "
                "its own just above it, and import again."
            )
            yield found


def _without_ours(crontab: bytes) -> bytes:
    return re.sub(rb"(?m)^.*# \[heartbeat-[\w.-]+\].*", b"", crontab)


def hand_made(scheduler: str, entries: Mapping[str, Entry], crontab: bytes) -> Iterator[Found]:
    readers: dict[str, Callable[[Entry], Reading]] = {
        "cron": lambda entry: from_cron(entry, crontab),
        "systemd": from_systemd,
        "launchd": from_launchd,
        "schtasks": from_task,
    }
    for job, entry in sorted(entries.items()):
        if entry.marker:
            continue
        found = Found(job, scheduler, entry.name, [_leftover(scheduler, entry)])
        try:
            if reason := entry.settings.get("unreadable"):
                raise Untranslatable(f"It cannot be read: {reason}.")
            if "-m runner " in " ".join(entry.command):
                raise Untranslatable("It only starts a job of heartbeats, and has lost its marker.")
            found.fields = _fields(entry, readers[scheduler](entry), found.notes)
        except Untranslatable as error:
            found.obstacle = str(error)
        yield found


def _leftover(scheduler: str, entry: Entry) -> Leftover:
    if scheduler == "cron":
        leftover = leftovers.in_cron(entry.name, entry.enabled, b"".join(entry.native.values()))
    elif scheduler == "systemd":
        is_live = entry.enabled or "timer state" in entry.settings
        leftover = leftovers.in_systemd(entry.name, is_live, entry.native)
    elif scheduler == "launchd":
        leftover = leftovers.in_launchd(entry.name, entry)
    else:
        leftover = leftovers.in_task_scheduler(entry)
    # Under another label, launchd would keep it loaded after its file had gone.
    return leftover if "label" in entry.settings else leftover._replace(pruned_as=entry.job)


def _work(command: Command, *, may_split: bool) -> dict[str, Command]:
    """The `command`, and the `only_if` that a shell line may begin with."""
    if isinstance(command, str) or len(command) != 3:
        return {"command": command}
    shell, flags, line = command
    if not (_SHELL.fullmatch(shell) and re.fullmatch("-l?c", flags)):
        return {"command": command}
    guarded = split_guarded(line) if may_split else None
    is_ours = (shell, flags) == ("/bin/sh", "-c")
    return {
        key: as_plain_sh(text) if is_ours else (shell, flags, text)
        for key, text in (guarded._asdict() if guarded else {"command": line}).items()
    }


def _calls_claude(command: Command) -> bool:
    return bool(_CLAUDE.search(command if isinstance(command, str) else " ".join(command)))


def _fields(entry: Entry, reading: Reading, notes: list[str]) -> dict[str, Any]:
    if not reading.command:
        raise Untranslatable("It has no single command that could be read.")
    lost = reading.lost
    if reading.wakes:
        fields = schedule_keys(reading.wakes)
        lost |= {"interval": duration(reading.interval)} if reading.interval else {}
    elif reading.interval:
        fields = interval_keys(reading.interval, notes)
    else:
        raise Untranslatable(reading.why_no_times)
    variables = dict(reading.variables)
    fields |= _work(reading.command, may_split="only_if" not in reading.keys)
    if "only_if" in fields:
        notes.append("Its leading test is now `only_if`: when that says no, the run is quiet.")
    fields |= {
        "workdir": portable_path(reading.workdir),
        "timeout": NO_DEADLINE,
    }
    if path := variables.pop("PATH", ""):
        fields["path"] = path
    fields |= {"env": variables} if variables else {}
    fields |= reading.keys
    if fields.get("wake") == ("at" in fields):
        del fields["wake"]
    if not entry.enabled and "timer state" not in entry.settings:
        fields["enabled"] = False
        notes.append("It was switched off, and stays so.")
    if entry.at_login:
        notes.append("Not carried over: it also started at login or boot.")
    notes += reading.notes
    notes += (
        f"Not carried over: {one_line(f'{name} ({value})', 200)}." for name, value in lost.items()
    )
    if _calls_claude(reading.command):
        notes.append(
            "As a `command`, claude runs with no fence, budget or receipt. For those, use `prompt`."
        )
    return fields
