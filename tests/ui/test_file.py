"""Editing the file, reading the plan and applying it, in a browser."""

import codecs
import json
import re

import pytest
from playwright.sync_api import expect

from tests.testbed.user import eventually
from tests.ui.served import MARKUP, Served, daily, press, row

FILE = "\n# Mine: é \u202a\njobs:\n  a:\n    at: 03:07\n    command: echo one\n"
EDITED = FILE.replace("one", "two")


@pytest.fixture
def text(user, page):
    """The editor's text area, on a file that has been applied."""
    user.apply(FILE)
    page.goto("file")
    return page.get_by_label("The file's text")


def test_an_edit_is_saved_planned_and_applied_only_after_a_yes(user, page, text):
    expect(text).to_have_value(FILE)
    text.fill(EDITED)
    page.keyboard.press("Control+s")
    expect(page.locator("h1")).to_have_text("Plan: 0 to create, 1 to update, 0 to delete.")
    assert user.file.read_bytes() == EDITED.encode()
    *body, _ = user.heartbeats("plan").strip().split("\n")
    shown = page.locator("#plan div").all_text_contents()
    assert [line.split() for line in shown] == [line.split() for line in body if line]

    press(page, "Apply…")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert user.changes() == {"a": "update"}

    press(page, "Apply…")
    press(page, "Yes, apply")
    expect(page.locator("h1")).to_have_text("Applied: 0 created, 1 updated, 0 deleted.")
    page.reload()
    expect(page.locator("h1")).to_have_text("Applied: 0 created, 1 updated, 0 deleted.")
    assert user.run("a").summary == "two"
    page.goto("plan")
    expect(page.locator("h1")).to_contain_text("No changes")
    expect(page.get_by_role("button", name="Apply…")).to_have_count(0)


def test_problems_show_while_typing_and_keep_the_file_from_being_saved(user, page, text):
    broken = FILE.replace("at:", "evry:") + f"# {MARKUP}\n"
    text.fill(broken)
    expect(page.locator("#findings")).to_contain_text("Did you mean every?")
    expect(text).to_be_focused()
    press(page, "Line 5")
    assert text.evaluate("area => area.value.slice(0, area.selectionStart)").endswith("evry: 03:07")

    press(page, "Save and see the plan")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    expect(text).to_have_value(broken)
    assert user.file.read_text() == FILE


def save(page):
    press(page, "Save and see the plan")


def kept(user):
    """The texts that are kept as unsaved."""
    return sorted(json.loads(path.read_text())[0] for path in user.state.glob("drafts/*/*.json"))


def test_a_change_on_disk_to_other_lines_is_merged(user, page, text):
    user.write(FILE.replace("Mine", "Theirs"))
    text.fill(EDITED)
    expect(page.locator("#findings")).to_contain_text("changed on disk")
    save(page)
    expect(page.locator("main")).to_contain_text("was merged with yours")
    assert user.file.read_text() == EDITED.replace("Mine", "Theirs")
    assert kept(user) == []


def test_where_both_changed_a_line_it_says_whose_is_whose_and_asks(user, page, text):
    user.write(theirs := FILE.replace("one", f"x # {MARKUP}").replace("Mine", "Theirs"))
    text.fill(EDITED)
    save(page)
    mine, other = (page.locator("label", has_text=who) for who in ("Your change", "Their change"))
    expect(mine).to_contain_text("echo two")
    expect(other).to_contain_text(MARKUP)
    press(page, "Merge and save")
    expect(text).to_have_value(EDITED)
    assert user.file.read_text() == theirs

    user.write(theirs := theirs.replace("echo x", "echo again"))
    mine.click()
    press(page, "Merge and save")
    expect(other).to_contain_text("echo again")
    assert user.file.read_text() == theirs

    mine.click()
    press(page, "Merge and save")
    expect(page.locator("h1")).to_contain_text("Plan:")
    assert user.file.read_text() == EDITED.replace("Mine", "Theirs")


def test_back_after_a_save_never_erases_a_later_change(user, page, text):
    text.fill(EDITED)
    save(page)
    expect(page.locator("h1")).to_contain_text("Plan:")
    user.write(theirs := EDITED.replace("Mine", "Theirs"))
    page.go_back()
    save(page)
    expect(page.locator("h1")).to_contain_text("Plan:")
    assert user.file.read_text() == theirs


def test_unsaved_text_outlasts_back_a_reload_and_a_restart_with_its_base(user, page, served, text):
    text.fill(broken := FILE.replace("command", "comand"))
    eventually(lambda: kept(user) == [broken])
    expect(page.locator("#findings")).to_contain_text("Did you mean command?")
    page.get_by_role("link", name="Jobs").click()
    expect(row(page, "a")).to_be_visible()
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(text).to_have_value(broken)
        expect(page.locator("#findings")).to_contain_text("Did you mean command?")

    served.stop()
    user.write(FILE.replace("Mine", "Theirs"))
    with Served(user) as again:
        page.goto(again.address)
        page.get_by_role("link", name="File").click()
        expect(text).to_have_value(broken)
        expect(page.locator("#restored")).to_be_visible()
        text.fill(EDITED)
        save(page)
        expect(page.locator("h1")).to_contain_text("Plan:")
    assert user.file.read_text() == EDITED.replace("Mine", "Theirs")


def test_two_tabs_keep_a_text_each_and_one_can_be_dropped(user, page, text):
    other = page.context.new_page()
    other.goto("file")
    other.fill("textarea", second := FILE.replace("one", "zwei"))
    eventually(lambda: kept(user) == [second])
    page.bring_to_front()
    text.fill(EDITED)
    eventually(lambda: kept(user) == [EDITED, second])
    other.close()
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    press(page, "Go back to the file on disk")
    expect(text).to_have_value(FILE)
    eventually(lambda: len(kept(user)) == 1)


def test_a_refused_save_keeps_the_cursor_and_undo_and_undo_takes_the_base_along(user, page, text):
    text.focus()
    page.keyboard.press("Control+End")
    page.keyboard.type("x")
    page.keyboard.press("Control+s")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    assert text.evaluate("area => area.selectionStart") == len(FILE) + 1

    user.write(theirs := FILE.replace("Mine", "Theirs"))
    page.keyboard.press("Control+s")
    expect(text).to_have_value(theirs + "x")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    assert text.evaluate("area => area.selectionStart") == len(theirs) + 1
    for earlier in (FILE + "x", FILE):
        page.keyboard.press("Control+z")
        expect(text).to_have_value(earlier)
    save(page)
    expect(page.locator("h1")).to_contain_text("No changes")
    assert user.file.read_text() == theirs


def test_a_draft_holds_no_secret_of_the_file_and_a_cover_is_never_saved(user, page, served):
    user.apply(written := f"{FILE}    env: {{DB_PASSWORD: hunter2}}\n")
    page.goto("file")
    text = page.locator("textarea")
    text.fill(typed := text.input_value().replace("env: {", "env: {A: b, "))
    eventually(lambda: kept(user) == [typed])
    assert "hunter2" not in typed
    served.stop()
    with Served(user) as again:
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(again.address)
        page.get_by_role("link", name="File").click()
        expect(page.locator("#findings")).to_have_text(re.compile(r"^\s*Valid"))
        user.write(written.replace("hunter2", "changed"))
        save(page)
        page.get_by_text("Your change").click()
        press(page, "Merge and save")
        expect(page.locator("#findings")).to_contain_text("no longer in the file")
    assert "hidden" not in user.file.read_text()


def test_the_typed_text_survives_a_file_that_cannot_be_written(user, page, text):
    text.fill(EDITED)
    user.file.chmod(0o444)
    press(page, "Save and see the plan")
    expect(page.get_by_role("alert")).to_contain_text("read-only")
    expect(text).to_have_value(EDITED)


def test_the_typed_text_survives_a_server_that_is_gone(page, served, text):
    served.stop()
    text.fill(EDITED)
    press(page, "Save and see the plan")
    expect(page.get_by_role("alert")).to_contain_text("Copy your text")
    expect(text).to_have_value(EDITED)


def test_leaving_with_text_that_could_not_be_kept_asks_first(page, served, text):
    served.stop()
    text.click()
    text.press("#")
    with page.expect_event("dialog") as asked:
        page.once("dialog", lambda dialog: dialog.dismiss())
        page.get_by_role("link", name="Jobs").click(no_wait_after=True)
    assert asked.value.type == "beforeunload"


def test_a_file_from_windows_keeps_its_encoding_and_line_ends(user, page):
    for mark, encoding in ((codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")):
        user.file.write_bytes(mark + FILE.replace("\n", "\r\n").encode(encoding))
        page.goto("file")
        expect(page.locator("textarea")).to_have_value(FILE)
        page.fill("textarea", EDITED)
        press(page, "Save and see the plan")
        expect(page.locator("h1")).to_contain_text("Plan:")
        assert user.file.read_bytes() == mark + EDITED.replace("\n", "\r\n").encode(encoding)


@pytest.mark.parametrize("changed", ["file", "scheduler"])
def test_a_plan_that_changed_before_its_apply_is_shown_anew(user, page, changed):
    user.apply({"a": daily()})
    user.write({"a": daily(f"echo '{MARKUP}'")})
    page.goto("plan")
    expect(page.locator("#plan")).to_contain_text("<b id=planted>")
    if changed == "file":
        user.write({"a": daily("echo other")})
    else:
        (user.state / "builtin" / "heartbeat-a.json").unlink()
    press(page, "Apply…")
    press(page, "Yes, apply")

    expect(page.get_by_role("alert")).to_contain_text("nothing was done")
    expect(page.locator("#plan")).to_contain_text("other" if changed == "file" else "create again")
    assert user.run("a").summary == "done"


def test_a_plan_with_problems_offers_no_apply(user, page):
    for jobs, words in (({"a": daily(workdir="gone")}, "gone"), ("jobs: [", "heartbeats.yaml:")):
        user.write(jobs)
        page.goto("plan")
        expect(page.locator("#plan")).to_contain_text(words)
        expect(page.get_by_role("button", name="Apply…")).to_have_count(0)


def test_each_job_leads_to_its_own_file_and_unapplied_edits_to_their_plan(user, page):
    user.apply({"a": daily()})
    other = user.write({"b": daily(), "c": daily()}, user.home / "é & co" / "heartbeats.yaml")
    user.heartbeats("apply", "--yes", "-f", other)
    page.goto("jobs/c")
    page.get_by_role("link", name="Edit").click()
    expect(page.locator("textarea")).to_be_focused()
    page.keyboard.type("\n    description: mine")
    press(page, "Save and see the plan")
    expect(page.locator("#plan")).to_contain_text("~ c")

    page.goto("./")
    expect(row(page, "c")).to_be_visible()
    expect(page.locator("#stale")).to_contain_text("has changes that are not applied (c)")
    page.get_by_role("link", name="See the plan").click()
    expect(page.locator("#plan")).to_contain_text(str(other))


def test_the_editor_hides_a_secret_that_is_written_out_and_saves_it_whole(user, page):
    written = f"{FILE}    env: {{DB_PASSWORD: hunter2}}\n    verify: echo --token=hunter2x\n"
    user.apply(written)
    page.goto("jobs/a")
    assert "hunter2" not in page.content()
    page.goto("file")
    assert "hunter2" not in page.content()
    text = page.get_by_label("The file's text")
    text.fill(text.input_value().replace("one", "two"))
    press(page, "Save and see the plan")
    expect(page.locator("h1")).to_contain_text("1 to update")
    assert user.file.read_text() == written.replace("one", "two")
