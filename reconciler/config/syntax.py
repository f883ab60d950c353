"""The parser's errors in the user's terms. No line is echoed: it may hold a token."""

import re

from ruamel.yaml.error import MarkedYAMLError

from reconciler.config.problems import LineProblem, at_line

QUOTE_IT = "Put the whole value in single quotes."
_QUOTE_OR_BLOCK = "Put the whole value in single quotes, or under `|` on lines of its own."
_INDENT = "Line it up with the keys beside it, and write each as `key: value`."
_NO_COLON = r" *[a-z0-9_-]+(?::[!-~]| *=|\uff1a| [^:]*$|$)"
_PAIR = re.compile(r"[ -]*(?:([\w-]{1,64}):(?:[ \t]+|$))?(.*)")


class Misfit(LineProblem):
    """A line that does not fit those above it, one of which may be the wrong one."""


def explain(error: MarkedYAMLError, text: str) -> LineProblem:
    lines = re.split(r"\r\n|\r|\n", text.rstrip("\r\n"))
    problem, context = str(error.problem), str(error.context)
    mark = error.problem_mark
    unfinished = "simple key" in context or "end of stream" in problem or "document ind" in problem
    if error.context_mark and (unfinished or "flow" in context):
        mark = error.context_mark
    index = min(mark.line, len(lines) - 1)
    line = lines[index]
    if cause := _in_layout(line):
        return at_line(index + 1, *cause)
    # A line that lacks its `: ` passes for text, so the parser stops only at a later one.
    if "mapping values" in problem or "document start" in problem:
        above = next((n for n in reversed(range(index)) if lines[n].strip()[:1] not in "#"), index)
        if cause := _in_layout(lines[above]):
            return at_line(above + 1, *cause)
        if "mapping values" in problem and re.match(_NO_COLON, lines[above]):
            fix = "Put a colon and a space after the key."
            return at_line(above + 1, "the line is not `key: value`", fix)
    pair = _PAIR.match(line)
    key, value = pair.groups() if pair else (None, "")
    subject = f"the value of `{key}`" if key else "the value"
    in_value = mark.column >= len(line) - len(value)
    if cause := _in_value(problem, context, key, value if in_value else ""):
        return at_line(index + 1, f"{subject} {cause[0]}", cause[1])
    if "simple key" in context:
        fix = f"{_INDENT} Indent text further than its key."
        return at_line(index + 1, "the line is not `key: value`", fix)
    if "block" in context or "mapping values" in problem or "document start" in problem:
        fix = f"{_INDENT} Check the line above too."
        return Misfit(
            *at_line(index + 1, "the line's indentation does not fit the lines above", fix)
        )
    return at_line(index + 1, f"this is not valid YAML: {problem}", _QUOTE_OR_BLOCK)


def _in_layout(line: str) -> tuple[str, str] | None:
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return "this is a merge conflict's marker", "Finish the merge."
    if line.lstrip().startswith("```"):
        return "this is a Markdown code fence", "Remove it, and the one at the other end."
    if blank := re.match(r"[ -]*(?:[\w-]+:)?([\xa0\u2000-\u200b\u202f\u3000])|[ -]*(\t)", line):
        name = "a tab" if blank[2] else f"the special space U+{ord(blank[1]):04X}"
        return f"the line is laid out with {name}", "Use ordinary spaces."
    return None


def _in_value(problem: str, context: str, key: str | None, value: str) -> tuple[str, str] | None:
    if "quoted scalar" in context and ("escape" in problem or "hexdecimal" in problem):
        return "has a backslash inside double quotes", "Use single quotes, which keep backslashes."
    if "quoted scalar" in context:
        return "opens a quote that is never closed", "Close the quote."
    if "flow" in context and "${" in value:
        return "has `${...}` inside brackets", "Quote that item: `['${NAME}']`."
    if key == "cron" and re.fullmatch(r"[*@][\w*/, -]{0,60}", value := value.split(" #")[0]):
        return f"starts with `{value[0]}`, which YAML reserves", f"Write `cron: '{value.strip()}'`."
    if "alias" in context:
        return "starts with `*`, which YAML reads as an alias", QUOTE_IT
    if "flow" in context or value.startswith(("[", "{")):
        fix = "Close the bracket and quote items that hold punctuation. If it is text, quote it."
        return "starts with a bracket but is not a complete list or mapping", fix
    if key and value.startswith(("'", '"')):
        return "goes on after its closing quote", _QUOTE_OR_BLOCK
    if value.startswith(tuple("@`%&!|>,]}")) or (key and value.startswith("- ")):
        return f"starts with `{value[0]}`, which YAML reserves", QUOTE_IT
    if "mapping values" in problem and key and value:
        return "has a colon that YAML reads as the end of a key", _QUOTE_OR_BLOCK
    return None
