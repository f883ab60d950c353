"""`python -m tests.ui.picture` draws docs/images/ui.png afresh, from a made-up week."""

import tempfile
import time
from pathlib import Path

from tests.testbed.history import Habits, fabricate
from tests.testbed.needs import PROJECT
from tests.testbed.user import User, link_harmless_programs
from tests.ui.served import Served, launched

FILE = """\
defaults:
  budget: {run: 1, day: 3}
jobs:
  backup: {at: "02:30", command: echo backup}
  checklist: {every: 30m, active_hours: 08:00-22:00, watch: HEARTBEAT.md, prompt: Work through it.}
  dependency-triage: {at: 09:00, days: weekdays, prompt: Triage the updates., allow: [git log]}
  disk-space: {every: 4h, command: df -h}
  gardener: {every: 6h, prompt: Tidy one thing., memory: checkpoint, budget: {month: 60}}
  inbox: {every: 15m, active_hours: 08:00-22:00, watch: inbox/*.pdf, prompt: File each PDF.}
  issue-labels: {every: 1h, watch_command: echo issues, prompt: Label the new issues.}
  price-watch: {every: 2h, watch_command: echo prices, prompt: Compare the prices.}
  source-pack: {at: 07:00, days: weekdays, prompt: Write today's notes.}
  standup-notes: {at: 08:45, days: weekdays, prompt: Sum up yesterday.}
  weekly-review: {at: "17:00", days: fri, prompt: Review the week.}
  wiki-links: {at: "13:00", prompt: Mend broken links.}
"""
HABITS = {
    "backup": Habits(("snapshot 4f1c09ab saved, 212 MiB added",)),
    "checklist": Habits(("2 items done, none needs you",), 0.08, quiet=0.95),
    "dependency-triage": Habits(
        ("4 updates merged, 1 held back",),
        0.5,
        last_failure="the job says it did not finish: the lock file has a merge conflict",
    ),
    "disk-space": Habits(("61% used, 184 GiB free",), skipped=0.06),
    "gardener": Habits(("removed two dead helpers; tests pass",), 0.4, failed=0.04),
    "inbox": Habits(("2 PDFs filed, 2 notes written", "1 PDF filed"), 0.12, quiet=0.96, failed=0),
    "issue-labels": Habits(("3 issues labelled",), 0.06, quiet=0.85),
    "price-watch": Habits(("the desk lamp is down 12%",), 0.05),
    "source-pack": Habits(cost=0.45),
    "standup-notes": Habits(("5 commits and 2 reviews summed up",), 0.15),
    "weekly-review": Habits(("review written to notes/week.md",), 0.7),
    "wiki-links": Habits(("3 links mended",), 0.1),
}


def realistic_week(user):
    user.program("claude", "exit 1")
    user.apply(FILE)
    now = time.time()
    asleep = ((now - 3.5 * 86400, now - 3.2 * 86400),)
    for name, habits in HABITS.items():
        until = now - 2 * 86400 * (name == "wiki-links")
        fabricate(user.folder(name), until, 45, habits._replace(asleep=asleep), run_folders=5)
    user.heartbeats("pause", "wiki-links")


def main():
    with tempfile.TemporaryDirectory() as scratch, launched() as browser:
        (programs := Path(scratch, "programs")).mkdir()
        user = User(Path(scratch, "home"), link_harmless_programs(programs))
        realistic_week(user)
        with Served(user) as served:
            page = browser.new_page(viewport={"width": 1280, "height": 800})
            page.goto(served.address)
            page.screenshot(path=PROJECT / "docs" / "images" / "ui.png", full_page=True)


if __name__ == "__main__":
    main()
