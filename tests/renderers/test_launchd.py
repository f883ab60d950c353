"""launchd, against a stand-in `launchctl`."""

import os
import plistlib
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from renderers import scheduler_named
from renderers.launchd import launchctl
from renderers.launchd import scheduler as agents
from renderers.scheduler import SchedulerError
from tests.renderers.contract import (
    Bed,
    SchedulerContract,
    far_off,
    install,
    probe_entry,
    trace,
    wait_for,
)
from tests.testbed import fake_launchctl
from tests.testbed.needs import require_root

LABEL = "heartbeat-test-a"


def file_of(label=LABEL):
    return Path.home() / "Library" / "LaunchAgents" / f"{label}.plist"


def by_hand(verb, label=LABEL):
    """Gives the exit status."""
    domain = f"gui/{os.getuid()}"
    target = [domain, file_of(label)] if verb == "bootstrap" else [f"{domain}/{label}"]
    return subprocess.run(["launchctl", verb, *target], capture_output=True).returncode


def unload(label=LABEL):
    by_hand("bootout", label)
    wait_for(lambda: by_hand("print", label) == 113)


def edit_file(keys, label=LABEL, **options):
    file = file_of(label)
    file.write_bytes(plistlib.dumps(plistlib.loads(file.read_bytes()) | keys, **options))


class AgentBed(Bed):
    """Works only through `launchctl` and the files, so that it serves a real Mac too."""

    starts_login_entry_at_install = True
    foreign_labels = ("heartbeats-test-a", "com.example.heartbeat-test-a")

    def __init__(self):
        super().__init__(scheduler_named("launchd"))

    def add(self, label):
        file_of(label).parent.mkdir(parents=True, exist_ok=True)
        keys = {"Label": label, "ProgramArguments": ["/usr/bin/true"], "StartInterval": 86400}
        file_of(label).write_bytes(plistlib.dumps(keys))
        file_of(label).chmod(0o644)
        assert by_hand("bootstrap", label) == 0

    def edit_time(self, job):
        edit_file({"StartCalendarInterval": {"Month": 2, "Day": 29}}, f"heartbeat-{job}")

    def edit_command(self, job):
        edit_file({"ProgramArguments": ["/usr/bin/true"]}, f"heartbeat-{job}")

    def switch_off(self, job):
        assert by_hand("disable", f"heartbeat-{job}") == 0

    def add_hand_made(self, job):
        self.add(f"heartbeat-{job}")

    def add_foreign(self):
        for label in self.foreign_labels:
            self.add(label)

    def remove_foreign(self):
        for label in self.foreign_labels:
            unload(label)
            file_of(label).unlink(missing_ok=True)

    def foreign(self):
        return [(file_of(e).read_bytes(), by_hand("print", e)) for e in self.foreign_labels]

    def leftovers(self):
        def lines(*arguments):
            return subprocess.check_output(["launchctl", *arguments], text=True).splitlines()

        # Nothing can delete an override; one that says "enabled" changes nothing.
        overrides = lines("print-disabled", f"gui/{os.getuid()}")
        disabled = [line for line in overrides if line.endswith(("disabled", "true"))]
        return [
            *file_of().parent.glob("heartbeat-test-*"),
            *(line for line in lines("list") if "\theartbeat-test-" in line),
            *(line for line in disabled if '"heartbeat-test-' in line),
        ]


@pytest.fixture
def mac(tmp_path, monkeypatch):
    (tmp_path / "me").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    return fake_launchctl.install(tmp_path / "bin", tmp_path / "mac", unload_seconds=0.05)


@pytest.fixture
def scheduler(mac):
    return scheduler_named("launchd")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(launchctl, "RETRY_SECONDS", 0.1)
    monkeypatch.setattr(agents, "GRACE_SECONDS", 0.1)


@pytest.fixture
def old(scheduler, tmp_path):
    return install(scheduler, probe_entry(tmp_path))[0]


@pytest.fixture
def new(scheduler, tmp_path):
    return scheduler.prepare(probe_entry(tmp_path, wakes=far_off(8), arguments=["brand-new"]))


def is_loaded_as(mac, entry):
    [content] = entry.native.values()
    return mac["jobs"][entry.name]["keys"] == plistlib.loads(content)


def verbs(mac):
    return [call[0] for call in mac["calls"]]


class TestLaunchd(SchedulerContract):
    @pytest.fixture
    def bed(self, mac):
        return AgentBed()


@pytest.mark.parametrize("status", [0, 36, 37])
def test_an_update_waits_until_the_label_is_free(mac, scheduler, old, new, status):
    mac.configure(unload_seconds=0.8, bootout_status=status)
    assert scheduler.change([new], []) == set()
    assert is_loaded_as(mac, new)
    assert verbs(mac).count("bootstrap") == 2


@pytest.mark.parametrize("status", [5, 37])
def test_a_bootstrap_that_fails_for_a_moment_is_tried_again(mac, scheduler, old, new, status):
    mac.configure(busy=2, busy_status=status)
    scheduler.change([new], [])
    assert is_loaded_as(mac, new)


def test_a_label_that_never_unloads_is_an_error_and_keeps_its_file(
    mac, scheduler, old, new, monkeypatch
):
    monkeypatch.setattr(launchctl, "UNLOAD_SECONDS", 0.1)
    mac.configure(unload_seconds=600)
    with pytest.raises(SchedulerError, match=f"did not unload {LABEL}"):
        scheduler.change([new], [])
    assert [file_of().read_bytes()] == list(old.native.values())


def test_a_failed_bootstrap_puts_back_every_agent_that_was_taken_down(
    mac, scheduler, old, new, tmp_path, impatient
):
    [other] = install(scheduler, probe_entry(tmp_path, "test-b"))
    mac.configure(refuse="brand-new")
    with pytest.raises(SchedulerError, match="Bootstrap failed: 5"):
        scheduler.change([new, scheduler.prepare(replace(other, wakes=far_off(9)))], [])
    assert scheduler.read() == {"test-a": old, "test-b": other}
    assert is_loaded_as(mac, old)
    assert is_loaded_as(mac, other)


def test_a_failed_first_bootstrap_leaves_no_file(mac, scheduler, new, impatient):
    mac.configure(refuse="brand-new")
    with pytest.raises(SchedulerError, match="Bootstrap failed: 5"):
        scheduler.change([new], [])
    assert list(file_of().parent.iterdir()) == []


def test_a_failed_bootstrap_keeps_an_agent_switched_off(mac, scheduler, old, new, impatient):
    by_hand("disable")
    unload()
    before = scheduler.read()
    mac.configure(refuse="brand-new")
    with pytest.raises(SchedulerError):
        scheduler.change([new], [])
    assert scheduler.read() == before


def test_a_failed_rollback_is_said_and_keeps_the_old_file(mac, scheduler, old, new, impatient):
    mac.configure(broken=["bootstrap"])
    with pytest.raises(SchedulerError, match=f"{LABEL} could not be put back either"):
        scheduler.change([new], [])
    assert [file_of().read_bytes()] == list(old.native.values())


@pytest.mark.parametrize("existed", [True, False])
def test_an_interrupt_just_after_loading_is_rolled_back(
    mac, scheduler, new, tmp_path, monkeypatch, existed
):
    before = install(scheduler, probe_entry(tmp_path)) if existed else []
    bootstrap = launchctl.bootstrap

    def interrupted(*arguments):
        monkeypatch.setattr(launchctl, "bootstrap", bootstrap)
        bootstrap(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(launchctl, "bootstrap", interrupted)
    monkeypatch.setattr(launchctl, "UNLOAD_SECONDS", 3)
    with pytest.raises(KeyboardInterrupt):
        scheduler.change([new], [])
    assert list(scheduler.read().values()) == before
    assert all(is_loaded_as(mac, entry) for entry in before)


@pytest.mark.parametrize("print_text", [True, False])
@pytest.mark.parametrize("session", ["Aqua", "Background"])
def test_a_running_job_is_never_booted_out(
    mac, scheduler, old, new, tmp_path, impatient, session, print_text
):
    mac.configure(session=session, print_text=print_text)
    other = scheduler.prepare(probe_entry(tmp_path, "test-b"))
    trace(old, "hold").touch()
    try:
        scheduler.start(old)
        assert scheduler.change([new, other], []) == {"test-a"}
        assert scheduler.change([], [old]) == {"test-a"}
    finally:
        trace(old, "hold").unlink()
    wait_for(trace(old, "finished").exists)
    assert "bootout" not in verbs(mac)
    assert scheduler.read() == {"test-a": old, "test-b": other}


def test_an_idle_job_is_updated_although_print_has_changed(mac, scheduler, old, new):
    mac.configure(print_text=False)
    assert scheduler.change([new], []) == set()
    assert is_loaded_as(mac, new)


def test_a_login_over_ssh_only_is_explained_and_changes_nothing(mac, scheduler, new):
    mac.configure(desktop=False, session="Background")
    assert "logged in over SSH only" in str(scheduler.unavailable())
    for action in (
        scheduler.read,
        lambda: scheduler.find("test-a"),
        lambda: scheduler.change([new], []),
        lambda: scheduler.start(new),
    ):
        with pytest.raises(SchedulerError, match="log in at the Mac's screen"):
            action()
    assert not file_of().exists()


def test_ssh_beside_a_desktop_login_sees_and_changes_the_desktops_jobs(mac, scheduler, old, new):
    mac.configure(session="Background")
    assert scheduler.read() == {"test-a": old}
    scheduler.change([new], [])
    assert is_loaded_as(mac, new)


@pytest.mark.parametrize("status", [5, 0])
def test_the_login_items_switch_is_named_wherever_it_shows(mac, scheduler, old, impatient, status):
    mac.configure(login_items_status=status)
    mac.switch_off_in_login_items(LABEL)
    actual = scheduler.find("test-a")
    assert "Login Items" in actual.settings["loaded"]
    for action in (lambda: scheduler.start(actual), lambda: scheduler.change([old], [])):
        with pytest.raises(SchedulerError, match="Login Items"):
            action()
    assert scheduler.read() == {"test-a": actual}


@pytest.mark.parametrize("macos", [12, 15])
def test_an_override_is_read_in_old_and_new_words(mac, scheduler, old, macos):
    mac.configure(macos=macos)
    assert scheduler.find("test-a").enabled
    by_hand("disable")
    assert not scheduler.find("test-a").enabled


def test_an_override_left_by_a_deleted_file_does_not_block_a_new_job(mac, scheduler, new):
    by_hand("disable")
    scheduler.change([new], [])
    assert scheduler.read() == {"test-a": new}


def give_away():
    require_root("a file of another user")
    os.chown(file_of(), 60123, -1)


DAMAGE = {
    "unloaded": ("loaded", unload),
    "deleted": ("file", lambda: file_of().unlink()),
    "writable": ("file", lambda: file_of().chmod(0o664)),
    "given away": ("file", give_away),
    "kept alive": ("KeepAlive", lambda: edit_file({"KeepAlive": True})),
    "relabelled": ("label", lambda: edit_file({"Label": "other"})),
    "bad hour": (
        "other calendar times",
        lambda: edit_file({"StartCalendarInterval": {"Hour": 24}}),
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_drift_and_installing_repairs_it(scheduler, old, damage):
    setting, cause = DAMAGE[damage]
    cause()
    actual = scheduler.read()["test-a"]
    assert actual.marker == old.marker
    assert actual.settings[setting] != old.settings.get(setting)
    scheduler.change([old], [])
    assert scheduler.read() == {"test-a": old}


@pytest.mark.parametrize("form", [plistlib.FMT_XML, plistlib.FMT_BINARY])
def test_a_file_that_was_only_saved_again_is_no_drift(scheduler, old, form):
    edit_file({"RunAtLoad": False, "Disabled": False}, fmt=form)
    assert scheduler.read() == {"test-a": old}


@pytest.mark.parametrize(
    "content",
    [b"", b"<plist><dict><key>", b"bplist00\xff", b'{ Label = "x"; }', plistlib.dumps([1])],
)
def test_a_file_that_cannot_be_understood_has_no_marker(scheduler, old, content):
    file_of("heartbeat-odd").write_bytes(content)
    entries = scheduler.read()
    assert entries["test-a"] == old
    assert entries["odd"].marker is None
    assert "unreadable" in entries["odd"].settings
    assert list(entries["odd"].native.values()) == [content]


@pytest.mark.parametrize("verb", ["list", "print-disabled"])
def test_a_failed_read_is_an_error(mac, scheduler, verb):
    mac.configure(broken=[verb])
    with pytest.raises(SchedulerError, match="Operation not permitted"):
        scheduler.read()


def test_reading_many_agents_takes_three_calls(mac, scheduler, tmp_path):
    install(scheduler, *(probe_entry(tmp_path, f"test-{n}") for n in range(4)))
    before = len(mac["calls"])
    assert len(scheduler.read()) == 4
    assert len(mac["calls"]) - before == 3


def test_the_folder_of_the_log_is_created(scheduler, new):
    os.rmdir(new.marker.folder)
    scheduler.change([new], [])
    scheduler.start(new)
    wait_for(trace(new, "finished").exists)


def test_a_path_that_xml_cannot_hold_is_refused(scheduler, tmp_path):
    with pytest.raises(SchedulerError, match=r"cannot hold '\\x1b'"):
        scheduler.prepare(probe_entry(tmp_path, arguments=["\x1b"]))


def test_without_the_program_launchd_is_unavailable(scheduler, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "not on PATH" in str(scheduler.unavailable())


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("Desktop", "is in Desktop"),
        ("Documents/notes/not-made-yet", "is in Documents"),
        ("downloads/x", "is in Downloads"),
        ("Library/Mobile Documents/com~apple~CloudDocs/x", "is in iCloud Drive"),
        ("Library/CloudStorage/Dropbox", "is in cloud storage"),
        ("link/deeper", "leads into Documents"),
        ("link-to-link", "leads into Documents"),
        ("Documents/way-out", "is in Documents"),
        ("in-and-out", "leads into Documents"),
        ("work", None),
        ("work/Documents", None),
        ("Documents-old", None),
        ("Library/Application Support/heartbeats", None),
        ("loop/x", None),
    ],
)
def test_folders_that_macos_hides_are_obstacles_through_symlinks_too(scheduler, path, words):
    home = Path.home()
    (home / "Documents" / "notes").mkdir(parents=True)
    (home / "work").mkdir()
    for link, target in {
        "link": home / "Documents" / "notes",
        "link-to-link": "link",
        "Documents/way-out": "../work",
        "in-and-out": "Documents/way-out",
        "loop": "loop",
    }.items():
        (home / link).symlink_to(target)
    found = scheduler.obstacles({"workdir": str(home / path)})
    if words:
        [text] = map(str, found)
        assert text.startswith(f"the workdir, {home / path}, {words}, ")
        assert "move it out of" in text
    else:
        assert found == []


def test_a_home_folder_that_is_a_symlink_hides_the_same_folders(scheduler, tmp_path, monkeypatch):
    real = Path.home()
    (tmp_path / "alias").symlink_to(real)
    monkeypatch.setenv("HOME", str(tmp_path / "alias"))
    paths = {"interpreter": f"{real}/Desktop/python", "state folder": f"{Path.home()}/Desktop"}
    assert len(scheduler.obstacles(paths)) == 2
