"""Files past a limit are refused with little memory and processor time."""

import subprocess
import sys

import pytest

from reconciler.config.load import MAX_JOBS
from tests.file.reading import config
from tests.testbed.needs import PROJECT

CAPPED_LOAD = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from reconciler.config.load import load
from reconciler.config.problems import InvalidFile
try:
    load(pathlib.Path(sys.argv[1]))
except InvalidFile as error:
    print(error)
"""


def jobs(count, job="{every: 1h, command: ls}"):
    return "jobs:\n" + "".join(f"  j{number}: {job}\n" for number in range(count))


def doubling(form):
    return "x-0: &a0 {a: b}\n" + "".join(
        f"x-{n + 1}: &a{n + 1} {form.replace('N', str(n))}\n" for n in range(60)
    )


TOO_MUCH = {
    "size": (lambda: "#" * (5 << 20), "4 MiB"),
    "aliases": (lambda: doubling("[*aN, *aN]"), "500,000 values"),
    "merges": (lambda: doubling("{<<: [*aN, *aN]}"), "500,000 values"),
    "long text": (lambda: f"x-a: &a {'a' * 10**6}\n" + jobs(99, "{prompt: *a}"), "500,000 values"),
    "values": (lambda: "x-a: [" + "a," * 2_000_000 + "]", "500,000 values"),
    "depth": (lambda: "[" * 4_000_000, "limit of 20"),
    "jobs": (lambda: jobs(MAX_JOBS + 1), "10,000 jobs"),
    "defaults": (lambda: f"defaults: {{deny: [{'a,' * 999}]}}\n" + jobs(3000), "2,000,000"),
    "items": (lambda: jobs(1, f"{{allow: [{'a,' * 1001}]}}"), "1,000 items"),
    "line": (lambda: jobs(1, f"{{wrap: {'a' * 10**6}}}"), "10,000 characters"),
    "problems": (lambda: jobs(2000, "{evry: 1h}"), "stopped after 500"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs a working RLIMIT_AS")
@pytest.mark.parametrize("kind", TOO_MUCH)
def test_too_much_is_refused_under_a_cap(kind, tmp_path):
    make, limit = TOO_MUCH[kind]
    path = tmp_path / "heartbeats.yaml"
    path.write_text(make())
    command = [sys.executable, "-c", CAPPED_LOAD, path]
    done = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert limit in done.stdout


def test_the_most_jobs_allowed_are_read():
    assert len(config(jobs(MAX_JOBS).encode()).jobs) == MAX_JOBS
