"""The morning's review: diffs and undo, questions, chains, refusals and the chat's trouble."""

import re
import time

from playwright.sync_api import expect

from runner.model.record import new_record
from runner.model.refusal import Grant, GrantKey, Obstacle, Refusal, Risk
from runner.store.history import add_record
from tests.chat.phone import Phone
from tests.runner.undo.test_worktree import Checkout
from tests.testbed.beats import Beats
from tests.testbed.one_job import put
from tests.testbed.telegram import Telegram
from tests.testbed.user import eventually
from tests.ui.served import MARKUP, daily, in_no_time, press, row

ODD_NAME = "<b id=planted>&#?%41.txt"
ASKS = daily(
    'echo "$HEARTBEAT_ANSWER" >> answers; [ "$HEARTBEAT_ANSWER" != again ] && '
    '[ -n "$HEARTBEAT_ANSWER" ] || printf \'{"run_id": "%s", "ok": false, "summary": "s", '
    '"decision": "escalate", "problem": "Which <i>one</i>?"}\' '
    '"$HEARTBEAT_RUN_ID" > "$HEARTBEAT_RECEIPT"'
)


def follow(page, label):
    page.get_by_role("link", name=label, exact=True).click()


def tidied(user):
    """Runs a job that edits, moves, adds and deletes. Returns the path of that run's page."""
    put(user.work / "notes.md", "one\ntwo\nthree\n")
    put(user.work / "scan.pdf", "%PDF-1")
    put(user.work / "old.txt", "gone\n")
    put(user.home / "markup", f"{MARKUP}\x1b[2J\n")
    script = (
        "printf 'one\\n2\\nthree\\n' > notes.md; mkdir filed; mv scan.pdf filed; rm old.txt; "
        f"printf 'a\\0b' > logo.png; cat ~/markup > '{ODD_NAME}'"
    )
    user.apply({"tidy": daily(script, undo=True)})
    return f"jobs/tidy/runs/{user.run('tidy').run_id}"


def test_a_diff_is_read_by_file_and_undone_around_a_later_edit(user, page):
    tidied(user)
    page.reload()
    follow(page, "5 files changed")
    names = [ODD_NAME, "scan.pdf => filed/scan.pdf", "logo.png", "notes.md", "old.txt"]
    expect(page.locator(".file h3")).to_have_text(names)
    expect(page.locator(".lines ins")).to_have_text([f"{MARKUP}\\x1b[2J", "2"])
    expect(page.locator(".lines del")).to_have_text(["two", "gone"])
    expect(page.locator(".file").nth(2)).to_contain_text("binary or large, 0 -> 3 bytes")
    assert page.locator("#planted").count() == 0

    follow(page, f"Undo {ODD_NAME}")
    expect(page.locator("#steps li")).to_have_text([f"remove {ODD_NAME}"])
    assert (user.work / ODD_NAME).exists()
    press(page, "Yes, restore")
    expect(page.locator("h1")).to_have_text("Restored 1 file")
    assert not (user.work / ODD_NAME).exists() and (user.work / "logo.png").exists()

    follow(page, "Back to the run")
    follow(page, "Undo this run…")
    expect(page.locator("h1")).to_have_text("Restore 4 files?")
    put(user.work / "notes.md", "mine\n")
    press(page, "Yes, restore")
    expect(page.get_by_role("alert")).to_contain_text("nothing was done")
    assert not (user.work / "old.txt").exists()
    press(page, "Yes, restore")
    expect(page.locator("h1")).to_have_text("Restored 3 files, and left 1 alone")
    expect(page.locator("#left li")).to_have_text(["notes.md has changed since the run"])
    kept = [(user.work / name).read_text() for name in ("notes.md", "old.txt", "scan.pdf")]
    assert kept == ["mine\n", "gone\n", "%PDF-1"]

    page.goto("jobs/tidy")
    counts = ["3 files restored", "1 file restored", "5 files changed"]
    expect(page.locator(".history .changed-files")).to_have_text(counts)


def test_a_huge_diff_comes_in_pages_that_leave_nothing_out(user, served):
    script = "seq 300000 > a-long; for n in $(seq 150); do seq 300 > file-$n; done"
    user.apply({"a": daily(script, undo=True)})
    run = f"jobs/a/runs/{user.run('a').run_id}"
    first, second = served.get(run).text, served.get(f"{run}?first=100").text
    assert [text.count('class="file"') for text in (first, second)] == [100, 51]
    assert len(first) < 300_000 and "?first=100" in first and "More files" not in second
    assert f'{run}/files/0?row=0"' in first
    start, end = (served.get(f"{run}/files/0?row={row}").text for row in (0, 298_000))
    assert "?row=2000" in start and "<span>300000</span>" in end and "More lines" not in end
    assert [served.get(f"{run}/files/151{tail}").status for tail in ("", "/undo")] == [404, 404]


def test_a_run_whose_changes_are_gone_still_has_its_page(user, served):
    run = tidied(user)
    (user.state / "undo").rename(user.state / "elsewhere")
    shown = served.get(run)
    assert shown.status == 200 and "no longer kept" in shown.text and "/undo" not in shown.text


def test_a_worktree_run_shows_its_branch_and_commits_and_offers_no_undo(user, served):
    checkout = Checkout(user)
    beats = Beats(user, every="1d", workdir=checkout.path, worktree=True)
    beats.agent_does("echo 'echo 4' > lib/sum.sh; git commit -qam 'Mend the sum'")
    shown = served.get(f"jobs/job/runs/{user.run('job').run_id}").text
    changes = shown[shown.index('id="changes"') : shown.index('id="transcript"')]
    assert all(part in changes for part in (*checkout.branches, "Mend the sum", "echo 4"))
    assert "on the branch" in changes and "/undo" not in changes


def test_an_answer_outlasts_updates_and_goes_only_to_the_question_that_was_shown(user, page):
    user.apply({"a": ASKS, "b": daily()})
    user.run("a")
    page.reload()
    expect(page.locator(".question h2")).to_have_text("a asks: Which <i>one</i>?")
    press(page, "Answer a")
    expect(page.locator("#toast")).to_have_text("Type your answer first.")
    box = page.get_by_label("Your answer to a")
    box.press_sequentially("the od")
    page.keyboard.press("ArrowLeft")
    user.run("b")
    expect(row(page, "b").locator(".state")).to_have_text("OK")
    page.keyboard.type("l")
    expect(box).to_have_value("the old")

    page.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true})")
    user.heartbeats("answer", "a", "again", code=None)
    press(page, "Answer a")
    expect(page.locator("#toast")).to_contain_text("asked something else since")
    page.evaluate("delete document.hidden; document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.locator(".question.closed")).to_contain_text("Your text was not sent")
    assert [each.input_value() for each in box.all()] == ["the old", ""]

    press(page, "Dismiss")
    page.locator(".question:not(.closed) textarea").fill("the $new `one`")
    press(page, "Answer a")
    expect(row(page, "a").locator(".state")).to_have_text("OK")
    expect(page.locator(".question")).to_have_count(0)
    assert (user.work / "answers").read_text() == "\nagain\nthe $new `one`\n"


def test_a_chain_is_followed_by_links_and_its_approvals_are_given_or_declined(user, page):
    waits = {"after": "draft", "approval": True, "command": "echo $HEARTBEAT_JOB >> sent"}
    user.apply({"draft": daily(), "mail": waits, "post": waits})
    upstream = user.run("draft").run_id
    eventually(lambda: all(user.folder(name).hold.exists() for name in ("post", "mail")))
    page.reload()
    expect(row(page, "draft").locator(".chain")).to_have_text("followed by mail, post")
    first, second = page.locator(".question h2 a").all_inner_texts()
    with in_no_time(page):
        press(page, f"Decline {first}")
        expect(page.locator("#toast")).to_have_text(f"Declined. {first} skips this one.")
        # It has slid under the pointer, where the rest of a double click would meet it.
        expect(page.get_by_role("button", name=f"Decline {second}")).to_be_disabled()
    row(page, "draft").get_by_role("link", name=second).click()
    expect(page.locator("#heading .chain")).to_have_text("follows draft")
    press(page, f"Approve {second}")
    expect(page.locator("h1 .state")).to_have_text("OK")
    assert ((user.work / "sent").read_text(), user.status(first)["state"]) == (
        f"{second}\n",
        "SKIP",
    )

    page.goto(f"jobs/{second}/runs/latest")
    follow(page, f"run {upstream}")
    expect(page.locator("h1")).to_contain_text("draft")


def test_a_button_from_an_older_page_settles_no_question(user, served):
    user.apply({"a": ASKS})
    asked, own = user.run("a").run_id, {"Cookie": served.cookie, "Origin": served.origin}

    def post(path, body=None):
        return served.ask(f"{served.root}jobs/a/{path}", "POST", body, **own).text

    assert "would decline" in post("resume")
    assert [post("pause"), post("resume")] == ["Paused a.", "Resumed a."]
    assert "nothing would read" in post(f"questions/{asked}/decline", "text=but")
    assert user.status("a")["state"] == "WAITING"
    user.heartbeats("resume", "a")
    assert "declined elsewhere" in post(f"questions/{asked}/answer", "text=late")
    assert (user.work / "answers").read_text() == "\n"


def refused(user):
    """Applies an agent that was refused `make test`. Returns the path of that run's page."""
    user.program("claude", "exit 1")
    user.apply({"fix": {"at": daily()["at"], "prompt": "Go.", "env": {"API_TOKEN": "hunter2"}}})
    refusals = (
        Refusal("Bash", "make test", Obstacle.UNLISTED, (Grant(GrantKey.ALLOW, "make test"),)),
        Refusal("Bash", "rm x", Obstacle.UNLISTED, (Grant(GrantKey.ALLOW, "rm", Risk.DELETES),)),
    )
    record = new_record(time.time())._replace(ended=time.time(), refusals=refusals)
    add_record(user.folder("fix"), record)
    return f"jobs/fix/runs/{record.id}"


def test_a_refusal_leads_to_its_edit_and_on_to_the_plan_and_applies_nothing(user, page):
    run, before = refused(user), user.file.read_text()
    page.goto(run)
    expect(page.locator("#refused ins")).to_have_text("    allow: [make test, rm]")
    expect(page.locator("#refused .problem")).to_contain_text("DELETE")
    assert "hunter2" not in page.content()
    press(page, "Open this edit in the editor")
    expect(page.locator("#restored")).to_contain_text("allows what the run was refused")
    assert user.file.read_text() == before
    press(page, "Save and see the plan")
    expect(page.locator("#plan")).to_contain_text("make test")
    assert user.file.read_text() == f"{before}    allow: [make test, rm]\n"
    assert user.changes() == {"fix": "update"}
    page.goto(run)
    expect(page.locator("#refused")).to_contain_text("The file allows these by now")


def test_the_chats_trouble_is_shown_once_as_status_shows_it(user, served):
    with Telegram() as telegram:
        (phone := Phone(user, telegram)).apply({"a": daily(), "b": daily()})
        telegram.has_webhook = True
        phone.read()
    cause = re.search(r"the chat has not worked since [\d: -]+", user.status("a")["warnings"][0])[0]
    assert [served.get(path).text.count(cause) for path in ("", "jobs/a")] == [1, 1]
