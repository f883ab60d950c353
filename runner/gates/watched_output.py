"""What `watch_command` prints, and which of its lines are new."""

import hashlib
from collections import Counter
from typing import Any

from runner.gates.seen import NO_OUTPUT, Seen
from runner.model.causes import Cause
from runner.model.verdict import Halt, fail
from runner.process.capture import Capture
from runner.process.run import Run
from runner.store.secrets import MASK, Secrets

OUTPUT_BYTES = 2**20


def output_and_digest(run: Run, before: Seen, timeout: float) -> tuple[str, str]:
    command, digest = run.job.watch_command, hashlib.sha256()
    if command is None:
        return "", NO_OUTPUT
    output = Capture(OUTPUT_BYTES)

    def take(lines: bytes) -> None:
        digest.update(lines)
        output.add(lines)

    finished = run.execute("watch_command", command, timeout, listener=take)
    if finished.code:
        raise Halt(fail(Cause.GATE, finished.complaint("watch_command"), "it must exit 0"))
    if digest.hexdigest() == before.digest and MASK not in before.output:
        return before.output, before.digest
    return run.secrets.seal(output.text), digest.hexdigest()


def output_changes(secrets: Secrets, before: Seen, now: Seen) -> dict[str, Any]:
    output = secrets.unseal(now.output)
    old, new = secrets.unseal(before.output).splitlines(), output.splitlines()
    if MASK in before.output:
        # 0.1.0 stored its lines masked.
        unmasked = {secrets.redact(line): line for line in new}
        old = [unmasked.get(line, line) for line in old]
    return {
        "watch_command_output": output,
        "watch_command_new_lines": _without(new, old),
        "watch_command_gone_lines": _without(old, new),
    }


def _without(lines: list[str], others: list[str]) -> list[str]:
    """A line that comes once more than it did is new."""
    known, left = Counter(others), []
    for line in lines:
        known[line] -= 1
        if known[line] < 0:
            left.append(line)
    return left
