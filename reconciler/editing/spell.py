"""Values as YAML that a person would have typed, and that reads back as exactly the same text."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from reconciler.config.problems import escaped
from reconciler.config.shapes import MISREAD_BACKSLASH
from reconciler.config.values.simple import BOOLEANS

Tree = str | list["Tree"] | dict[str, "Tree"]
"""Values as the reader sees them: every scalar is text."""

_KEYWORDS = {*BOOLEANS, "none", "null", "~"}
_PLAIN = re.compile(r"(?!.*(?:: | #|[: ]$))(?!\.\.\.)[\w/~.$].*")
_NOT_IN_BRACKETS = re.compile(r"""[,\[\]{}'"?:]""")
_BY_NUMBER = {r"\n": r"\x0a", r"\r": r"\x0d", r"\t": r"\x09"}


def tree_of(value: Any) -> Tree:
    if isinstance(value, Mapping):
        return {str(key): tree_of(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [tree_of(item) for item in value]
    return _text(value)


def block(key: str, value: Any, step: str) -> Iterator[str]:
    """The lines of `key: value`, each level indented by `step`."""
    head = f"{inline(key)}:"
    if isinstance(value, Mapping) and value:
        yield head
        for name, item in value.items():
            yield from (line and step + line for line in block(str(name), item, step))
    elif isinstance(value, str) and _suits_a_literal(value):
        yield f"{head} {'|' if value.endswith(chr(10)) else '|-'}"
        yield from (line and step + line for line in value.splitlines())
    else:
        yield f"{head} {inline(value, in_brackets=False)}"


def inline(value: Any, in_brackets: bool = True) -> str:
    if isinstance(value, Mapping):
        pairs = (f"{inline(str(key))}: {inline(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(inline, value))}]"
    text = _text(value)
    if not text.isprintable():
        return _double_quoted(text)
    if (
        _PLAIN.fullmatch(text)
        and not (isinstance(value, str) and text.lower() in _KEYWORDS)
        and not (in_brackets and _NOT_IN_BRACKETS.search(text))
    ):
        return text
    return "'" + text.replace("'", "''") + "'"


def _text(value: Any) -> str:
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def _suits_a_literal(text: str) -> bool:
    """Not with blanks at the ends of lines: editors trim them."""
    lines = text.removesuffix("\n").split("\n")
    tidy = all(line.isprintable() and not line.endswith(" ") for line in lines)
    return "\n" in text and tidy and bool(lines[0][:1].strip() and lines[-1])


def _double_quoted(text: str) -> str:
    body = escaped(text.replace("\\", "\\\\").replace('"', '\\"'))
    if re.search(MISREAD_BACKSLASH, body):
        body = re.sub(r"\\.", lambda escape: _BY_NUMBER.get(escape[0], escape[0]), body)
    return f'"{body}"'
