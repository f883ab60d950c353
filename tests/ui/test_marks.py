"""The week's marks in a browser, and where each leads."""

import time
from datetime import datetime, timedelta

from playwright.sync_api import expect

from runner.store.applied import load_applied, save_applied
from runner.wake.control import pause, resume
from tests.testbed.history import Habits, fabricate
from tests.ui.served import daily, row


def day(back, hour):
    midnight = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0)
    return (midnight + timedelta(days=-back, hours=hour)).timestamp()


def apply_since(user, job, since):
    user.apply({"a": job})
    applied = load_applied(user.folder("a"))._replace(first_applied=since, owes_from=since)
    save_applied(user.folder("a"), applied)
    return applied


def test_misses_are_drawn_as_stored_after_a_new_schedule_and_lead_to_their_line(user, page):
    apply_since(user, {"at": "07:00", "command": "true"}, day(4, 6))
    for back in (4, 1):
        user.wake("a", day(back, 7))
    pause(user.folder("a"), load_applied(user.folder("a")), day(1, 8))
    user.apply({"a": {"every": "15m", "command": "true"}})
    page.goto("jobs/a")
    expect(page.locator("#week header span")).to_have_text("2 missed, 2 worked")
    page.locator(".strip .missed").first.click()
    expect(page.locator(".history bdi")).to_contain_text(["missed 2 slots"])
    expect(page.locator(".history li")).to_have_count(1)


def test_thousands_of_misses_are_all_drawn_before_and_after_they_are_logged(user, page):
    applied = apply_since(user, {"every": "1m", "command": "true"}, day(3, 0) - 1)
    for is_logged in (False, True):
        if is_logged:
            pause(user.folder("a"), applied, time.time())
        page.goto("jobs/a")
        first = page.locator(".strip .missed").first
        assert page.locator(".strip .missed").count() >= 72
        assert first.get_attribute("title").endswith("00:00 to 01:00: 60 missed")
        first.click()
        words = "paused before it caught up" if is_logged else "missed 60 slots"
        expect(page.locator(".history li.missed")).to_contain_text(words)


def test_slots_that_passed_in_a_pause_are_neither_missed_nor_run(user, page):
    applied = apply_since(user, {"at": "07:00", "command": "true"}, day(4, 6))
    user.wake("a", day(4, 7))
    pause(user.folder("a"), applied, day(4, 8))
    resume(user.folder("a"), applied, day(2, 8))
    user.wake("a", day(1, 7))
    pause(user.folder("a"), applied, day(1, 8))
    page.goto("jobs/a")
    expect(page.locator("#week header span")).to_have_text("2 worked, 2 paused")
    page.locator(".strip .paused").first.click()
    expect(page.locator(".history bdi")).to_have_text("resumed; 2 slots passed while it was paused")


def test_a_mark_with_many_runs_lists_them_all(user, page):
    user.apply({"a": {"every": "5m", "command": "true"}, "b": daily()})
    records = fabricate(user.folder("a"), time.time(), 8, Habits(failed=0, skipped=0), 0)
    page.reload()
    row(page, "a").locator(".beat").first.click()
    expect(page.locator(".history a")).to_have_count(48)
    page.locator(".history a").last.click()
    expect(page.locator("#record")).to_contain_text(
        next(r.id for r in records if r.slot == day(6, 0))
    )
