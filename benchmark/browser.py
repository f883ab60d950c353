"""The page's slowest views: the overview to its last byte, a transcript until it is drawn."""

import time
from statistics import median

from benchmark.measure import show
from tests.testbed.history import fabricate, fleet
from tests.ui.served import Served, daily, launched

STARTS = 5
SIZE = 4 * 2**20
_SAID = (
    '{"type":"assistant","session_id":"s","message":{"content":[{"type":"text","text":"%s"}]}}\n'
)
TRANSCRIPTS = {
    "short lines": "123456\n",
    "one line": "a few words ",
    "an agent's steps": _SAID % ("a few words " * 20),
}


def pages(user):
    _overview(user)
    _transcripts(user)


def _overview(user):
    jobs = fleet(200, user.program("claude", "exit 1"))
    user.apply(jobs)
    for name in jobs:
        fabricate(user.folder(name), time.time(), run_folders=1)
    rounds = []
    for _ in range(STARTS):
        with Served(user) as served:
            rounds.append([_seconds_for_overview(served) for _ in range(2)])
    first, later = map(median, zip(*rounds, strict=True))
    result = f"{later * 1000:.0f} ms; the first after a start, {first * 1000:.0f} ms"
    show("`ui` overview, 200 jobs with a year of history", result, "200 ms", first < 0.2)


def _seconds_for_overview(served):
    started = time.perf_counter()
    assert "job-199" in served.get().text
    return time.perf_counter() - started


def _transcripts(user):
    user.apply({"long": daily()})
    transcript = user.folder("long").run(user.run("long").run_id).transcript
    with launched() as browser, Served(user) as served:
        page = browser.new_page(base_url=served.origin + served.root)
        page.goto(served.address)
        for kind, part in TRANSCRIPTS.items():
            transcript.write_text(part * (SIZE // len(part)))
            seconds = median(_seconds_until_drawn(page) for _ in range(STARTS))
            work = f"`ui` in Chromium, a 4 MiB transcript of {kind}"
            show(work, f"{seconds * 1000:.0f} ms", "1,000 ms", seconds < 1)


def _seconds_until_drawn(page):
    page.goto("about:blank")
    started = time.perf_counter()
    page.goto("jobs/long/runs/latest")
    page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
    return time.perf_counter() - started
