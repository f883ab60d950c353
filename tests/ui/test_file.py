"""Editing the file, reading the plan and applying it, in Chromium."""

import codecs

import pytest
from playwright.sync_api import expect

from tests.ui.served import MARKUP, daily, press, row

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


def test_an_edit_never_overwrites_a_change_on_disk_that_the_user_has_not_seen(user, page, text):
    user.write(theirs := f"{FILE}# {MARKUP}\n")
    text.fill(EDITED)
    expect(page.locator("#findings")).to_contain_text("changed on disk")
    for _ in range(2):
        with page.expect_navigation():
            press(page, "Save and see the plan")
        expect(page.locator("#conflict")).to_contain_text(f"-# {MARKUP}")
        expect(text).to_have_value(EDITED)
        assert user.file.read_text() == theirs

    user.write(theirs := f"{FILE}# again\n")
    press(page, "I have merged them: save my text")
    expect(page.locator("#conflict")).to_contain_text("-# again")
    assert user.file.read_text() == theirs

    text.fill(f"{EDITED}# again\n")
    press(page, "I have merged them: save my text")
    expect(page.locator("h1")).to_contain_text("Plan:")
    assert user.file.read_text() == f"{EDITED}# again\n"


def test_the_typed_text_survives_a_file_that_cannot_be_written(user, page, text):
    text.fill(EDITED)
    user.file.chmod(0o444)
    press(page, "Save and see the plan")
    expect(page.get_by_role("alert")).to_contain_text("read-only")
    expect(text).to_have_value(EDITED)


def test_the_typed_text_survives_a_server_that_is_gone(page, served, text):
    text.fill(EDITED)
    served.stop()
    press(page, "Save and see the plan")
    expect(page.get_by_role("alert")).to_contain_text("Copy your text")
    expect(text).to_have_value(EDITED)


def test_leaving_with_unsaved_text_asks_first(page, text):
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
