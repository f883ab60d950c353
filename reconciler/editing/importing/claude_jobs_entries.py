"""claude-jobs' entries. It leaves them behind when a job moves, so all three places count."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from reconciler.editing.importing import leftovers
from reconciler.editing.importing.found import Leftover, Untranslatable
from reconciler.editing.importing.units import calendar_of
from renderers.cron import table
from renderers.entry import PREFIX, Pattern
from renderers.launchd import launchctl
from renderers.launchd.plist import read_plist
from renderers.launchd.scheduler import agents_folder
from renderers.systemd.files import unit_folder
from renderers.systemd.units import read_directives

_CRON_LINE = re.compile(rb"# claude-jobs:([a-z0-9-]+)|claude-jobs/jobs/([a-z0-9-]+)/run\.sh")


class OldEntry(NamedTuple):
    leftover: Leftover
    is_installed: bool
    wakes: tuple[Pattern, ...]
    """Empty if they could not be read."""
    timezone: str | None = None


def entries_by_job(crontab: bytes) -> dict[str, list[OldEntry]]:
    found = defaultdict[str, list[OldEntry]](list)
    for name, entry in (*_in_launchd(), *_in_systemd(), *_in_cron(crontab)):
        found[name].append(entry)
    return found


def _in_cron(crontab: bytes) -> Iterator[tuple[str, OldEntry]]:
    lines = defaultdict[str, list[bytes]](list)
    for line in crontab.split(b"\n"):
        if (found := _CRON_LINE.search(line)) and b"# [heartbeat-" not in line:
            lines[(found[1] or found[2]).decode()].append(line + b"\n")
    for name, texts in lines.items():
        labelled = b"".join(b"# heartbeat-old\n" + text for text in texts)
        if entry := table.parse(labelled).get("old"):
            leftover = leftovers.in_cron(f"claude-jobs:{name}", entry.enabled, b"".join(texts))
            yield name, OldEntry(leftover, entry.enabled, entry.wakes)


def _in_systemd() -> Iterator[tuple[str, OldEntry]]:
    """`init` writes the units, so only the link that enables a timer shows that it is in use."""
    folder = unit_folder()
    for timer in sorted(folder.glob("claude-jobs-*.timer")):
        name = timer.stem.removeprefix("claude-jobs-")
        if not any(os.path.lexists(wants / timer.name) for wants in folder.glob("*.wants")):
            continue
        paths = [timer, *sorted(folder.glob(f"{timer.name}.d/*.conf"))]
        files = {f"{PREFIX}{name}.timer{n:03}": path.read_bytes() for n, path in enumerate(paths)}
        times: tuple[tuple[Pattern, ...], str | None] = (), None
        with suppress(Untranslatable):
            times = calendar_of(read_directives(name, files))
        leftover = leftovers.in_systemd(timer.stem, True, (timer.name, f"{timer.stem}.service"))
        yield name, OldEntry(leftover, True, *times)


def _in_launchd() -> Iterator[tuple[str, OldEntry]]:
    for path in sorted(agents_folder().glob("com.claude-jobs.*.plist")):
        name, label = path.stem.removeprefix("com.claude-jobs."), path.stem
        entry = read_plist(name, path.read_bytes())
        is_loaded = not shutil.which("launchctl") or launchctl.describe(label) is not None
        yield name, OldEntry(leftovers.in_launchd(label, entry), is_loaded, entry.wakes)
