"""Claude Code as each job would meet it. No call here reaches the model."""

import json
import os
import re
import time
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from problems import Problem
from runner.model.applied import Applied
from runner.model.clock import Clock
from runner.model.finding import Finding, failing, passing, warning
from runner.model.record import Record
from runner.model.verdict import Halt
from runner.process.run import Run
from runner.store.folder import JobFolder
from runner.workers.claude.invocation import (
    GIVE_A_TOKEN,
    OWN_TOKEN,
    PAID_ROUTES,
    claude_program,
    invocation,
    would_bill_the_api,
)
from runner.workers.claude.version import UPDATE, too_old, version_in
from runner.workers.probe import ask

_WAYS = {
    "claude.ai": "its stored login",
    "oauth_token": "a token",
    "api_key": "an API key",
    "api_key_helper": "a key from apiKeyHelper",
    "third_party": "a cloud provider's account",
}
_BILLED = {"api_key", "api_key_helper", "third_party"}
_NETWORK = ("HTTPS_PROXY", "https_proxy", "NODE_EXTRA_CA_CERTS", "ANTHROPIC_BASE_URL")


def examine(applied: Applied, folder: JobFolder) -> Iterator[Finding]:
    program = claude_program(applied)
    name = program[-1] + (f" behind `{program[0]}`" if applied.job.wrap else "")
    version = ask(applied, [*program, "--version"])
    if version.complaint:
        fix = "try it in the job's workdir; reinstall Claude Code, or correct `claude` or `path`"
        yield failing(f"{name} {version.complaint}", fix)
        return
    number = version_in(version.output)
    if number is None:
        yield failing(f"{name} is not Claude Code", "correct `claude` or `path`")
        return
    # An old release would take `auth` for a prompt, and spend tokens on it.
    if problem := too_old(number, applied.job):
        yield failing(*problem)
        return
    name = f"Claude Code {number}"
    try:
        yield _sign_in(applied, folder, name)
    except Halt as halt:
        yield failing(*halt.verdict.problem)
    for variable in _NETWORK:
        if os.environ.get(variable) and variable not in applied.job.env:
            text = f"this shell sets {variable}, which scheduled runs do not get"
            yield warning(text, "if Claude Code needs it, add it to `env`")


def obstacles(applied: Applied) -> Iterator[Problem]:
    number = version_in(ask(applied, [*claude_program(applied), "--version"]).output)
    if number and (problem := too_old(number, applied.job)):
        yield problem


def _sign_in(applied: Applied, folder: JobFolder, name: str) -> Finding:
    job = applied.job
    # The fence rests on --managed-settings, so a release without it must show up here.
    flags = ("--managed-settings", "{}", "--settings", _settings_of_a_run(applied, folder))
    answer = ask(applied, [*claude_program(applied), *flags, "auth", "status"])
    status = _json_in(answer.output)
    if "loggedIn" not in status:
        complaint = answer.complaint or "gave an answer that cannot be read"
        return failing(f"{name}, asked for its sign-in, {complaint}", UPDATE)
    if not status["loggedIn"]:
        return _signed_out(applied, name)
    method = str(status.get("authMethod"))
    way = _WAYS.get(method, "a method that heartbeats does not know")
    if job.billing == "plan":
        outranked = job.env.get(OWN_TOKEN) and status.get("apiKeySource") == "/login managed key"
        if method in _BILLED and not outranked:
            raise Halt(would_bill_the_api(way))
        return passing(f"{name} is signed in with {way}, on your plan")
    if method in _BILLED or job.env.get("ANTHROPIC_AUTH_TOKEN"):
        return passing(f"{name} is signed in with {way}, on the API's bill")
    text = f"`billing: api` is set, but {name} has only {way}, so runs may use your plan"
    return warning(text, "add ANTHROPIC_API_KEY to `env`, or remove `billing`")


def _settings_of_a_run(applied: Applied, folder: JobFolder) -> str:
    """It halts where a run would. The task is checked elsewhere."""
    job = applied.job._replace(prompt_file=None, playbook=None, checklist=None)
    run = Run(folder, applied._replace(job=job), Record("doctor", time.time()), Clock())
    return dict(pairwise(invocation(run, {}).arguments))["--settings"]


def _signed_out(applied: Applied, name: str) -> Finding:
    text = f"{name} is not signed in"
    if held := next(filter(os.environ.get, (OWN_TOKEN, *PAID_ROUTES)), None):
        text += f" for scheduled runs, which do not get this shell's {held}"
    if applied.job.billing == "api":
        fix = "put the key in the `secrets` file, and pass it as ANTHROPIC_API_KEY in `env`"
        return failing(text, fix)
    return failing(text, f"run `claude auth login`. Or {GIVE_A_TOKEN}")


def _json_in(output: str) -> dict[str, Any]:
    """A `wrap` may print lines of its own around it."""
    start = re.search(r"(?m)^\{", output)
    try:
        return dict(json.JSONDecoder().raw_decode(output, start.start())[0]) if start else {}
    except ValueError:
        return {}
