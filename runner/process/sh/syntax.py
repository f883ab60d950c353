"""The shape of a shell line: POSIX, and what bash adds where it is `/bin/sh`. Words stay text."""

import re
from typing import NamedTuple


class Unreadable(Exception):
    pass


class Substitution(NamedTuple):
    opening: str
    body: "Block"


class Word(NamedTuple):
    parts: "list[str | Substitution]"
    source: str
    reads_status: bool = False


class Redirection(NamedTuple):
    operator: str
    target: Word
    document: list[Word]
    """A here-document with its last line, once the reader has come to it."""


class Simple(NamedTuple):
    items: list[Word | Redirection]


class Body(NamedTuple):
    block: "Block"
    is_condition: bool = False


class Compound(NamedTuple):
    keyword: str
    pieces: list[str | Word | Body]
    redirections: list[Redirection]


class Function(NamedTuple):
    name: str
    body: "Node"


Node = Simple | Compound | Function


class Pipeline(NamedTuple):
    stages: list[Node]
    is_negated: bool


class Chain(NamedTuple):
    """Pipelines joined by `&&` and `||`."""

    pipelines: list[Pipeline]
    operators: list[str]
    in_background: bool
    lines_before: int


Block = list[Chain]

_END = r"(?=[\s;&|()<>]|\Z)"
_BLANK = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_CLOSER = re.compile(rf"(?:then|elif|else|fi|do|done|esac|\}}){_END}|\)|;;|;&|\Z")
_REDIRECTION = re.compile(r"(?:\d+|\{\w+\})?(?:<<<|<<-|<<|>>|<&|>&|<>|>\||[<>](?!\())")
_BASH_REDIRECTION = re.compile(r"&>>?")
_SINGLE_QUOTED = re.compile(r"'[^']*'")
_ESCAPING_QUOTES = re.compile(r"\$'(?:[^'\\]|\\.)*'", re.DOTALL)
_BACKQUOTED = re.compile(r"`((?:[^`\\]|\\.)*)`", re.DOTALL)
_STATUS = re.compile(r"\$\{?(?:\?|PIPESTATUS)")


class Reader:
    def __init__(self, text: str, is_bash: bool) -> None:
        self._text, self._at, self._is_bash = text, 0, is_bash
        self._documents_due: list[Redirection] = []

    def whole(self) -> Block:
        block = self._block()
        if self._at < len(self._text):
            raise Unreadable
        self._documents()
        return block

    def _block(self) -> Block:
        block: Block = []
        while True:
            lines = self._newlines()
            if _CLOSER.match(self._text, self._at):
                return block
            pipelines, operators = [self._pipeline()], []
            while operator := self._take(r"&&|\|\|"):
                self._newlines()
                operators.append(operator)
                pipelines.append(self._pipeline())
            block.append(Chain(pipelines, operators, self._take(r"&|;(?![;&])") == "&", lines))

    def _pipeline(self) -> Pipeline:
        is_negated, stages = bool(self._take(f"!{_END}")), [self._command()]
        while pipe := self._take(r"\|(?!\|)&?"):
            if pipe == "|&":
                both = Redirection("2>&", Word(["1"], "1"), [])
                alone = Chain([Pipeline(stages[-1:], False)], [], False, 0)
                stages[-1] = Compound("{", ["{", Body([alone]), "}"], [both])
            self._newlines()
            stages.append(self._command())
        return Pipeline(stages, is_negated)

    def _command(self) -> Node:
        if heading := self._take(r"function[ \t]+[\w:.-]+(?:[ \t]*\(\))?|[\w:.-]+[ \t]*\([ \t]*\)"):
            self._newlines()
            return Function(re.findall(r"[\w:.-]+", heading)[-1], self._command())
        bash_only = r"|\(\((?=[^;|&]*\)\))|\[\[(?=\s)" if self._is_bash else ""
        if keyword := self._take(rf"(?:if|while|until|for|select|case|\{{){_END}{bash_only}|\("):
            pieces, redirections = self._pieces(keyword), []
            while redirection := self._redirection():
                redirections.append(redirection)
            return Compound(keyword, [keyword, *pieces], redirections)
        items: list[Word | Redirection] = []
        while item := self._redirection() or self._word():
            items.append(item)
        if not items or self._text.startswith("(", self._at):
            raise Unreadable
        return Simple(items)

    def _pieces(self, keyword: str) -> list[str | Word | Body]:
        match keyword:
            case "(" | "{":
                return [self._body(), self._need(r"\)" if keyword == "(" else r"\}")]
            case "((" | "[[":
                return [self._until("))" if keyword == "((" else "]]")]
            case "if":
                return self._branches()
            case "case":
                return self._cases()
            case "while" | "until":
                heading: list[str | Word | Body] = [self._body(is_condition=True)]
            case _:
                heading = self._loop_heading()
        return [*heading, self._need("do"), self._body(), self._need("done")]

    def _body(self, *, is_condition: bool = False) -> Body:
        if not (block := self._block()):
            raise Unreadable
        return Body(block, is_condition)

    def _branches(self) -> list[str | Word | Body]:
        pieces: list[str | Word | Body] = [self._body(is_condition=True), self._need("then")]
        pieces += [self._body(), keyword := self._need("elif|else|fi")]
        if keyword == "else":
            return [*pieces, self._body(), self._need("fi")]
        return pieces + self._branches() if keyword == "elif" else pieces

    def _loop_heading(self) -> list[str | Word | Body]:
        heading: list[str | Word | Body]
        if self._take(r"\(\("):
            heading = ["((", self._until("))")]
        else:
            heading = [self._need(r"\w+")]
            self._newlines()
            if self._take(f"in{_END}"):
                heading += ["in", *iter(self._word, None)]
        self._take(";")
        self._newlines()
        return [*heading, ";"]

    def _cases(self) -> list[str | Word | Body]:
        pieces: list[str | Word | Body] = [self._needed_word()]
        self._newlines()
        pieces.append(self._need("in"))
        self._newlines()
        while not self._take(f"esac{_END}"):
            self._take(r"\(")
            # Within `$( )`, bash 3.2 needs the opening bracket.
            pieces += ["(", self._needed_word()]
            while self._take(r"\|"):
                pieces += ["|", self._needed_word()]
            pieces += [self._need(r"\)"), Body(self._block()), self._take(";;&?|;&") or ";;"]
            self._newlines()
        return [*pieces, "esac"]

    def _redirection(self) -> Redirection | None:
        operator = self._take(_REDIRECTION) or (self._is_bash and self._take(_BASH_REDIRECTION))
        if not operator:
            return None
        redirection = Redirection(operator, self._needed_word(), [])
        if operator.lstrip("0123456789") in ("<<", "<<-"):
            self._documents_due.append(redirection)
        return redirection

    def _documents(self) -> None:
        due, self._documents_due = self._documents_due, []
        for operator, target, document in due:
            mark = re.sub(r"""["'\\]""", "", target.source)
            indent = "\t*" if operator.endswith("-") else ""
            last = re.compile(rf"^{indent}{re.escape(mark)}$\n?", re.MULTILINE)
            end = last.search(self._text, self._at)
            text = self._text[self._at : end.start() if end else None]
            self._at = end.end() if end else len(self._text)
            text += "\n" if text and not text.endswith("\n") else ""
            is_literal = mark != target.source
            word = Word([text], text) if is_literal else Reader(text, self._is_bash)._document()
            document += [word, Word([f"{mark}\n"], mark)]

    def _document(self) -> Word:
        parts: list[str | Substitution] = []
        while self._at < len(self._text):
            parts += self._part(is_quoted=True)
        return _word_of(parts, self._text)

    def _needed_word(self) -> Word:
        if not (word := self._word()):
            raise Unreadable
        return word

    def _word(self) -> Word | None:
        self._take("")
        start, parts = self._at, list[str | Substitution]()
        while sign := self._text[self._at : self._at + 1]:
            if opening := self._here(r"[<>]\("):
                parts.append(self._substitution(opening))
            elif sign == "(" and self._is_bash and self._text[start : self._at].endswith("="):
                parts += [self._here(r"\("), *self._until(")").parts]
            elif sign in " \t\n;&|()<>":
                break
            else:
                parts += self._part(is_quoted=False)
        return _word_of(parts, self._text[start : self._at]) if parts else None

    def _until(self, closing: str, *, is_quoted: bool = False) -> Word:
        """Text in which only quotes and expansions mean anything, with what closes it."""
        start, parts, depth = self._at, list[str | Substitution](), 0
        while depth or not self._text.startswith(closing, self._at) or self._is_inside(closing):
            if self._at >= len(self._text):
                raise Unreadable
            if closing[0] == ")":
                depth += {"(": 1, ")": -1}.get(self._text[self._at], 0)
            if closing == '"' or not (is_quoted and self._text[self._at] == '"'):
                parts += self._part(is_quoted=is_quoted)
            else:
                parts += self._part(is_quoted=False)
        self._at += len(closing)
        return _word_of([*parts, closing], self._text[start : self._at])

    def _is_inside(self, closing: str) -> bool:
        """As the brackets of `[[:digit:]]` are."""
        return closing == "]]" and not self._text[self._at - 1].isspace()

    def _part(self, *, is_quoted: bool) -> list[str | Substitution]:
        sign = self._text[self._at]
        if sign == "`":
            escapes = r'\\([`$\\"])' if is_quoted else r"\\([`$\\])"
            inner = re.sub(escapes, r"\1", self._need(_BACKQUOTED)[1:-1])
            return [Substitution("$(", Reader(inner, self._is_bash).whole())]
        if sign == "$":
            return self._expansion(is_quoted)
        if sign == "'" and not is_quoted:
            return [self._need(_SINGLE_QUOTED)]
        if sign == '"' and not is_quoted:
            return [self._here('"'), *self._until('"', is_quoted=True).parts]
        return [self._here(r"(?s)\\.|[\w/.=-]+|.")]

    def _expansion(self, is_quoted: bool) -> list[str | Substitution]:
        if self._is_bash and not is_quoted and (quoted := self._here(_ESCAPING_QUOTES)):
            return [quoted]
        if opening := self._here(r"\$\(\("):
            return [opening, *self._until("))").parts]
        if opening := self._here(r"\$\("):
            return [self._substitution(opening)]
        if opening := self._here(r"\$\{(?:\?|PIPESTATUS)?"):
            return [opening, *self._until("}", is_quoted=is_quoted).parts]
        return [self._here(r"\$[?$#]?")]

    def _substitution(self, opening: str) -> Substitution:
        due, self._documents_due = self._documents_due, []
        body = self._block()
        self._need(r"\)")
        self._documents_due += due
        return Substitution(opening, body)

    def _newlines(self) -> int:
        count = 0
        while self._take(r"\n"):
            count += not self._documents_due
            self._documents()
        return count

    def _need(self, pattern: str | re.Pattern[str]) -> str:
        if not (taken := self._take(pattern)):
            raise Unreadable
        return taken

    def _take(self, pattern: str | re.Pattern[str]) -> str:
        self._here(_BLANK)
        return self._here(pattern)

    def _here(self, pattern: str | re.Pattern[str]) -> str:
        found = re.compile(pattern).match(self._text, self._at)
        self._at = found.end() if found else self._at
        return found[0] if found else ""


def _word_of(parts: list[str | Substitution], source: str) -> Word:
    reads_status = any(isinstance(part, str) and _STATUS.match(part) for part in parts)
    return Word(parts, source, reads_status)
