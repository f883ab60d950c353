"""`heartbeat-chat`: one entry that reads the chats of all files, for as long as one has a chat."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from problems import ProblemError
from reconciler.planning.changes import Installed
from reconciler.planning.desired import interpreter
from renderers import scheduler_named
from renderers.entry import PREFIX, Entry, Marker, Pattern
from runner.model import CHAT, Finding, Job, failing, runner_command
from runner.notices import chat_of
from runner.store import INDEX_NAME, Secrets, chat_folder, watchdog_folder


def chat_reader(home: Path, scheduler: str) -> Installed:
    marker = Marker(str(watchdog_folder(home) / INDEX_NAME), str(chat_folder(home)))
    command = runner_command(marker.folder, interpreter())
    entry = Entry(CHAT, marker, command, (Pattern(),), at_login=True)
    return Installed(CHAT, scheduler, marker, scheduler_named(scheduler).prepare(entry), None)


def add_chat_reader(
    desired: dict[str, Installed],
    others: Sequence[Installed],
    ours: Sequence[Installed],
    home: Path,
) -> list[Finding]:
    """`others` are the jobs of other files that stay. Returns what stands in its way."""
    remaining = [*desired.values(), *others]
    users = [each.applied for each in remaining if each.applied and each.applied.job.chat]
    if not users:
        return []
    if namesake := next((each for each in remaining if each.job == CHAT and each.marker), None):
        file = namesake.marker.file if namesake.marker else ""
        text = f"`chat` in {users[0].file} needs {PREFIX}{CHAT}, the entry of this job of {file}"
        fix = f"rename the job, and give it `was: {CHAT}` to keep its history"
        return [failing(text, fix, blocks=True).of(CHAT)]
    current = {each.scheduler for each in ours if each.is_chat_reader}
    hosts = (applied.scheduler for applied in users)
    host = min(hosts, key=lambda host: (host == "builtin", host not in current))
    desired[CHAT] = chat_reader(home, host)
    return []


def check_chat(jobs: Iterable[Job], *, blocks: bool) -> Iterator[Finding]:
    """Whether the secret behind `telegram` is there, and is the URL of a bot and a chat."""
    for job in {(job.chat, job.secrets): job for job in jobs if job.chat}.values():
        try:
            chat_of(job, Secrets(job.secrets))
        except ProblemError as error:
            yield failing(*error.problem, blocks=blocks).of(CHAT)
