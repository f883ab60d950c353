"""What `watch` remembers: unfinished work, a lost `seen.json`, secrets and files put back."""

import hashlib
import json
import subprocess
import sys

import pytest

from runner.gates.seen import accept_put_back
from runner.store.applied import load_applied
from tests.testbed.beats import Beats

TOKEN = "tok-9f8e7d6c5b4a3210"


@pytest.fixture
def inbox(user):
    job = Beats(user, watch="inbox", notify_command="cat >> told")
    job.put("inbox/a.pdf", "invoice")
    (user.work / "library").mkdir()
    return job


@pytest.mark.parametrize(
    ("script", "now"),
    [
        ("mv inbox/a.pdf library/2027.pdf", "library/2027.pdf"),
        ("cat inbox/a.pdf > library/b.pdf; rm inbox/a.pdf", "library/b.pdf"),
        ("mv inbox/a.pdf library; echo stamp >> library/a.pdf", "library/a.pdf"),
        ("mv inbox/a.pdf library/1.pdf; echo other > inbox/a.pdf", "library/1.pdf"),
        ("rm inbox/a.pdf", None),
        (":", "inbox/a.pdf"),
    ],
)
def test_the_run_after_a_failure_is_told_where_each_file_now_is(inbox, script, now):
    inbox.agent_does(f"{script}; ok=false")
    assert inbox.beat().word == "FAIL"
    inbox.agent_does("ok=false")
    assert inbox.beat().word == "FAIL"
    inbox.agent_does("")
    assert inbox.told()["unfinished_files"][0] == {"was": "inbox/a.pdf", "now": now}
    assert "Finish its work" in inbox.prompt
    assert inbox.is_quiet()


def test_the_work_of_a_killed_runner_is_told_to_the_next_run(user):
    script = "if [ -e inbox/a.pdf ]; then mv inbox/a.pdf filed.pdf; kill -9 $(cat runner); fi"
    job = Beats(user, watch="inbox", command=script)
    job.put("inbox/a.pdf")
    wake = (
        "import os, sys; from runner.wake.wake import wake;"
        "from runner.store.folder import JobFolder;"
        "from tests.testbed.user import SetClock; open(sys.argv[3], 'w').write(str(os.getpid()));"
        "wake(JobFolder(sys.argv[1]), SetClock(float(sys.argv[2])))"
    )
    arguments = [job.folder.path, str(job.now + 900), user.work / "runner"]
    assert subprocess.run([sys.executable, "-c", wake, *arguments], env=user.env).returncode == -9
    line = job.beat(after=1800)
    assert json.loads(job.folder.run(line.run_id).changes.read_text()) == {
        "changed_files": [],
        "unfinished_files": [{"was": "inbox/a.pdf", "now": "filed.pdf"}],
    }


def test_a_line_that_a_failed_run_made_vanish_is_still_told(user):
    job = Beats(user, watch_command="cat feed")
    job.put("feed", "ticket 7\n")
    job.agent_does(": > feed; ok=false")
    job.beat()
    job.agent_does("")
    assert job.told()["unfinished_lines"] == ["ticket 7"]
    assert job.is_quiet()


def test_work_that_never_began_is_not_called_unfinished(inbox):
    inbox.apply(budget={"run": 0.1, "day": 0.1})
    inbox.beat()
    inbox.put("inbox/b.pdf")
    assert inbox.beat().word == "SKIP"
    inbox.apply(budget={"run": 0.1, "day": 5})
    assert inbox.told() == {"changed_files": ["inbox/b.pdf"]}


HARMS = {
    "emptied": lambda path: path.write_text(""),
    "cut": lambda path: path.write_text('{"format": 1, "files": 7'),
    "misshapen": lambda path: path.write_text(path.read_text().replace('": "', '": 7, "x": "', 1)),
    "removed": lambda path: path.unlink(),
}


@pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)
def test_a_lost_memory_is_restored_from_its_copy(inbox, harm):
    inbox.beat()
    harm(inbox.folder.seen)
    assert inbox.is_quiet()
    harm(inbox.folder.seen_copy)
    inbox.put("inbox/b.pdf")
    assert inbox.changed() == ["inbox/b.pdf"]


@pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)
def test_a_memory_lost_with_its_copy_is_told_before_any_work_is_repeated(inbox, user, harm):
    inbox.beat()
    harm(inbox.folder.seen)
    harm(inbox.folder.seen_copy)
    assert (inbox.beat().word, inbox.starts) == ("FAIL", 1)
    assert "takes 1 watched file for new" in (user.work / "told").read_text()
    assert inbox.changed() == ["inbox/a.pdf"]


def test_a_job_that_gains_a_watch_has_lost_nothing(user):
    job = Beats(user)
    job.beat()
    job.put("a.pdf")
    job.apply(watch="*.pdf")
    assert job.changed() == ["a.pdf"]


def test_the_memory_of_the_first_release_opens_whole(user):
    (user.work / ".env").write_text(f"API_TOKEN={TOKEN}\n")
    job = Beats(user, {"secrets": ".env"}, watch="*.pdf", watch_command="cat feed")
    job.put("a.pdf", "text")
    job.put("feed", f"key {TOKEN}\n")
    old = {
        "format": 1,
        "files": {"a.pdf": f"4 1 1 {hashlib.sha256(b'text').hexdigest()[:24]}"},
        "output": "key [secret]\ngone\n",
        "digest": hashlib.sha256(f"key {TOKEN}\ngone\n".encode()).hexdigest(),
        "echo": [{}, 0],
    }
    job.folder.seen.write_text(json.dumps(old))
    told = job.told()
    assert "changed_files" not in told
    assert (told["watch_command_new_lines"], told["watch_command_gone_lines"]) == ([], ["gone"])


def test_a_command_is_handed_lines_as_they_were_printed_and_no_secret_is_stored(user):
    (user.work / ".env").write_text(f"API_TOKEN={TOKEN}\n")
    command = 'cp "$HEARTBEAT_CHANGES" told.json; test ! -e broken'
    job = Beats(user, {"secrets": ".env"}, watch_command="cat feed", command=command)
    job.put("feed", f"a {TOKEN}\n")
    job.beat()
    job.put("feed", f"b {TOKEN}\n")
    job.put("broken")
    job.words(2)
    told = json.loads((user.work / "told.json").read_text())
    assert told["watch_command_gone_lines"] == [f"a {TOKEN}"]
    assert told["watch_command_new_lines"] == told["unfinished_lines"] == [f"b {TOKEN}"]
    stored = [path for path in job.folder.path.rglob("*") if path.is_file()]
    assert not [path for path in stored if TOKEN.encode() in path.read_bytes()]


def test_files_that_we_put_back_are_no_news_but_others_are(inbox, user):
    inbox.agent_does("mv inbox/a.pdf library")
    inbox.beat()
    inbox.agent_does("")
    (user.work / "library/a.pdf").rename(user.work / "inbox/a.pdf")
    inbox.put("inbox/b.pdf")
    accept_put_back(inbox.folder, load_applied(inbox.folder).job, ["inbox/a.pdf", "library/a.pdf"])
    assert inbox.changed() == ["inbox/b.pdf"]


def test_a_drive_that_leaves_an_empty_mount_point_is_a_failure_and_forgets_nothing(
    user, monkeypatch
):
    (point := user.work / "nas").mkdir()
    job = Beats(user, command="true", watch="nas/*.pdf")
    monkeypatch.setattr("os.path.ismount", lambda path: (point / "a.pdf").exists())
    job.put("nas/a.pdf")
    job.beat()
    point.rename(user.work / "away")
    point.mkdir()
    assert f"{point} is not mounted" in job.beat().summary
    (user.work / "away").replace(point)
    assert job.is_quiet()


def test_a_pattern_that_is_spelled_another_way_repeats_no_work(user):
    job = Beats(user, command="true", watch="*.txt")
    job.put("a.txt")
    job.beat()
    job.apply(watch=f"{user.work}/*.txt")
    job.put("b.txt")
    assert job.changed() == [f"{user.work}/b.txt"]


def test_a_line_that_comes_a_second_time_is_new(user):
    job = Beats(user, command="true", watch_command="cat log")
    job.put("log", "disk full\n")
    job.beat()
    job.put("log", "disk full\ndisk full\n")
    assert job.told()["watch_command_new_lines"] == ["disk full"]
