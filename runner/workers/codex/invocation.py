"""Codex's command line, variables and prompt for one run. Nothing is started here."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from runner.model.causes import Cause
from runner.model.credentials import spans_in_address
from runner.model.job import Job
from runner.model.receipt import receipt_schema
from runner.model.verdict import Halt, fail
from runner.process.run import Run
from runner.workers.codex.profile import profile_of
from runner.workers.codex.program import (
    API_KEY,
    BASE_URL,
    Value,
    as_options,
    codex_program,
    login_store,
)
from runner.workers.codex.stand_ins import checklist_copy
from runner.workers.paths import real_paths
from runner.workers.prompt import briefing
from runner.workers.sandbox.bounds import Bounds
from runner.workers.scratch import scratch_variables

_FEATURES_OFF = (
    # These act outside the sandbox.
    *("apps", "plugins", "hooks", "browser_use", "computer_use", "image_generation"),
    *("tool_suggest", "skill_mcp_dependency_install", "shell_snapshot"),
    # These would outlast the run, or never give up.
    *("goals", "multi_agent", "daemon_auto_start", "unbounded_connection_retries"),
)
_SETTINGS: dict[str, Value] = {
    "approval_policy": "never",
    "web_search": "disabled",
    "analytics.enabled": False,
    "agents.enabled": False,
    # Their files are hidden from its commands.
    "skills.include_instructions": False,
    # A login shell would replace the job's PATH.
    "allow_login_shell": False,
    **{f"features.{name}": False for name in _FEATURES_OFF},
}


class CommandLine(NamedTuple):
    arguments: list[str]
    """`resume ID` may follow, and then `-` must."""
    variables: dict[str, str]
    prompt: str


def invocation(run: Run, findings: Mapping[str, Any], bounds: Bounds) -> CommandLine:
    job = run.job
    settings = _SETTINGS | login_store(run.environment) | _server(run) | profile_of(bounds)
    if job.effort:
        settings["model_reasoning_effort"] = job.effort
    arguments = [
        *codex_program(run.applied),
        *("exec", "--json", "--skip-git-repo-check"),
        # A command that the user once approved would run outside the sandbox.
        *("--ignore-user-config", "--ignore-rules"),
        *([f"--model={job.model}"] if job.model else ()),
        *as_options(settings),
        *("--output-schema", str(schema_file(bounds))),
    ]
    prompt = briefing(run, findings, _instructions(run, bounds))
    return CommandLine(arguments, scratch_variables(run), prompt)


def schema_file(bounds: Bounds) -> Path:
    return bounds.own / "receipt.schema.json"


def strict_schema(job: Job) -> dict[str, Any]:
    """The API wants every field required, so an optional one may be null."""
    schema = receipt_schema(job)
    for name, field in schema["properties"].items():
        if name not in schema["required"]:
            field["type"] = [field["type"], "null"]
            field |= {"enum": [*field["enum"], None]} if "enum" in field else {}
    return schema | {"required": list(schema["properties"]), "additionalProperties": False}


def _server(run: Run) -> dict[str, Value]:
    """Codex itself ignores the variable. Only its own service takes compressed requests."""
    if not (url := run.environment.get(BASE_URL)):
        return {}
    if any(spans_in_address(url)):
        text = f"{BASE_URL} holds a credential, which other users could see on a command line"
        raise Halt(fail(Cause.SETTINGS, text, f"pass it as {API_KEY}, with `billing: api`"))
    return {"openai_base_url": url, "features.enable_request_compression": False}


def _instructions(run: Run, bounds: Bounds) -> list[str]:
    """Telling the agent its limits saves the turn, and the run, that finding them would cost."""
    job = run.job
    lines = [
        "You work in a sandbox with no network. Write only in this folder and in $TMPDIR.",
        "Read-only: .git (do not commit), standing instructions such as AGENTS.md, and what jobs "
        "run. Empty read-only folders are the sandbox's own: leave them.",
    ]
    if protected := [
        path for path in real_paths(job.protect) if path.is_file() or any(path.glob("*"))
    ]:
        lines.append(f"Do not change: {', '.join(map(str, protected))}")
    if job.read:
        lines.append(f"You may also read: {', '.join(map(str, real_paths(job.read)))}")
    if copy := checklist_copy(run, bounds):
        lines.append(f"To edit the checklist, edit its copy: {copy}")
    if job.refusals == "fail":
        lines.append("A refused patch, or a request to leave the sandbox, fails the run.")
    return [*lines, "Your last message is your receipt, as JSON, even if you failed."]
