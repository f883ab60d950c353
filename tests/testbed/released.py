"""The code of a release, from this repository's history, run in place of the installed code."""

import io
import subprocess
import sys
import tarfile

from tests.testbed.needs import PROJECT, require

FORMAT_1 = "12d2a44"
_WAKE = """
import runner.timing.clock, runpy, time
shift = {at} - time.time()
runner.timing.clock.Clock.now = lambda self: time.time() + shift
runpy.run_module("runner", run_name="__main__")
"""


class Release:
    """Its entries name this interpreter, so the installed code then serves them as an upgrade."""

    def __init__(self, commit, folder):
        command = ["git", "-c", f"safe.directory={PROJECT}", "archive", commit]
        packages = ("reconciler", "renderers", "runner")
        archive = subprocess.run([*command, *packages], cwd=PROJECT, capture_output=True)
        require(archive.returncode == 0, f"needs a clone that has the commit {commit}")
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(
                folder, **{"filter": "data"} if hasattr(tarfile, "data_filter") else {}
            )
        self.folder = folder

    def start(self, user, code, *arguments):
        code = f"import sys; sys.path.insert(0, {str(self.folder)!r})\n{code}"
        command = [sys.executable, "-I", "-c", code, *arguments]
        return subprocess.Popen(
            command, cwd=user.work, env=user.env, stdout=subprocess.PIPE, text=True
        )

    def heartbeats(self, user, *arguments):
        return self.start(
            user, "from reconciler.cli import main; main()", *arguments
        ).communicate()[0]

    def start_wake(self, user, name, at):
        return self.start(user, _WAKE.format(at=at), user.folder(name).path)

    def wake(self, user, name, at):
        self.start_wake(user, name, at).communicate()
