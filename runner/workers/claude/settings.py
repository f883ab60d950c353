"""What the user's and the project's own Claude Code settings mean for the fence."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from runner.model.causes import Cause
from runner.model.verdict import Halt, fail
from runner.workers.claude.rules import rule_path

OWN_SKILL = "heartbeat"
"""The skill that teaches an agent this tool. It is for the user's sessions, not for jobs."""


class UserSettings(NamedTuple):
    home: Path
    folder: Path
    allow: list[str]
    deny: list[str]
    """Managed settings switch these off along with the allow rules, so we pass them on."""
    extra_folders: list[Path]
    variables: dict[str, Any]
    """Their `env` blocks, which outrank the variables that the CLI is started with."""
    skills: list[Path]
    commands: list[Path]
    has_plugins: bool
    has_console_key: bool
    sandboxes: list[tuple[Path, Path, Any]]
    """Each file, the folder that its paths start from, and its `sandbox` section."""

    @property
    def grants_more(self) -> bool:
        """Whether they would widen a fence that did not switch their grants off."""
        if self.allow or self.extra_folders:
            return True
        plugins = self.folder / "plugins"
        files = [skill / "SKILL.md" for skill in self.skills] + self.commands
        if self.has_plugins:
            files += [*plugins.glob("**/SKILL.md"), *plugins.glob("**/commands/**/*.md")]
        return any(b"allowed-tools" in file.read_bytes() for file in files if file.is_file())


def config_folder(environment: Mapping[str, str]) -> Path:
    home = Path(environment.get("USERPROFILE") or environment["HOME"])
    return Path(environment.get("CLAUDE_CONFIG_DIR") or home / ".claude")


def read_user_settings(workdir: Path, environment: Mapping[str, str]) -> UserSettings:
    home = Path(environment.get("USERPROFILE") or environment["HOME"])
    elsewhere, folder = environment.get("CLAUDE_CONFIG_DIR"), config_folder(environment)
    projects = _project_folders(workdir)
    account = _read((folder if elsewhere else home) / ".claude.json")
    allow, deny, extra_folders, has_plugins = [], [], [], False
    variables = _variables(account)
    sandboxes = []
    for file, root in _sources(folder, projects):
        settings = _read(file)
        sandboxes.append((file, root, settings.get("sandbox")))
        permissions = settings.get("permissions")
        allow += [_rooted(rule, root) for rule in _strings(permissions, "allow")]
        # They are passed on as arguments, where a leading dash would make one a flag.
        deny += [_rooted(rule, root) for rule in _strings(permissions, "deny") if rule[:1] != "-"]
        for extra in _strings(permissions, "additionalDirectories"):
            extra_folders.append(workdir / re.sub(r"^~(?=/|$)", lambda _: str(home), extra))
        variables |= _variables(settings)
        has_plugins = has_plugins or bool(settings.get("enabledPlugins"))
    places = [folder, *(project / ".claude" for project in projects)]
    skills = [skill.parent for place in places for skill in place.glob("skills/*/SKILL.md")]
    return UserSettings(
        home,
        folder,
        allow,
        deny,
        extra_folders,
        variables,
        skills=sorted(skill for skill in skills if skill.name != OWN_SKILL),
        commands=[file for place in places for file in place.glob("commands/**/*.md")],
        has_plugins=has_plugins,
        has_console_key=bool(account.get("primaryApiKey")),
        sandboxes=sandboxes,
    )


def _project_folders(workdir: Path) -> list[Path]:
    repository = next((above for above in workdir.parents if (above / ".git").exists()), None)
    return [workdir] if repository is None or (workdir / ".git").exists() else [workdir, repository]


def _sources(folder: Path, projects: list[Path]) -> Iterator[tuple[Path, Path]]:
    """Each settings file, with the folder that its `/path` rules start from."""
    yield folder / "settings.json", folder
    for project in projects:
        for name in ("settings.json", "settings.local.json"):
            yield project / ".claude" / name, project


def _read(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(path.read_bytes().strip() or b"{}")
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        text = f"cannot read {path} ({error}), so its rules cannot be kept"
        raise Halt(fail(Cause.SETTINGS, text, "fix it")) from None
    return settings if isinstance(settings, dict) else {}


def _strings(section: object, key: str) -> list[str]:
    values = section.get(key) if isinstance(section, dict) else None
    return [value for value in values if isinstance(value, str)] if isinstance(values, list) else []


def _variables(settings: dict[str, Any]) -> dict[str, Any]:
    return dict(settings["env"]) if isinstance(settings.get("env"), dict) else {}


def _rooted(rule: str, root: Path) -> str:
    return re.sub(r"^(Read|Edit)\(/(?!/)", lambda start: f"{start[1]}({rule_path(root)}/", rule)
