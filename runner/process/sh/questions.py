"""Which exit codes are an answer, such as grep's "no match", and so no failed work."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from runner.process.sh.syntax import (
    Block,
    Body,
    Compound,
    Function,
    Node,
    Redirection,
    Simple,
    Substitution,
    Word,
)

_SEARCH = r"(?:[efz]|bz|xz|zstd)?grep|rg|ag|ack"
_QUESTIONS = (
    (
        rf"test|\[|{_SEARCH}|cmp|diff|expr|let|read|which|type|hash|command -[vV]|pgrep|pidof|pkill"
        r"|kill -0|lsof|fuser|jq (?:.* )?(?:-[a-z]*e[a-z]*|--exit-status)"
        r"|git (?:-C \S+ )?(?:grep|diff\S*|merge-base|show-ref|check-ignore)",
        "1",
    ),
    ("mountpoint", "1 32"),
    (r"systemctl (?:.* )?is-\w+", "1 3 4"),
    (rf"xargs (?:.* )?(?:{_SEARCH})", "1 123"),
)
_PREFIXES = ("sudo", "env", "nice", "time", "exec")
_ASSIGNMENT = re.compile(r"\w+(?:\[.*\])?\+?=")


class Answers(NamedTuple):
    codes: str = ""
    is_assertion: bool = True
    """As `test -s out` is: standing by itself, its "no" is a failure."""


def program_and_arguments(command: Simple) -> list[Word]:
    words = [item for item in command.items if isinstance(item, Word)]
    while words and _ASSIGNMENT.match(words[0].source):
        del words[0]
    return words


def plain_words(node: Node) -> list[str]:
    """From the name of the program that does the work."""
    words = [w.source for w in program_and_arguments(node)] if isinstance(node, Simple) else []
    while words[1:] and (words[0] in _PREFIXES or _ASSIGNMENT.match(words[0])):
        if words[1].startswith("-"):
            break
        del words[0]
    return [os.path.basename(words[0].strip("\"'\\")), *words[1:]] if words else []


def answers_of(node: Node, functions: Mapping[str, Answers]) -> Answers:
    if isinstance(node, Function):
        return Answers()
    if isinstance(node, Compound):
        if node.keyword in ("[[", "(("):
            return Answers("1", node.keyword == "[[")
        bodies = [p.block for p in node.pieces if isinstance(p, Body) and not p.is_condition]
        return Answers(" ".join(_at_end(body, functions) for body in bodies).strip(), False)
    if words := plain_words(node):
        return functions.get(words[0]) or _of_program(node, " ".join(words))
    parts = [part for item in node.items if isinstance(item, Word) for part in item.parts]
    bodies = [part.body for part in parts if isinstance(part, Substitution)]
    return Answers(_at_end(bodies[-1], functions) if bodies else "", False)


def _of_program(command: Simple, text: str) -> Answers:
    redirected = {
        item.operator.removeprefix("1"): item.target.source
        for item in command.items
        if isinstance(item, Redirection)
    }
    if text.split()[:1] == ["ls"] and {"2>", "2>&", "&>"} & redirected.keys():
        return Answers("1 2") if "/dev/null" in redirected.values() else Answers()
    codes = next((codes for name, codes in _QUESTIONS if re.match(rf"(?:{name})(?: |$)", text)), "")
    is_filter = any(redirected.get(sign, "/dev/null") != "/dev/null" for sign in (">", ">>"))
    return Answers(codes, not (is_filter or text.startswith(("read ", "let ", "pkill "))))


def _at_end(block: Block, functions: Mapping[str, Answers]) -> str:
    """The answers that the block may leave as its own exit code."""
    pipelines = block[-1].pipelines if block else []
    codes = ("1" if p.is_negated else answers_of(p.stages[-1], functions).codes for p in pipelines)
    return " ".join(filter(None, codes))
