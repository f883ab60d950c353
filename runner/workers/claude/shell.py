"""A line that the agent gives its shell, taken apart into commands and redirections. Pure."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())
_IN_SEQUENCE = ("program", "list", "redirected_statement")


class Token(NamedTuple):
    text: str
    """Without its quotes."""
    start: int
    end: int
    """In the line's bytes."""
    is_pattern: bool
    is_computed: bool
    """It holds a variable, or another command's output."""


class Part(NamedTuple):
    tokens: list[Token]
    """The program and its arguments; none for a redirection."""
    reads: list[Token] = []  # noqa: RUF012
    writes: list[Token] = []  # noqa: RUF012
    is_certain: bool = False
    """It runs first and in the shell itself, so that a `cd` holds for all that follows."""


def parts_of(line: str, *, is_powershell: bool) -> list[Part] | None:
    """In the order written. None if it cannot be read."""
    root = syntax_of(line, is_powershell=is_powershell)
    return None if root.has_error else list(_parts(root, is_certain=True))


def syntax_of(line: str, *, is_powershell: bool) -> Node:
    if is_powershell:
        # Plain PowerShell reads like Bash, but for its paths and its call operator.
        line = re.sub(r"(^|[;|] *)& ", r"\1  ", line.replace("\\", "/"))
    return Parser(_BASH).parse(line.encode()).root_node


def _parts(node: Node, *, is_certain: bool) -> Iterator[Part]:
    if node.type == "command":
        words = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        tokens = [_token(word) for word in (*words, *_after_redirections(node))]
        yield Part(tokens, is_certain=is_certain)
    elif node.type == "file_redirect":
        files = [_token(part) for part in node.children_by_field_name("destination")[:1]]
        signs = {child.type for child in node.children}
        yield Part([], reads=files) if "<" in signs else Part([], writes=files)
    is_certain = is_certain and node.type in _IN_SEQUENCE
    is_certain = is_certain and all(child.type != "&" for child in node.children)
    for number, child in enumerate(node.named_children):
        yield from _parts(child, is_certain=is_certain and number == 0)


def _after_redirections(command: Node) -> Iterator[Node]:
    """The grammar takes the `-r` of `grep x 2>log -r` for a second destination."""
    node = command
    while (parent := node.parent) is not None:
        if parent.type == "redirected_statement":
            for redirection in parent.children_by_field_name("redirect"):
                yield from redirection.children_by_field_name("destination")[1:]
                yield from redirection.children_by_field_name("argument")
        elif parent.type not in ("list", "pipeline", "negated_command") or node.next_named_sibling:
            return
        node = parent


def _token(node: Node) -> Token:
    written = (node.text or b"").decode()
    try:
        text = " ".join(shlex.split(written))
    except ValueError:
        text = written
    unquoted = re.sub(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""", "", written)
    expanded = re.sub(r"""'[^']*'|\\.|("(?:\\.|[^"\\])*")""", r"\1", written)
    is_pattern = re.search(r"[*?\[]|\{.*(,|\.\.).*\}", unquoted) is not None
    is_computed = "$" in unquoted or re.search(r"\$[\w{(@*]|`", expanded) is not None
    return Token(text, node.start_byte, node.end_byte, is_pattern, is_computed)
