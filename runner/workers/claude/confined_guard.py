"""The guard of a job with `sandbox`. The system holds its commands, so few need a look."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from runner.workers.claude import leaving, utilities
from runner.workers.claude.fence import Fence
from runner.workers.claude.guard import Guard, Objection, is_among
from runner.workers.claude.shell import parts_of
from runner.workers.sandbox.bounds import Bounds
from runner.workers.worker import Reach


class ConfinedGuard(Guard):
    def __init__(
        self, fence: Fence, reach: Reach, bounds: Bounds, environment: Mapping[str, str]
    ) -> None:
        super().__init__(fence, reach, ())
        self._leaving = fence.spelling.patterns(f"Bash({rule})" for rule in fence.leaving)
        self._bounds, self._environment = bounds, environment

    def judge(self, line: str, folder: Path, *, is_powershell: bool) -> Objection | str:
        parts = parts_of(line, is_powershell=is_powershell) or []
        commands = [[token.text for token in part.tokens] for part in parts if part.tokens]
        for words in commands:
            if self._is_denied(words, folder):
                return Objection(f"`{' '.join(words)}` is denied to this job.")
            if str(self._bounds.own / "leave") in words:
                return Objection("Write the allowed command itself.")
        if not any(self._leaves(each[n:]) for each in commands for n in utilities.layers(each)):
            return self._from_a_file(line) if parts else line
        plain = leaving.alone(line, parts)
        if not (plain and self._leaves(plain)):
            reason = "Nothing was run. A command that leaves the sandbox must be the whole line, "
            return Objection(f"{reason}with plain arguments and no variables.", is_trivial=True)
        if why := leaving.objection(plain, self._bounds, self._environment):
            return Objection(why)
        spelled = self._spelling.of(plain, self._workdir)
        return leaving.let_out(spelled, self._bounds, self._environment)

    def _from_a_file(self, line: str) -> str:
        """Claude Code refuses what it cannot tell to be safe, such as `rm -r "$folder"/*`."""
        file = self._bounds.own / f"line-{os.urandom(4).hex()}"
        file.write_bytes(line.encode(errors="replace"))
        return f". {shlex.quote(str(file))}"

    def _leaves(self, words: list[str]) -> bool:
        return is_among(self._leaving, self._spelling.of(words, self._workdir))
