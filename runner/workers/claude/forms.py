"""Which kind of rule Claude Code needs for a shell line, judged by its syntax. Pure.

It gives no reason for a refusal. What is here was found by trying, and the tests try it again.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from tree_sitter import Node

from runner.workers.claude.shell import syntax_of

_PLAIN = {"program", "list", "pipeline", "command", "command_name", "negated_command", "comment"}
_PLAIN |= {"word", "number", "string", "string_content", "raw_string", "concatenation"}
_PLAIN |= {"redirected_statement", "file_redirect", "file_descriptor", "herestring_redirect"}
_PLAIN |= {"variable_assignment", "variable_name", "declaration_command"}
_PLAIN |= {"heredoc_start", "heredoc_body", "heredoc_content", "heredoc_end"}
_PLAIN |= {"if_statement", "elif_clause", "else_clause"}
_PLAIN |= {"test_command", "test_operator", "unary_expression", "binary_expression"}
_QUOTED_TEXT = r"""(?s)\$\(cat <<'(\w+)'\n.*\n\1\n\s*\)"""
"""How an agent writes a commit message."""


class Form(IntEnum):
    PLAIN = 0
    """A rule for each of its commands will do."""
    WHOLE = 1
    """Only a rule that spells out the whole line."""
    NONE = 2


class Syntax(NamedTuple):
    form: Form
    settings: dict[int, str]
    """The `NAME=value` words before a command, by where its program starts."""
    declarations: list[str]
    """Such as `export NAME=value`."""


def syntax_in(line: str, *, is_powershell: bool) -> Syntax:
    nodes = list(_nodes(syntax_of(line, is_powershell=is_powershell)))
    settings = {
        name.start_byte: " ".join(
            _text(child) for child in node.children if child.type == "variable_assignment"
        )
        for node in nodes
        if node.type == "command" and (name := node.child_by_field_name("name"))
    }
    declarations = [_text(node) for node in nodes if node.type == "declaration_command"]
    return Syntax(max(map(_form, nodes)), settings, declarations)


def _nodes(node: Node) -> Iterator[Node]:
    if node.type == "command_substitution" and re.fullmatch(_QUOTED_TEXT, _text(node)):
        return
    yield node
    for child in node.named_children:
        yield from _nodes(child)


def _form(node: Node) -> Form:
    text, signs = _text(node), [child.type for child in node.children]
    if node.type == "subshell" or "&" in signs:
        return Form.NONE
    if node.type == "heredoc_redirect":
        is_literal = re.match(r"""<<-? *(['"])\w+\1 *\n""", text)
        has_quote_in_braces = re.search(r"""\{[^}]*['"]""", text)
        return Form.PLAIN if is_literal and not has_quote_in_braces else Form.NONE
    if node.type in ("string", "raw_string") and re.search(r"\n\s*#", text):
        return Form.PLAIN if re.fullmatch(_QUOTED_TEXT, text[1:-1]) else Form.NONE
    if node.type == "concatenation" and re.search(r"\{[^'\"]*,[^'\"]*\}", text):
        return Form.WHOLE
    return Form.PLAIN if node.type in _PLAIN else Form.WHOLE


def _text(node: Node) -> str:
    return (node.text or b"").decode()
