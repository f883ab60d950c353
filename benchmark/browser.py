"""The page's slowest views: the overview to its last byte, a run until it is drawn."""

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
DIFFS = {
    "5,000 files": "for n in $(seq 5000); do seq $n $((n + STEP * 50)) > $n; done",
    "every other line of 15,000": "seq 15000 | awk -v s=$STEP '{print NR % 2 ? $0 : $0 s}' > a",
    "a file of 500,000 lines": "seq $STEP $STEP $((STEP * 500000)) > a",
}


def pages(user):
    _overview(user)
    _transcripts(user)
    _diffs(user)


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
            seconds = median(
                _seconds_until_drawn(page, "jobs/long/runs/latest") for _ in range(STARTS)
            )
            work = f"`ui` in Chromium, a 4 MiB transcript of {kind}"
            show(work, f"{seconds * 1000:.0f} ms", "1,000 ms", seconds < 1)


def _diffs(user):
    with launched() as browser, Served(user) as served:
        page = browser.new_page(base_url=served.origin + served.root)
        page.goto(served.address)
        for number, (kind, script) in enumerate(DIFFS.items()):
            (workdir := user.home / f"edited-{number}").mkdir()
            for step in "12":
                user.apply({"edits": daily(script, undo=True, workdir=workdir, env={"STEP": step})})
                run = f"jobs/edits/runs/{user.run('edits').run_id}"
            for what, path, most in (("the run", run, 1), ("one file", f"{run}/files/0", 3)):
                seconds = median(_seconds_until_drawn(page, path) for _ in range(STARTS))
                assert page.locator(".file").count()
                work = f"`ui` in Chromium, a diff of {kind}: {what}"
                show(work, f"{seconds * 1000:.0f} ms", f"{most * 1000:,} ms", seconds < most)


def _seconds_until_drawn(page, path):
    page.goto("about:blank")
    started = time.perf_counter()
    page.goto(path)
    page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
    return time.perf_counter() - started
