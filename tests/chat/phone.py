"""A user whose file has `chat`, and who writes to the bot."""

import subprocess
import sys

from runner.store.chat import chat_folder
from tests.testbed.telegram import ME, TOKEN
from tests.testbed.user import eventually

COUNTS = {"at": "03:07", "command": 'echo "ran $HEARTBEAT_ANSWER" >>ran'}
APPROVES = COUNTS | {"approval": True}


class Phone:
    def __init__(self, user, telegram):
        self.user, self.telegram, self.folder = user, telegram, chat_folder(user.state)

    def keys(self, url=f"tgram://{TOKEN}/{ME}", secrets="secrets.env"):
        (self.user.home / secrets).write_text(f"TELEGRAM={url}\n")
        chat = {"telegram": "${TELEGRAM}", "api": self.telegram.url}
        return {"chat": chat, "secrets": str(self.user.home / secrets)}

    def apply(self, jobs, *url, **top_level):
        return self.user.apply(jobs, **self.keys(*url), **top_level)

    def start_reader(self):
        command = [sys.executable, "-I", "-m", "runner", self.folder]
        return subprocess.Popen(command, env=self.user.env, stderr=subprocess.PIPE, text=True)

    def read(self):
        """One wake of the entry. Returns what the bot sent meanwhile."""
        before, reader = len(self.telegram.sent), self.start_reader()
        assert (reader.communicate()[1], reader.returncode) == ("", 0)
        return self.telegram.texts[before:]

    def say(self, *arguments, **options):
        self.telegram.say(*arguments, **options)
        return "\n".join(self.read())

    def ask(self, job):
        """Run a job that then waits. Returns the message that says so."""
        self.user.run(job)
        return self.telegram.sent[-1]

    def ran(self, job="job", lines=0):
        """What the jobs have written, once this one has logged that many lines and is idle."""
        user = self.user
        eventually(lambda: len(user.lines(job)) >= lines and not user.folder(job).is_locked())
        path = user.work / "ran"
        return [line.strip() for line in path.read_text().splitlines()] if path.exists() else []
