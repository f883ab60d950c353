"""Values as YAML that a person would have typed, and that reads back as exactly the same text."""

import io
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.emitter import Emitter

from reconciler.config.problems import escaped
from reconciler.config.shapes import MISREAD_BACKSLASH
from reconciler.config.values.simple import BOOLEANS

Tree = str | list["Tree"] | dict[str, "Tree"]
"""Values as the reader sees them: every scalar is text."""

_KEYWORDS = {*BOOLEANS, "none", "null", "~"}


def tree_of(value: Any) -> Tree:
    if isinstance(value, Mapping):
        return {str(key): tree_of(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [tree_of(item) for item in value]
    return _text(value)


def block(pairs: Mapping[str, Any], step: str = "  ", literals: bool = True) -> list[str]:
    """The lines of a mapping, each level indented by `step`."""
    return _emit(_events(pairs, False, literals), len(step)).splitlines()


def inline(pairs: Mapping[str, Any]) -> str:
    """As they stand between braces."""
    return _emit(_events(pairs, True, False)).strip()[1:-1]


class _Emitter(Emitter):
    def write_double_quoted(self, text: str, split: bool = True) -> None:
        """The reader takes `\\e` or `C:\\n` for part of a Windows path, so those go by number."""
        self.ESCAPE_REPLACEMENTS = {'"': '"', "\\": "\\"}
        if not re.search(MISREAD_BACKSLASH, escaped(text.replace("\\", "/"))):
            self.ESCAPE_REPLACEMENTS |= {"\n": "n", "\r": "r", "\t": "t"}
        self.allow_unicode = all(char.isprintable() or char.isascii() for char in text)
        super().write_double_quoted(text, split)
        self.allow_unicode = True


def _emit(body: Iterable[events.Event], indent: int = 2) -> str:
    yaml, out = YAML(), io.StringIO()
    yaml.Emitter = _Emitter
    yaml.width = sys.maxsize  # The reader refuses a value that is folded over two lines.
    yaml.indent(mapping=indent)
    start = events.StreamStartEvent(), events.DocumentStartEvent()
    yaml.emit((*start, *body, events.DocumentEndEvent()), out)
    return out.getvalue()


def _events(value: Any, in_brackets: bool, literals: bool) -> Iterator[events.Event]:
    if isinstance(value, Mapping):
        yield events.MappingStartEvent(None, None, True, flow_style=in_brackets)
        for item in chain(*value.items()):
            yield from _events(item, in_brackets, literals)
        yield events.MappingEndEvent()
    elif isinstance(value, list | tuple):
        yield events.SequenceStartEvent(None, None, True, flow_style=True)
        for item in value:
            yield from _events(item, True, False)
        yield events.SequenceEndEvent()
    else:
        style = _style(value, in_brackets, literals)
        yield events.ScalarEvent(None, None, (not style, True), _text(value), style=style)


def _style(value: Any, in_brackets: bool, literals: bool) -> str | None:
    """Only where YAML 1.1 or our reader asks for more than the emitter would choose."""
    text = _text(value)
    if not text.isprintable():
        return "|" if literals and _suits_a_literal(text) else '"'
    is_keyword = isinstance(value, str) and text.lower() in _KEYWORDS
    is_odd = not re.match(r"[\w/~.$]", text) or (in_brackets and re.search("[:?'\"]", text))
    return "'" if is_keyword or is_odd else None


def _text(value: Any) -> str:
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def _suits_a_literal(text: str) -> bool:
    """Not with blanks at the ends of lines: editors trim them."""
    lines = text.removesuffix("\n").split("\n")
    tidy = all(line.isprintable() and not line.endswith(" ") for line in lines)
    return "\n" in text and tidy and bool(lines[0][:1].strip() and lines[-1])
