"""Yes and no, choices, counts and money."""

import re
from collections.abc import Sequence

from reconciler.config.problems import BadValue, closest, one_of

MAX_SPELLING = 1000
MAX_COUNT = 1_000_000
BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_DASHES = dict.fromkeys(map(ord, "\u2010\u2011\u2012\u2013\u2014\u2212"), ord("-"))
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_TO_ASCII = _DASHES | _FULL_WIDTH


def tidy(text: str) -> str:
    """Lower case, with single spaces, plain dashes and no full-width forms."""
    if len(text) > MAX_SPELLING:
        raise BadValue(f"is longer than {MAX_SPELLING:,} characters", "Shorten it.")
    return " ".join((text if text.isascii() else text.translate(_TO_ASCII)).lower().split())


def items(text: str) -> list[str]:
    """The parts of "a, b and c"."""
    parts = [part.strip() for part in re.split(r"[,;&]|\band\b", tidy(text))]
    return [part for part in parts if part] or [""]


def boolean(text: str) -> bool:
    if (word := tidy(text)) not in BOOLEANS:
        raise BadValue("is not true or false", "Write `true` or `false`.")
    return BOOLEANS[word]


def choice(text: str, choices: Sequence[str]) -> str:
    word = tidy(text)
    for candidate in choices:
        if candidate.lower() == word:
            return candidate
    guess = closest(word, choices)
    start = f"Did you mean `{guess}`? " if guess else ""
    raise BadValue("is not one of the choices", f"{start}Write {one_of(choices)}.")


def count(text: str, least: int = 0) -> int:
    found = re.fullmatch(r"\+?([0-9]+)(\.0)?", tidy(text))
    if not found or not least <= int(found[1]) <= MAX_COUNT:
        reason = f"is not a whole number from {least} to {MAX_COUNT:,}"
        raise BadValue(reason, "Write digits only, such as `10`.")
    return int(found[1])


def money(text: str) -> float:
    """Dollars."""
    currency = r"(?:us ?\$|\$|usd|dollars?)"
    found = re.fullmatch(rf"{currency}? ?([0-9.,]+) ?{currency}?", tidy(text))
    number = found[1] if found else ""
    if re.fullmatch(r"[0-9]{1,3}(,[0-9]{3})+\.[0-9]{2}", number):
        number = number.replace(",", "")
    if "," in number or re.fullmatch(r"[1-9][0-9]{0,2}\.[0-9]{3}", number):
        fix = "Write a point for decimals and no separator for thousands: `0.50`, `1000`."
        raise BadValue("could hold decimals or thousands", fix)
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]*)?|\.[0-9]+", number):
        raise BadValue("is not an amount in US dollars", "Write it like `0.50` or `$3`.")
    if not float(number):
        fix = "Write an amount above 0. To stop the job, write `enabled: false`."
        raise BadValue("would let no run start", fix)
    return float(number)
