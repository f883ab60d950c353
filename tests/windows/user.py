"""A throwaway Windows user, with heartbeats in a virtual environment as an installer leaves it."""

import io
import os
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

from runner.store.applied import load_applied, save_applied
from tests.testbed import fake_schtasks
from tests.testbed.needs import PROJECT
from tests.testbed.user import User

STARTS = "starts.log"
STALL_SECONDS = 240
"""Before pytest's own timeout, which prints only the stacks of the test's process."""
NOTE_EACH_START = f"""\
import faulthandler, os, sys
stacks = open(os.path.join(sys.prefix, f"stacks-{{os.getpid()}}.txt"), "a")
faulthandler.dump_traceback_later({STALL_SECONDS}, file=stacks)
if "runner" in sys.orig_argv and os.path.isdir(sys.orig_argv[-1]):
    with open(os.path.join(sys.orig_argv[-1], "{STARTS}"), "a") as log:
        print(os.path.basename(sys.executable), sys.stdin, sys.stdout, sys.stderr, file=log)
"""


def install(folder):
    """Returns the environment's Scripts folder."""
    import venv

    venv.create(folder)
    packages, scripts = folder / "Lib" / "site-packages", folder / "Scripts"
    (packages / "heartbeats.pth").write_text(f"{PROJECT}\n{sysconfig.get_path('purelib')}\n")
    (packages / "sitecustomize.py").write_text(NOTE_EACH_START)
    main = "from reconciler.cli import main; main()"
    make_exe(scripts / "heartbeats.exe", scripts / "python.exe", main)
    return scripts


def make_exe(path, python, source):
    """A real .exe that runs Python source, made the way pip makes one."""
    [pip] = Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled").glob("pip-*.whl")
    launcher = zipfile.Path(pip, "pip/_vendor/distlib/t64.exe").read_bytes()
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as script:
        script.writestr("__main__.py", source)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(launcher + f'#!"{python}"\n'.encode() + archive.getvalue())
    return path


class WindowsUser(User):
    """System32 is not on the PATH, so the only `schtasks` is the stand-in."""

    def __init__(self, home, scripts):
        super().__init__(home, scripts)
        self.scripts, local = scripts, home / "AppData" / "Local"
        self.state = local / "heartbeats"
        (local / "Temp").mkdir(parents=True)
        self.env = {
            **{name: os.environ[name] for name in ("SYSTEMROOT", "COMSPEC", "PATHEXT", "USERNAME")},
            **dict.fromkeys(("TEMP", "TMP"), str(local / "Temp")),
            # platformdirs asks Windows for these folders, unless it is told this way.
            **dict.fromkeys(("WIN_PD_OVERRIDE_LOCAL_APPDATA", "LOCALAPPDATA"), str(local)),
            "USERPROFILE": str(home),
            "PATH": f"{self.bin};{scripts}",
        }
        self.tasks = fake_schtasks.install(self.bin, home / "tasks")

    def start(self, *arguments, cwd=None, env=None, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [self.scripts / "heartbeats.exe", *map(str, arguments)],
            cwd=cwd or self.work,
            env=self.env | (env or {}),
            encoding="utf-8",
            **pipes | options,
        )

    def program(self, name, source):
        """Put an .exe on the user's PATH. `name` may also be a full path."""
        return make_exe(self.bin / f"{name}.exe", sys.executable, source)

    def script(self, source, **keys):
        """The keys of a job that runs this Python source."""
        return {"at": "03:07", "command": ["python", "-c", source], **keys}

    def fire(self, name):
        """Start the task as its trigger would."""
        command = [self.bin / "schtasks.cmd", "/run", "/tn", f"heartbeat-{name}"]
        subprocess.run(command, env=self.env, check=True, capture_output=True)

    def owe_a_day(self, name):
        """As if the job had been applied yesterday."""
        applied = load_applied(self.folder(name))
        save_applied(self.folder(name), applied._replace(owes_from=applied.owes_from - 86400))

    def starts(self, name):
        """The interpreter and standard streams of each wake."""
        return (self.folder(name).path / STARTS).read_text().splitlines()
