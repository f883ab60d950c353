"""Whether a checklist holds a task. Whatever is not plainly scaffolding is one."""

import re
import string
import textwrap
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

_DEEPEST = 40
"""The parser drops what is nested deeper."""
_PARSER = MarkdownIt("commonmark", {"maxNesting": _DEEPEST}).enable(["table", "strikethrough"])
_FRONT_MATTER = r"(?s)\A(---|\+\+\+)[ \t]*\n(.*?)\n(?:\1|\.\.\.)[ \t]*(?:\n|\Z)"
_SETTING = r"[\w.\"'-]+[ \t]*[:=].*|[ \t].*|#.*|\[.*\]|"
_NAMES_WORK = r"(?im)^\W*(tasks?|to-?dos?|items?|check(s|list)?|remind(er)?s?)\s*[:=]\s*[^\s\[]"
_OPEN_BOX = r"\[ \][ \t]*\w"
_TICKED = r"\[[xX✓✔]\](\s|$)"
_COMMENT = r"(?s)<!--.*?-->|%%.*?%%"
_CODE_COMMENT = r"(?m)^[ \t]*(?:(?:#|//|;|--[ \t]|(?i:rem)[ \t]).*|(?s:/\*.*?\*/))"
_MARKUP = (
    r"(?is)<(h[1-6]|summary|th|style|del|s)\b[^>]*>.*?</\1>|&nbsp;"
    r"|</?(br|hr|p|div|span|details|center|ul|ol|li|table|thead|tbody|tr|td|b|i|em|strong|a)"
    r"(\s+[\w-]+(=(\"[^\"]*\"|'[^']*'))|\s+open)*\s*/?>"
)
_SAYS_NOTHING = string.punctuation + "\u200b\ufeff•…\u2013—☐"


def has_task(checklist: str) -> bool:
    return _holds_task(_without_front_matter(checklist), 0)


def _without_front_matter(text: str) -> str:
    """Tasks between two rules look much the same."""
    if not (found := re.match(_FRONT_MATTER, text)):
        return text
    settings, is_under_key = found[2], False
    for line in settings.split("\n"):
        if not (re.fullmatch(_SETTING, line) or (is_under_key and line.startswith("- "))):
            return text
        if line[:1].isspace() and line.strip() and not is_under_key:
            return text
        is_under_key = bool(re.search(r"[:|>]-?\s*$", line)) or (
            is_under_key and line[:1] in (" ", "\t", "-")
        )
    if re.search(_NAMES_WORK, settings) or re.search(_OPEN_BOX, settings):
        # Its last rule would make a heading of it.
        return f"{settings}\n\n{text[found.end() :]}"
    return text[found.end() :]


def _holds_task(text: str, depth: int) -> bool:
    found: dict[str, Any] = {}
    tokens, lines = _PARSER.parse(text, found), text.split("\n")
    if depth > _DEEPEST or any(token.level >= _DEEPEST - 2 for token in tokens):
        return True
    # `[todo]: laundry` is a link's definition to the parser, and `[//]: # (note)` a comment.
    if any(re.fullmatch(r"\w+", link["href"]) for link in found.get("references", {}).values()):
        return True
    for index, token in enumerate(tokens):
        match token.type:
            case "fence" | "code_block":
                code = textwrap.dedent(re.sub(_CODE_COMMENT, "", token.content))
                if _holds_task(code, depth + 1):
                    return True
            case "html_block" if _says_something(token.content):
                return True
            case "inline" if _is_task(token, tokens[max(index - 2, 0) : index], lines):
                return True
    return False


def _is_task(inline: Token, openers: Sequence[Token], lines: Sequence[str]) -> bool:
    text, parent = inline.content, openers[-1]
    if parent.type == "th_open" or (parent.type == "heading_open" and _is_title(inline, lines)):
        return bool(re.search(_OPEN_BOX, text))
    if re.match(_TICKED, text) and inline.map:
        # A line that follows a ticked one without an indent is part of it only to the parser.
        following = lines[inline.map[0] + 1 : inline.map[1]]
        is_item = openers[0].type == "list_item_open"
        return any(
            _says_something(line)
            for line in following
            if re.search(_OPEN_BOX, line)
            or not ((is_item and line[:1].isspace()) or re.match(_TICKED, line))
        )
    return _says_something(text)


def _is_title(inline: Token, lines: Sequence[str]) -> bool:
    """A sentence with a rule just below it is a heading too, to the parser."""
    if "\n" in inline.content:
        return False
    assert inline.map
    if lines[inline.map[0]].lstrip("> \t").startswith("#"):
        return True
    below = "".join(lines[inline.map[1] : inline.map[1] + 1]).strip()
    is_underlined = below.startswith("=") or len(below) >= len(inline.content) - 2
    return lines[inline.map[0]].strip() == inline.content and (
        is_underlined or " " not in inline.content
    )


def _says_something(text: str) -> bool:
    text = re.sub(_MARKUP, "", re.sub(_COMMENT, "", text))
    text = re.sub(r"~~[^~]+~~|^\[![A-Za-z]+\]", "", text)
    return bool("".join(text.split()).strip(_SAYS_NOTHING))
