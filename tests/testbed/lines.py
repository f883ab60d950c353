"""`status.txt` and `runs.log` as a user's script would read them."""

import re
from datetime import datetime
from typing import NamedTuple

_LINE = re.compile(
    r"(OK|FAIL|SKIP|ENDED) (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) run ([\d-]+) : "
    r"(.*?)(?: \(usage about \$(\d+\.\d\d)\))?"
)


class Line(NamedTuple):
    word: str
    time: str
    run_id: str
    summary: str
    cost: float | None

    @property
    def instant(self):
        return datetime.fromisoformat(self.time).timestamp()

    def __str__(self):
        usage = "" if self.cost is None else f" (usage about ${self.cost:.2f})"
        return f"{self.word} {self.time} run {self.run_id} : {self.summary}{usage}"


def lines_in(path):
    text = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
    found = filter(None, map(_LINE.fullmatch, text.split("\n")))
    return [Line(*match.groups()[:4], match[5] and float(match[5])) for match in found]
