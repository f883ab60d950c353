"""Telling a credential from a setting, by its name, its look and its place in a command.

The patterns stay strings, so that a run which has nothing to hide compiles none of them.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from runner.model.job import SECRET_REFERENCE, Command
from runner.model.shell_text import ARGUMENT, value_at

HIDDEN = "[hidden]"
Span = tuple[int, int]

_CREDENTIAL = (
    r"TOKEN(?!S|IZ)|SECRET(?!AR)|PASSW|PASSPHRASE|PASSCODE|CREDENTIAL|WEBHOOK|AUTHORIZATION"
    r"|(?<!BY)(?<!COM)PASS(?![A-Z])|(?<![A-Z])(?:(?:API|ACCESS)?KEY|PWD?|AUTH|PAT|PIN|DSN)(?![A-Z])"
)
_RUNS = r"(\w*_)?(COMMAND|CMD|ASKPASS|HELPER|PROGRAM|SHELL|PAGER|EDITOR|OPTIONS|OPTS|FLAGS|ARGS)"
_ABOUT_ONE = (
    r"(NO|USE|WITH|ASK|SKIP|SHOW|MAX|MIN)_\w+|\w*(SORT|CACHE|PRIMARY|PUBLIC|PROJECT)_KEY|PWD|"
    r"\w*(FILE|PATH|DIR|SOCK|STDIN)|\w+_(FD|TYPE|MODE|METHOD|NAME|USER|USERNAME|HOST|PORT|ID|"
    r"LIMIT|LENGTH|SIZE|COUNT|DAYS|TTL|BACKEND|PROVIDER|ENABLED|STORE)"
)
"""Names that speak of a credential and hold none."""
_SETTING = (
    r"LANG|LANGUAGE|LC_\w+|TZ|TERM|USER|LOGNAME|MAILTO|DISPLAY|EDITOR|"
    r"(\w+_)?(ENV|LEVEL|MODE|MODEL|REGION)"
)
_SWITCH = r"(?i:true|false|yes|no|on|off|none|null|0|1|)"
_PATH = r"(~|\.{0,2}|[A-Za-z]:)[/\\].*"
_VARIABLE = r"(?:\$(?:env:)?\{?|%(?=\w+%$))([A-Za-z_]\w*)[}%]?"

_HINTS = (
    *("pass", "pw", "token", "secret", "key", "auth", "credential", "webhook", "pat", "pin", "dsn"),
    *("://", "bearer", "bot", "-p", "-a", "-u", "sk-", "ghp_", "gho_", "ghu_", "ghs_", "xox"),
)
_GAP = r"""["'\0]?(?:[ \t]|\\\n)+"""
_SAME_COMMAND = r"""\b(?:[^\n;|&]|(?<=\\)\n){0,500}?[\s"'\0]"""
_NAMED = (
    rf"(?<![\w$-])(?:-{{0,2}}(?P<set>[A-Za-z_][\w-]*)(?:=| = (?=[\"']))"
    rf"|--?(?P<option>[A-Za-z][\w-]*){_GAP}(?![\"'\0]?-)"
    r"""|(?<=["'\0])(?P<field>[A-Za-z][\w-]*)(?:\\?["']: *|: +)(?:(?:Bearer|Basic|[Tt]oken) +)?)"""
)
_PLACED = (
    rf"\b(?:mysql\w*|mariadb[\w-]*|7z[ar]?|rar|unrar|sshpass){_SAME_COMMAND}-p(?![\s\0])",
    rf"\b(?:sshpass|login|mongo\w*){_SAME_COMMAND}-p{_GAP}",
    rf"\b(?:zip|unzip|sqlcmd|mosquitto_\w+){_SAME_COMMAND}-P{_GAP}",
    rf"\bredis-cli{_SAME_COMMAND}-a{_GAP}",
    rf"\b(?:curl|lftp){_SAME_COMMAND}(?:-[a-zA-Z]*u|--(?:proxy-)?user)(?:{_GAP}|=)?[\"'\0]?[\w.@-]*[:,]",
    r"""[\s"'\0]pass:""",
    rf"\bBearer{_GAP}",
)
"""What comes just before a password that has no name."""
_ASKS_INSTEAD = rf"\b(?:mysql\w*|mariadb[\w-]*|psql|pg_\w+){_SAME_COMMAND}--password{_GAP}$"
_TOKEN = (
    r"(?:\bbot\d+:|\bsk-ant-|\bsk-(?=[\w-]{20})|\bgh[pous]_|\bgithub_pat_|\bglpat-|\bxox[abp]-"
    r"|hooks\.slack\.com/|/api/webhooks/|hc-ping\.com/)([\w.:+=%~/-]+)"
)
_URL_USER = r"://[\w.%+@-]*:(?=[^\s/]+@)"
_IN_URL = r"(?:[\w.:+=%~?#-]|&(?=\w+=))"
_URL = rf"(\w+://)(?:(?:{_IN_URL}|\[hidden\])*@)?([\w.:-]*)([/?](?:{_IN_URL}|[/@]|\[hidden\])*)?"


def _plain_name(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).upper()


def names_credential(name: str) -> bool:
    name = _plain_name(name)
    return bool(re.search(_CREDENTIAL, name) and not re.fullmatch(f"{_ABOUT_ONE}|{_RUNS}", name))


def is_switch(value: str) -> bool:
    return bool(re.fullmatch(_SWITCH, value))


def is_word(value: str) -> bool:
    """It may well turn up by chance, alone or within a longer word."""
    return len(value) < 4 or bool(re.fullmatch(r"[A-Z]?[a-z]{1,15}|[A-Z]{1,8}|\d{1,5}", value))


def looks_random(value: str) -> bool:
    mixed = r"(?=.*[a-z])(?=.*[A-Z])(?=(?:.*\d){2})(?=.*[^\W_]{12})[\w+=-]{16,}"
    return len(value) >= 16 and bool(re.fullmatch(mixed, value[:200]))


def is_path(value: str) -> bool:
    return bool(re.fullmatch(_PATH, value)) and not any(map(looks_random, value.split("/")))


def is_setting(name: str, value: str) -> bool:
    """For a value in `secrets` that nothing uses as a credential."""
    named = re.fullmatch(rf"{_SETTING}|(\w+_)?(HOST|PORT|USER|BRANCH|FILE|DIR|FOLDER)", name)
    measure = re.fullmatch(r"\d{1,4}(\.\d{1,3}){0,2}[a-zA-Z]{0,2}", value)
    return bool(named or measure) or is_word(value) or is_path(value)


def is_harmless(name: str, value: str, *, is_passed: bool = False) -> bool:
    """A password can go by any name, so a variable is harmless only if it plainly is."""
    if re.fullmatch(SECRET_REFERENCE, value) or is_switch(value):
        return True
    if names_credential(name) or holds_token(value) or (is_passed and not is_path(value)):
        return False
    return bool(
        re.fullmatch(_SETTING, name)
        or re.fullmatch(rf"\d{{0,3}}|[A-Z]?[a-z]{{1,11}}|{_PATH}", value)
    )


def _places(text: str) -> Iterator[Span]:
    """Where a credential belongs. What stands there may be a variable."""
    lower = text.lower()
    if not any(hint in lower for hint in _HINTS):
        return
    yield from (found.span(1) for found in re.finditer(_TOKEN, text))
    for found in re.finditer(_URL_USER, text):
        start, end = value_at(text, found.end(), found.start())
        if (at := text.rfind("@", start, end)) > 0:
            yield start, at
    for pattern in _PLACED:
        yield from (
            value_at(text, found.end(), found.end()) for found in re.finditer(pattern, text)
        )
    for found in re.finditer(_NAMED, text):
        if names_credential(name := found[found.lastgroup or 0]):
            start, end = value_at(text, found.end(), found.start())
            if not _is_something_else(name, text[start:end], found):
                yield start, end


def _is_something_else(name: str, value: str, found: re.Match[str]) -> bool:
    text = found.string
    if name.lower() in ("key", "auth", "pat", "pin"):
        # `sort --key=2`, or the name of an object in a bucket.
        return not re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[\w+=:-]{8,}", value)
    if re.match(r"(pass|env|file|fd):", value):
        # OpenSSL's way to say where a password is.
        return True
    is_run = re.search(rf"""(^|[;&|(\n]|\beval|\s-c)\s*"?\$\{{?{name}\b""", text)
    return bool(is_run or re.search(_ASKS_INSTEAD, text[: found.end()]))


def _as_text(command: Command) -> str:
    return command if isinstance(command, str) else " ".join(f"\0{word}\0" for word in command)


def _spans(text: str) -> list[Span]:
    spans: list[Span] = []
    for start, end in sorted(_places(text)):
        value = text[start:end]
        is_variable = re.fullmatch(_VARIABLE, value) or re.search(SECRET_REFERENCE, value)
        if is_variable or is_switch(value) or is_path(value) or value == HIDDEN:
            continue
        if spans and start <= spans[-1][1]:
            start, end = spans[-1][0], max(spans.pop()[1], end)
        spans.append((start, end))
    return spans


def spans_in_command(command: Command) -> list[list[Span]]:
    """For each argument, or for the one shell line, where a credential is written out."""
    spans = _spans(_as_text(command))
    if isinstance(command, str):
        return [spans]
    found, at = [], len(ARGUMENT)
    for word in command:
        found.append(
            [(start - at, end - at) for start, end in spans if 0 <= start - at < len(word)]
        )
        at += len(_as_text((word,))) + 1
    return found


def spans_in_variable(name: str, value: str, *, is_passed: bool = False) -> list[Span]:
    if is_switch(value) or is_path(value):
        return []
    is_literal = "${" not in value or not re.search(SECRET_REFERENCE, value)
    if is_literal and (is_passed or names_credential(name) or looks_random(value)):
        return [(0, len(value))]
    return spans_in_command(value if " " in value else (value,))[0]


def spans_in_address(url: str) -> list[Span]:
    """A service's URL has its token wherever that service likes."""
    known = spans_in_command((url,))[0]
    pieces = re.finditer(r"(?<![\w{.-])(?=[\w-]*\d)[\w-]{20,}(?![\w.-])", url)
    return known or [piece.span() for piece in pieces]


def variables_used_as_credentials(command: Command) -> Iterator[str]:
    text = _as_text(command)
    for start, _ in _places(text) if "$" in text or "%" in text else ():
        if variable := re.match(r"(?:\$(?:env:)?\{?|%)(\w+)", text[start:]):
            yield variable[1]


def passed_as_credentials(commands: Iterable[Command]) -> set[str]:
    """The variables that hold a password whatever their name and look, since a command says so."""
    return {name for command in commands for name in variables_used_as_credentials(command)}


def holds_token(command: Command) -> bool:
    return any(spans_in_command(command))


def without(text: str, spans: Sequence[Span]) -> str:
    for start, end in reversed(spans):
        text = text[:start] + HIDDEN + text[end:]
    return text


def masked_command(command: Command) -> Command:
    """By place and never by value, or a password could hide the program of the same name."""
    spans = spans_in_command(command)
    if isinstance(command, str):
        return without(command, spans[0])
    return tuple(map(without, command, spans))


def masked(text: str) -> str:
    """Without its credentials, and with no more of a URL than where it leads."""
    text = without(text, _spans(text))
    return re.sub(_URL, lambda url: url[1] + url[2] + ("/..." if url[3] else ""), text)


def shown_value(name: str, value: str, *, is_passed: bool = False) -> str:
    if is_harmless(name, value, is_passed=is_passed):
        return value
    if re.fullmatch(_RUNS, name):
        return without(value, _spans(value))
    return masked(value) if value.startswith("http") and re.fullmatch(_URL, value) else HIDDEN
