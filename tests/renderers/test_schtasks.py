"""Task Scheduler, against a stand-in `schtasks`. These tests also run under Windows Python."""

import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from renderers import scheduler_named
from renderers.entry import Entry, Marker, Pattern
from renderers.scheduler import SchedulerError
from renderers.schtasks import scheduler as calls
from tests.renderers.contract import Bed, SchedulerContract, install
from tests.testbed import fake_schtasks

HAND_MADE = f"""\
<Task version="1.2" xmlns="{fake_schtasks.NAMESPACE}">
  <Triggers>
    <TimeTrigger><StartBoundary>2099-01-01T07:00:00</StartBoundary></TimeTrigger>
  </Triggers>
  <Actions><Exec><Command>cmd.exe</Command><Arguments>/c exit</Arguments></Exec></Actions>
</Task>"""


class TaskBed(Bed):
    """Works only through `schtasks`, so that it serves a real Windows too."""

    # A Windows path has no quote, and a pair of % signs is refused: there is no escape for it.
    awkward_name = "it's $HOME & é日本"
    foreign_names = ("heartbeats-test-a", "not-heartbeat-test-a")

    def __init__(self, scratch):
        super().__init__(scheduler_named("schtasks"))
        self.file = Path(scratch, "by-hand.xml")

    def schtasks(self, *arguments, check=True):
        command = [shutil.which("schtasks"), *arguments]
        return subprocess.run(command, capture_output=True, check=check).stdout

    def register(self, name, task):
        self.file.write_bytes(f"\ufeff{fake_schtasks.DECLARATION}{task}".encode("utf-16-le"))
        self.schtasks("/create", "/tn", name, "/xml", str(self.file), "/f")

    def edit(self, job, pattern, replacement):
        exported = self.schtasks("/query", "/tn", f"heartbeat-{job}", "/xml")
        task = exported[exported.index(b"<Task") :].decode(calls.CODE_PAGE).replace("\r", "")
        self.register(f"heartbeat-{job}", re.sub(pattern, replacement, task))

    def edit_time(self, job):
        self.edit(job, r"(<StartBoundary>.*T\d\d):\d\d", r"\1:59")

    def edit_command(self, job):
        self.edit(job, "<Arguments>-I", "<Arguments>-B")

    def switch_off(self, job):
        self.schtasks("/change", "/tn", f"heartbeat-{job}", "/disable")

    def add_hand_made(self, job):
        self.register(f"heartbeat-{job}", HAND_MADE)

    def add_foreign(self):
        for name in self.foreign_names:
            self.register(name, HAND_MADE)

    def remove_foreign(self):
        for name in self.foreign_names:
            self.schtasks("/delete", "/tn", name, "/f", check=False)

    def foreign(self):
        return [self.schtasks("/query", "/tn", name, "/xml") for name in self.foreign_names]

    def leftovers(self):
        rows = self.schtasks("/query", "/fo", "csv", "/nh")
        return re.findall(rb'(?i)"\\(heartbeat-test-[^"]*)"', rows)


@pytest.fixture
def windows(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    return fake_schtasks.install(tmp_path / "bin", tmp_path / "windows")


@pytest.fixture
def scheduler(windows):
    return scheduler_named("schtasks")


class TestTaskScheduler(SchedulerContract):
    @pytest.fixture
    def bed(self, windows, tmp_path):
        return TaskBed(tmp_path)


def entry(job="a", user="me", **fields):
    home = f"C:\\Users\\{user}"
    folder = f"{home}\\jobs\\{job}"
    wakes = (Pattern((0, 15, 30, 45), tuple(range(8, 22)), weekdays=(0, 1, 2, 3, 4)),)
    return Entry(
        job,
        Marker(f"{home}\\heartbeats.yaml", folder),
        (f"{home}\\venv\\Scripts\\pythonw.exe", "-I", "-m", "runner", folder),
        **{"wakes": wakes, **fields},
    )


@pytest.mark.parametrize("user_as_sid", [True, False])
def test_windows_rewriting_is_no_drift(windows, scheduler, user_as_sid):
    windows.configure(user_as_sid=user_as_sid)
    desired = entry(at_login=True)
    desired = replace(desired, command=("c:\\windows\\pyw.exe", *desired.command[1:]))
    [prepared] = install(scheduler, desired)
    held = windows.get("heartbeat-a")
    assert all(text in held for text in ("S-1-5-21", "PT825M0S", "C:\\WINDOWS", "IdleSettings"))
    assert not any(text in held for text in ("<Enabled>", "<RunLevel>", "<WakeToRun>"))
    assert scheduler.read() == {"a": prepared}


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        ("<Settings>", "<Settings><Enabled>true</Enabled><RunOnlyIfIdle>false</RunOnlyIfIdle>"),
        ("<CalendarTrigger>", '<CalendarTrigger id="x"><Enabled>true</Enabled>'),
        ("<Repetition>", "<Repetition><StopAtDurationEnd>false</StopAtDurationEnd>"),
        ("<RegistrationInfo>", "<RegistrationInfo><Author>PC\\me</Author>"),
        ("2020-01-01", "2024-06-30"),
        ("PT15M0S", "PT900S"),
        ("PT0M0S", "P0D"),
    ],
)
def test_saving_a_task_unchanged_in_the_window_is_no_drift(
    windows, scheduler, pattern, replacement
):
    [prepared] = install(scheduler, entry())
    windows.edit("heartbeat-a", pattern, replacement)
    assert scheduler.find("a") == prepared


EDITS = {
    "wakes": ("<Friday />", ""),
    "enabled": ("<Settings>", "<Settings><Enabled>false</Enabled>"),
    "wake_computer": ("<Settings>", "<Settings><WakeToRun>true</WakeToRun>"),
    "at_login": ("<Triggers>", "<Triggers><LogonTrigger><UserId>me</UserId></LogonTrigger>"),
    "command": ("</Arguments>", " --more</Arguments>"),
    "starts on battery": ("<DisallowStartIfOnBatteries>.*", ""),
    "stops when unplugged": ("<StopIfGoingOnBatteries>.*", ""),
    "catches up": ("<StartWhenAvailable>.*", ""),
    "time limit": ("<ExecutionTimeLimit>.*", ""),
    "priority": ("<Priority>.*", ""),
    "when already running": ("Parallel", "StopExisting"),
    "only when idle": ("<Settings>", "<Settings><RunOnlyIfIdle>true</RunOnlyIfIdle>"),
    "restarts on failure": ("<Settings>", "<Settings><RestartOnFailure />"),
    "logon type": ("InteractiveToken", "S4U"),
    "privileges": ("<LogonType>", "<RunLevel>HighestAvailable</RunLevel><LogonType>"),
    "runs as": (fake_schtasks.SID, "S-1-5-18"),
    "working directory": ("</Exec>", "<WorkingDirectory>C:\\</WorkingDirectory></Exec>"),
    "other actions": ("</Exec>", "</Exec><Exec><Command>calc.exe</Command></Exec>"),
    "other triggers": ("<CalendarTrigger>", "<CalendarTrigger><Enabled>false</Enabled>"),
    "not before": ("2020-01-01", "2999-01-01"),
    "pinned to": ("</StartBoundary>", "+02:00</StartBoundary>"),
    "expires": ("<Repetition>", "<EndBoundary>2021-01-01T00:00:00</EndBoundary><Repetition>"),
    "random delay": ("<Repetition>", "<RandomDelay>PT1H</RandomDelay><Repetition>"),
}


@pytest.mark.parametrize("field", EDITS)
def test_a_real_edit_is_drift_in_the_field_that_it_changed(windows, scheduler, field):
    [prepared] = install(scheduler, entry())
    windows.edit("heartbeat-a", *EDITS[field])
    actual = scheduler.find("a")
    assert actual != prepared
    assert actual.marker == prepared.marker
    before, after = ({**vars(each), **each.settings}.get(field) for each in (prepared, actual))
    assert before != after


USERS = ("Jürgen Øst", "Dvořák", "山田ソ表", "김민준", "Иван", "fox 🦊", "a • b ♥ §")


@pytest.mark.parametrize("code_page", ["cp437", "cp850", "cp866", "cp932", "utf-8", "utf-16"])
def test_no_profile_folder_is_drift_in_any_code_page(windows, scheduler, monkeypatch, code_page):
    windows.configure(code_page=code_page)
    if code_page != "utf-16":
        monkeypatch.setattr(calls, "CODE_PAGE", code_page)
    prepared = install(scheduler, *(entry(f"job-{n}", user) for n, user in enumerate(USERS)))
    assert scheduler.read() == {each.job: each for each in prepared}


@pytest.mark.parametrize("code_page", ["cp866", "cp932", "cp949", "utf-8"])
def test_a_console_in_another_code_page_than_the_system_is_no_drift(windows, scheduler, code_page):
    windows.configure(code_page=code_page)
    prepared = install(scheduler, *(entry(f"job-{n}", user) for n, user in enumerate(USERS)))
    assert scheduler.read() == {each.job: each for each in prepared}


def test_folders_that_print_alike_still_differ(scheduler):
    install(scheduler, entry(user="山田"))
    assert scheduler.find("a").command == entry(user="山田").command != entry(user="田中").command


def test_an_edit_beside_lost_characters_is_drift(windows, scheduler):
    [prepared] = install(scheduler, entry(user="山田"))
    windows.edit("heartbeat-a", "<Arguments>-I", "<Arguments>-B")
    assert scheduler.find("a").command == (prepared.command[0], "-B", *prepared.command[2:])


def test_putting_a_task_back_restores_what_the_code_page_lost(windows, scheduler, monkeypatch):
    monkeypatch.setattr(calls, "current_user", lambda: "PC\\山田")
    windows.configure(user_as_sid=False)
    install(scheduler, entry(user="山田", at_login=True))
    before, old = windows.get("heartbeat-a"), scheduler.find("a")
    scheduler.change([], [old])
    scheduler.change([old], [])
    assert windows.get("heartbeat-a") == before


def test_a_hand_made_task_that_lost_characters_is_not_put_back_in_silence(windows, scheduler):
    windows.put("heartbeat-mine", HAND_MADE.replace("/c exit", "/c type 日記.txt"))
    with pytest.raises(SchedulerError, match=r"check each \? in its action"):
        scheduler.change([scheduler.find("mine")], [])


@pytest.mark.parametrize("bulk", ["comments", "bare", "no-uri", "cut-off", "fails"])
def test_every_task_is_read_whatever_the_long_listing_looks_like(windows, scheduler, bulk):
    windows.put("Vendor\\broken--name", "<Task><Oops></Task>")
    windows.put("Vendor\\heartbeat-a", HAND_MADE)
    windows.put("heartbeat-folder\\task", HAND_MADE)
    prepared = install(scheduler, *map(entry, "abc"))
    windows.put("a copy", windows.get("heartbeat-b").replace("<Friday />", ""))
    windows.configure(bulk=bulk)
    assert scheduler.read() == {each.job: each for each in prepared}


def test_reading_many_tasks_takes_two_calls(windows, scheduler):
    install(scheduler, *map(entry, "abcde"))
    before = len(windows.calls)
    assert len(scheduler.read()) == 5
    assert len(windows.calls) - before == 2


def test_task_names_ignore_case(windows, scheduler):
    windows.put("Heartbeat-Mine", HAND_MADE)
    scheduler.change([], [scheduler.read()["mine"]])
    assert windows.names() == []


@pytest.mark.parametrize("text", ["", "<Task><Oops></Task>", "<Other />", "not XML"])
def test_a_task_that_cannot_be_understood_has_no_marker(windows, scheduler, text):
    [prepared] = install(scheduler, entry())
    windows.put("heartbeat-odd", text)
    entries = scheduler.read()
    assert entries["a"] == prepared
    assert entries["odd"].marker is None
    assert "unreadable" in entries["odd"].settings


@pytest.mark.parametrize(("name", "printed"), [("日本", "??"), ("dvořak", "dvorak")])
def test_a_name_that_cannot_be_printed_is_listed_and_left_alone(windows, scheduler, name, printed):
    windows.put(f"heartbeat-{name}", HAND_MADE)
    [found] = scheduler.read().values()
    assert (found.job, found.marker) == (printed, None)
    with pytest.raises(SchedulerError, match="delete it in Task Scheduler"):
        scheduler.change([], [found])
    assert windows.names() == [f"heartbeat-{name}"]


@pytest.mark.parametrize("denied", ["*", "heartbeat-a"])
def test_a_denied_read_is_an_error_in_windows_own_words(windows, scheduler, denied):
    install(scheduler, entry())
    windows.configure(denied=[denied])
    with pytest.raises(SchedulerError, match="Zugriff verweigert"):
        scheduler.read()


def test_a_denied_change_says_whose_task_it_may_be(windows, scheduler):
    [prepared] = install(scheduler, entry())
    windows.configure(denied=["heartbeat-a"])
    for change in ([prepared], []), ([], [prepared]):
        with pytest.raises(SchedulerError, match=r"heartbeat-a: FEHLER.*another user's"):
            scheduler.change(*change)


def test_a_refused_update_leaves_the_old_task(windows, scheduler):
    [old] = install(scheduler, entry())
    windows.configure(refuse="Sunday")
    with pytest.raises(SchedulerError, match=r"register heartbeat-a.*enthält einen Fehler"):
        install(scheduler, entry(wakes=(Pattern((0,), (7,), weekdays=(6,)),)))
    assert scheduler.read() == {"a": old}


def test_a_disabled_task_is_not_started(scheduler):
    [prepared] = install(scheduler, entry(enabled=False))
    with pytest.raises(SchedulerError, match=r"start heartbeat-a.*deaktiviert"):
        scheduler.start(prepared)


@pytest.mark.parametrize(
    ("user", "message"),
    [
        ("%TEMP%", "takes % for a variable"),
        ("$(Arg0)", r"takes \$\(Arg0\) for a variable"),
        ("a\nb", r"cannot hold '\\n'"),
        ("\udce9", r"cannot hold '\\udce9'"),
        ("x" * 250, "allows 260 characters"),
    ],
    ids=["percent", "argument", "newline", "surrogate", "long"],
)
def test_a_command_that_windows_would_change_or_reject_is_refused(user, message):
    with pytest.raises(SchedulerError, match=message):
        scheduler_named("schtasks").prepare(entry(user=user))


def test_schtasks_is_found_on_path_and_never_in_the_current_folder(
    scheduler, tmp_path, monkeypatch
):
    assert scheduler.unavailable() is None
    monkeypatch.chdir(tmp_path / "bin")
    monkeypatch.setenv("PATH", os.pathsep.join([".", ""]))
    assert "not on PATH" in str(scheduler.unavailable())
    with pytest.raises(SchedulerError, match="not on PATH"):
        scheduler.read()
