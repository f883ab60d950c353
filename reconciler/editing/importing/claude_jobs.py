"""claude-jobs' jobs. Where `job.json` differs from what really runs, what runs is imported."""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from reconciler.config.paths import portable_path
from reconciler.editing.importing.claude_jobs_entries import OldEntry, entries_by_job
from reconciler.editing.importing.claude_jobs_runner import read_runner
from reconciler.editing.importing.found import Found, Untranslatable
from reconciler.editing.importing.times import schedule_keys
from reconciler.words import listed, short_path
from renderers.entry import Pattern
from runner.model import Budget, Job, dollars, duration, one_line
from runner.process import as_plain_sh

SOURCE = "claude-jobs"
_TEXTS = (
    "task",
    "workdir",
    "claudeBin",
    "permissionMode",
    "model",
    "precheck",
    "notify",
    "path",
    "home",
)
_PLAYBOOK = re.compile(r"Run the skill at (.+) for today's session")
_FILLER = "Describe the task here"


def root() -> Path:
    return Path(os.environ.get("CLAUDE_JOBS_HOME") or Path.home() / ".claude-jobs").absolute()


def claude_jobs(crontab: bytes, unread: Collection[str]) -> Iterator[Found]:
    """`unread` are the schedulers that could not be asked."""
    entries = entries_by_job(crontab)
    declared = {path.parent.name for path in root().glob("jobs/*/job.json")}
    for name in sorted(declared | entries.keys()):
        old = entries.get(name, [])
        found = Found(name, SOURCE, name, [entry.leftover for entry in old])
        try:
            if name not in declared:
                raise Untranslatable(f"It has an entry, but no job in {short_path(str(root()))}.")
            found.fields = _fields(root() / "jobs" / name, old, unread, found.notes)
        except Untranslatable as error:
            found.obstacle = str(error)
        yield found


def _fields(
    folder: Path, old: Sequence[OldEntry], unread: Collection[str], notes: list[str]
) -> dict[str, Any]:
    job, variables = _settings(folder, notes)
    installed = [entry for entry in old if entry.is_installed]
    fields = _when(job, installed, notes)
    if not installed and job.get("scheduler") not in unread:
        fields["enabled"] = False
        notes.append("It was not installed, so it stays switched off. To run it, remove `enabled`.")
    if jitter := _number(job, "jitter", 86400 * 7):
        fields["jitter"] = duration(jitter)
        notes.append(
            f"It starts up to {fields['jitter']} late, as before. For no delay, remove `jitter`."
        )
    fields["prompt"] = _prompt(folder, job, notes)
    fields["workdir"] = portable_path(job["workdir"])
    playbook = _PLAYBOOK.search(fields["prompt"])
    if playbook and not Path(playbook[1]).is_relative_to(job["workdir"]):
        fields["read"] = [portable_path(playbook[1])]
    fields |= _programs(job, notes) | ({"env": variables} if variables else {})
    optional = {"model": "model", "precheck": "precheck", "notify_command": "notify"}
    fields |= {key: job[name] for key, name in optional.items() if job[name].strip()}
    for key in fields.keys() & {"precheck", "notify_command"}:
        fields[key] = as_plain_sh(fields[key])
    if "notify_command" in fields:
        fields["notify_on"] = "always"
    if "precheck" in fields:
        notes.append("`precheck` now runs in `workdir`. Check any relative path in it.")
    if (mode := job["permissionMode"] or "bypassPermissions") != "dontAsk":
        fields["permission_mode"] = mode
        notes.append(
            f"`permission_mode: {mode}` is kept, so the job has NO FENCE. "
            "To fence it, remove that line and list its commands in `allow`."
        )
    limits = Job._field_defaults
    notes.append(
        f"A run had no limits. It now gets {duration(limits['timeout'])}, {limits['max_turns']} "
        f"turns and {dollars(Budget().run)}; see `timeout`, `max_turns` and `budget`."
    )
    return fields


def _settings(folder: Path, notes: list[str]) -> tuple[dict[str, Any], dict[str, str]]:
    try:
        job = json.loads(_text(folder / "job.json") or "")
    except (ValueError, RecursionError):
        job = None
    if not isinstance(job, dict) or not all(isinstance(job.get(key, ""), str) for key in _TEXTS):
        raise Untranslatable(f"{short_path(str(folder / 'job.json'))} is empty or damaged.")
    job = dict.fromkeys(_TEXTS, "") | job
    runner = read_runner(_text(folder / "run.sh") or "")
    if edited := [
        key for key, value in runner.settings.items() if str(job.get(key, value)) != value
    ]:
        notes.append(f"run.sh differs from job.json in {listed(edited)}; run.sh is followed.")
    notes += (f"Not carried over from run.sh: `{one_line(line, 120)}`" for line in runner.edits)
    job |= runner.settings
    if not job["workdir"]:
        raise Untranslatable("Its job.json names no workdir.")
    old_home, home = job["home"].rstrip("/"), str(Path.home())
    if old_home and old_home != home and not os.path.isdir(old_home):
        notes.append(f"Its paths under {old_home} now point into your home folder.")
        for key in ("workdir", "claudeBin", "path", "precheck", "notify"):
            job[key] = _rehomed(job[key], old_home)
        job["moved from"] = old_home
    return job, runner.variables


def _rehomed(text: str, old_home: str) -> str:
    return re.sub(rf"(?<![\w/.-]){re.escape(old_home)}(?![\w.-])", lambda _: str(Path.home()), text)


def _when(job: dict[str, Any], installed: Sequence[OldEntry], notes: list[str]) -> dict[str, Any]:
    declared = schedule_keys([Pattern((_number(job, "minute", 59),), (_number(job, "hour", 23),))])
    if not installed:
        return declared
    entry = min(installed, key=lambda each: each.leftover.scheduler != job.get("scheduler"))
    scheduler = entry.leftover.scheduler
    if not entry.wakes:
        raise Untranslatable(f"Its entry in {scheduler} has times that could not be read.")
    live = schedule_keys(entry.wakes) | ({"timezone": entry.timezone} if entry.timezone else {})
    if live != declared:
        notes.append(
            f"job.json says daily at {declared['at']}; its entry in {scheduler} is followed."
        )
    if installed[1:]:
        places = listed(each.leftover.scheduler for each in installed)
        notes.append(f"It was installed in {places}, and now runs once.")
    return live


def _number(job: dict[str, Any], key: str, most: int) -> int:
    text = str(job.get(key, 0 if key == "jitter" else None))
    if not re.fullmatch("[0-9]{1,9}", text) or int(text) > most:
        raise Untranslatable(f"Its `{key}` is not a number from 0 to {most:,}.")
    return int(text)


def _prompt(folder: Path, job: dict[str, Any], notes: list[str]) -> str:
    """All of it, since the standard rules in it cannot be told from the user's own."""
    text = (_text(folder / "prompt.md") or "").strip()
    if not text:
        text = job["task"].strip()
        notes.append("Its prompt.md is missing or empty, so the prompt is the task from job.json.")
    if not text or text.startswith(_FILLER):
        raise Untranslatable("It was never given a task.")
    file = f"/state/{folder.name}-summary.md"
    places = (job.get("summary"), f"{root()}{file}", f"{job['home']}/.claude-jobs{file}")
    summary = "|".join(re.escape(str(place)) for place in places if place)
    text = re.sub(rf"(`?)(?:{summary})\1", "the `summary` in your receipt", text)
    if old_home := job.get("moved from"):
        text = _rehomed(text, old_home)
    return re.sub(r"(?m)[ \t\r]+$", "", text) + "\n" * ("\n" in text)


def _programs(job: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    """Only what `apply` would not record from this shell anyway."""
    fields: dict[str, Any] = {}
    folders = (folder for folder in job["path"].split(":") if os.path.isabs(folder))
    known = os.get_exec_path()
    if extra := [
        portable_path(f) for f in dict.fromkeys(folders) if f not in known and os.path.isdir(f)
    ]:
        fields["path"] = [*extra, "$PATH"]
    claude = job["claudeBin"]
    if claude not in ("", "claude", shutil.which("claude")):
        if os.path.isabs(claude) and not os.path.exists(claude):
            notes.append(f"{claude} is gone, so the `claude` on your PATH is used.")
        else:
            fields["claude"] = portable_path(claude)
    return fields


def _text(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8")
    except FileNotFoundError:
        return None
    except (OSError, UnicodeError) as error:
        raise Untranslatable(f"{short_path(str(path))} cannot be read: {error}.") from None
