"""What the agent may do: its tools, and the rules that no other settings can widen."""

import contextlib
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

import problems
import runner
from runner.model.applied import Applied
from runner.model.job import Job
from runner.model.record import Record
from runner.process.environment import search_path
from runner.store.applied import Listing, load_applied, load_index
from runner.store.files import Damaged
from runner.store.folder import JobFolder
from runner.workers.claude.places import pattern_of
from runner.workers.claude.private import IN_THE_HOME_FOLDER, STANDING, drawn_in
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
from runner.workers.claude.scripts import scripts_of
from runner.workers.claude.settings import UserSettings
from runner.workers.claude.spelling import Spelling
from runner.workers.scratch import scratch_of
from runner.workers.worker import Reach

DELETING = ("rm", "rmdir", "unlink", "shred", "git rm", "git clean", "find * -delete*")
DELETING_ON_WINDOWS = ("Remove-Item", "del", "erase", "rd", "ri")
_AGENT_FOLDERS = (".claude", ".agents/skills", ".codex")
OWN_FOLDER = "Edit(/**)"
_STARTED_AT_LOGIN = (
    ".config/systemd",
    ".config/autostart",
    "Library/LaunchAgents",
    "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup",
)
_CHARACTERS_FOR_OTHER_JOBS = 3000
"""Each path is spelled twice, and Windows allows a command line 32,767 characters."""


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


def reach_of(job: Job) -> Reach:
    commands = [command for item in job.allow if (command := command_of(item))]
    tools = [item for item in job.allow if not command_of(item) and item not in FILE_TOOLS]
    is_unfenced = job.permission_mode not in (None, "dontAsk")
    return Reach(commands, tools, _deletions(commands), is_unfenced)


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
    readable = _real([*job.read, *_own_reading(job), *user.skills, folder.run(record.id).changes])
    scratch = scratch_of(applied, record)
    editable = [*_real([job.checklist] if job.checklist else []), scratch]

    # The file tools already work in the workdir. As bare rules they would open the whole disk.
    granted = [item for item in job.allow if item not in FILE_TOOLS]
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
    refused = [way for way in deleting if way not in reach.deletions]
    listings = _listings(applied)
    others = _others(job.name, listings)
    secrets = _both_spellings(
        sorted({each.job.secrets or "" for each in (applied, *others)} - {""})
    )
    own_files = _own_files(applied, folder, user, workdir, listings)
    read_only = _both_spellings([*job.protect, *own_files])
    of_others = _run_by_others(others, workdir, editable)
    named = [*editable, *_named_in(granted, "Edit", spelling)]
    to_read = [*readable, *named, *_named_in(granted, "Read", spelling)]
    private = _private(applied, listings, user, [workdir, *to_read])
    unread = filter(_may_exist, _unnamed(private, [workdir, *to_read]))
    unedited = [path for path in private if any(f in path.parents for f in (workdir, *named))]
    standing = _standing(workdir, named)
    drawn = _unnamed(_within(workdir, drawn_in(workdir, user.home, user.folder)), named)
    deny = [
        *rules_for([*job.deny, *refused], shells),
        *user.deny,
        *path_rules("Edit", [*read_only, *of_others, *secrets]),
        *path_rules("Read", secrets),
        *_brief_rules("Read", unread, workdir),
        *_brief_rules("Edit", _unnamed(unedited, [workdir, *named]), workdir),
        *_brief_rules("Edit", [*standing, *drawn], workdir),
    ]
    extra_folders = _real(user.extra_folders)
    closing = path_rules("Read", _apart_from(extra_folders, [workdir, *readable, *editable]))
    if reach.has_shell:
        # An allowed `cp` or `mv` may write wherever Claude Code counts as a working folder.
        closing += path_rules("Edit", _apart_from(extra_folders, [workdir, *editable]))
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
    )


def _named_in(items: list[str], tool: str, spelling: Spelling) -> list[Path]:
    """A wildcard names nothing: `Edit(~/**)` is no leave to edit `~/.ssh`."""
    workdir, home, _ = spelling
    rules = (rule.replace("(./", "(", 1) for rule in rules_for(items, SHELLS))
    patterns = filter(None, (pattern_of(rule, tool, workdir, home) for rule in rules))
    return [Path(*(part for part in pattern.parts if part != "**")) for pattern in patterns]


def _private(
    applied: Applied, listings: dict[str, Listing], user: UserSettings, reachable: list[Path]
) -> list[Path]:
    """Those that the job reaches only because it reaches a folder above them."""
    home, own, state = _real([user.home, user.folder, applied.home])
    places = [home / name for name in IN_THE_HOME_FOLDER]
    places += [own / name for name in (".credentials.json", ".claude.json", "settings.json")]
    # An applied job holds whatever was written out in its `env`.
    folders = [state / "jobs", *(Path(listing.folder).parent for listing in listings.values())]
    places += [JobFolder(folder / "*").job for folder in _real(sorted(set(folders)))]
    places = [place for place in places if any(folder in place.parents for folder in reachable)]
    # A link, as into a folder of dotfiles, is shut at its far end.
    return list(dict.fromkeys(_real(places)))


def _unnamed(places: Iterable[Path], named: list[Path]) -> Iterator[Path]:
    """Each place, less what is named in it. To name a folder above it opens nothing."""
    for place in places:
        yield from _apart_from([place], [path for path in named if path.is_relative_to(place)])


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
            paths += _unnamed([workdir / name], named)
    return paths


def _within(workdir: Path, paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if workdir in path.parents]


def _brief_rules(tool: str, paths: Iterable[Path], workdir: Path) -> Iterator[str]:
    """There are many of these. As in a .gitignore, a folder's name stands for all in it."""
    for path in paths:
        is_inside = workdir in path.parents
        inside = rule_path(path).removeprefix(rule_path(workdir))
        yield f"{tool}({inside if is_inside else rule_path(path)})"


def _own_reading(job: Job) -> list[str]:
    if job.playbook is None:
        return []
    folder, name = os.path.split(job.playbook)
    return [folder if name == "SKILL.md" else job.playbook]


def _own_files(
    applied: Applied,
    folder: JobFolder,
    user: UserSettings,
    workdir: Path,
    listings: dict[str, Listing],
) -> Iterator[str | Path]:
    """What decides what runs next time, and so must never be the agent's to change."""
    yield applied.file
    yield from _run_by(applied, workdir)
    yield from (workdir / name for name in _AGENT_FOLDERS)
    yield from (skill for skill in _real(user.skills) if skill not in user.skills)
    yield from (workdir / "**" / name for name in ("heartbeats.yaml", ".claude"))
    folders = {folder.path, *(Path(listing.folder) for listing in listings.values())}
    yield from sorted({listing.file for listing in listings.values()})
    parents = {each.parent for each in folders if not workdir.is_relative_to(each.parent.resolve())}
    yield from sorted(parents | {each for each in folders if each.parent not in parents})
    ours = [Path(applied.home), user.folder, Path(sys.prefix)]
    ours += [Path(package.__file__ or "").parent for package in (runner, problems)]
    ours += [user.home / name for name in _STARTED_AT_LOGIN]
    yield from (path for path in ours if not workdir.is_relative_to(path.resolve()))


def _listings(applied: Applied) -> dict[str, Listing]:
    with contextlib.suppress(Damaged):
        return load_index(Path(applied.home)).jobs
    return {}


def _run_by(applied: Applied, workdir: Path) -> Iterator[str | Path]:
    job = applied.job
    yield from filter(None, (job.prompt_file, job.playbook, *scripts_of(job)))
    yield from _programs_within(applied, workdir)


def _others(name: str, listings: dict[str, Listing]) -> list[Applied]:
    others = []
    for other in listings.keys() - {name}:
        with contextlib.suppress(Damaged, OSError):
            others.append(load_applied(JobFolder(listings[other].folder)))
    return list(filter(None, others))


def _run_by_others(others: list[Applied], workdir: Path, editable: list[Path]) -> list[PurePath]:
    """Only what the agent could otherwise edit. Past a bound, similar paths share a pattern."""
    paths = {Path(path) for applied in others for path in _run_by(applied, workdir)}
    # A link is protected as well as what it leads to.
    places = {*_real(paths), *(_real([path.parent])[0] / path.name for path in paths)}
    reachable = [place for place in places if workdir in place.parents or place in editable]
    longest = max((len(str(place)) for place in reachable), default=1)
    return covering(reachable, min(_CHARACTERS_FOR_OTHER_JOBS // longest, 50), spared=editable)


def _programs_within(applied: Applied, workdir: Path) -> list[Path]:
    """What a bare name such as `check` finds, or could be made to find, within the workdir."""
    on_path = search_path(applied.job, applied.recorded.environment).split(os.pathsep)
    places = _real([*on_path, *applied.recorded.programs.values()])
    return [place for place in places if workdir in place.parents]


def _apart_from(folders: Iterable[Path], reachable: list[Path]) -> Iterator[Path]:
    """The parts that the job has no claim on. No rule can reopen a denied folder."""
    for folder in folders:
        # A rule on a link would hold for where it leads, which may be the workdir.
        if folder.is_symlink() or any(folder.is_relative_to(path) for path in reachable):
            continue
        if any(path.is_relative_to(folder) for path in reachable):
            with contextlib.suppress(OSError):
                yield from _apart_from(sorted(folder.iterdir()), reachable)
        else:
            yield folder


def _real(paths: Iterable[str | Path]) -> list[Path]:
    """An allow rule that is spelled through a link matches nothing."""
    return [Path(os.path.realpath(path)) for path in paths]


def _both_spellings(paths: list[str | Path]) -> list[Path]:
    return [*map(Path, paths), *_real(paths)]


def _unique(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))
