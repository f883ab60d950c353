"""A shell line as steps, and the text that the plainest of them must produce.

Nothing is run or expanded. A misreading only foretells content that no file has.
"""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_HERE_DOCUMENT = r"(?ms)<<[ \t]*(['\"]?)(\w+)\1([^\n]*)\n(.*?)^\2$"
_PLAIN_SUBSTITUTION = r"s([/|#])([^\\.*\[\]^$\n]+?)\1([^\\&\n]*?)\1(g?)"
_ESCAPES = {"\\n": "\n", "\\t": "\t", "\\\\": "\\"}
_SIGNS = "();<>|&\n"


class ShellStep(NamedTuple):
    words: tuple[str, ...] = ()
    given: str | None = None
    """Its here-document."""
    is_piped_to: bool = False
    target: str | None = None
    appends: bool = False

    @property
    def options(self) -> list[str]:
        return [word for word in self.words[1:] if word.startswith("-")]

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if word and not word.startswith("-")]


def shell_steps(command: str) -> Iterator[ShellStep]:
    documents = [found[4] for found in re.finditer(_HERE_DOCUMENT, command)]
    line = re.sub(_HERE_DOCUMENT, r"<< \2 \3", command).replace("\\\n", "")
    lexer = shlex.shlex(re.sub(r"\s2>>?\s*(&1|/dev/null)", "", line), None, True, _SIGNS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    try:
        words = iter(list(lexer))
    except ValueError:
        return
    step = ShellStep()
    for word in words:
        if word in (">", ">>"):
            step = step._replace(target=next(words, None), appends=word == ">>")
        elif word == "<<" and documents and next(words, None):
            step = step._replace(given=documents.pop(0))
        elif word and not word.strip(_SIGNS):
            yield step
            step = ShellStep(is_piped_to=word.strip() == "|")
        elif (*step.words, word) == ("git", "mv"):
            step = step._replace(words=(word,))
        else:
            step = step._replace(words=(*step.words, word))
    yield step


def printed_by(words: Sequence[str]) -> str | None:
    match words:
        case ["echo", "-n", *rest]:
            return " ".join(rest)
        case ["echo", "-e", *rest]:
            return _unescaped(" ".join(rest)) + "\n"
        case ["echo", *rest]:
            return " ".join(rest) + "\n"
        case ["printf", "--", *rest]:
            return printed_by(["printf", *rest])
        case ["printf", layout] if "%" not in layout:
            return _unescaped(layout)
        case ["printf", layout, *values] if (count := layout.count("%s")) == layout.count("%") > 0:
            rows = (values[at : at + count] + [""] * count for at in range(0, len(values), count))
            return "".join(_unescaped(layout) % tuple(row[:count]) for row in rows)
    return None


def substituted(script: str, content: bytes) -> bytes | None:
    """What `sed` makes of it, if the script only puts one plain text for another."""
    if not (found := re.fullmatch(_PLAIN_SUBSTITUTION, script)):
        return None
    old, new = (text.encode(errors="replace") for text in found.group(2, 3))
    return b"\n".join(
        line.replace(old, new, -1 if found[4] else 1) for line in content.split(b"\n")
    )


def _unescaped(text: str) -> str:
    return re.sub(r"\\[nt\\]", lambda escape: _ESCAPES[escape[0]], text)
