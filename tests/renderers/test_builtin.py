import json

import pytest

from renderers import builtin, scheduler_named
from renderers.scheduler import SchedulerError
from tests.renderers.contract import Bed, SchedulerContract, install, probe_entry


class BuiltinBed(Bed):
    settle_seconds = 0.2

    def path(self, job):
        builtin.entries_folder().mkdir(parents=True, exist_ok=True)
        return builtin.entries_folder() / f"heartbeat-{job}.json"

    def edit(self, job, **fields):
        self.path(job).write_text(json.dumps(json.loads(self.path(job).read_text()) | fields))

    def edit_time(self, job):
        self.edit(job, wakes=[{"minutes": [59]}])

    def edit_command(self, job):
        self.edit(job, command=["true"])

    def switch_off(self, job):
        self.edit(job, enabled=False)

    def add_hand_made(self, job):
        self.path(job).write_text('{"command": ["true"]}')

    def add_foreign(self):
        self.path("any").with_name("notes.json").write_bytes(b"\xff mine")

    def foreign(self):
        return self.path("any").with_name("notes.json").read_bytes()

    def leftovers(self):
        return list(builtin.entries_folder().iterdir())


@pytest.fixture
def bed(tmp_path, monkeypatch):
    monkeypatch.setattr(builtin, "user_state_path", lambda name, appauthor: tmp_path / name)
    return BuiltinBed(scheduler_named("builtin"))


class TestBuiltin(SchedulerContract):
    pass


@pytest.mark.parametrize("content", [b"", b"[]", b"\xff", b'{"marker": 1}', b'{"marker": ""}'])
def test_a_damaged_file_is_an_entry_without_a_marker(bed, content):
    bed.path("test-a").write_bytes(content)
    entry = bed.scheduler.read()["test-a"]
    assert (entry.marker, entry.enabled) == (None, False)


def test_an_unknown_key_is_drift_and_layout_is_not(bed, tmp_path):
    [prepared] = install(bed.scheduler, probe_entry(tmp_path))
    bed.edit("test-a")
    assert bed.scheduler.find("test-a") == prepared
    bed.edit("test-a", nice=5)
    assert bed.scheduler.find("test-a").settings == {"nice": "5"}


def test_a_folder_that_cannot_be_read_is_an_error(bed, tmp_path):
    (tmp_path / "heartbeats").touch()
    with pytest.raises(SchedulerError, match=r"could not read .*builtin"):
        bed.scheduler.read()


def test_advice_names_the_command_that_fires_jobs(bed):
    assert "`heartbeats start`" in str(bed.scheduler.advice()[0])
