"""The buttons, the keys, and a page that changes under the user's hands."""

import re

import psutil
import pytest
from playwright.sync_api import expect

from tests.testbed.user import eventually
from tests.ui.served import daily, in_no_time, press, row, waiting_job


@pytest.fixture
def release(user):
    """Applies the job `slow`, which ends when this is called."""
    job, go = waiting_job(user)
    user.apply({"slow": job})
    yield go.touch
    go.touch()


def test_a_run_is_followed_from_its_start_to_its_line(user, page, release):
    page.reload()
    press(page, "Run slow")
    expect(row(page, "slow").locator(".state")).to_have_text("RUNNING")
    expect(row(page, "slow").locator(".beat.running")).to_have_count(1)
    page.get_by_role("link", name="Watch it").click()
    expect(page.locator(".steps")).to_have_text("first")
    expect(page.locator("h1 .state")).to_have_text("RUNNING")

    release()
    expect(page.locator("h1 .state")).to_have_text("OK")
    expect(page.locator(".steps")).to_have_text("first second")
    assert [line.summary for line in user.lines("slow")] == ["second"]


def test_stop_ends_the_run_and_a_double_click_does_not(user, page, release):
    page.goto("jobs/slow")
    # Two clicks to the browser. The second begins as Stop appears, and is held until that works.
    with in_no_time(page):
        press(page, "Run slow")
        expect(page.get_by_role("button", name="Stop slow")).to_be_visible()
        page.mouse.down()
    expect(page.get_by_role("button", name="Stop slow")).to_be_enabled()
    page.mouse.up()
    assert page.locator("[aria-disabled]").count() == 0
    expect(page.locator("h1 .state")).to_have_text("RUNNING")
    assert user.lines("slow") == []

    run_id = user.line("slow").run_id
    expect(page.get_by_role("button", name="Stop slow")).to_have_attribute(
        "title", re.compile(run_id)
    )
    press(page, "Stop slow")
    expect(page.locator("#toast")).to_have_text(f"Stopped slow: run {run_id}.")
    expect(page.locator("#history")).to_contain_text(user.line("slow").summary)
    assert user.json("runs", "slow", "latest")["record"]["cause"] == "stopped"


def test_pause_and_resume_are_the_commands_own(user, page):
    user.apply({"a": daily()})
    page.goto("jobs/a")
    press(page, "Pause")
    expect(page.locator("h1 .state")).to_have_text("PAUSED")
    expect(page.get_by_role("button", name="Resume")).to_be_focused()
    assert user.status("a")["state"] == "PAUSED"

    page.goto("./")
    press(page, "Resume a")
    expect(row(page, "a").locator(".state")).to_have_text("NEW")
    assert user.status("a")["state"] == "NEW"


def test_the_gates_hold_unless_they_are_passed_on_purpose(user, page):
    user.apply({"a": daily(precheck="false")})
    page.goto("jobs/a")
    press(page, "Run a")
    expect(page.locator("h1 .state")).to_have_text("SKIP")
    press(page, "Run past the gates")
    expect(page.locator("h1 .state")).to_have_text("OK")


def test_an_action_that_cannot_be_done_says_why(user, page):
    user.apply({"a": daily()})
    (user.state / "builtin" / "heartbeat-a.json").unlink()
    page.reload()
    press(page, "Run a")
    expect(page.locator("#toast .problem")).to_contain_text("heartbeat-a is missing")
    page.keyboard.press("Escape")
    expect(page.locator("#toast")).to_be_empty()


def test_a_job_is_found_run_and_opened_with_the_keyboard_alone(user, page):
    user.apply({name: daily() for name in ("apple", "berry", "bean")})
    page.reload()
    page.keyboard.type("/be")
    expect(page.locator(".job:visible .name")).to_have_text(["bean", "berry"])
    for key in ("Enter", "j", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(row(page, "berry").locator(".state")).to_have_text("OK")
    expect(row(page, "berry").locator("button")).to_be_focused()
    page.keyboard.press("k")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("bean")


def test_updates_keep_typed_text_focus_and_the_order_of_the_rows(user, page):
    user.apply({"job-a": daily(), "job-b": daily("exit 1"), "job-c": daily("exit 1"), "x": daily()})
    page.reload()
    page.keyboard.type("/job")
    page.keyboard.press("ArrowLeft")
    user.run("job-c")
    expect(row(page, "job-c").locator(".state")).to_have_text("FAIL")
    page.keyboard.type("#")
    expect(page.locator("#filter")).to_have_value("jo#b")
    expect(page.locator("#no-match")).to_be_visible()

    page.fill("#filter", "")
    row(page, "job-b").locator("button").focus()
    user.run("job-b")
    expect(row(page, "job-b").locator(".state")).to_have_text("FAIL")
    expect(row(page, "job-b").locator("button")).to_be_focused()
    expect(page.locator(".job .name")).to_have_text(["job-a", "job-b", "job-c", "x"])
    press(page, "Sort by need again")
    expect(page.locator(".job .name")).to_have_text(["job-b", "job-c", "job-a", "x"])
    expect(page.locator("#sort")).to_be_hidden()


def test_selected_text_waits_while_the_rest_is_updated(user, page):
    user.apply({"a": daily("cat words"), "b": daily("exit 1")})
    (user.work / "words").write_text("the first words")
    user.run("a")
    page.reload()
    row(page, "a").locator("bdi").select_text()

    (user.work / "words").write_text("the second words")
    user.run("a"), user.run("b")
    expect(row(page, "b").locator(".state")).to_have_text("FAIL")
    expect(page.locator("#link")).to_have_text("Live, except the selected text")
    assert page.evaluate("getSelection().toString()") == "the first words"

    page.evaluate("getSelection().removeAllRanges()")
    expect(row(page, "a")).to_contain_text("the second words")


def test_a_page_whose_server_is_gone_says_that_it_is_not_live(user, page, served):
    assert served.stop() == ""
    expect(page.locator("#link")).to_contain_text("Not live")
    eventually(lambda: page.locator("main").evaluate("e => getComputedStyle(e).opacity") != "1")


def test_a_button_stays_under_the_pointer_whatever_the_rows_do(user, page):
    slow, go = waiting_job(user)
    long_failure = f"echo {'it broke ' * 40}; exit 1"
    slow["command"] = f"if [ -e broken ]; then {long_failure}; fi; {slow['command']}"
    user.apply({"a": daily("! [ -e broken ]"), "b": slow, "c": daily("exit 1"), "d": daily()})
    (user.work / "broken").touch()
    user.run("a"), user.run("b"), user.run("c")
    (user.work / "broken").unlink()
    page.reload()
    box = page.get_by_role("button", name="Run b").bounding_box()
    point = [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]
    under_pointer = "point => document.elementFromPoint(...point).ariaLabel"

    page.mouse.click(*point)
    expect(row(page, "b").locator(".state")).to_have_text("RUNNING")
    assert page.evaluate(under_pointer, point) == "Stop b"
    expect(row(page, "b").locator("button")).to_have_text("Stop")
    user.run("a"), go.touch()
    user.file.write_text(user.file.read_text().replace("echo done", "echo edited"))
    expect(page.locator(".job .state")).to_have_text(["OK", "OK", "FAIL", "NEW"])
    expect(page.locator("#stale")).to_contain_text("not applied")
    assert page.evaluate(under_pointer, point) == "Run b"

    page.mouse.move(0, 0)
    expect(page.locator("[data-held]")).to_have_count(0)


def test_stop_never_ends_a_later_run_than_the_one_on_the_page(user, page, served, release):
    served.run("slow")
    page.goto("jobs/slow")
    first = user.line("slow").run_id
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")  # no more updates
    user.heartbeats("stop", "slow")
    served.run("slow")
    press(page, "Stop slow")
    expect(page.locator("#toast")).to_contain_text(f"Run {first} had ended already")
    assert user.status("slow")["state"] == "RUNNING"


def test_a_pause_during_a_run_shows_at_once_with_no_next_slot(user, page, release):
    page.goto("jobs/slow")
    press(page, "Run slow")
    expect(page.locator("h1 .state")).to_have_text("RUNNING")
    press(page, "Pause")
    expect(page.locator("h1 .state")).to_have_text(["RUNNING", "PAUSED"])
    page.goto("./")
    expect(row(page, "slow")).to_contain_text("but paused by hand")
    expect(row(page, "slow").locator(".next")).to_be_empty()
    assert user.status("slow")["next"] is None

    page.goto("jobs/slow")
    press(page, "Resume")
    expect(page.locator("h1 .state")).to_have_text(["RUNNING"])
    release()
    expect(page.locator(".history bdi")).to_contain_text(["second", "resumed", "paused by hand"])


def test_what_a_dead_runner_left_running_can_be_stopped(user, page, served):
    user.apply({"a": daily("echo $$ > pid.new; mv pid.new pid; sleep 100")})
    served.run("a")
    eventually((user.work / "pid").exists)
    left = psutil.Process(int((user.work / "pid").read_text()))
    next(each for each in left.parents() if str(user.folder("a").path) in each.cmdline()).kill()
    page.reload()
    expect(row(page, "a")).to_contain_text("its runner died")
    assert left.is_running()
    press(page, "Stop a")
    expect(page.get_by_role("button", name="Run a")).to_be_visible()
    eventually(lambda: not left.is_running() or left.status() == psutil.STATUS_ZOMBIE)


def test_the_filter_reads_descriptions_puts_the_exact_name_first_and_survives_back(user, page):
    user.apply(
        {"a": daily(description="Reads the mail"), "e-mail": daily(), "mail": daily(), "x": daily()}
    )
    page.reload()
    page.keyboard.type("/mail")
    for _ in range(2):
        expect(page.locator(".job:visible .name")).to_have_text(["mail", "e-mail", "a"])
        expect(page.locator("#filter")).to_have_value("mail")
        page.get_by_role("link", name="mail", exact=True).click()
        expect(page.locator("h1")).to_contain_text("mail")
        page.go_back()
    user.run("mail")
    expect(row(page, "mail").locator(".state")).to_have_text("OK")
    expect(page.locator("#filter")).to_have_value("mail")


def test_a_selection_in_the_history_outlasts_a_new_line_above_it(user, page):
    user.apply({"a": daily()})
    user.run("a")
    page.goto("jobs/a")
    page.locator(".history bdi").select_text()
    user.run("a")
    expect(page.locator(".history li")).to_have_count(2)
    assert page.evaluate("getSelection().toString()") == "done"
