"""Time zones by their IANA names."""

import re
from functools import cache
from pathlib import Path

from reconciler.config.problems import BadValue, closest
from reconciler.config.values.simple import tidy

_PLACES = {
    "America/New_York": "est edt et eastern est5edt",
    "America/Chicago": "cst cdt ct central cst6cdt",
    "America/Denver": "mst mdt mt mountain mst7mdt",
    "America/Los_Angeles": "pst pdt pt pacific pst8pdt",
    "Pacific/Honolulu": "hst",
    "Europe/London": "gmt bst",
    "Europe/Lisbon": "wet west",
    "Europe/Berlin": "cet cest met mez mesz",
    "Europe/Athens": "eet eest",
    "Asia/Kolkata": "ist",
    "Asia/Tokyo": "jst",
    "Australia/Sydney": "aest aedt",
    "Pacific/Auckland": "nzst nzdt",
}


def zone(text: str) -> str | None:
    """None is the machine's clock."""
    name = tidy(text).replace(" ", "_")
    if name in ("local", "utc", "z"):
        return None if name == "local" else "UTC"
    for place, abbreviations in _PLACES.items():
        if name.removesuffix("_time").removesuffix("_standard") in abbreviations.split():
            fix = f"Name a place, such as `{place}`, or write `UTC`."
            raise BadValue("is an abbreviation, which leaves summer time open", fix)
    if offset := re.fullmatch(r"(?:utc|gmt)?_?([+-])_?0?([0-9]{1,2})(:?[0-9]{2})?", name):
        fixed = _names().get(f"etc/gmt{'-' if offset[1] == '+' else '+'}{offset[2]}")
        fix = "Name a place, such as `Europe/Berlin`."
        if fixed and not (offset[3] or "").strip(":0"):
            fix += f" That offset all year is `{fixed}`: the sign is reversed."
        raise BadValue("is an offset, which leaves summer time open", fix)
    if name in _names():
        return _names()[name]
    cities = {full.rpartition("/")[2]: full for full in _names().values() if "/" in full}
    city = closest(name.rpartition("/")[2], cities)
    fix = f"Did you mean `{cities[city]}`?" if city else "Write it like `Europe/Berlin` or `UTC`."
    raise BadValue("is not a time zone", fix)


@cache
def _names() -> dict[str, str]:
    """From tzdata's own list: the same on every machine, and no walk through 600 files."""
    import tzdata  # type: ignore[import-untyped]

    names = Path(tzdata.__file__).with_name("zones").read_text(encoding="ascii").split()
    return {name.lower(): name for name in names}
