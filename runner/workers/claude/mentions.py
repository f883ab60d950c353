"""The signs that Claude Code acts on in a prompt, before any model reads it."""

import re

_MENTION = r"(?<![A-Za-z0-9])@"


def without_mentions(text: str, *, is_json: bool = False) -> str:
    """An `@path` attaches that file, even from outside the fence."""
    return re.sub(_MENTION, r"\\u0040" if is_json else r"\\@", text)


def skill_named(prompt: str) -> str | None:
    match = re.match(r"/([\w:.-]+)(\s|$)", prompt)
    return match[1] if match else None
