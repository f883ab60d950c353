"""Turns the settings in effect into a Job."""

import re
from collections.abc import Callable
from typing import Any

from reconciler.config.layers import Setting
from reconciler.config.merge import Merged
from reconciler.config.paths import Paths
from reconciler.config.problems import BadValue, Problems
from reconciler.config.rules import schedule_of
from runner.model import Budget, Job

PROTECTED_BY_DEFAULT = "lab"
SKILL_NAME = re.compile(r"/[\w:.-]+(?<!\.md)(?<!\.txt)(\s|$)")
_JOB_FIELDS = frozenset(Job._fields)


class Resolver:
    def __init__(self, folder: str, system: str, problems: Problems) -> None:
        self.folder = folder
        self.paths = Paths(system)
        self.problems = problems

    def beside_file(self, setting: Setting | None) -> str | None:
        found = self._each(setting, lambda text: self.paths.absolute(text, self.folder))
        return found[0] if found else None

    def job(self, name: str, merged: Merged, secrets: str | None) -> Job:
        fields = {key: each.value for key, each in merged.settings.items() if key in _JOB_FIELDS}
        schedule = schedule_of(merged)
        workdir = self.beside_file(merged.settings.get("workdir")) or self.folder
        fields.setdefault("wake", bool(schedule.at or schedule.once))
        fields.update(
            self._paths(merged, workdir),
            workdir=workdir,
            secrets=secrets,
            env=_values(merged.get("env")),
            budget=Budget(**_values(merged.get("budget"))),
            deny=tuple(dict.fromkeys(item for each in merged.all("deny") for item in each.value)),
        )
        return Job(name, schedule, **fields)

    def _paths(self, merged: Merged, workdir: str) -> dict[str, Any]:
        def absolute(text: str) -> str:
            return self.paths.absolute(text, workdir)

        def resolved(key: str, resolve: Callable[[str], Any] = absolute) -> tuple[Any, ...]:
            return self._each(merged.settings.get(key), resolve)

        fields: dict[str, Any] = {}
        for key in ("prompt_file", "checklist", "quiet_file"):
            fields[key] = next(iter(resolved(key)), None)
        if skill := merged.get("skill"):
            fields["skill"] = skill.strip()
            if not SKILL_NAME.match(fields["skill"]):
                fields["skill"], fields["playbook"] = None, next(iter(resolved("skill")), None)
        claude = resolved("claude", lambda text: self.paths.program(text, workdir))
        fields["claude"] = next(iter(claude), None)
        fields["read"] = resolved("read")
        fields["watch"] = resolved("watch", self.paths.pattern)
        lists = resolved("path", lambda text: self.paths.search_path(text, workdir))
        fields["path"] = tuple(folder for folders in lists for folder in folders)
        layers = merged.all("protect")
        protected = [folder for setting in layers for folder in self._each(setting, absolute)]
        if merged.kind == "agent" and all(setting.value for setting in layers):
            protected.insert(0, absolute(PROTECTED_BY_DEFAULT))
        fields["protect"] = tuple(dict.fromkeys(protected))
        return fields

    def _each(self, setting: Setting | None, resolve: Callable[[str], Any]) -> tuple[Any, ...]:
        if setting is None or not setting.value:
            return ()
        texts = (setting.value.strip(),) if isinstance(setting.value, str) else setting.value
        try:
            return tuple(map(resolve, texts))
        except BadValue as error:
            self.problems.add(setting.line, f"{setting} {error.reason}", error.fix)
            return ()


def _values(settings: dict[str, Setting] | None) -> dict[str, Any]:
    return {name: setting.value for name, setting in (settings or {}).items()}
