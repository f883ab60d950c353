"""Turns the settings in effect into a Job."""

from collections.abc import Callable
from itertools import chain
from typing import Any

from reconciler.config.layers import Setting
from reconciler.config.merge import Merged
from reconciler.config.paths import Paths
from reconciler.config.problems import BadValue, Problems
from reconciler.config.rules import SKILL_NAME, schedule_of
from runner.model import Budget, Job, WorkerKind
from runner.model.keys import JOB_KEYS, Combine, Key, Type

PROTECTED_BY_DEFAULT = "lab"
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
        schedule = schedule_of(merged)
        workdir = self.beside_file(merged.settings.get("workdir")) or self.folder
        fields = {
            key: self._value(JOB_KEYS[key], merged.all(key), workdir)
            for key in merged.settings
            if key in _JOB_FIELDS and key != "workdir"
        }
        fields.setdefault("wake", bool(schedule.at or schedule.once))
        if merged.worker is WorkerKind.COMMAND:
            fields.setdefault("pause_after", 0)  # its failures cost nothing
        fields["budget"] = Budget(**fields.get("budget", {}))
        if (skill := fields.get("skill")) and not SKILL_NAME.match(merged.get("skill").strip()):
            fields["skill"], fields["playbook"] = None, skill
        is_agent = merged.worker in JOB_KEYS["protect"].workers
        if is_agent and all(each.value for each in merged.all("protect")):
            lab = self.paths.absolute(PROTECTED_BY_DEFAULT, workdir)
            fields["protect"] = tuple(dict.fromkeys((lab, *fields.get("protect", ()))))
        return Job(name, schedule, workdir, secrets=secrets, **fields)

    def _value(self, key: Key, layers: list[Setting], workdir: str) -> Any:
        if key.combine is Combine.BY_NAME:
            return {name: setting.value for name, setting in layers[0].value.items()}
        values = [self._resolved(key.type, setting, workdir) for setting in layers]
        return tuple(dict.fromkeys(chain(*values))) if key.combine is Combine.ADD_UP else values[0]

    def _resolved(self, type: Type, setting: Setting, workdir: str) -> Any:
        def each(resolve: Callable[[str, str], Any]) -> tuple[Any, ...]:
            return self._each(setting, lambda text: resolve(text, workdir))

        match type:
            case Type.SKILL if SKILL_NAME.match(setting.value.strip()):
                return setting.value.strip()
            case Type.PATH | Type.SKILL:
                return next(iter(each(self.paths.absolute)), None)
            case Type.PROGRAM:
                return next(iter(each(self.paths.program)), None)
            case Type.PATHS:
                return each(self.paths.absolute)
            case Type.SEARCH_PATH:
                return tuple(chain(*each(self.paths.search_path)))
            case Type.GLOBS:
                return self._each(setting, self.paths.pattern)
        return setting.value

    def _each(self, setting: Setting | None, resolve: Callable[[str], Any]) -> tuple[Any, ...]:
        if setting is None or not setting.value:
            return ()
        texts = (setting.value.strip(),) if isinstance(setting.value, str) else setting.value
        try:
            return tuple(map(resolve, texts))
        except BadValue as error:
            self.problems.report(setting.refused(*error.problem))
            return ()
