"""What a screen shows in Claude Code's input box. Pure; a screen it does not know has no box."""

import re

from runner.model.text import printable
from runner.workers.tmux.pane import Screen

# With a plain space, this sign marks a menu's choice, an old prompt or the list of agents.
_PROMPT_SIGN = "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}\N{NO-BREAK SPACE}"
_SHELL_MODE_SIGN = "!\N{NO-BREAK SPACE}"
_RULE = "\N{BOX DRAWINGS LIGHT HORIZONTAL}"
_STYLE = r"\x1b\[([\d;:]*)m"
_COLOUR = r"\b[345]8;(?:5;\d+|2;\d+;\d+;\d+)"


def typed_text(screen: Screen) -> str | None:
    """Empty if nothing is typed. None unless the cursor is in the box."""
    plain = [printable(line) for line in screen.lines]
    rules = [row for row, line in enumerate(plain) if line.startswith(_RULE)]
    top = max((row + 1 for row in rules if row < screen.row), default=None)
    bottom = min((row for row in rules if row > screen.row), default=None)
    if top is None or bottom is None:
        return None
    text = "\n".join(plain[top:bottom])
    if text.startswith(_SHELL_MODE_SIGN):
        return text
    if not text.startswith(_PROMPT_SIGN):
        return None
    text = text.removeprefix(_PROMPT_SIGN)
    if (screen.row, screen.column) != (top, len(_PROMPT_SIGN)):
        return text or " "
    if bottom - top == 1 and (not text.strip() or _is_suggestion(screen.lines[top])):
        return ""
    return text


def holds_only(typed: str | None, lead: str) -> bool:
    """Whether the box has these words, then one folded paste. Its width decides the wrapping."""
    expected = re.escape("".join(lead.split())) + r"\[Pastedtext#\d+(\+\d+lines)?\]"
    return re.fullmatch(expected, "".join((typed or "").split())) is not None


def _is_suggestion(line: str) -> bool:
    """A suggestion is dim, but for its first letter when the cursor is drawn on that."""
    dim, letters = False, []
    for number, part in enumerate(re.split(_STYLE, line)):
        if number % 2 == 0:
            letters += [dim for letter in part if not letter.isspace()]
            continue
        for code in re.sub(_COLOUR, "39", part).split(";"):
            dim = code == "2" or (dim and code not in ("", "0", "22"))
    return letters[-1] and all(letters[2:])
