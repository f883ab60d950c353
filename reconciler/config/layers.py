"""Reads one mapping of keys, such as a job or `defaults`, into a layer of settings."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from reconciler.config import shapes
from reconciler.config.document import Node
from reconciler.config.guess import guess
from reconciler.config.problems import BadValue, LineProblem, Problems, at_line, choose_one, short
from reconciler.config.values import names
from runner.model import Job, Schedule, masked_command
from runner.model.keys import (
    BUDGET_KEYS,
    CHAT_KEYS,
    JOB_KEYS,
    OVERRIDE_KEYS,
    SHARED_BUDGET_KEYS,
    WHAT,
    WHEN,
    Key,
    Type,
)

_UNSET = Job._field_defaults | Schedule._field_defaults
_VARIABLE = Key(Type.VARIABLE, "", private=True)
_GO_TOGETHER = ({"every", "at"}, {"checklist", "prompt"})


class Setting(NamedTuple):
    key: str
    value: Any
    """For `env` and `budget`, the settings inside, by name."""
    line: int
    node: Node | None
    """None where messages must not show the value."""

    def __str__(self) -> str:
        written = _written(self.node) if self.node else ""
        return f"`{short(self.key)}: {short(written)}`" if written else f"`{short(self.key)}`"

    def refused(self, cause: str, fix: str, flag_fix: str = "") -> LineProblem:
        return at_line(self.line, f"{self} {cause}", fix, flag_fix)


class Layer(NamedTuple):
    settings: dict[str, Setting]
    broken: set[str]
    """Keys that are there but could not be read, so that nothing reports them missing."""


def _written(node: Node) -> str:
    if isinstance(node.value, list):
        shown = (item.value if isinstance(item.value, str) else "..." for item in node.value[:30])
        return f"[{', '.join(masked_command(tuple(shown)))}]"
    return str(masked_command(node.value.strip())) if isinstance(node.value, str) else ""


class Reader:
    def __init__(self, problems: Problems) -> None:
        self.problems = problems

    def job(self, owner: Setting, node: Node, table: Mapping[str, Key] = JOB_KEYS) -> Layer:
        layer = self.layer(owner, node, table, example="every: 1h")
        for group in (WHEN, WHAT):
            chosen = [setting for key, setting in layer.settings.items() if key in group]
            if len(chosen) > 1 and {setting.key for setting in chosen} not in _GO_TOGETHER:
                message = " and ".join(map(str, chosen)) + " cannot go together"
                self.problems.report(choose_one(chosen[-1].line, message, "Keep", group))
                for setting in chosen:
                    del layer.settings[setting.key]
                    layer.broken.add(setting.key)
        return layer

    def layer(self, owner: Setting, node: Node, table: Mapping[str, Key], example: str) -> Layer:
        pairs = self.mapping(owner, node, example)
        layer = Layer({}, set(table) if pairs is None else set())
        for name, value in (pairs or {}).items():
            line = node.keys[name].line
            if name not in table:
                meant, fix = guess(name, table)
                self.problems.add(line, f"`{_key_only(name)}` is not a key here", fix)
                layer.broken.update(meant)
            elif setting := self.setting(name, table[name], value, line):
                layer.settings[name] = setting
            else:
                layer.broken.add(name)
        return layer

    def mapping(self, owner: Setting, node: Node, example: str) -> dict[str, Node] | None:
        if isinstance(node.value, dict):
            return node.value
        if node.value is not None:
            kind = "is a list" if isinstance(node.value, list) else "is one value"
            reason = "has nothing under it" if node.value == "" else f"{kind}, not a mapping"
            fix = f"Indent `key: value` lines under it, such as `{example}`, with no dashes."
            self.problems.report(owner.refused(reason, fix))
        return None

    def setting(self, name: str, key: Key, node: Node, line: int) -> Setting | None:
        shown = None if key.private else node
        if (shape := shapes.shape_of(key)) is None:
            return self.nested(Setting(name, None, line, shown), key, node)
        if key.optional and node.plain and node.value in ("none", "None", "NONE"):
            return Setting(name, _UNSET[name], line, node)
        try:
            return Setting(name, shape.read(node), line, shown)
        except BadValue as error:
            self.refuse(Setting(name, None, line, shown), error)
        except shapes.BadItems as bad:
            for item, reason in bad.errors:
                self.refuse(Setting(name, None, item.line, shown and item), reason)
        except shapes.Reported:
            pass
        return None

    def refuse(self, setting: Setting, error: BadValue) -> None:
        self.problems.report(setting.refused(*error.problem, error.flag_fix))

    def name(self, key: Node, kind: str, read: Callable[[str], str]) -> str | None:
        try:
            return read(str(key.value))
        except BadValue as error:
            cause, fix = error.problem
            self.problems.add(key.line, f"the {kind} `{_key_only(str(key.value))}` {cause}", fix)
        return None

    def nested(self, owner: Setting, key: Key, node: Node) -> Setting | None:
        if key.type is Type.CHAT:
            return owner._replace(value=self.layer(owner, node, CHAT_KEYS, "telegram: ${TELEGRAM}"))
        if key.type is Type.SHARED_BUDGET:
            return owner._replace(value=self.layer(owner, node, SHARED_BUDGET_KEYS, "day: 10"))
        readers = {Type.ENV: self.env, Type.BUDGET: self.budget, Type.OVERRIDES: self.overrides}
        read = readers.get(key.type)
        return owner._replace(value=read(owner, node) if read else node)

    def env(self, owner: Setting, node: Node) -> dict[str, Setting]:
        found = {}
        for name, value in (self.mapping(owner, node, "NAME: value") or {}).items():
            key = node.keys[name]
            if self.name(key, "variable", names.variable) and (
                setting := self.setting(f"env.{name}", _VARIABLE, value, key.line)
            ):
                found[name] = setting
        return found

    def budget(self, owner: Setting, node: Node) -> dict[str, Setting]:
        if node.value in ("none", "unlimited"):
            fix = "Write `budget: {day: none}`. A run always has a limit."
            self.refuse(owner, BadValue("does not say which limit to lift", fix))
            return {}
        if isinstance(node.value, str) and any(char.isdigit() for char in node.value):
            amount = short(node.value) if "," not in node.value else "0.50"
            fix = f"Write `budget: {{run: {amount}}}` or `budget: {{day: {amount}}}`."
            self.refuse(owner, BadValue("is ambiguous: for a run, a day or a month", fix))
            return {}
        return self.layer(owner, node, BUDGET_KEYS, example="run: 0.50").settings

    def overrides(self, owner: Setting, node: Node) -> dict[str, Layer]:
        found: dict[str, Layer] = {}
        pairs = self.mapping(owner, node, "windows: {workdir: ~/src}") or {}
        if len(pairs) > shapes.MAX_HOSTS:
            reason = f"names more than {shapes.MAX_HOSTS} hosts"
            self.refuse(owner, BadValue(reason, "Name a system instead."))
            return found
        for name, value in pairs.items():
            key = node.keys[name]
            if name in JOB_KEYS and not isinstance(value.value, dict):
                fix = "Put it under a host or a system, such as `windows:`."
                self.problems.add(key.line, f"`{name}` is directly under `overrides`", fix)
                continue
            host = self.name(key, "override", names.host)
            layer = self.job(Setting(name, None, key.line, None), value, OVERRIDE_KEYS)
            if host in found:
                self.problems.add(key.line, f"`{host}` has two overrides", "Join them.")
            elif host:
                found[host] = layer
        return found


def _key_only(name: str) -> str:
    """In `TOKEN=abc` or `ping:https://...`, a value has slipped into the key."""
    cut = min((name.index(mark) for mark in ":=" if mark in name), default=None)
    return short(name if cut is None else name[: cut + 1] + "...")
