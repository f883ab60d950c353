"""Claude Code as the agent: its fence, its command line and what its output means."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from problems import Problem
from runner.model.applied import Applied
from runner.model.finding import Finding
from runner.model.record import Record
from runner.model.verdict import WorkResult
from runner.process.run import Run
from runner.store.folder import JobFolder
from runner.workers.claude.events import steps_of
from runner.workers.claude.fence import reach_of
from runner.workers.claude.invocation import GIVE_A_TOKEN, OWN_TOKEN, PAID_ROUTES, invocation
from runner.workers.claude.mentions import without_mentions
from runner.workers.claude.settings import config_folder
from runner.workers.sandbox.system import INSTALL, PROGRAMS, why_it_cannot_start, why_not_in
from runner.workers.worker import Preview, Reach, Worker


class Claude(Worker):
    title = "Claude Code"
    mark = "CLAUDECODE"
    inherited = ("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_GIT_BASH_PATH")
    steps = staticmethod(steps_of)
    inert = staticmethod(without_mentions)

    def programs(self) -> list[str]:
        own = [] if self.job.wrap else [self.agent_program()]
        return [*own, *(PROGRAMS if self.job.sandbox else ())]

    def agent_program(self) -> str:
        return self.job.claude or "claude"

    def how_to_install(self, program: str) -> str | None:
        if program in PROGRAMS and self.job.sandbox:
            return INSTALL
        return "install Claude Code, or set `claude` to its path" if program == "claude" else None

    def reach(self) -> Reach:
        return reach_of(self.job)

    def problems(self) -> Iterator[Problem]:
        job, is_root = self.job, sys.platform != "win32" and os.geteuid() == 0
        if job.permission_mode == "bypassPermissions" and is_root and "IS_SANDBOX" not in job.env:
            fix = "use `allow`, or another account"
            yield Problem("Claude Code refuses bypassPermissions to root", fix)

        if job.sandbox:
            from shutil import which

            # This shell's, as a plan starts nothing that the file names.
            yield from filter(None, [why_it_cannot_start(which("bwrap"))])
            yield from filter(None, [why_not_in(job.workdir, os.path.expanduser("~"))])

    def obstacles(self, applied: Applied) -> Iterator[Problem]:
        from runner.workers.claude.checkup import obstacles

        return obstacles(applied)

    def examine(self, applied: Applied, folder: JobFolder) -> Iterator[Finding]:
        from runner.workers.claude.checkup import examine

        return examine(applied, folder)

    def sign_in_fix(self, hindrance: str) -> str:
        if self.job.billing == "api":
            return "give a valid ANTHROPIC_API_KEY in `env` under `defaults`"
        if self.job.env.get(OWN_TOKEN):
            return f"replace the {OWN_TOKEN} of `defaults` with a new one from `claude setup-token`"
        why = f"if `claude` works in your terminal, the cause may be that {hindrance}"
        return f"{why}. Then {GIVE_A_TOKEN}"

    def preview(self, run: Run) -> Preview:
        call = invocation(run, {})
        return Preview(call.arguments, call.variables, call.prompt)

    def run(self, run: Run, findings: Mapping[str, Any]) -> WorkResult:
        from runner.workers.claude.agent import run_agent

        return run_agent(run, findings)

    def confinement(self, run: Run) -> AbstractContextManager[Sequence[str]]:
        from runner.workers.sandbox.confine import confined

        bounds = invocation(run, {}).bounds if self.job.sandbox else None
        return confined(run, bounds) if bounds else super().confinement(run)

    def sign_in(self, environment: Mapping[str, str]) -> str:
        from hashlib import sha256

        names = (OWN_TOKEN, "ANTHROPIC_BASE_URL", *PAID_ROUTES)
        parts = (config_folder(environment), self.job.wrap, *map(environment.get, names))
        return sha256(ascii(parts).encode()).hexdigest()[:16]

    def after_dead_run(self, applied: Applied, folder: JobFolder, record: Record) -> float | None:
        from runner.workers.claude.agent import after_dead_run

        return after_dead_run(applied, folder, record)


WORKER = Claude
