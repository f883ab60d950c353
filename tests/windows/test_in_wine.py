"""Run this folder's other tests, and some of Task Scheduler's, under Windows Python in Wine."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.testbed.needs import PROJECT, require, require_root

HERE = Path(__file__).resolve()
FILES = dict.fromkeys(sorted(set(HERE.parent.glob("test_*.py")) - {HERE}), "")
# Only the tests whose outcome depends on the system: each call of the stand-in is slow in Wine.
FILES[PROJECT / "tests" / "renderers" / "test_schtasks.py"] = (
    "awkward_paths or a_flag_reads_back or denied_change or current_folder"
)
FILES[PROJECT / "tests" / "runner" / "undo" / "test_engine.py"] = "not on_posix"


def pytest_in_wine(file):
    command = [PROJECT / "tests" / "testbed" / "with-wine-python", "-m", "pytest", "-q", "-n0"]
    return subprocess.run(
        [*command, "-p", "no:cacheprovider", "-k", FILES[file], file.relative_to(PROJECT)],
        cwd=PROJECT,
        env={name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_passes_under_windows_python(file):
    require_root("a private Wine")
    for program in ("wine", "micromamba", "pip3"):
        require(shutil.which(program), f"needs {program} to set up Windows Python")
    done = pytest_in_wine(file)
    # Nothing may be skipped in there, where nobody would see it.
    if done.returncode or re.search(r"\d+ skipped", done.stdout):
        pytest.fail(done.stdout + done.stderr, pytrace=False)
