"""Credentials that are written out in the file's text, for whichever host."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from reconciler.config.document import Node, compose
from reconciler.config.problems import InvalidFile, LineProblem, Problems, at_line, short
from runner.model import (
    HIDDEN,
    names_credential,
    passed_as_credentials,
    spans_in_address,
    spans_in_command,
    spans_in_variable,
)
from runner.model.keys import COMMAND_KEYS, Type, keys_of

_ADDRESSES, _RULES = (*keys_of(Type.URL, Type.URLS), "telegram", "chat"), keys_of(Type.GRANTS)
_MOVE = "Move it to the dotenv file that `secrets` names, as `NAME=...`"


class Written(NamedTuple):
    key: str
    start: int
    end: int


def secret_warnings(text: str) -> list[LineProblem]:
    warnings: dict[LineProblem, None] = {}
    for key, start, _ in _found_in(text):
        fix = f"{_MOVE}, and write `${{NAME}}` here."
        if key in (*COMMAND_KEYS, *_RULES):
            fix = (
                f'{_MOVE}, add `NAME: ${{NAME}}` to `env`, and write `"$NAME"` in a shell line '
                "(`$env:NAME` on Windows)."
            )
        cause = f"`{short(key)}` seems to hold a secret, which anyone who has this file can read"
        warnings[at_line(text.count("\n", 0, start) + 1, cause, fix)] = None
    return list(warnings)


def without_secrets(text: str, cover: Callable[[str], str] = lambda _: HIDDEN) -> str:
    for _, start, end in reversed(_found_in(text)):
        text = text[:start] + cover(text[start:end]) + text[end:]
    return text


def lines_without_secrets(lines: Iterable[str]) -> list[str]:
    """The lines of one job."""
    text = "\n".join(lines)
    return without_secrets(text).split("\n") if text else []


def _found_in(text: str) -> list[Written]:
    try:
        root, _ = compose(text, Problems(Path()))
        found = (
            _within(root, text, set(), passed_as_credentials(text.split("\n")))
            if root
            else iter(())
        )
    except InvalidFile:
        found = _line_by_line(text)
    # An alias leads to the same text again.
    return sorted({each.start: each for each in found}.values(), key=lambda each: each.start)


def _line_by_line(text: str) -> Iterator[Written]:
    """For text that is no YAML, such as a file with a mistake or a job without its anchors."""
    at = 0
    for line in text.split("\n"):
        spans = spans_in_command(line)[0]
        for pair in re.finditer(r"([\w-]+): +(?!\$\{)([^\s{\[].*?)(?=, +\w+:|\}| #|\s*$)", line):
            if pair[1] != "secrets" and names_credential(pair[1]):
                spans = [span for span in spans if not pair.start(2) <= span[0] < pair.end(2)]
                spans.append(pair.span(2))
        yield from (Written("", at + start, at + end) for start, end in spans)
        at += len(line) + 1


def _within(node: Node, text: str, visited: set[int], passed: set[str]) -> Iterator[Written]:
    if not isinstance(node.value, dict) or id(node) in visited:
        return
    visited.add(id(node))
    for key, child in node.value.items():
        items = child.value if isinstance(child.value, list) else [child]
        words = {item: item.value for item in items if isinstance(item.value, str)}
        if key == "env" and isinstance(child.value, dict):
            for name, item in child.value.items():
                if isinstance(item.value, str) and name not in COMMAND_KEYS:
                    spans = spans_in_variable(name, item.value, is_passed=name in passed)
                    yield from _in_text(f"env.{name}", item, spans, text)
        elif key in COMMAND_KEYS:
            command = child.value if isinstance(child.value, str) else tuple(words.values())
            for item, spans in zip(words, spans_in_command(command), strict=True):
                yield from _in_text(key, item, spans, text)
        elif key in _RULES:
            for item, rule in words.items():
                yield from _in_text(key, item, spans_in_command(rule)[0], text)
        elif key in _ADDRESSES:
            for item, url in words.items():
                yield from _in_text(key, item, spans_in_address(url), text)
        yield from _within(child, text, visited, passed)


def _in_text(key: str, node: Node, spans: list[tuple[int, int]], text: str) -> Iterator[Written]:
    """From places in a value to places in the file, where it may be quoted or folded."""
    value, source = str(node.value), text[node.start : node.end]
    for start, end in spans:
        secret = value[start:end]
        for spelled in (secret, secret.replace("'", "''"), json.dumps(secret)[1:-1]):
            places = [found.start() for found in re.finditer(re.escape(spelled), source)]
            if places := places[value.count(secret, 0, start) :]:
                yield Written(key, node.start + places[0], node.start + places[0] + len(spelled))
                break
        else:
            if key not in (*COMMAND_KEYS, *_RULES):
                yield Written(key, node.start, node.start + len(source.rstrip()))
