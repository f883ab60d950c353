"""YAML as a tree of raw text with positions. YAML's own types never apply: `07:00` stays text."""

import codecs
import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from ruamel.yaml import events
from ruamel.yaml.cyaml import CParser  # type: ignore[attr-defined]
from ruamel.yaml.error import MarkedYAMLError

from reconciler.config.problems import InvalidFile, LineProblem, Problems, short
from reconciler.config.syntax import QUOTE_IT, explain

MAX_BYTES = 4 * 1024 * 1024
MAX_DEPTH = 20
MAX_VALUES = 500_000
CHARACTERS_PER_VALUE = 32
"""Long text counts as several values, so that aliases cannot multiply it without bound."""

_IF_TEXT = "If it is text, put the whole value in single quotes."
_NOT_TEXT = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufdd0-\ufdd4\ufffe\uffff]")

# The C parser predates YAML 1.2: it refuses `[07:00]` and `[a?b]`, and breaks lines at three more
# characters. So it gets Unicode's reserved non-characters in their place, which moves nothing.
_STAND_INS = dict(zip("?\x85\u2028\u2029", "\ufdd1\ufdd2\ufdd3\ufdd4", strict=True))
_COLON_IN_TEXT, _COLON = re.compile(r""":(?<!["']:)(?=[^ \t\r\n,\[\]{}])"""), "\ufdd0"
_RESTORE = str.maketrans({_COLON: ":"} | {new: old for old, new in _STAND_INS.items()})


class Node:
    """`value` is None where a problem has been reported already."""

    # Most nodes keep these, and so cost no memory for them.
    plain = False
    """Text without quotes."""
    flow = False
    """A list or mapping in brackets."""
    comment = ""
    """How a comment right after plain text begins, with the blanks before it."""
    source = ""
    """As written, for text in double quotes and for plain text over several lines."""
    keys: "Mapping[str, Node]" = MappingProxyType({})
    size = 1

    def __init__(self, value: "str | list[Node] | dict[str, Node] | None", event: Any) -> None:
        self.value = value
        self.line: int = event.start_mark.line + 1
        self.start: int = event.start_mark.index
        self.end: int = event.end_mark.index
        """For a key, the end of its value."""


class Unparsable(InvalidFile):
    def __init__(self, invalid: InvalidFile, stop: LineProblem) -> None:
        super().__init__(invalid.path, invalid.problems)
        self.stop = stop


class Alias(NamedTuple):
    name: str
    line: int
    start: int
    target: Node


def encoding_of(data: bytes) -> str:
    """YAML's rule: UTF-16 with a byte-order mark, else UTF-8. The mark decodes as U+FEFF."""
    marks = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
    return marks.get(data[:2], "utf-8")


def decode(data: bytes, problems: Problems) -> str:
    """The text without its byte-order mark."""
    if len(data) > MAX_BYTES:
        message = f"the file is larger than the limit of {MAX_BYTES >> 20} MiB"
        raise problems.fatal(1, message, "Move long prompts to files, with `prompt_file`.")
    encoding, fix = encoding_of(data), "Save the file as UTF-8."
    try:
        text = data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding).count("\n") + 1
        message = f"byte 0x{data[error.start]:02X} is not {encoding.upper()} text"
        raise problems.fatal(line, message, fix) from None
    if found := _NOT_TEXT.search(text):
        line = text.count("\n", 0, found.start()) + 1
        message = f"the control character `{found[0]}` is not allowed"
        raise problems.fatal(line, message, fix if found[0] == "\0" else "Remove it.")
    return text


def compose(text: str, problems: Problems) -> tuple[Node | None, list[Alias]]:
    """The file's one document, if it has any, with merge keys resolved; and the aliases in it."""
    composer = _Composer(text, problems)
    try:
        return composer.document(), composer.aliases
    except MarkedYAMLError as error:
        found = explain(error, text)
        invalid = problems.fatal(found.line, *found.problem)
        raise Unparsable(invalid, found) from None


class _Composer:
    _COMMENT = re.compile(r"[ \t]+#[^\r\n]?")
    _THEN_COLON = re.compile(r"\s*:")

    def __init__(self, text: str, problems: Problems) -> None:
        masked = _COLON_IN_TEXT.sub(_COLON, text)
        for old, new in _STAND_INS.items():
            masked = masked.replace(old, new)
        self.next_event = CParser(masked.encode()).get_event
        self.text = text
        self.problems = problems
        self.anchors: dict[str, Node] = {}
        self.aliases: list[Alias] = []
        self.size = 0
        self.end = 0

    def document(self) -> Node | None:
        self.next_event()
        found = None
        while type(start := self.next_event()) is not events.StreamEndEvent:
            node = self.node(self.next_event(), 0)
            self.next_event()
            if node.value == "":
                continue
            if found:
                line, fix = start.start_mark.line + 1, "Remove it, and keep one `jobs`."
                raise self.problems.fatal(line, "`---` starts a second document", fix)
            found = node
        return found

    def node(self, event: Any, depth: int) -> Node:
        kind, before = type(event), self.size
        if kind is events.AliasEvent:
            return self.alias(event)
        if kind is events.ScalarEvent:
            node = self.scalar(event)
        elif depth >= MAX_DEPTH:
            message = f"values are nested deeper than the limit of {MAX_DEPTH}"
            raise self.problems.fatal(event.start_mark.line + 1, message, "Check the brackets.")
        else:
            node = self.collection(event, depth + 1)
        node.size = self.size - before
        if event.tag is not None:
            # Like an alias's name, the tag is not shown: it may be a password.
            message = "a value that starts with `!` is read as a YAML tag, which is not supported"
            self.problems.add(node.line, message, f"Remove the tag. {_IF_TEXT}")
            node.value = None
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def count(self, values: int, event: Any) -> None:
        self.size += values
        if self.size > MAX_VALUES:
            message = f"with aliases expanded, the file passes the limit of {MAX_VALUES:,} values"
            fix = "Use fewer aliases, or split the file."
            raise self.problems.fatal(event.start_mark.line + 1, message, fix)

    def alias(self, event: Any) -> Node:
        node = self.anchors.get(event.anchor)
        if node is None:
            node = Node(None, event)
            fix = f"Define its `&name` above this line. {_IF_TEXT}"
            self.problems.add(
                node.line, "the `*` starts an alias that has no anchor before it", fix
            )
        self.count(node.size, event)
        mark = event.start_mark
        self.aliases.append(Alias(event.anchor, mark.line + 1, mark.index, node))
        self.end = event.end_mark.index
        return node

    def scalar(self, event: Any) -> Node:
        text = event.value
        self.count(1 + len(text) // CHARACTERS_PER_VALUE, event)
        node = Node(text if text.isascii() else text.translate(_RESTORE), event)
        self.end = node.end
        if not event.style:
            node.plain = True
            if comment := self._COMMENT.match(self.text, node.end):
                node.comment = comment[0]
        if event.style == '"' or (node.plain and event.end_mark.line >= node.line):
            node.source = self.text[node.start : node.end]
        return node

    def collection(self, start: Any, depth: int) -> Node:
        self.count(1, start)
        node = Node(None, start)
        node.flow = bool(start.flow_style)
        if type(start) is events.SequenceStartEvent:
            node.value = items = []
            while type(event := self.next_event()) is not events.SequenceEndEvent:
                items.append(self.node(event, depth))
        else:
            event = self.pairs(node, depth)
        if node.flow:
            self.end = event.end_mark.index
        node.end = self.end
        return node

    def pairs(self, node: Node, depth: int) -> Any:
        """Fills in a mapping, and returns the event that ends it."""
        values: dict[str, Node] = {}
        keys: dict[str, Node] = {}
        previous = None
        while type(event := self.next_event()) is not events.MappingEndEvent:
            key = self.node(event, depth)
            value = self.node(self.next_event(), depth)
            name = key.value
            if not isinstance(name, str):
                if name is not None:
                    self.problems.add(key.line, "a list or mapping is used as a key", QUOTE_IT)
            elif node.flow and previous and not self._THEN_COLON.match(self.text, key.end):
                self.cut_by_comma(previous, values[previous], name)
            elif name in values:
                message = f"`{short(name)}` is already set on line {keys[name].line}"
                self.problems.add(key.line, message, "Remove or rename one of the two.")
            else:
                values[name], keys[name], previous = value, key, name
                key.end = self.end
        if "<<" in values:
            self.merge(values.pop("<<"), values, keys)
        node.value, node.keys = values, keys
        return event

    def cut_by_comma(self, key: str, value: Node, rest: str) -> None:
        number = f"{value.value},{rest}"
        if key in ("run", "day", "month") and re.fullmatch(r"\$?\d+,\d+\D*", number):
            message = f"`{key}: {short(number)}` is cut in two at its comma"
            fix = "Write a point for decimals and no separator for thousands: `0.50`, `1000`."
        else:
            message = f"what follows `{short(key)}` and a comma is not `key: value`"
            fix = "Inside braces, quote text that has a comma, and put a space after each colon."
        self.problems.add(value.line, message, fix)
        value.value = None

    def merge(self, source: Node, values: dict[str, Node], keys: dict[str, Node]) -> None:
        for other in source.value if isinstance(source.value, list) else [source]:
            if isinstance(other.value, dict):
                for name, value in other.value.items():
                    if name not in values:
                        values[name], keys[name] = value, other.keys[name]
            elif other.value is not None:
                fix = "Write `<<: *name`, where `&name` marks a mapping."
                self.problems.add(keys["<<"].line, "`<<` can only merge mappings", fix)
