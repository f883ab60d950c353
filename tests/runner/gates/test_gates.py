"""`watch_command`, `precheck`, `quiet_file` and `run --force`."""

import pytest

from runner.gates import sequence
from tests.testbed.beats import Beats


@pytest.fixture
def feed(user):
    job = Beats(user, watch_command="date +%N >&2; cat feed")
    job.put("feed", "")
    return job


def test_only_a_different_output_starts_the_agent_and_it_is_told_the_difference(feed):
    assert feed.is_quiet()
    feed.put("feed", "a\nb\n")
    assert feed.told()["watch_command_new_lines"] == ["a", "b"]
    assert feed.is_quiet()
    feed.put("feed", "b\nc\n")
    assert feed.told() == {
        "watch_command_output": "b\nc\n",
        "watch_command_new_lines": ["c"],
        "watch_command_gone_lines": ["a"],
    }
    assert feed.starts == 2


def test_a_new_line_at_the_top_of_a_long_output_is_named(feed):
    long = "".join(f"item {number}\n" for number in range(20_000))
    feed.put("feed", long)
    feed.beat()
    feed.put("feed", f"newest\n{long}")
    assert feed.told()["watch_command_new_lines"] == ["newest"]


def test_new_output_outlives_a_failed_run_and_a_run_in_progress(feed):
    feed.put("feed", "a\n")
    feed.agent_does("ok=false")
    assert feed.beat().word == "FAIL"
    feed.agent_does("echo b >> feed")
    assert feed.told()["watch_command_new_lines"] == ["a"]
    assert feed.told()["watch_command_new_lines"] == ["b"]


@pytest.mark.parametrize(
    ("gate", "command", "said"),
    [
        ("watch_command", "echo offline >&2; exit 1", "watch_command exited 1: offline"),
        ("precheck", "true && no-such-program", "precheck exited 127"),
        ("precheck", "kill -9 $$", "precheck was killed by signal 9"),
    ],
)
def test_a_gate_that_crashes_is_a_failure(user, gate, command, said):
    job = Beats(user, **{gate: command})
    line = job.beat()
    assert (line.word, job.starts) == ("FAIL", 0)
    assert said in line.summary


@pytest.mark.parametrize("gate", ["watch_command", "precheck"])
def test_a_gate_that_hangs_is_cut_off_long_before_the_jobs_timeout(user, gate, monkeypatch):
    monkeypatch.setattr(sequence, "GATE_SECONDS", 1)
    job = Beats(user, **{gate: "sleep 600"})
    line = job.beat()
    assert (line.word, job.starts) == ("FAIL", 0)
    assert f"{gate} timed out after 1s" in line.summary


def test_hours_offline_do_not_pause_a_job_whose_gate_needs_the_network(feed, user):
    (user.work / "feed").unlink()
    assert feed.words(8) == ["FAIL"] * 8
    feed.put("feed", "a\n")
    assert feed.beat().summary == "worked"


@pytest.mark.parametrize("code", [1, 128, 255], ids=["test", "git", "ssh"])
def test_a_precheck_that_says_no_skips_with_one_notice(user, code):
    job = Beats(user, precheck=f"echo no VPN; exit {code}", notify_command="cat >> told")
    assert job.words(3) == ["SKIP"] * 3
    assert job.starts == 0
    assert (user.work / "told").read_text().count(f"precheck exited {code}: no VPN") == 1


def test_the_agent_is_told_what_a_passing_precheck_said(user):
    job = Beats(user, precheck="echo 3 open")
    job.beat()
    assert '{"precheck_output": "3 open"}' in job.prompt


def test_a_quiet_file_skips_in_silence_and_loses_no_change(user):
    job = Beats(user, quiet_file="hush", watch="*.txt", notify_command="cat >> told")
    hush = job.put("hush")
    job.put("a.txt")
    assert job.words(2) == ["SKIP", "SKIP"]
    hush.unlink()
    assert job.changed() == ["a.txt"]
    assert not (user.work / "told").exists()


def test_force_passes_every_gate(user):
    gates = {"quiet_file": "hush", "precheck": "false", "watch": "gone/*", "watch_command": "false"}
    job = Beats(user, every="1d", **gates)
    job.put("hush")
    assert user.run("job").word == "SKIP"
    assert user.run("job", "--force").summary == "worked"


def test_a_forced_run_deals_with_the_news_too(user):
    job = Beats(user, every="1d", watch="*.txt")
    assert user.run("job").summary == "nothing new"
    assert user.run("job", "--force").summary == "worked"
    job.put("a.txt")
    user.run("job", "--force")
    assert "a.txt" in job.prompt
    assert job.is_quiet()


@pytest.mark.parametrize("gate", ["watch_command", "precheck"])
def test_a_gate_that_fails_leaves_what_it_printed(user, gate):
    job = Beats(user, **{gate: "echo first; echo second >&2; echo last >&2; exit 3"})
    printed = job.folder.run(job.beat().run_id).transcript.read_text()
    assert sorted(printed.split()) == ["first", "last", "second"]
    assert "second" in user.heartbeats("logs", "job")


def test_a_gate_that_passes_quietly_leaves_no_folder(user):
    job = Beats(user, precheck="echo fine", watch_command="echo noise >&2")
    assert job.is_quiet()
    assert not list(job.folder.runs.glob("*"))


def test_a_precheck_that_keeps_saying_no_pushes_no_work_out(user):
    job = Beats(user, precheck="echo looked; test ! -e closed", keep_runs=2)
    worked = job.beat().run_id
    job.put("closed")
    last = [job.beat() for _ in range(4)][-1].run_id
    assert {path.name for path in job.folder.runs.iterdir()} == {worked, last}
