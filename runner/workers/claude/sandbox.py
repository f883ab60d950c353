"""The fence as Claude Code's own sandbox, which the user's settings must not widen."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from runner.model.causes import Cause
from runner.model.job import Job
from runner.model.verdict import Halt, fail
from runner.process.run import Run
from runner.workers.claude.fence import OWN_FOLDER, Fence, reach_of
from runner.workers.claude.places import pattern_of
from runner.workers.claude.settings import UserSettings
from runner.workers.paths import located
from runner.workers.sandbox.bounds import Bounds, matching, outermost, within
from runner.workers.sandbox.repository import repository_of
from runner.workers.sandbox.system import why_not_in
from runner.workers.sandbox.tools import tools_in
from runner.workers.scratch import beside_scratch

_SIGN_IN = ("CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
_ADDED_TO_OURS = (
    "excludedCommands",
    *("network.allowUnixSockets", "network.allowMachLookup"),
    *("network.httpProxyPort", "network.socksProxyPort"),
)
"""No setting of ours takes these back."""
_IN_THE_WORKDIR = """
    .bashrc .bash_profile .profile .zshrc .zprofile .gitconfig .gitmodules .ripgreprc .mcp.json
    .idea .vscode .claude/.cc-writes .claude/settings.json .claude/settings.local.json
    .claude/commands .claude/agents .claude/skills .claude/hooks .claude/launch.json
    .claude/workflows .claude/routines .claude/output-styles .claude/scheduled_tasks.json
    .claude/loop.md
"""
_IN_GITS_FOLDER = """
    NOTES_MERGE_WORKTREE config.worktree commondir glab-cli lfs remotes branches worktrees modules
    hooks config.lock objects/info/alternates
"""


def bounds_of(run: Run, fence: Fence, user: UserSettings) -> Bounds:
    workdir, home = fence.spelling.workdir, user.home.resolve()
    if problem := why_not_in(run.job.workdir, home):
        raise Halt(fail(Cause.SANDBOX, *problem))

    def places(rules: list[str], tool: str) -> list[Path]:
        patterns = filter(None, (pattern_of(rule, tool, workdir, home) for rule in rules))
        return [Path(os.path.realpath(path)) for path in matching(set(patterns), workdir)]

    repository, own = repository_of(workdir), beside_scratch(fence.scratch)
    writable = [workdir, *places([rule for rule in fence.allow if rule != OWN_FOLDER], "Edit")]
    readable = [own, *places(fence.allow, "Read"), *tools_in(home, fence.spelling.path, workdir)]
    read_only = [path for path in places(fence.deny, "Edit") if within(path, writable)]
    if repository:
        writable += repository.writable()
        readable += [repository.top, repository.shared]
        read_only += repository.read_only()
    elif reach_of(run.job).commands:
        # A repository of the agent's making would decide what a command that leaves runs.
        read_only.append(workdir / ".git")
    hidden = [path for path in places(fence.deny, "Read") if path.exists()]
    return Bounds(
        workdir,
        home,
        own,
        repository,
        readable=[path for path in outermost(readable) if not within(path, writable)],
        writable=sorted(set(writable)),
        read_only=outermost(read_only),
        hidden=outermost(hidden),
        withheld=list(_SIGN_IN),
    )


def way_out(bounds: Bounds) -> str:
    """The one command that Claude Code runs unconfined. It runs only what the guard has passed."""
    return f"/bin/sh {bounds.own / 'leave'}"


def sandbox_settings(job: Job, bounds: Bounds, user: UserSettings) -> dict[str, Any]:
    """It halts where the user's own settings would open more."""
    opened = _opened_by(user, bounds)
    # The rule that lets the agent fetch a page would open its host to commands too.
    fetched = re.findall(r"WebFetch\(domain:([^)]+)\)", " ".join(job.allow))
    return {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        "autoAllowBashIfSandboxed": False,
        "enableWeakerNestedSandbox": False,
        "enableWeakerNetworkIsolation": False,
        "allowAppleEvents": False,
        "excludedCommands": [f"{way_out(bounds)} *"] if reach_of(job).commands else [],
        "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in bounds.withheld]},
        "network": {
            "strictAllowlist": True,
            "allowManagedDomainsOnly": True,
            "allowedDomains": job.network,
            "deniedDomains": [host for host in fetched if host not in job.network],
            "allowAllUnixSockets": False,
            "allowLocalBinding": False,
        },
        "filesystem": {
            "disabled": False,
            "allowManagedReadPathsOnly": True,
            "denyRead": _names([bounds.home, *bounds.hidden, *_contents(opened, bounds)]),
            "allowRead": _names([*bounds.readable, *bounds.writable]),
            "allowWrite": _names(bounds.pinned),
            "denyWrite": _names([*bounds.read_only, *opened]),
        },
    }


def stand_ins(bounds: Bounds, user: UserSettings) -> Iterator[Path]:
    """What Claude Code itself keeps read-only, and makes if it is missing."""
    folders = [bounds.workdir, *user.extra_folders]
    if repository := bounds.repository:
        folders += [repository.top, repository.shared.parent]
        for name in ("info", "objects/info", "objects/info/commit-graphs", "lfs", "lfs/tmp"):
            yield repository.shared / name / ".claude-sandbox-noreplace"
        for folder in (repository.folder, repository.shared):
            yield from (folder / name for name in _IN_GITS_FOLDER.split())
    yield from (folder / name for folder in folders for name in _IN_THE_WORKDIR.split())


def limits_in_words(job: Job) -> list[str]:
    hosts = f"only {', '.join(job.network)}; any other host is a refusal" if job.network else "none"
    lines = [
        "Run any command. Each starts in this folder, in a sandbox: it writes only here and in "
        f"$TMPDIR, and the rest of the home folder is hidden. Network: {hosts}.",
        "Empty read-only files that git ignores are the sandbox's own: leave them.",
    ]
    if commands := reach_of(job).commands:
        lines.append(
            "These leave the sandbox, but only as a whole command with plain arguments and no "
            f"cd, pipe or &&: {', '.join(commands)}"
        )
    return lines


def _opened_by(user: UserSettings, bounds: Bounds) -> list[Path]:
    """What their settings make writable, for ours to shut again."""
    opened = [*user.extra_folders]
    for file, root, section in user.sandboxes:
        if name := next((name for name in _ADDED_TO_OURS if _setting(section, name)), None):
            text = f"`sandbox.{name}` in {file} would open this job's sandbox"
            fix = "move it to the settings of the projects that need it, or remove it"
            raise Halt(fail(Cause.SETTINGS, text, fix))
        for name in _setting(section, "filesystem.allowWrite") or ():
            opened.append(located(str(name), root, bounds.home))
    opened += filter(None, (pattern_of(r, "Edit", bounds.workdir, bounds.home) for r in user.allow))
    fixed = (Path(re.sub(r"[^/]*[*?].*", "", str(path))).resolve() for path in opened)
    opened = [path for path in fixed if not within(path, bounds.writable)]
    for path in opened:
        if any(path in each.parents for each in bounds.writable):
            text = f"your Claude settings let commands write in all of {path}, around the sandbox"
            fix = "narrow that `Edit` rule, `additionalDirectories` or `allowWrite` there"
            raise Halt(fail(Cause.SETTINGS, text, fix))
    return opened


def _contents(opened: list[Path], bounds: Bounds) -> Iterator[Path]:
    """Claude Code shows a folder that any settings make writable, but not what is denied in it."""
    for folder in opened:
        inside = sorted(folder.glob("*")) if folder.is_dir() else [folder]
        yield from (path for path in inside if not bounds.shows(path))


def _setting(section: Any, name: str) -> Any:
    with contextlib.suppress(LookupError, TypeError):
        for part in name.split("."):
            section = section[part]
        return section
    return None


def _names(paths: list[Path]) -> list[str]:
    return list(dict.fromkeys(map(str, paths)))
