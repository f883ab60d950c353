"""These tests need Windows Python. Elsewhere, test_in_wine.py runs them."""

import ctypes
import sys
import threading
from pathlib import Path

import pytest

from tests.windows.user import STALL_SECONDS, WindowsUser, install

collect_ignore = [
    file.name
    for file in Path(__file__).parent.glob("test_*.py")
    if (file.name == "test_in_wine.py") == (sys.platform == "win32")
]


@pytest.fixture(scope="session", autouse=True)
def desktop():
    """Windows has one already. Wine would start its explorer.exe as a child of the first job."""
    if sys.platform == "win32":
        ctypes.windll.user32.GetDesktopWindow()


@pytest.fixture(scope="session")
def scripts(tmp_path_factory):
    return install(tmp_path_factory.mktemp("tools") / "Zoë's 道具")


@pytest.fixture
def user(tmp_path, scripts):
    def show_stacks():
        for file in scripts.parent.glob("stacks-*.txt"):
            if stacks := file.read_text(errors="replace"):
                print(f"{file.name}\n{stacks}", file=sys.stderr, flush=True)

    (stalled := threading.Timer(STALL_SECONDS + 40, show_stacks)).start()
    yield WindowsUser(tmp_path / "Zoë Ōta 日本", scripts)
    stalled.cancel()
