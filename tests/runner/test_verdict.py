"""The verdict as a pure function, and the manual's pages about it."""

import re
from itertools import product

from runner.model.causes import TREATMENTS, Cause
from runner.model.job import Job
from runner.model.receipt import BadReceipt, Receipt
from runner.model.schedule import Schedule
from runner.model.verdict import WorkResult, fail, judge
from runner.store.folder import FileNamed, JobFolder
from tests.testbed.needs import PROJECT

AGENT = Job("job", Schedule(), "/work", prompt="Do it.")
GOOD = Receipt("this", True, "did it")
RECEIPTS = [None, BadReceipt("is odd"), GOOD._replace(run_id="x"), GOOD._replace(ok=False), GOOD]
NOT_TROUBLE = {Cause.DONE, Cause.QUIET, Cause.UNTIL, Cause.UNDO}


def page(name):
    return (PROJECT / "docs" / name).read_text(encoding="utf-8")


def test_an_agent_is_ok_only_when_all_the_evidence_agrees():
    failures, refusals = (None, fail("cli", "crashed")), (None, fail("refused", "rm"))
    outcomes = [WorkResult(f, r, "OK!", x) for f, r, x in product(failures, RECEIPTS, refusals)]
    passing = [each for each in outcomes if judge(AGENT, "this", each).word == "OK"]
    assert passing == [WorkResult(None, GOOD, "OK!", None)]


def test_the_cause_is_the_earliest_thing_that_went_wrong():
    outcome = WorkResult(fail("turns", ""), GOOD._replace(ok=False), "", fail("refused", ""))
    assert judge(AGENT, "this", outcome).cause == "turns"
    outcome = outcome._replace(failure=None)
    assert judge(AGENT, "this", outcome).cause == "refused"
    assert judge(AGENT._replace(refusals="tolerate"), "this", outcome).cause == "not-ok"


def test_troubleshooting_has_a_row_for_each_cause_and_no_other():
    rows = re.findall(r"(?m)^\| `([a-z-]+)`", page("troubleshooting.md"))
    assert sorted(rows) == sorted(set(Cause) - NOT_TROUBLE)


def test_troubleshooting_marks_the_causes_that_never_pause_a_job():
    uncounted = {cause for cause, treatment in TREATMENTS.items() if not treatment.counts}
    assert set(re.findall(r"`([a-z-]+)` †", page("troubleshooting.md"))) == uncounted


def test_each_cause_is_given_somewhere():
    sources = (path for path in (PROJECT / "runner").rglob("*.py") if path.name != "causes.py")
    named = {name for path in sources for name in re.findall(r"Cause\.(\w+)", path.read_text())}
    assert {cause.name for cause in Cause} <= named


def test_the_manual_names_each_file_of_a_job_folder():
    names = [place.name for place in vars(JobFolder).values() if isinstance(place, FileNamed)]
    assert [name for name in names if f"`{name}" not in page("verdict.md")] == []
