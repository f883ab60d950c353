"""Codex as each job would meet it. No call here reaches the model."""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from problems import Problem
from runner.model.applied import Applied
from runner.model.causes import Cause
from runner.model.finding import Finding, failing, passing, warning
from runner.model.verdict import Halt, Verdict, fail
from runner.workers.codex.profile import in_sandbox, profile
from runner.workers.codex.program import (
    API_KEY,
    BASE_URL,
    UPDATE_CODEX,
    Value,
    codex_program,
    installed_files,
    sign_in_fix,
)
from runner.workers.paths import real_paths
from runner.workers.probe import ask

OLDEST_CODEX = (0, 177, 4)
_NETWORK = ("HTTPS_PROXY", "https_proxy", "CODEX_CA_CERTIFICATE", BASE_URL)
_TRIAL = 'read -r line < "$1" || echo confined'


def examine(applied: Applied) -> Iterator[Finding]:
    job, program = applied.job, codex_program(applied)
    version = ask(applied, [*program, "--version"])
    if (number := _version_in(version.output)) is None:
        fix = "try it in the job's workdir; reinstall Codex, or correct `codex` or `path`"
        yield failing(f"{program[-1]} {version.complaint or 'is not Codex'}", fix)
        return
    if problem := _too_old(number):
        yield failing(*problem)
        return
    name = f"Codex {number}"
    if job.billing == "api" and job.env.get(API_KEY):
        yield passing(f"{name} has an API key, on the API's bill")
    elif (unfit := unfit_for_plan(applied, {})) is None and job.billing == "plan":
        yield passing(f"{name} is signed in with ChatGPT, on your plan")
    elif unfit is None:
        text = f"`billing: api` is set, but {name} has only a login, so runs may use your plan"
        yield warning(text, f"add {API_KEY} to `env`, or remove `billing`")
    elif job.billing == "api" and unfit.cause == Cause.BILLING:
        yield passing(f"{name} is signed in with a stored key, on the API's bill")
    elif job.billing == "api" and job.wrap:
        yield warning(f"{name} has no stored sign-in", f"make sure that `wrap` sets {API_KEY}")
    else:
        yield failing(*unfit.problem)
    yield failing(*problem) if (problem := _bare_trial(applied)) else passing("its sandbox starts")
    for variable in _NETWORK:
        if os.environ.get(variable) and variable not in job.env:
            text = f"this shell sets {variable}, which scheduled runs do not get"
            yield warning(text, "if Codex needs it, add it to `env`")


def obstacles(applied: Applied) -> Iterator[Problem]:
    number = _version_in(ask(applied, [*codex_program(applied), "--version"]).output)
    if number and (problem := _too_old(number) or _bare_trial(applied)):
        yield problem


def unfit_for_plan(applied: Applied, variables: Mapping[str, str]) -> Verdict | None:
    """Codex's own way to insist on a plan deletes the stored login, so we only ask."""
    status = ask(applied, [*codex_program(applied), "login", "status"], variables)
    said = f"{status.output}\n{status.errors}"
    if not status.complaint and re.search(r"(?m)^Logged in using ChatGPT", said):
        return None
    if not status.complaint:
        fix = "sign in to your plan with `codex login`, or set `billing: api`"
        return fail(Cause.BILLING, "Codex would use a stored key, which bills the API", fix)
    if "Not logged in" in said:
        return fail(Cause.SIGN_IN, "Codex is not signed in", sign_in_fix(applied.job))
    text = f"Codex, asked for its sign-in, {status.complaint}"
    return fail(Cause.CLI, text, "try `codex login status` in the job's workdir")


def why_not_confined(
    applied: Applied, settings: Mapping[str, Value], closed: Path, variables: Mapping[str, str]
) -> Problem | None:
    """Codex would carry on with every command failing. `closed` must prove to be unreadable."""
    command = [*in_sandbox(applied, settings), "/bin/sh", "-c", _TRIAL, "sh", str(closed)]
    trial = ask(applied, command, variables)
    if "confined" in trial.output.splitlines():
        return None
    text = f"Codex's sandbox {trial.complaint or 'does not hold'}"
    if "execvp" in trial.errors:
        return Problem(text, "set `codex` to the real program, or add its folder to `read`")
    fix = "try `codex sandbox true`; on Linux it needs user namespaces, which AppArmor may restrict"
    return Problem(text, fix)


def _bare_trial(applied: Applied) -> Problem | None:
    with tempfile.TemporaryDirectory() as folder:
        (closed := Path(folder).resolve() / "closed").write_text("open\n")
        shown = real_paths([*installed_files(applied), *applied.job.read, applied.job.workdir])
        access = dict.fromkeys(filter(os.path.exists, shown), "read") | {closed: "deny"}
        try:
            return why_not_confined(applied, profile(access, []), closed, {"TMPDIR": folder})
        except Halt as halt:
            return halt.verdict.problem


def _version_in(output: str) -> str | None:
    number = re.search(r"codex-cli (\d+\.\d+\.\d+)", output)
    return number[1] if number else None


def _too_old(number: str) -> Problem | None:
    if tuple(map(int, number.split("."))) >= OLDEST_CODEX:
        return None
    oldest = ".".join(map(str, OLDEST_CODEX))
    return Problem(f"Codex {number} is too old: heartbeats needs {oldest} or later", UPDATE_CODEX)
