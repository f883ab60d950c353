"""The forms that a key's value takes: how each is read, beside its JSON Schema."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from reconciler.config import values
from reconciler.config.document import Node
from reconciler.config.problems import BadValue
from reconciler.config.values.simple import BOOLEANS, tidy
from runner.model import SECRET_REFERENCE, Command
from runner.model.keys import Key, Type

MAX_ITEMS = 1000
MAX_HOSTS = 100
MAX_LINE = 10_000
SCALAR = {"type": ["string", "number", "boolean"]}
SCALARS = {"anyOf": [SCALAR, {"type": "array", "items": SCALAR}]}
MISREAD_BACKSLASH = r"\\[abefrvLNP_]\w|(?<![\w\\.])(?:[A-Za-z]:|\.\.?|~)\\[nt]\w"
"""In double quotes: an escape that is far more likely a part of a Windows path."""
_QUOTE = "Put the whole value in single quotes, or under `|` on lines of its own."


class Shape(NamedTuple):
    read: Callable[[Node], Any]
    schema: dict[str, Any]


class Reported(Exception):
    """The value has a problem that is on the list already."""


class BadItems(Exception):
    def __init__(self, errors: list[tuple[Node, BadValue]]) -> None:
        self.errors = errors


def scalar(node: Node) -> str:
    value = node.value
    if value is None:
        raise Reported
    if isinstance(value, list):
        fix = "Give one value. If the brackets are text, put the whole value in single quotes."
        raise BadValue("is a list, where one value is expected", fix)
    if isinstance(value, dict):
        raise BadValue("is read as a mapping, because of a colon or a brace", _QUOTE)
    if node.plain and value in ("", "null", "Null", "NULL"):
        fix = "Give it one, or remove the key."
        fix += " Quote text that starts with #." if node.comment else ""
        raise BadValue("has no value", fix)
    if "\0" in value:
        raise BadValue("holds a NUL character", "Use single quotes, which keep backslashes.")
    if node.source and not node.plain and re.search(MISREAD_BACKSLASH, _unpaired(node.source)):
        fix = "For a path, use single quotes, which keep backslashes. For several lines, use `|`."
        raise BadValue("has a backslash inside double quotes, which is read as an escape", fix)
    return value


def _unpaired(source: str) -> str:
    return source.replace("\\\\", "/")


def text(node: Node) -> str:
    if not (value := scalar(node)).strip():
        raise BadValue("is empty", "Give it a value, or remove the key.")
    return value


def line(node: Node) -> str:
    value = text(node).strip()
    if len(value) > MAX_LINE:
        raise BadValue(f"is longer than {MAX_LINE:,} characters", "Shorten it.")
    if re.search("[\0-\x1f\x7f-\x9f\u2028\u2029]", value):
        fix = "Keep it on one line. Backslashes need single quotes, or none."
        raise BadValue("holds a line break or another control character", fix)
    if node.plain and node.source:
        fix = "Keep it on one line. In a list, start each line with a dash and a space."
        raise BadValue("runs over several lines, which YAML joins into one value", fix)
    _check_quotes(value)
    return value


def _check_quotes(value: str) -> None:
    if value[0] in "\u201c\u201e\u2018" and value[-1] in "\u201c\u201d\u2019":
        raise BadValue("is in curly quotes, which YAML keeps as text", "Use straight quotes.")


def _words(node: Node) -> str:
    """Text in which a lone `~` is YAML's null, not the home folder."""
    if node.plain and node.value == "~":
        raise BadValue("has no value", "Give it one, or remove the key.")
    return text(node)


def check_comment(node: Node, doubtful: bool = False) -> None:
    """Refuses text that ` #` may have cut short. Two spaces, `#` and a space are a comment."""
    if node.comment and (node.comment[-1] not in "# \t" or (doubtful and node.comment[1] == "#")):
        fix = "If the # is text, quote the whole value. For a comment, write two spaces and `# `."
        raise BadValue("is cut short at ` #`, which starts a comment", fix)


def _description(node: Node) -> str:
    value = _words(node)
    check_comment(node)
    return " ".join(value.split())


def prose(node: Node) -> str:
    value = _words(node)
    check_comment(node, doubtful=not value.endswith((".", "!", "?")))
    return value


def _uncut_line(node: Node) -> str:
    value = line(node)
    check_comment(node)
    return value


def _argument(node: Node) -> str:
    value = scalar(node)
    check_comment(node)
    return value


def each(node: Node, read: Callable[[Node], Any]) -> tuple[Any, ...]:
    """The items of a list. One value will do."""
    if not isinstance(node.value, list):
        return (read(node),)
    if len(node.value) > MAX_ITEMS:
        raise BadValue(f"has more than {MAX_ITEMS:,} items", "Shorten the list.")
    found, errors = [], []
    for item in node.value:
        try:
            found.append(read(item))
        except BadValue as error:
            errors.append((item, error))
    if errors:
        raise BadItems(errors)
    return tuple(found)


def _one(read: Callable[[str], Any], schema: dict[str, Any] = SCALAR) -> Shape:
    return Shape(lambda node: read(text(node)), schema)


def _many(read: Callable[[str], str], commas: str = r",\s") -> Shape:
    """`commas` finds a list that was written without its brackets."""

    def read_list(node: Node) -> tuple[str, ...]:
        if isinstance(node.value, str) and re.search(commas, node.value):
            fix = "Write `[a, b]`. For one item that holds a comma, write `['a, b']`."
            raise BadValue(
                "looks like a list without brackets", fix, "Give the flag once for each item."
            )
        if node.plain and str(node.value).startswith("-"):
            raise BadValue("starts with a dash", "In a list, put a space after each dash.")
        return tuple(dict.fromkeys(each(node, lambda item: read(_uncut_line(item)))))

    return Shape(read_list, SCALARS)


def _choice(choices: Sequence[str]) -> Shape:
    any_case = "|".join(
        re.sub(".", lambda c: f"[{c[0].lower()}{c[0].upper()}]", w) for w in choices
    )
    schema = {"anyOf": [{"enum": list(choices)}, {"type": "string", "pattern": f"^({any_case})$"}]}
    return _one(lambda word: values.choice(word, choices), schema)


def _count(least: int) -> Shape:
    return _one(lambda word: values.count(word, least), {"type": ["integer", "string"]})


def _union(node: Node, read: Callable[[str], Sequence[Any]]) -> tuple[Any, ...]:
    found = {value for part in each(node, lambda item: read(text(item))) for value in part}
    if not found:
        raise BadValue("is an empty list", "Give it a value, or remove the key.")
    return tuple(sorted(found))


def _days(node: Node) -> tuple[int, ...]:
    days = _union(node, values.days)
    return () if len(days) == 7 else days


def _hosts(node: Node) -> tuple[str, ...]:
    hosts = _union(node, lambda names: [values.host(name) for name in names.split(",")])
    if len(hosts) > MAX_HOSTS:
        raise BadValue(f"names more than {MAX_HOSTS} hosts", "Name a system instead.")
    if "none" in hosts:
        fix = "For every machine, write `all`. To stop the job, write `enabled: false`."
        raise BadValue("is ambiguous: no machine, or no limit", fix)
    return () if "all" in hosts else hosts


def _command(node: Node) -> Command:
    if not isinstance(node.value, list):
        value = _words(node)
        _check_quotes(value)
        if re.match(r"[\w.-]+[\xa0\u202f]", value):
            raise BadValue("has a no-break space after its program", "Use ordinary spaces.")
        # A next line that starts with an option or an operator can only continue the command.
        if node.plain and re.search(r"\\ *[\r\n]|[^\s|&;] *[\r\n]\s*[^-\s|&>]", node.source):
            fix = "Start the value with `|` to keep its lines, or with `>` to join them."
            raise BadValue("runs over several lines, which YAML joins into one", fix)
        check_comment(node, doubtful=any(value.count(quote) % 2 for quote in "'\""))
        return value
    arguments = each(node, _argument)
    if arguments and re.match(r"\$[\w{]|[\w.-]+ [^/\\]*$", arguments[0]):
        fix = "For a shell line, leave out the brackets. In a list, give each argument on its own."
        raise BadValue("is an argument list, whose first item must be just the program", fix)
    if not arguments or not arguments[0].strip() or re.match(r"""[-"$]""", arguments[0]):
        fix = "Start the list with a program. Quote a shell line that starts with `[`."
        raise BadValue("is an argument list with no program", fix)
    return arguments


def _wrap(node: Node) -> tuple[str, ...]:
    if isinstance(node.value, list):
        return each(node, _argument)
    import shlex

    # A backslash escapes only a blank or a quote, so that Windows paths keep theirs.
    words = re.sub(r"""'[^']*'|\\[ "']|(\\)""", _keep_backslash, _uncut_line(node))
    try:
        return tuple(word.replace("\0", "\\") for word in shlex.split(words))
    except ValueError:
        raise BadValue("opens a quote that is never closed", "Close it, or write a list.") from None


def _keep_backslash(found: re.Match[str]) -> str:
    return "\0" if found[1] else found[0]


def _glob(pattern: str) -> str:
    """Such a pattern would match nothing, and the job would report "nothing new" for ever."""
    if pattern.startswith("!") or re.search(r"\{[^{},]*,[^{}]*\}", pattern):
        fix = "List each pattern to watch, using `*`, `**`, `?` and `[abc]`."
        raise BadValue("has `{a,b}` or a leading `!`, which these globs do not read", fix)
    return pattern


def _catch_up(word: str) -> bool | int:
    if tidy(word) in BOOLEANS:
        return values.boolean(word)
    try:
        return values.duration(word) or False
    except BadValue as error:
        cause, fix = error.problem
        raise BadValue(cause, f"{fix} Or write `true` or `false`.") from None


def _ref_or_boolean(word: str) -> bool | str:
    if tidy(word) in BOOLEANS:
        return values.boolean(word)
    if not re.fullmatch(r"\w[\w./@+-]*", ref := word.strip()) or ".." in ref:
        raise BadValue("is not a git ref", "Write `true`, or a ref such as `origin/main`.")
    return ref


def _timeout(word: str) -> int:
    if seconds := values.duration(word):
        return seconds
    raise BadValue("leaves no time to run", "Write it like `30m`. Every run has a deadline.")


def _pause_after(word: str) -> int:
    return 0 if tidy(word) == "never" else values.count(word)


def _address(value: str, scheme: str, example: str) -> str:
    if "${" in re.sub(SECRET_REFERENCE, "", value):
        raise BadValue("has a malformed reference", "Write it like `${NAME}`.")
    if not re.match(rf"(?i){scheme}://", value) and not re.search(SECRET_REFERENCE, value):
        raise BadValue("is not a URL", f"Write it like `{example}`, or `${{NAME}}` for a secret.")
    return value


def _domain(name: str) -> str:
    if not re.fullmatch(r"(?ai)((\*\.[\w-]+\.)?[\w-]+(\.[\w-]+)*|\[[0-9a-f:]+\])(:\d{1,5})?", name):
        fix = "Write it like `pypi.org` or `*.example.com`, with no scheme or path."
        raise BadValue("is not a host's name", fix)
    return name.lower()


def _ping(node: Node) -> str:
    return _address(line(node), r"https?(?=://\S+$)", "https://hc-ping.com/UUID")


def _bot(node: Node) -> str:
    return _address(line(node), "tgram", "tgram://TOKEN/CHAT_ID")


def _server(node: Node) -> str:
    if not re.fullmatch(r"(?ai)https?://[\w.:\[\]-]+(/[\w.~/-]*)?", url := line(node)):
        raise BadValue("is not the URL of a server", "Write it like `http://localhost:8081`.")
    return url.rstrip("/")


def _limit(word: str) -> float | None:
    return None if word.lower() in ("none", "unlimited") else values.money(word)


_RULES = _many(values.rule, commas=r"^[^()]*,\s+[^-\s]|^[^()\s]*,|\)\s*,[^()]*(\(|$)")
_SHAPES = {
    **dict.fromkeys((Type.LINE, Type.PATH, Type.PROGRAM), Shape(_uncut_line, SCALAR)),
    **dict.fromkeys((Type.PROSE, Type.SKILL), Shape(prose, SCALAR)),
    **dict.fromkeys((Type.PATHS, Type.SEARCH_PATH), _many(str)),
    **dict.fromkeys((Type.RULES, Type.GRANTS), _RULES),
    Type.JOB_NAME: _one(values.job_name),
    Type.DESCRIPTION: Shape(_description, SCALAR),
    Type.BOOLEAN: _one(values.boolean, {"type": ["boolean", "string"]}),
    Type.COUNT: _count(0),
    Type.POSITIVE: _count(1),
    Type.COUNT_OR_NEVER: _one(_pause_after),
    Type.MONEY: _one(values.money),
    Type.MONEY_OR_NONE: _one(_limit),
    Type.INTERVAL: _one(values.every),
    Type.DURATION: _one(values.duration),
    Type.DURATION_OR_BOOLEAN: _one(_catch_up),
    Type.REF_OR_BOOLEAN: _one(_ref_or_boolean),
    Type.TIMEOUT: _one(_timeout),
    Type.TIMES: Shape(lambda node: _union(node, values.times), SCALARS),
    Type.HOURS: _one(values.active_hours),
    Type.DAYS: Shape(_days, SCALARS),
    Type.CRON: _one(values.cron),
    Type.MOMENT: _one(values.once),
    Type.END: _one(values.until),
    Type.ZONE: _one(values.zone),
    Type.HOSTS: Shape(_hosts, SCALARS),
    Type.DOMAINS: _many(_domain, commas=","),
    Type.URL: Shape(_ping, SCALAR),
    Type.BOT: Shape(_bot, SCALAR),
    Type.SERVER: Shape(_server, SCALAR),
    Type.URLS: _many(
        lambda url: _address(url, "[a-z][a-z0-9+.-]*", "ntfy://topic"), commas=r",\s|\},\$\{"
    ),
    Type.GLOBS: _many(_glob),
    Type.COMMAND: Shape(_command, SCALARS),
    Type.PREFIX: Shape(_wrap, SCALARS),
    Type.VARIABLE: Shape(_argument, SCALAR),
}


@cache
def shape_of(key: Key) -> Shape | None:
    """None for a mapping, whose own keys are read one by one."""
    return _choice(key.choices) if key.type is Type.CHOICE else _SHAPES.get(key.type)
