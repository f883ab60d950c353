"""A file that is still being written is handed over once it has stopped changing."""

import subprocess
import sys

import pytest

from tests.testbed.beats import DAY, Beats
from tests.testbed.user import SetClock


@pytest.fixture
def meanwhile(monkeypatch):
    """Calls a function with the seconds waited so far, whenever the runner waits."""

    def install(act):
        waited = []

        def sleep(clock, seconds):
            clock.instant += seconds
            waited.append(seconds)
            act(sum(waited))

        monkeypatch.setattr(SetClock, "sleep", sleep)

    return install


def append(path):
    with open(path, "a") as file:
        file.write("row\n")


def test_a_copy_under_way_at_the_slot_is_taken_whole_by_that_run(user):
    Beats(user, every="1d", watch="*.csv", command="cat a.csv > kept && rm a.csv")
    rows = "for n in $(seq 20); do echo $n >> a.csv; echo; sleep 0.1; done"
    with subprocess.Popen(["sh", "-c", rows], cwd=user.work, stdout=subprocess.PIPE) as copy:
        copy.stdout.readline()
        assert user.run("job").word == "OK"
    assert len((user.work / "kept").read_text().split()) == 20
    assert not (user.work / "a.csv").exists()


def test_a_second_copy_that_begins_during_the_wait_is_waited_for_too(user, meanwhile):
    job = Beats(user, watch="*.csv", command="cp b.csv kept")
    job.put("a.csv")
    meanwhile(lambda waited: waited <= 10 and append(user.work / "b.csv"))
    assert job.changed() == ["a.csv", "b.csv"]
    assert (user.work / "kept").read_text() == "row\n" * 5


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says who is writing")
def test_a_download_that_stalls_is_waited_for(user, meanwhile):
    job = Beats(user, watch="*.csv", command="cp a.csv kept")
    with open(user.work / "a.csv", "w", buffering=1) as download:
        download.write("first\n")

        def finish(waited):
            if waited == 16:
                download.write("last\n")
                download.close()

        meanwhile(finish)
        job.beat()
    assert (user.work / "kept").read_text() == "first\nlast\n"


def test_a_long_copy_keeps_its_slot_owed(user, meanwhile):
    job = Beats(user, watch="*.csv")
    path = job.put("a.csv")
    meanwhile(lambda _: append(path))
    line = job.beat()
    assert (line.word, job.starts) == ("SKIP", 0)
    assert "still being written: a.csv" in line.summary
    meanwhile(lambda _: None)
    assert job.beat(after=400).summary == "worked"
    assert "a.csv" in job.prompt


def test_an_agent_gets_the_whole_files_and_is_warned_off_the_other(user, meanwhile):
    job = Beats(user, watch="*.csv")
    job.put("a.csv")
    growing = job.put("b.csv")
    meanwhile(lambda _: append(growing))
    assert job.told() == {"changed_files": ["a.csv"], "still_being_written": ["b.csv"]}
    meanwhile(lambda _: None)
    assert job.changed() == ["b.csv"]


def test_a_command_that_may_take_every_file_waits_for_all(user, meanwhile):
    job = Beats(user, watch="*.csv", command="rm *.csv")
    job.put("a.csv")
    growing = job.put("b.csv")
    meanwhile(lambda _: append(growing))
    assert job.beat().word == "SKIP"
    meanwhile(lambda _: None)
    assert job.changed() == ["a.csv", "b.csv"]


def test_a_log_that_never_rests_is_handed_over_in_the_end_and_then_at_each_slot(user, meanwhile):
    job = Beats(user, watch="app.log")
    log = job.put("app.log")
    meanwhile(lambda _: append(log))
    assert job.beat().word == "SKIP"
    assert job.beat(after=DAY + 900).summary == "worked"
    append(log)
    assert job.told() == {"changed_files": ["app.log"], "still_being_written": ["app.log"]}
