"""Stacks a job's layers for one machine, and leaves out what its kind of job has no use for."""

from collections.abc import Iterable, Iterator
from typing import Any

from reconciler.config.config import Machine
from reconciler.config.layers import Layer, Setting
from reconciler.config.problems import LineProblem
from reconciler.config.values.names import SYSTEMS
from runner.model import WorkerKind
from runner.model.keys import JOB_KEYS, WHAT, WHEN, Combine

_HOME_NETWORKS = ("", "local", "lan", "home", "localdomain")
_REMOVE = "Remove it."
_FOR_CODEX = {
    **dict.fromkeys(
        ("allow", "deny", "permission_mode", "sandbox", "network"),
        "Remove it: Codex may run any command, always in a sandbox with no network.",
    ),
    **dict.fromkeys(
        ("budget", "max_turns"), "Remove it: Codex takes no such cap, so `timeout` bounds a run."
    ),
}


def matches(name: str, machine: Machine) -> bool:
    if name in SYSTEMS:
        return name == machine.system
    wanted, _, wanted_domain = name.partition(".")
    host, _, domain = machine.host.lower().partition(".")
    # A laptop's domain changes with the network, but web.test and web.live are two machines.
    return wanted == host and (
        wanted_domain == domain or wanted_domain in _HOME_NETWORKS or domain in _HOME_NETWORKS
    )


def overrides_of(layer: Layer) -> dict[str, Layer]:
    setting = layer.settings.get("overrides")
    return setting.value if setting else {}


def matching(overrides: Iterable[str], machine: Machine) -> list[str]:
    """Those for this machine. A later one beats an earlier."""
    names = [name for name in overrides if matches(name, machine)]
    return sorted(names, key=lambda name: (name not in SYSTEMS, len(name)))


def _with_overrides(layer: Layer, machine: Machine) -> list[Layer]:
    overrides = overrides_of(layer)
    return [layer, *(overrides[name] for name in matching(overrides, machine))]


class Merged:
    """The settings in effect for one job on one machine."""

    def __init__(self, defaults: Layer, job: Layer, machine: Machine) -> None:
        self.settings: dict[str, Setting] = {}
        self.broken: set[str] = set()
        self.added_up: dict[str, list[Setting]] = {}
        self.misfits: list[LineProblem] = []
        self._ranks: dict[str, int] = {}
        inherited = _with_overrides(defaults, machine)
        self._job_rank = len(inherited)
        for rank, layer in enumerate(inherited + _with_overrides(job, machine)):
            self._add(layer, rank)
        self._drop_misfits()

    def get(self, key: str) -> Any:
        setting = self.settings.get(key)
        return setting.value if setting else None

    def all(self, key: str) -> list[Setting]:
        """The setting in effect, or each layer's for a key that adds up."""
        return self.added_up.get(key, [self.settings[key]]) if key in self.settings else []

    @property
    def worker(self) -> WorkerKind | None:
        """None where an error leaves it open."""
        if self.get("command"):
            return WorkerKind.COMMAND
        if "command" in self.broken or "tmux" in self.broken:
            return None
        if self.get("tmux"):
            return WorkerKind.TMUX
        has_task = any(key in self.settings for key in WHAT)
        return WorkerKind(self._agent) if has_task and "agent" not in self.broken else None

    @property
    def _agent(self) -> str:
        return self.get("agent") or WorkerKind.CLAUDE

    def _add(self, layer: Layer, rank: int) -> None:
        named = layer.settings.keys() | layer.broken
        for group in (WHEN, WHAT):
            # A job's own `after` says when it runs, in place of a schedule from `defaults`.
            follows = group is WHEN and rank == self._job_rank and "after" in named
            if follows or not named.isdisjoint(group):
                self.broken.difference_update(group)
                for key in group:
                    self.settings.pop(key, None)
        if "agent" in layer.settings and layer.settings["agent"].value != self._agent:
            # It names a model of the other agent's.
            self.settings.pop("model", None)
        for key in layer.broken:
            self.settings.pop(key, None)
        self.broken |= layer.broken
        for key, setting in layer.settings.items():
            combine = JOB_KEYS[key].combine
            if combine is Combine.ADD_UP:
                self.added_up.setdefault(key, []).append(setting)
            elif combine is Combine.BY_NAME and key in self.settings:
                setting = setting._replace(value=self.settings[key].value | setting.value)
            self.settings[key], self._ranks[key] = setting, rank

    def _drop_misfits(self) -> None:
        for key, cause, reason, fix in list(self._misfits()):
            setting, rank = self.settings.pop(key), self._ranks[key]
            # What a lower layer meant for another kind of job is no mistake.
            if rank >= max(self._job_rank, self._ranks.get(cause, 0)):
                self.misfits.append(setting.refused(reason, fix))

    def _misfits(self) -> Iterator[tuple[str, str, str, str]]:
        """Each key that does not apply, the key that rules it out, the reason and the fix."""
        if self.get("after") and self.settings.keys().isdisjoint(WHEN):
            for key in ("days", "jitter", "catch_up", "wake"):
                if key in self.settings and self.broken.isdisjoint(WHEN):
                    yield key, "after", "is for a job with a schedule", "Remove it, or add one."
        for when in ("cron", "once"):
            if self.get("days") and when in self.settings:
                fix = "Use cron's fifth field." if when == "cron" else "Remove `days`."
                yield "days", when, f"cannot go with `{when}`", fix
        if worker := self.worker:
            yield from self._not_for(worker)

    def _not_for(self, worker: WorkerKind) -> Iterator[tuple[str, str, str, str]]:
        reason = f"does not apply to a `{worker}` job, which starts no agent"
        for key in self.settings:
            if worker in JOB_KEYS[key].workers:
                continue
            if key == "receipt":
                cause = next((what for what in WHAT if what in self.settings), "tmux")
                yield key, cause, "is for `command` jobs", "Remove it: an agent always owes one."
            elif worker is WorkerKind.CODEX:
                yield key, "agent", "does not apply to `agent: codex`", _FOR_CODEX.get(key, _REMOVE)
            elif key == "codex" and worker is WorkerKind.CLAUDE:
                yield key, "agent", "is for `agent: codex`", "Add that, or remove it."
            else:
                yield key, worker, reason, _REMOVE
        if worker in (WorkerKind.COMMAND, WorkerKind.TMUX) and self.get("memory") == "transcript":
            yield "memory", worker, reason, "Write `memory: checkpoint`."
        if worker is not WorkerKind.COMMAND:
            return
        if self.get("tmux"):
            fix = "Give it a `prompt`, or remove `tmux`."
            yield "tmux", worker, "cannot go with `command`", fix
        if self.get("receipt") != "required" and "receipt" not in self.broken:
            for key, value in (("memory", "checkpoint"), ("continuation", "agent")):
                if self.get(key) == value:
                    yield key, worker, "needs a receipt to read", "Add `receipt: required`."
