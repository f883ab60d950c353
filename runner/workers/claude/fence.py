"""What the agent may do: its tools, and the rules that no other settings can widen."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

from runner.model.applied import Applied
from runner.model.job import Job
from runner.model.record import Record
from runner.process.environment import search_path
from runner.store.folder import JobFolder
from runner.workers.claude.places import pattern_of
from runner.workers.claude.rules import (
    FILE_TOOLS,
    SHELLS,
    command_of,
    connector_of,
    covering,
    path_rules,
    rule_path,
    rules_for,
    tool_of,
)
from runner.workers.claude.settings import UserSettings
from runner.workers.claude.spelling import Spelling
from runner.workers.kept import (
    AT_ANY_DEPTH,
    listings_of,
    other_jobs,
    own_files,
    own_reading,
    private_places,
    run_by,
    secrets_files,
)
from runner.workers.paths import apart_from, real_paths, unnamed
from runner.workers.private import STANDING, drawn_in
from runner.workers.scratch import scratch_of
from runner.workers.worker import Reach

DELETING = ("rm", "rmdir", "unlink", "shred", "git rm", "git clean", "find * -delete*")
DELETING_ON_WINDOWS = ("Remove-Item", "del", "erase", "rd", "ri")
_SIGN_IN_FILES = (".credentials.json", ".claude.json", "settings.json")
OWN_FOLDER = "Edit(/**)"
_CHARACTERS_FOR_OTHER_JOBS = 3000
"""Each path is spelled twice, and Windows allows a command line 32,767 characters."""
_ONLY_READS = r"WebSearch|Skill.*|(Read|Glob|Grep)\(.*"
_COVERS_PUSH = r"(Bash\()?git( push)?([ :]\*)?\)?"


class Fence(NamedTuple):
    tools: list[str] | None
    """None leaves the choice to Claude Code."""
    allow: list[str]
    deny: list[str]
    closing: list[str]
    """Deny rules that take back the `additionalDirectories` of other settings."""
    connectors: list[str]
    spelling: Spelling
    standing: list[str]
    """The read-only instructions that the workdir has at its top."""
    scratch: Path
    leaving: list[str]
    """The forms of command that may leave its sandbox."""


def reach_of(job: Job) -> Reach:
    commands = [command for item in job.allow if (command := command_of(item))]
    tools = [item for item in job.allow if not command_of(item) and item not in FILE_TOOLS]
    is_unfenced = job.permission_mode not in (None, "dontAsk")
    return Reach(
        commands,
        tools,
        _deletions(commands),
        is_unfenced,
        job.sandbox,
        acting_tools=[tool for tool in tools if not re.fullmatch(_ONLY_READS, tool)],
        denies_push=any(re.fullmatch(_COVERS_PUSH, rule) for rule in job.deny),
    )


def _deletions(allowed: list[str]) -> list[str]:
    """The ways of deleting among them. `rm` stands for its kin in PowerShell too."""
    commands = [f"{command.replace(':*', ' *')} " for command in allowed]
    named = [
        way
        for way in (*DELETING, *DELETING_ON_WINDOWS)
        if any(command.startswith(f"{way} ") for command in commands)
    ]
    return [*named, *DELETING_ON_WINDOWS] if {"rm", "Remove-Item"} & set(named) else named


def build_fence(applied: Applied, folder: JobFolder, record: Record, user: UserSettings) -> Fence:
    job, reach, on_windows = applied.job, reach_of(applied.job), sys.platform == "win32"
    shells = SHELLS if on_windows else SHELLS[:1]
    workdir = Path(job.workdir).resolve()
    readable = real_paths(
        [*job.read, *own_reading(job), *user.skills, folder.run(record.id).changes]
    )
    scratch = scratch_of(applied, record)
    editable = [*real_paths([job.checklist] if job.checklist else []), scratch]

    # The file tools already work in the workdir. As bare rules they would open the whole disk.
    granted = [item for item in job.allow if item not in FILE_TOOLS]
    leaving = []
    if job.sandbox:
        leaving = list(filter(None, map(command_of, rules_for(granted, shells))))
        granted = [*(item for item in granted if not command_of(item)), *shells]
    extra_tools = [tool for tool in map(tool_of, granted) if tool and not tool.startswith("mcp__")]
    skills = ["Skill"] if job.skill or user.skills or user.has_plugins else []
    tools = [*FILE_TOOLS, *(shells if reach.has_shell else ()), *skills, *extra_tools]
    spelling = Spelling(workdir, user.home, search_path(job, applied.recorded.environment))
    allow = [
        OWN_FOLDER,
        *skills,
        *path_rules("Read", [*readable, *editable]),
        *path_rules("Edit", editable),
        *rules_for([*granted, *spelling.rules(granted)], shells),
    ]

    deleting = [*DELETING, *(DELETING_ON_WINDOWS if on_windows else ())]
    refused = [way for way in deleting if way not in reach.deletions and not job.sandbox]
    listings = listings_of(applied)
    others = other_jobs(job.name, listings)
    secrets = _both_spellings([*secrets_files([applied, *others])])
    own = [*own_files(applied, folder, listings, user.home, user.folder)]
    own += (skill for skill in real_paths(user.skills) if skill not in user.skills)
    own += (workdir / "**" / name for name in AT_ANY_DEPTH)
    read_only = _both_spellings([*job.protect, *own])
    of_others = _run_by_others(others, workdir, editable)
    named = [*editable, *_named_in(granted, "Edit", spelling)]
    to_read = [*readable, *named, *_named_in(granted, "Read", spelling)]
    sign_in = [user.folder.resolve() / name for name in _SIGN_IN_FILES]
    private = private_places(applied, listings, user.home, sign_in, [workdir, *to_read])
    unread = filter(_may_exist, unnamed(private, [workdir, *to_read]))
    unedited = [path for path in private if any(f in path.parents for f in (workdir, *named))]
    standing = _standing(workdir, named)
    drawn = unnamed(_within(workdir, drawn_in(workdir, user.home, user.folder)), named)
    deny = [
        *rules_for([*job.deny, *refused], shells),
        *user.deny,
        *path_rules("Edit", [*read_only, *of_others, *secrets]),
        *path_rules("Read", secrets),
        *_brief_rules("Read", unread, workdir),
        *_brief_rules("Edit", unnamed(unedited, [workdir, *named]), workdir),
        *_brief_rules("Edit", [*standing, *drawn], workdir),
    ]
    extra_folders = real_paths(user.extra_folders)
    closing = path_rules("Read", apart_from(extra_folders, [workdir, *readable, *editable]))
    if reach.has_shell:
        # An allowed `cp` or `mv` may write wherever Claude Code counts as a working folder.
        closing += path_rules("Edit", apart_from(extra_folders, [workdir, *editable]))
    at_the_top = (path.name for path in standing if path.suffix == ".md")
    return Fence(
        tools=None if reach.is_unfenced else _unique(tools),
        allow=_unique(allow),
        deny=_unique(deny),
        closing=_unique(closing),
        connectors=_unique(name for name in map(connector_of, job.allow) if name),
        spelling=spelling,
        standing=[name for name in at_the_top if (workdir / name).exists()],
        scratch=scratch,
        leaving=leaving,
    )


def _named_in(items: list[str], tool: str, spelling: Spelling) -> list[Path]:
    """A wildcard names nothing: `Edit(~/**)` is no leave to edit `~/.ssh`."""
    workdir, home, _ = spelling
    rules = (rule.replace("(./", "(", 1) for rule in rules_for(items, SHELLS))
    patterns = filter(None, (pattern_of(rule, tool, workdir, home) for rule in rules))
    return [Path(*(part for part in pattern.parts if part != "**")) for pattern in patterns]


def _may_exist(path: Path) -> bool:
    return "*" in path.parts or os.path.lexists(path)


def _standing(workdir: Path, named: list[Path]) -> list[Path]:
    """No rule reopens part of a pattern, so naming one such file leaves only the top one shut."""
    paths = []
    for name in STANDING:
        if not any(
            f"/{name}/" in f"{path.as_posix()}/" for path in named if workdir in path.parents
        ):
            paths.append(workdir / "**" / name)
        else:
            paths += unnamed([workdir / name], named)
    return paths


def _within(workdir: Path, paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if workdir in path.parents]


def _brief_rules(tool: str, paths: Iterable[Path], workdir: Path) -> Iterator[str]:
    """There are many of these. As in a .gitignore, a folder's name stands for all in it."""
    for path in paths:
        is_inside = workdir in path.parents
        inside = rule_path(path).removeprefix(rule_path(workdir))
        yield f"{tool}({inside if is_inside else rule_path(path)})"


def _run_by_others(others: list[Applied], workdir: Path, editable: list[Path]) -> list[PurePath]:
    """Only what the agent could otherwise edit. Past a bound, similar paths share a pattern."""
    paths = {Path(path) for applied in others for path in run_by(applied, workdir)}
    # A link is protected as well as what it leads to.
    places = {*real_paths(paths), *(real_paths([path.parent])[0] / path.name for path in paths)}
    reachable = [place for place in places if workdir in place.parents or place in editable]
    longest = max((len(str(place)) for place in reachable), default=1)
    return covering(reachable, min(_CHARACTERS_FOR_OTHER_JOBS // longest, 50), spared=editable)


def _both_spellings(paths: list[str | Path]) -> list[Path]:
    return [*map(Path, paths), *real_paths(paths)]


def _unique(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))
