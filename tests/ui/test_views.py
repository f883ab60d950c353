"""The overview, a job and a run, in a browser."""

import json
import re
import time

from playwright.sync_api import expect

from reconciler.editing.starter import STARTER
from reconciler.jobs.timeline import Mark
from runner.model.causes import JobState
from runner.store.folder import JobFolder
from tests.testbed.claude import call, receipt
from tests.testbed.history import Habits, fabricate
from tests.testbed.user import eventually
from tests.ui.served import MARKUP, Served, daily, press, row, waiting_job


def test_with_no_jobs_it_says_how_to_begin_and_notices_each_step(user, page):
    expect(page.locator("main")).to_contain_text("heartbeats init")
    user.write({"a": daily()})
    expect(page.get_by_role("link", name="See the plan")).to_be_visible()
    user.apply()
    expect(row(page, "a")).to_contain_text("has not run yet")


def test_what_needs_attention_comes_first_in_the_words_of_status(user, page):
    user.apply({name: daily() for name in ("fine", "late", "unreadable")} | {"x": daily("exit 3")})
    user.run("fine")
    failure = user.run("x")
    fabricate(user.folder("late"), time.time() - 2 * 86400, days=3)
    user.folder("unreadable").job.write_text("{")
    page.reload()

    expect(page.locator("h1")).to_have_text("3 jobs need attention")
    assert page.title().startswith("(3) ")
    expect(page.locator(".job .name")).to_have_text(["late", "unreadable", "x", "fine"])
    expect(page.locator(".job .state")).to_have_text(["LATE", "FAIL", "FAIL", "OK"])
    expect(row(page, "x")).to_contain_text(failure.summary)
    expect(row(page, "late")).to_contain_text(user.status("late")["reason"].replace("`", ""))
    expect(row(page, "late").locator(".beat.missed")).to_have_count(2)
    expect(row(page, "fine").locator(".next")).to_contain_text(user.status("fine")["next"][11:16])

    page.get_by_role("link", name="unreadable").click()
    expect(page.locator("#heading")).to_contain_text("job.json is damaged")


def test_spend_is_shown_against_the_nearest_budget_and_by_day(user, page):
    job = {"every": "5m", "prompt": "Go.", "claude": user.program("claude", "exit 1")}
    user.apply(
        {"a": job | {"budget": {"day": 400}}, "b": job | {"budget": {"month": 30, "day": 900}}}
    )
    for name in "ab":
        fabricate(user.folder(name), time.time(), days=2, run_folders=0)
    a, b = (user.status(name)["spent"] for name in "ab")
    page.reload()

    expect(row(page, "a")).to_contain_text(f"${a['today']:.2f} of $400.00 today")
    expect(row(page, "b")).to_contain_text(f"${b['month']:.2f} of $30.00 this month")
    together = f"${a['today'] + b['today']:.2f}"
    expect(page.locator(".spend p")).to_contain_text(f"{together} today")
    expect(page.locator(".chart g")).to_have_count(30)
    expect(page.locator(".chart .today title")).to_contain_text(together)


def test_an_agents_run_is_readable_and_all_its_text_stays_text(user, page, api, agent):
    (user.work / "note.txt").write_text(MARKUP)
    api.play(
        {"text": MARKUP, **call("Read", file_path=str(user.work / "note.txt"))},
        call("Bash", command="rm '<i>note.txt'"),
        receipt(MARKUP, report=f"# Report\n{MARKUP}\u202e", checkpoint=MARKUP),
    )
    keys = {
        "memory": "checkpoint",
        "refusals": "tolerate",
        "description": MARKUP,
        "allow": "git log",
    }
    user.apply({"a": agent | keys})
    assert user.run("a").word == "OK"

    def shows(*places):
        for place in places:
            expect(page.locator(place).first).to_contain_text(MARKUP)
        expect(page.locator("#planted, main img")).to_have_count(0)

    page.reload()
    shows(".job .last")
    page.get_by_role("link", name="a", exact=True).click()
    shows("#heading", "#about", "#checkpoint", "#history")
    expect(page.locator("#about")).to_contain_text("at 03:07 every day")
    expect(page.locator("#about")).to_contain_text("edit its workdir; run git log")
    page.locator("#history a").click()
    shows("#summary", "#report", "#record", "#checkpoint", ".steps .said", ".steps .result")
    expect(page.locator("#record .loud")).to_contain_text("Bash(rm '<i>note.txt')")
    assert "\u202e" not in page.content()


def test_a_commands_output_stays_text_and_loses_its_colour_codes(user, page):
    (user.work / "out").write_text(f"\x1b[31mred\x1b[0m\n{MARKUP}\n")
    user.apply({"a": daily("cat out")})
    user.run("a")
    page.goto("jobs/a/runs/latest")
    assert page.url.endswith(user.line("a").run_id)
    assert page.locator(".steps .output").text_content() == f"red\n{MARKUP}"


def test_a_mark_opens_its_run_and_the_history_pages_back_without_a_gap(user, page):
    user.apply({"a": {"every": "1h", "command": "true", "watch": "*.txt"}})
    habits = Habits(quiet=0.6, failed=0, last_failure="it broke")
    records = fabricate(user.folder("a"), time.time(), 6, habits, run_folders=1)
    page.reload()
    page.goto("jobs/a")
    page.locator(".strip .beat.failed").click()
    expect(page.locator("#summary")).to_have_text("it broke")

    page.goto("jobs/a")
    shown = page.locator(".history bdi").all_text_contents()
    while page.locator("#older").count():
        page.goto(page.locator("#older").get_attribute("href"))
        shown += page.locator(".history bdi").all_text_contents()
    counts = [int(n[1]) if (n := re.search(r"(\d+) times since", text)) else 1 for text in shown]
    assert 30 < len(counts) < sum(counts) == len(records)

    page.goto(f"jobs/a/runs/{next(record.id for record in records if record.cause == 'done')}")
    expect(page.locator("#transcript")).to_contain_text("keep_runs")


def test_an_unknown_job_or_run_is_explained(user, page):
    user.apply({"inbox": daily()})
    for path, words in (
        ("jobs/inbx", "Did you mean inbox?"),
        ("jobs/inbox/runs/latest", "has not run yet"),
        ("jobs/inbox/runs/<b>1234", "no run <b>1234"),
        ("jobs/inbox/at/soon/4", "not found"),
        ("plan/applied/unknown", "not found"),
    ):
        page.goto(path)
        expect(page.get_by_role("alert")).to_contain_text(words)


def test_naming_a_file_leaves_out_the_other_files_jobs(user, served):
    user.apply({"mine": daily()})
    other = user.write({"theirs": daily()}, user.home / "other" / "heartbeats.yaml")
    user.heartbeats("apply", "--yes", "-f", other)
    assert re.findall('id="job:(.*?)"', served.get().text) == ["mine", "theirs"]
    with Served(user, "--no-browser", "-f", other) as narrowed:
        assert re.findall('id="job:(.*?)"', narrowed.get().text) == ["theirs"]
        assert narrowed.get("jobs/mine").status == 409


def test_every_state_and_beat_has_a_shape_of_its_own(page):
    shapes = """names => names.map(name => {
        const mark = document.body.appendChild(document.createElement("span"));
        mark.className = name;
        const style = getComputedStyle(mark, "::before");
        return [style.clipPath, style.width, style.height, style.borderWidth, style.borderRadius];
    })"""
    for names in ([f"state {word}" for word in JobState], [f"beat {kind}" for kind in Mark]):
        assert len(set(map(json.dumps, page.evaluate(shapes, names)))) == len(names)


def test_no_page_is_wider_than_a_narrow_window_and_dark_follows_the_system(user, page):
    name = "a-job-with-a-rather-long-name-indeed"
    user.apply({name: daily(f"echo {'x' * 300}; exit 1"), "b": daily(f"echo {'y' * 300}")})
    user.run(name), user.run("b")
    user.write({"c": daily(f"echo {'z' * 300}")})
    for width in (340, 960):
        page.set_viewport_size({"width": width, "height": 700})
        for path in ("./", f"jobs/{name}", f"jobs/{name}/runs/latest", "file", "plan"):
            page.goto(path)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, path
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 246, 243)")
    if page.context.browser.browser_type.name == "chromium":  # The driver cannot darken Firefox.
        page.emulate_media(color_scheme="dark")
        expect(page.locator("body")).to_have_css("background-color", "rgb(18, 21, 20)")


def test_with_no_file_it_names_the_place_and_writes_the_starter(user, page):
    expect(page.locator("main")).to_contain_text("~/work/heartbeats.yaml")
    press(page, "Write the starter file")
    expect(page.locator("textarea")).to_have_value(STARTER.decode())
    assert user.changes()["hello"] == "create"


def test_a_removed_job_keeps_its_spend_its_history_and_its_file(user, page):
    job = {"every": "5m", "prompt": "Go.", "claude": user.program("claude", "exit 1")}
    file = user.write({"a": job}, user.home / "other" / "heartbeats.yaml", state_dir="kept")
    user.heartbeats("apply", "--yes", "-f", file)
    last = fabricate(JobFolder(file.parent / "kept" / "a"), time.time(), 2, Habits(skipped=0))[-1]
    page.reload()
    spend = page.locator(".spend").text_content()
    user.heartbeats("destroy", "--yes", "-f", file)
    page.reload()
    expect(page.locator("#empty")).to_contain_text("~/other/heartbeats.yaml")
    assert page.locator(".spend").text_content() == spend

    page.locator("#removed").get_by_role("link", name="a").click()
    expect(page.locator("h1")).to_have_text("a removed")
    page.locator(".history a").first.click()
    expect(page.locator(".steps")).to_have_text(last.summary)
    page.get_by_role("link", name="File").click()
    expect(page.locator("textarea")).to_have_value(file.read_text())


def test_a_failed_jobs_row_leads_to_the_failure_and_not_to_a_later_run(user, page):
    user.apply({"a": daily("echo it broke; exit 1", precheck="! [ -e closed ]")})
    failure = user.run("a")
    (user.work / "closed").touch()
    assert user.run("a").word == "SKIP"
    page.reload()
    page.get_by_role("link", name="See the failed run").click()
    expect(page.locator("#record")).to_contain_text(failure.run_id)


def test_a_failed_gate_shows_what_it_printed(user, page):
    user.apply({"a": daily(watch_command="echo one; echo two >&2; exit 3")})
    assert user.run("a").word == "FAIL"
    page.goto("jobs/a/runs/latest")
    for word in ("one", "two"):
        expect(page.locator(".steps")).to_contain_text(word)


def test_a_refused_visitor_gets_a_real_page_with_the_way_in(page, served):
    page.goto(f"{served.origin}/?token=from-yesterday")
    expect(page.get_by_role("alert")).to_contain_text("from an earlier start")
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 246, 243)")


def test_a_report_is_rendered_from_markdown_and_loads_nothing(user, page):
    user.apply({"a": daily()})
    user.folder("a").run(user.run("a").run_id).report.write_text(
        "# Night\n\n- **two** `fixes`\n\n| a | b |\n|---|--:|\n| 1 | 2 |\n\n"
        "![chart](http://127.0.0.1:1/c.png) [pr](https://example.test/1) [x](javascript:alert(1)) "
        f"[y](../../file) &#x202e;\n\n{MARKUP}\n"
    )
    page.goto("jobs/a/runs/latest")
    report = page.locator(".markdown")
    expect(report.locator("h3, li strong, li code")).to_have_text(["Night", "two", "fixes"])
    expect(report.locator("td").last).to_have_css("text-align", "right")
    expect(report.locator("a")).to_have_text(["[picture: chart]", "pr"])
    expect(report.locator("img, #planted")).to_have_count(0)
    expect(report).to_contain_text(MARKUP)
    assert "\u202e" not in page.content()


def test_a_long_transcript_is_whole_follows_and_shows_progress_as_a_terminal_does(
    user, page, served
):
    job, go = waiting_job(user)
    wait = "until [ -e {} ]; do sleep 0.05; done".format
    progress = r"printf '10%%\r50%%\rall done\r\n'"
    script = f"seq 30000; {wait('on')}; seq 30001 40000; {progress}; {wait('go')}; echo last"
    user.apply({"a": job | {"command": script}})
    served.run("a")
    page.goto("jobs/a/runs/latest")
    box, end = page.locator("#pieces"), page.locator(".steps li").last

    def below():
        return box.evaluate("box => box.scrollHeight - box.scrollTop - box.clientHeight")

    expect(end).to_contain_text("30000")
    (user.work / "on").touch()
    expect(end).to_contain_text("all done")
    eventually(lambda: below() < 2)

    press(page, "Start")
    go.touch()
    expect(page.locator("h1 .state")).to_have_text("OK")
    assert box.evaluate("box => box.scrollTop") == 0
    press(page, "End")
    eventually(lambda: below() < 2)
    lines = "\n".join(page.locator(".steps li").all_text_contents()).split("\n")
    assert lines == [*map(str, range(1, 40001)), "all done", "last"]
