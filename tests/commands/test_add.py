"""`heartbeats add`, through the installed command."""

import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from reconciler.cli.edit import add as command
from reconciler.config.load import load
from reconciler.config.problems import BadValue
from reconciler.editing.typed_job import absolute_time
from runner.model.keys import JOB_KEYS

HOURLY = ("--every", "1h")
KEPT = "# Mine.\r\njobs:\r\n    old:   # stays\r\n        at: 7am\r\n        command: 'true'\r\n"


def added(user, *flags, **options):
    user.heartbeats("add", "new", *flags, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(user.home))
        return load(user.file).jobs["new"]


def folder(path):
    path.mkdir(parents=True, exist_ok=True)
    return path


def test_with_no_file_it_writes_one_whose_job_runs(user):
    said = user.heartbeats("add", "hi", *HOURLY, "--command", "echo 'a: b' \\#1")
    assert "the new file ~/work/heartbeats.yaml" in said
    assert "+   every: 1h" in said
    assert "Run `heartbeats apply`." in said
    assert not user.state.exists()
    user.apply()
    assert user.run("hi").summary == "a: b #1"


def test_every_other_byte_stays_and_remove_takes_it_back(user):
    user.file.write_bytes(KEPT.encode())
    result = user.json("add", "new", *HOURLY, "--prompt", "One.\nTwo: #3\n", code=0)
    assert user.file.read_bytes().startswith(KEPT.encode())
    assert load(user.file).jobs["new"].prompt == "One.\nTwo: #3\n"
    assert (result["created"], result["schedule"], len(result["next"])) == (False, "every hour", 3)
    assert "`claude` is not on the PATH" in result["warnings"][0]
    user.heartbeats("remove", "new")
    assert user.file.read_bytes() == KEPT.encode()


def test_every_key_has_a_flag():
    assert set(JOB_KEYS) - {option.name for option in command.params} == {"overrides"}


def test_lists_pairs_switches_and_none_reach_the_job(user):
    user.write({}, defaults={"active_hours": "09:00-10:00"})
    job = added(
        user,
        *("--at", "7am", "--at", "19:30", "--days", "sat,sun", "--task", "none"),
        *("--allow", "git log", "--allow", "WebFetch", "--env", "A=1=2", "--env", "B=007"),
        *("--budget", "run=0.50,day=2", "--enabled", "false", "--active-hours", "none"),
    )
    assert (job.schedule.at, job.schedule.days) == ((420, 1170), (5, 6))
    assert (job.prompt, job.allow) == ("none", ("git log", "WebFetch"))
    assert (job.env, job.budget[:2], job.enabled) == ({"A": "1=2", "B": "007"}, (0.5, 2), False)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("new", "--prompt", "x"), "Add one of `--every`, `--at`"),
        (("new", "--every", "5", "--prompt", "x"), "has no unit"),
        (("new", *HOURLY, "--prompt", "x", "--task", "y"), "--prompt is given 2 times"),
        (("new", *HOURLY, "--task", "x", "--skill", "y.md"), "`skill"),
        (("new", *HOURLY, "--prompt", "x", "--notify", "curl https://x"), "--notify-command"),
        (("new", *HOURLY, "--prompt", "x", "--budget", "5"), "run=0.50"),
        (("new", *HOURLY, "--prompt", "x", "--allow", "ls, mv"), "once for each item"),
        (("new", *HOURLY, "--prompt", "x", "--timezone", "CET"), "Europe/Berlin"),
        (("new", "--once", "2020-01-01 09:00", "--prompt", "x"), "has passed"),
        (("New Job", *HOURLY, "--prompt", "x"), "Name it `new-job`"),
        (("old", *HOURLY, "--prompt", "x"), "There is a job `old` already"),
    ],
)
def test_a_bad_job_is_refused_and_nothing_is_written(user, flags, cause):
    user.file.write_bytes(KEPT.encode())
    assert cause in user.heartbeats("add", *flags, code=2)
    assert user.file.read_bytes() == KEPT.encode()


def test_a_refused_job_creates_no_file_and_a_misnamed_file_is_not_passed_over(user):
    user.heartbeats("add", "new", "-f", "new/jobs.yaml", code=2)
    (user.work / "heartbeats.yml").touch()
    assert "Rename it" in user.heartbeats("add", "new", *HOURLY, "--command", "true", code=2)
    assert [path.name for path in user.work.iterdir()] == ["heartbeats.yml"]


def test_the_next_step_names_a_file_that_would_not_be_found(user):
    said = user.heartbeats("add", "new", *HOURLY, "--command", "true", "-f", "a b/jobs.yaml")
    assert f"heartbeats apply -f '{user.work}/a b/jobs.yaml'" in said


class TestPaths:
    def test_a_job_runs_where_it_was_added(self, user):
        user.write({})
        here = folder(user.work / "sub")
        added(user, *HOURLY, "--command", "echo hi > out.txt", cwd=here)
        assert "workdir: sub\n" in user.file.read_text()
        user.apply()
        assert user.run("new").word == "OK"
        assert (here / "out.txt").read_text() == "hi\n"

    @pytest.mark.parametrize("how", ["flag", "defaults"])
    def test_they_keep_their_meaning_under_another_workdir(self, user, how):
        api, here = folder(user.home / "api"), folder(user.work / "s[1]")
        user.write({}, defaults={"workdir": "~/api"} if how == "defaults" else {})
        job = added(
            user,
            *(*HOURLY, "--skill", "play.md", "--read", "../docs", "--protect", "../../api/keep"),
            *("--watch", "in/*.pdf", "--quiet-file", "~/quiet", "--claude", "./claude"),
            *(("--workdir", "../../api") if how == "flag" else ()),
            cwd=here,
        )
        assert (job.workdir, job.playbook) == (str(api), str(here / "play.md"))
        assert (job.read, job.protect[-1]) == ((str(user.work / "docs"),), str(api / "keep"))
        assert (job.quiet_file, job.claude) == (str(user.home / "quiet"), str(here / "claude"))
        assert job.watch == (f"{user.work}/s[[]1]/in/*.pdf",)
        assert str(user.home) not in user.file.read_text()

    @pytest.mark.parametrize("flags", [(), ("--workdir", "../api")])
    def test_a_script_in_this_folder_is_the_one_that_runs(self, user, flags):
        folder(user.home / "api")
        user.write({}, defaults={"workdir": "~/api"})
        user.program("here.sh", "echo found $1").rename(user.work / "here.sh")
        added(user, *HOURLY, "--command", "./here.sh it", *flags)
        user.apply()
        assert user.run("new").summary == "found it"

    def test_an_agent_added_from_the_home_folder_is_not_given_all_of_it(self, user):
        user.write({})
        job = added(user, *HOURLY, "--prompt-file", "p.md", "-f", user.file, cwd=user.home)
        assert (job.workdir, job.prompt_file) == (str(user.work), str(user.home / "p.md"))

    def test_a_slash_skill_is_no_path(self, user):
        assert added(user, *HOURLY, "--skill", "/review src/a").skill == "/review src/a"


class TestOnce:
    @pytest.mark.parametrize(
        ("top", "flags"),
        [
            ({}, ()),
            ({"timezone": "Asia/Tokyo"}, ()),
            ({"defaults": {"timezone": "Asia/Kolkata"}}, ()),
            ({"timezone": "Asia/Tokyo"}, ("--timezone", "America/Lima")),
        ],
    )
    def test_a_delay_is_the_same_instant_in_any_zone(self, user, top, flags):
        user.write({}, **top)
        user.env["TZ"], start = "Pacific/Auckland", time.time()
        user.heartbeats("add", "tea", "--once", "in 20m", "--prompt", "Tea.", *flags)
        [slot] = user.json("next", "tea")
        assert start + 1200 <= datetime.fromisoformat(slot).timestamp() <= time.time() + 1260
        assert f"once: {slot[:10]} {slot[11:16]}\n" in user.file.read_text()

    @pytest.mark.parametrize(
        ("now", "text", "written"),
        [
            ("2027-01-04 12:00", "in 20m", "2027-01-04 12:20"),
            ("2027-01-04 12:00:01", "In an hour", "2027-01-04 13:01"),
            ("2027-01-04 00:30", "tomorrow 9am", "2027-01-05 09:00"),
            ("2027-01-04 12:00", "9:15pm tomorrow", "2027-01-05 21:15"),
            ("2027-01-04 12:00", "today at 17:00", "2027-01-04 17:00"),
            ("2027-01-04 12:00", "17:30", "2027-01-04 17:30"),
            ("2027-01-04 12:00", "0730", "2027-01-05 07:30"),
            ("2027-01-04 12:00", "noon", "2027-01-05 12:00"),
            ("2027-01-04 12:00", "on Friday at 9am", "2027-01-08 09:00"),
            ("2027-01-04 12:00", "mon 9am", "2027-01-11 09:00"),
            ("2027-01-04 12:00", "14 March 2027 9am", "2027-03-14 09:00"),
            ("2027-01-04 12:00", "2027-03-14T09:00Z", "2027-03-14 10:00"),
            ("2027-03-28 01:50", "in 20m", "2027-03-28 03:10"),
            ("2027-03-27 12:00", "tomorrow 02:30", "2027-03-28 03:00"),
            ("2027-10-31 02:50", "in 20m", "2027-10-31 02:10+01:00"),
        ],
    )
    def test_words_become_a_date_and_time(self, now, text, written):
        assert in_berlin(text, now) == written

    @pytest.mark.parametrize(
        ("text", "cause"),
        [
            ("today 9am", "has passed"),
            ("in 0m", "has passed"),
            ("in 20", "has no unit"),
            ("tomorrow 9", "morning or evening"),
            ("tomorrow", "`tomorrow 9am`"),
            ("2027-03-14", "no time of day"),
            ("", "is not a time"),
        ],
    )
    def test_what_is_past_or_unclear_is_refused(self, text, cause):
        with pytest.raises(BadValue, match=cause):
            in_berlin(text, "2027-01-04 12:00")


def in_berlin(text, now):
    instant = datetime.fromisoformat(now).replace(tzinfo=ZoneInfo("Europe/Berlin")).timestamp()
    return absolute_time(text, "Europe/Berlin", instant)
