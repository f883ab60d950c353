"""Credentials that were written out in full, and so are in no secrets file that could mask them."""

import re

from runner.model import SECRET_REFERENCE

HIDDEN = "[hidden]"
_NAME = (
    r"(?i:TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|WEBHOOK"
    r"|(?<![a-z])(?:API)?(?:KEY|PASS|PWD|PW|AUTH|PAT|DSN)(?![a-z]))"
)
_INERT = r"(?:[\w.:+=%~?#-]|&(?=\w+=))"
"""What a shell would not act on. Nothing else is hidden, or a mask could hide a command."""
_TOKEN = re.compile(
    rf"(\bBearer +|\bbot\d+:|\bsk-ant-|\bgh[pous]_|\bxox[abp]-)(?:{_INERT}|/)+"
    rf"|(hooks\.slack\.com/|/api/webhooks/)(?:{_INERT}|/)+|(://[\w.-]+:){_INERT}+(?=@)"
    rf"""|({_NAME}\w*=["']?)[\w+-]{{8,}}"""
)
_URL = re.compile(rf"(\w+://)(?:{_INERT}*@)?([\w.:-]*)([/?](?:{_INERT}|[/@])*)?")
_HARMLESS_NAME = re.compile(
    r"LANG|LANGUAGE|LC_\w+|TZ|TERM|USER|LOGNAME|MAILTO|DISPLAY|EDITOR|"
    r"(\w+_)?(ENV|LEVEL|MODE|MODEL|REGION)"
)
_HARMLESS_VALUE = re.compile(
    r"(?i:true|false|yes|no|on|off)|\d{0,3}|[A-Z]?[a-z]{1,11}|(~|\.{0,2}|[A-Za-z]:)[/\\].*"
)
_NAMES_A_PLACE = re.compile(r"(?i).*_(FILE|PATH|DIR|SOCK)")


def is_harmless(name: str, value: str) -> bool:
    """A password can go by any name, so a variable is harmless only if it plainly is."""
    if re.fullmatch(SECRET_REFERENCE, value):
        return True
    if re.search(_NAME, name) and not _NAMES_A_PLACE.fullmatch(name):
        return not value
    return bool(_HARMLESS_NAME.fullmatch(name) or _HARMLESS_VALUE.fullmatch(value))


def holds_token(text: str) -> bool:
    return bool(_TOKEN.search(text))


def masked(text: str) -> str:
    """Without what looks like a token, and with no more of a URL than where it leads."""
    text = _URL.sub(lambda url: url[1] + url[2] + ("/..." if url[3] else ""), text)
    return _TOKEN.sub(lambda found: found[found.lastindex or 0] + HIDDEN, text)


def shown_value(name: str, value: str) -> str:
    if is_harmless(name, value):
        return value
    return masked(value) if value.startswith("http") and _URL.fullmatch(value) else HIDDEN
