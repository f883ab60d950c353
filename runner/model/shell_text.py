"""How far a value reaches in a command. In doubt it ends early, so that no command is hidden."""

import re

ARGUMENT = "\0"
"""Stands on both sides of each item of an argument list, as a quote that no item can hold."""
_QUOTES = f"'\"{ARGUMENT}"
_RUNS_ITS_ARGUMENT = (
    r"""(?i)(?:^|[\s"'\0/])(?:eval|ssh|watch|trap|tmux|parallel|iex|invoke-expression|"""
    r"""powershell|pwsh|cmd)(?:\.exe)?[\s\0](?:[^\n;|&]|(?<=\\)\n)*$"""
    r"|[\s\0](?:-[a-z]{0,3}c|--?command)[\s\0=]+\S*$"
)
_FED_TO_A_SHELL = r"\|\s*(?:sudo )?(?:\S*/)?(?:(?:ba|da|z)?sh|iex)\b"
_BARE = r"""(?:[^\s;&|<>()`$'"\0\\]|\\[^\n"'\0]|\$(?![({'"]))*"""


def value_at(text: str, start: int, label: int) -> tuple[int, int]:
    """The value that begins at `start`, less its quotes. `label` is where its name begins."""
    quotes = _open_quotes(text[:start])
    is_read_again = bool(
        re.search(_RUNS_ITS_ARGUMENT, text[max(label - 500, 0) : label])
        or re.search(_FED_TO_A_SHELL, text[start:])
    )
    opening = re.match(r"""\\?["'\0]""", text[start:])
    if opening and (opening[0][-1] not in quotes or opening[0][0] == "\\"):
        # Quotes within quotes are still there when the text is read again.
        is_literal = not is_read_again or bool(quotes)
        return _quoted(text, start + len(opening[0]), opening[0], is_literal)
    if quotes and not is_read_again:
        lead = text[text.rfind(quotes[-1], 0, start) + 1 : start]
        if not re.search(r"\s", lead):
            start, end = _quoted(text, start, quotes[-1], is_literal=True)
            following = re.search(r"[&;][\w ]+=", text[start:end])
            return start, start + following.start() if following else end
    return _bare(text, start)


def _bare(text: str, start: int) -> tuple[int, int]:
    found = re.compile(_BARE).match(text, start)
    return start, found.end() if found else start


def _quoted(text: str, start: int, quote: str, is_literal: bool) -> tuple[int, int]:
    closing = re.compile(r'(?<!\\)"' if quote == '"' else re.escape(quote)).search(text, start)
    value = text[start : closing.start()] if closing else "\n"
    substitutes = quote.endswith('"') and re.search(r"`|\$[({]", value)
    reads_as_a_line = re.search(r"\n|^\s*[;&|]|[;&|]\s|\s[;&|]", value)
    is_one_argument = quote == ARGUMENT or ARGUMENT not in value
    if is_literal and is_one_argument and not (substitutes or reads_as_a_line):
        return start, start + len(value)
    return _bare(text, start)


def _open_quotes(text: str) -> str:
    """Outermost first. What is quoted may be a shell line with quotes of its own."""
    quotes, at = "", 0
    while at < len(text):
        char = text[at]
        if char == "\\" and not quotes.endswith("'") and text[at + 1 : at + 2] != ARGUMENT:
            at += 1
        elif char == "#" and not quotes and not text[at - 1 : at].strip():
            at = max(text.find("\n", at), at)
        elif char in _QUOTES:
            quotes = quotes.partition(char)[0] if char in quotes else quotes + char
        at += 1
    return quotes
