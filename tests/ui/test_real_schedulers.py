"""The page's buttons beside a real systemd and a real cron, with the real Claude Code."""

from playwright.sync_api import expect

from tests.testbed.claude import before_sandbox, receipt
from tests.testbed.sandbox import under
from tests.ui.served import Served, launched, press, row, waiting_job, watched_page


def apply_run_and_stop(user, scheduler, agent, api):
    api.play(receipt("one note filed", report="# Filed\n\n- **one** note"))
    user.write({"slow": waiting_job(user)[0], "agent": agent}, scheduler=scheduler)
    with launched() as browser, Served(user) as served, watched_page(browser, served) as page:
        page.get_by_role("link", name="See the plan").click()
        press(page, "Apply…")
        press(page, "Yes, apply")
        expect(page.locator("h1")).to_contain_text("Applied: 3 created")  # with the watchdog
        assert user.changes() == {}

        page.get_by_role("link", name="See the jobs").click()
        press(page, "Run slow")
        expect(row(page, "slow").locator(".state")).to_have_text("RUNNING")
        press(page, "Stop slow")
        expect(page.locator("#toast")).to_contain_text("Stopped slow")
        assert user.json("runs", "slow", "latest")["record"]["cause"] == "stopped"

        press(page, "Run agent")
        expect(row(page, "agent")).to_contain_text("one note filed", timeout=90_000)
        row(page, "agent").locator(".said a").click()
        expect(page.locator("#report strong")).to_have_text("one")
        expect(page.locator("#record")).to_contain_text("Claude Code")


@under("systemd", outside=before_sandbox)
def test_apply_run_and_stop_under_systemd(sandbox_user, agent, api):
    apply_run_and_stop(sandbox_user, "systemd", agent, api)


@under("cron", outside=before_sandbox)
def test_apply_run_and_stop_under_cron(sandbox_user, agent, api):
    apply_run_and_stop(sandbox_user, "cron", agent, api)
