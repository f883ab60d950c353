"""A shell line that starts with a test, as that test and the work that it guards. Pure.

Left in the line, a test that says no would be a FAIL, or an OK that clears a real failure.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_TOKEN = re.compile(
    r"""\\.|'[^']*'|"(?:\\.|`[^`]*`|\$\((?:[^()]|\([^()]*\))*\)|[^"\\])*"|`[^`]*`"""
    r"|[<>]&|&>|&&|\|\||\$\{[^}]*\}|[;&|()]|[^\s;&|()<>\\'\"`$]+|\S"
)
_OPENERS = {"if": "fi", "case": "esac", "{": "}", "[[": "]]"}
_OPENERS |= dict.fromkeys(("for", "while", "until"), "done")
_BEFORE_A_COMMAND = {";", "&", "&&", "||", "|", "(", "{", "!", "if", "then", "else", "elif", "do"}
_TEST = re.compile(
    r"(! +)?(\(\(|(/\S*/)?(\[\[?|test|expr)\s|(/\S*/)?date\s[^|]*\|\s*(/\S*/)?e?grep\s[^|]*$)"
)
_EXIT = re.compile(r"exit( +[0-9]+)?")
_IF = re.compile(r"if\s(.+?);\s*then\s(.+);\s*fi")


class Step(NamedTuple):
    text: str
    then: str
    """The operator after it, or nothing for the last."""


class Guarded(NamedTuple):
    only_if: str
    command: str


def split_guarded(line: str) -> Guarded | None:
    """None unless the line does nothing at all when its leading tests say no."""
    steps = list(_steps(line))
    if not steps or not all(step.text for step in steps):
        return None
    if re.match(r"cd\s", steps[0].text) and steps[0].then in ("&&", ";"):
        # The folder applies to both, and one that is missing must not pass for a no.
        if not (inner := _split(steps[1:])) or not _is_one_list(inner.command):
            return None
        only_if = f"{steps[0].text} || exit 2; {inner.only_if}"
        return Guarded(only_if, _joined([steps[0], Step(inner.command, "")]))
    return _split(steps)


def _split(steps: Sequence[Step]) -> Guarded | None:
    if len(steps) == 1 and (block := _IF.fullmatch(steps[0].text)):
        tests, body = list(_steps(block[1])), list(_steps(block[2]))
        has_other_branch = any(re.match(r"(else|elif)\s", step.text) for step in body)
        if tests and body and all(_TEST.match(t.text) for t in tests) and not has_other_branch:
            return Guarded(_joined(tests), _joined(body))
    count = 0
    while steps[count + 1 :] and _TEST.match(steps[count].text):
        if steps[count].then not in ("&&", "||"):
            break
        count += 1
    if not count:
        return None
    test, operator, rest = _joined(steps[:count]), steps[count - 1].then, steps[count:]
    goes_on_if_true = operator == "&&"
    if _EXIT.fullmatch(rest[0].text):
        if not (rest[0].then == ";" or (rest[0].then, operator) == ("&&", "||")):
            return None
        goes_on_if_true, rest = not goes_on_if_true, rest[1:]
    elif any(step.then not in (operator, "") for step in rest):
        return None
    opposite = f"! {test}" if count == 1 and not test.startswith("!") else f"! {{ {test}; }}"
    return Guarded(test if goes_on_if_true else opposite, _joined(rest))


def _is_one_list(line: str) -> bool:
    return all(step.then in ("&&", "") for step in _steps(line))


def _joined(steps: Sequence[Step]) -> str:
    gaps = ("; " if step.then == ";" else f" {step.then} " for step in steps[:-1])
    return "".join(step.text + gap for step, gap in zip(steps, (*gaps, ""), strict=True))


def _steps(line: str) -> Iterator[Step]:
    """The line's own commands. One that cannot be followed to its end has an empty step."""
    line, start, previous = line.strip().removesuffix(";"), 0, ";"
    closers: list[str] = []
    for token in _TOKEN.finditer(line):
        word = token[0]
        if word == "(" or (word in _OPENERS and previous in _BEFORE_A_COMMAND):
            closers.append(_OPENERS.get(word, ")"))
        elif closers[-1:] == [word] and (word in (")", "]]") or previous in (";", "&")):
            closers.pop()
        elif word in ("&&", "||", ";", "&") and not closers:
            yield Step(line[start : token.start()].strip(), word)
            start = token.end()
        previous = word
    yield Step("" if closers or "\n" in line else line[start:].strip(), "")
