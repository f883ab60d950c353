"""Giving a prompt to the Claude Code that lives in a tmux pane, and is not ours."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from runner.model.applied import Applied
from runner.model.finding import Finding
from runner.model.verdict import WorkResult
from runner.process.run import Run
from runner.store.folder import JobFolder
from runner.workers.claude.mentions import without_mentions
from runner.workers.prompt import live_briefing
from runner.workers.worker import Preview, Worker


class LiveSession(Worker):
    title = "the agent in tmux"
    inert = staticmethod(without_mentions)

    def programs(self) -> list[str]:
        return ["tmux"]

    def examine(self, applied: Applied, folder: JobFolder) -> Iterator[Finding]:
        from runner.workers.tmux.delivery import examine

        return examine(applied, folder)

    def preview(self, run: Run) -> Preview:
        return Preview(prompt=live_briefing(run, {}))

    def await_readiness(self, run: Run, on_wait: Callable[[], None]) -> None:
        from runner.workers.tmux.delivery import await_idle

        await_idle(run, on_wait)

    def run(self, run: Run, findings: Mapping[str, Any]) -> WorkResult:
        from runner.workers.tmux.delivery import deliver

        return deliver(run, findings)


WORKER = LiveSession
