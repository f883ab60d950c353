"""Short ways to read a file, or one job, in a test."""

from pathlib import Path
from textwrap import dedent, indent

import pytest

from reconciler.config.config import Machine
from reconciler.config.load import parse
from reconciler.config.problems import InvalidFile
from tests.testbed.needs import PROJECT

PATH = Path("/project/heartbeats.yaml")
LAPTOP = Machine("laptop", "linux")
EXAMPLE = (PROJECT / "heartbeats.yaml.example").read_text(encoding="utf-8")


def config(source, machine=LAPTOP):
    """Without the digest, so that two files are equal if they mean the same."""
    data = source if isinstance(source, bytes) else dedent(source).encode()
    return parse(data, PATH, machine)._replace(digest="")


def problems(source, machine=LAPTOP):
    with pytest.raises(InvalidFile) as caught:
        config(source, machine)
    return [(found.line, *found.problem) for found in caught.value.problems]


def problem(source, machine=LAPTOP):
    """The file's only problem, as `LINE: message fix`."""
    [(line, message, fix)] = problems(source, machine)
    return f"{line}: {message} {fix}"


def with_job(lines, top=""):
    """A file whose one job starts on line 3 with `lines`, and is given a when and a what."""
    lines = dedent(lines).strip("\n").split("\n")
    keys = {line.partition(":")[0] for line in lines}
    if keys.isdisjoint({"every", "at", "cron", "once"}):
        lines.append("every: 1h")
    if keys.isdisjoint({"prompt", "prompt_file", "skill", "checklist", "command"}):
        lines.append("prompt: Work.")
    return "jobs:\n  a:\n" + indent("\n".join(lines), "    ") + "\n" + dedent(top)


def job(lines="", top="", machine=LAPTOP):
    return config(with_job(lines, top), machine).jobs["a"]
