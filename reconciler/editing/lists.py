"""Adds items to one job's list on this machine. No other job changes, and no other byte."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from reconciler.config.config import Machine
from reconciler.config.document import Node
from reconciler.config.merge import matching
from reconciler.editing.emit import Tree, block, inline
from reconciler.editing.splice import Source, node_tree, step_of
from reconciler.errors import CannotProceed
from runner.model import as_pasted

_WIDTH = 80


def add_items(
    data: bytes, path: Path, job: str, key: str, items: Sequence[str], machine: Machine
) -> tuple[bytes, list[str]]:
    """The file, and the items that it lacked.

    A job's own list replaces the default's, so it starts with what the job inherited.
    """
    source = Source(data, path)
    assert source.root
    assert source.node
    route, old = _in_effect(source.root, job, key, machine)
    if not (new := [item for item in items if item not in old]):
        return data, []
    jobs = _with(source.jobs, route, [*old, *new])
    try:
        texts = _edits(source, source.node, route, old, new)
        return source.first_with({"jobs": jobs}, texts, f"add to `{key}`"), new
    except CannotProceed:
        raise CannotProceed(
            f"Cannot add to `{key}` of {job} alone: other parts of {path} share it by an anchor.\n"
            f"Add these by hand: {', '.join(map(as_pasted, new))}"
        ) from None


def _in_effect(root: Node, job: str, key: str, machine: Machine) -> tuple[list[str], list[str]]:
    """The keys that lead from `jobs` to where the list belongs, and its items until now."""
    top = _pairs(root)
    own, defaults = _pairs(top["jobs"])[job], top.get("defaults")
    if found := _last_set(own, key, machine):
        return [job, *found[0], key], found[1]
    route, items = _last_set(defaults, key, machine) or ([], [])
    if not route and any(key in _pairs(layer) for layer in _overrides(defaults).values()):
        # On the job itself, it would replace what other machines inherit.
        route = ["overrides", machine.host.lower()]
    return [job, *route, key], items


def _last_set(layer: Node | None, key: str, machine: Machine) -> tuple[list[str], list[str]] | None:
    overrides = _overrides(layer)
    written = {name.lower(): name for name in overrides}
    for name in map(written.__getitem__, reversed(matching(written, machine))):
        if key in _pairs(overrides[name]):
            return ["overrides", name], _items(_pairs(overrides[name])[key])
    return ([], _items(_pairs(layer)[key])) if key in _pairs(layer) else None


def _overrides(layer: Node | None) -> dict[str, Node]:
    return _pairs(_pairs(layer).get("overrides"))


def _pairs(node: Node | None) -> dict[str, Node]:
    return node.value if node and isinstance(node.value, dict) else {}


def _items(node: Node) -> list[str]:
    if isinstance(node.value, list):
        return [str(item.value) for item in node.value]
    return [] if node.plain and str(node.value).lower() in ("none", "") else [str(node.value)]


def _with(tree: Tree, route: Sequence[str], items: Sequence[str]) -> Tree:
    if not route:
        return [*items]
    pairs = tree if isinstance(tree, dict) else {}
    return pairs | {route[0]: _with(pairs.get(route[0], {}), route[1:], items)}


def _edits(
    source: Source, parent: Node, route: Sequence[str], old: list[str], new: list[str]
) -> Iterator[str]:
    """Ways to write it, the neatest first."""
    text, name, rest = source.text, route[0], route[1:]
    key, node = parent.keys.get(name), _pairs(parent).get(name)
    if key is None or node is None or not parent.start <= key.start < parent.end:
        value = _with(node_tree(node) if node else {}, rest, [*old, *new])
        yield from _with_key(source, parent, name, value)
        return
    colon = source.skip(r"[^:]*:", key.start)
    start, is_alias = source.skip(r"(?:\s|#[^\r\n]*)*", colon), node.start < key.start
    if rest and is_alias:
        value = _with(node_tree(node), rest, [*old, *new])
        assert isinstance(value, dict)
        merged = f"{{<<: {text[start : key.end]}, {inline({rest[0]: value[rest[0]]})}}}"
        yield text[:start] + merged + text[key.end :]
    elif rest:
        yield from _edits(source, node, rest, old, new)
    elif isinstance(node.value, list) and not is_alias:
        yield from _appended(source, key, node, new)
    else:
        items = list(map(as_pasted, [*old, *new]))
        if not parent.flow and len(", ".join(items)) > _WIDTH and not text[colon:start].strip():
            end = source.entry_end(key)
            lines = [f"{source.indent(key)}{step_of(source)}- {item}" for item in items]
            yield source.with_lines(text[:colon] + text[key.end : end], lines, text[end:])
        if old and not is_alias and not node.plain and start == node.start:
            as_written = ", ".join([text[start : key.end], *items[1:]])
            yield f"{text[:start]}[{as_written}]{text[key.end :]}"
        yield f"{text[:start]}[{', '.join(items)}]{text[key.end :]}"


def _appended(source: Source, key: Node, node: Node, new: list[str]) -> Iterator[str]:
    text, items = source.text, list(map(as_pasted, new))
    assert isinstance(node.value, list)
    if node.flow:
        closing = len(text[: node.end - 1].rstrip(" \t\r\n,"))
        for at in (*(item.end for item in node.value[-1:] if item.start > node.start), closing):
            yield text[:at] + (", " if node.value else "") + ", ".join(items) + text[at:]
    elif dash := re.search(r"(?<=[\r\n]) *- +", text[key.start : key.end]):
        end = source.skip(r"[^\r\n]*(?:\r\n|\r|\n)?", key.end)
        yield source.with_lines(text[:end], [dash[0] + item for item in items], text[end:])


def _with_key(source: Source, parent: Node, name: str, value: Tree) -> Iterator[str]:
    text = source.text
    own = [key for key in parent.keys.values() if parent.start <= key.start < parent.end]
    last = max(own, key=lambda key: key.start, default=None)
    if parent.flow or last is None:
        at, comma = (last.end, ", ") if last else (parent.end - 1, "")
        yield text[:at] + comma + inline({name: value}) + text[at:]
        return
    step = step_of(source)
    lines = block({name: value}, step)
    if isinstance(value, list) and len(lines[0]) > _WIDTH:
        lines = [f"{name}:", *(f"{step}- {as_pasted(str(item))}" for item in value)]
    lines = [source.indent(last) + line for line in lines]
    # The last value may be a block that takes in whatever follows it.
    for at in (source.entry_end(last), source.line_start(last.start)):
        yield source.with_lines(text[:at], lines, text[at:])
