"""Codex as the agent: its sandbox, its command line and what its output means."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from problems import Problem
from runner.model.applied import Applied
from runner.model.finding import Finding
from runner.model.record import Record
from runner.model.verdict import WorkResult
from runner.process.run import Run
from runner.store.folder import JobFolder
from runner.workers.codex.events import steps_of
from runner.workers.codex.program import API_KEY, BASE_URL, codex_home, sign_in_fix
from runner.workers.worker import Preview, Reach, Worker


class Codex(Worker):
    title = "Codex"
    mark = "CODEX_THREAD_ID"
    inherited = ("CODEX_HOME",)
    steps = staticmethod(steps_of)

    def programs(self) -> list[str]:
        return [] if self.job.wrap else [self.agent_program()]

    def agent_program(self) -> str:
        return self.job.codex or "codex"

    def how_to_install(self, program: str) -> str | None:
        fix = "run `npm install -g @openai/codex`, or set `codex` to its path"
        return fix if program == "codex" else None

    def reach(self) -> Reach:
        return Reach(is_confined=True)

    def problems(self) -> Iterator[Problem]:
        from runner.workers.codex.profile import why_unconfinable

        if problem := why_unconfinable(self.job, os.path.expanduser("~")):
            yield problem

    def obstacles(self, applied: Applied) -> Iterator[Problem]:
        from runner.workers.codex.checkup import obstacles

        return obstacles(applied)

    def examine(self, applied: Applied, folder: JobFolder) -> Iterator[Finding]:
        from runner.workers.codex.checkup import examine

        return examine(applied)

    def sign_in_fix(self, hindrance: str) -> str:
        if self.job.billing == "api":
            return sign_in_fix(self.job)
        why = f"if `codex` works in your terminal, the cause may be that {hindrance}"
        return f'{why}. Then set `cli_auth_credentials_store = "file"` for Codex, and sign in again'

    def preview(self, run: Run) -> Preview:
        from runner.workers.codex.invocation import invocation
        from runner.workers.codex.profile import bounds_of

        call = invocation(run, {}, bounds_of(run))
        return Preview([*call.arguments, "-"], call.variables, call.prompt)

    def run(self, run: Run, findings: Mapping[str, Any]) -> WorkResult:
        from runner.workers.codex.agent import run_codex

        return run_codex(run, findings)

    def confinement(self, run: Run) -> contextlib.AbstractContextManager[Sequence[str]]:
        from runner.workers.codex.agent import confinement

        return confinement(run)

    def sign_in(self, environment: Mapping[str, str]) -> str:
        from hashlib import sha256

        parts = (codex_home(environment), self.job.wrap, *map(environment.get, (API_KEY, BASE_URL)))
        return sha256(ascii(parts).encode()).hexdigest()[:16]

    def after_dead_run(self, applied: Applied, folder: JobFolder, record: Record) -> None:
        from runner.workers.codex.agent import after_dead_codex

        after_dead_codex(applied, folder, record)


WORKER = Codex
