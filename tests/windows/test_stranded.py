"""The guard, under the Windows Script Host that Wine has."""

from runner.model.causes import Cause
from runner.store.state import load_state
from tests.testbed.user import eventually
from tests.windows.user import WindowsUser, install


def test_the_watchdogs_task_reports_a_python_that_no_longer_finds_heartbeats(tmp_path):
    scripts = install(tmp_path / "Zoë's 道具")
    user = WindowsUser(tmp_path / "Zoë Ōta 日本", scripts)
    user.apply({"a": user.script("print('hi')")})
    assert user.changes() == {}
    user.fire("watchdog")
    eventually((user.state / "watchdog" / "starts.log").exists, 60)
    assert user.lines("a") == []
    (scripts.parent / "Lib" / "site-packages" / "heartbeats.pth").unlink()
    user.fire("watchdog")
    eventually((user.state / "watchdog" / "stranded-1").exists, 60)
    record = load_state(user.folder("a"), None).last
    assert record.cause == Cause.STRANDED
    assert [str(user.line("a")), *map(str, user.lines("a"))] == [record.line] * 2
