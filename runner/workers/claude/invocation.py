"""Claude Code's command line, variables and prompt for one run. Nothing is started here."""

import json
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from runner.model.applied import Applied
from runner.model.causes import Cause
from runner.model.job import SECRET_REFERENCE, Job
from runner.model.receipt import receipt_schema
from runner.model.verdict import Halt, Verdict, fail
from runner.process.run import Run
from runner.workers.claude.fence import Fence, build_fence, reach_of
from runner.workers.claude.mentions import skill_named
from runner.workers.claude.rules import as_flag, tool_of
from runner.workers.claude.sandbox import bounds_of, limits_in_words, sandbox_settings
from runner.workers.claude.settings import UserSettings, read_user_settings
from runner.workers.prompt import briefing
from runner.workers.sandbox.bounds import Bounds
from runner.workers.sandbox.litter import git_variables
from runner.workers.scratch import scratch_variables

PAID_ROUTES = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_PROFILE",
    "ANTHROPIC_FEDERATION_RULE_ID",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD",
    "CLAUDE_CODE_USE_GATEWAY",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
)
OWN_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
GIVE_A_TOKEN = (
    "run `claude setup-token`, put the token in the `secrets` file as CLAUDE_TOKEN=..., and add "
    "`CLAUDE_CODE_OAUTH_TOKEN: ${CLAUDE_TOKEN}` to `env` under `defaults`"
)
CONNECTOR_WAIT_SECONDS = 30


class Invocation(NamedTuple):
    arguments: list[str]
    variables: dict[str, str]
    prompt: str
    fence: Fence
    user: UserSettings
    bounds: Bounds | None
    """None without `sandbox`."""

    @property
    def skill(self) -> str | None:
        return skill_named(self.prompt)


def invocation(run: Run, findings: Mapping[str, Any]) -> Invocation:
    job, environment = run.job, run.environment
    user = read_user_settings(Path(job.workdir).resolve(), environment)
    if job.billing == "plan" and user.has_console_key and not environment.get(OWN_TOKEN):
        raise Halt(would_bill_the_api("a Console key"))
    fence = build_fence(run.applied, run.folder, run.record, user)
    prompt = briefing(run, findings, _instructions(job, fence))
    variables = _variables(run, fence, user, skill_named(prompt))
    settings, bounds = own_settings(job), None
    if job.sandbox:
        bounds = bounds_of(run, fence, user)
        variables |= git_variables(bounds, environment)
        # Claude Code would leave its stand-ins in each folder that a command starts in.
        variables["CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR"] = "1"
        settings["sandbox"] = sandbox_settings(job, bounds, user)
    settings["env"] |= _outranked({**variables, **job.env}, environment, user)
    managed = {
        "allowManagedPermissionRulesOnly": True,
        # The other deny rules hold as flags. Here, a malformed one would void every allow rule.
        "permissions": {"allow": fence.allow, "deny": fence.closing},
        **({"sandbox": settings["sandbox"]} if bounds else {}),
    }
    arguments = [
        *claude_program(run.applied),
        *("-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"),
        # Only these say how many tokens a reply had, for a run that ends without a result.
        "--include-partial-messages",
        *("--permission-mode", job.permission_mode or "dontAsk"),
        *("--max-turns", str(job.max_turns)),
        *("--max-budget-usd", str(run.record.cap_within(job.budget))),
        *([f"--model={job.model}"] if job.model else ()),
        *([f"--fallback-model={job.fallback_model}"] if job.fallback_model else ()),
        *([f"--effort={job.effort}"] if job.effort else ()),
        *(("--tools", ",".join(fence.tools)) if fence.tools else ()),
        *(() if _has_connectors(job) else ("--strict-mcp-config",)),
        # The flags are for a machine where an administrator's policy replaces `managed`.
        *("--allowedTools", *(rule for rule in fence.allow if as_flag(rule) == rule)),
        *("--disallowedTools", *map(as_flag, fence.deny)),
        *("--managed-settings", json.dumps(managed)),
        *("--settings", json.dumps(settings)),
        *("--json-schema", json.dumps(receipt_schema(job))),
    ]
    return Invocation(arguments, variables, prompt, fence, user, bounds)


def claude_program(applied: Applied) -> list[str]:
    """The CLI behind its `wrap`. npm's `.cmd` would put our arguments through cmd.exe."""
    job = applied.job
    name = job.claude or "claude"
    program = applied.recorded.programs.get(name, name)
    if sys.platform == "win32" and program.lower().endswith(".cmd"):
        shims = Path(program).parent
        for modules in (shims / "node_modules", shims.parent):
            package = modules / "@anthropic-ai" / "claude-code"
            if (package / "bin" / "claude.exe").exists():
                return [*job.wrap, str(package / "bin" / "claude.exe")]
            if (package / "cli.js").exists():
                return [*job.wrap, "node", str(package / "cli.js")]
    return [*job.wrap, program]


def own_settings(job: Job) -> dict[str, Any]:
    """A hook or the sandbox could approve a call. An empty string cancels a key set elsewhere."""
    settings: dict[str, Any] = {
        "disableAllHooks": True,
        "sandbox": {"autoAllowBashIfSandboxed": False},
        "env": {},
    }
    if job.billing == "plan":
        cancelled = {name: "" for name in PAID_ROUTES if name not in job.env}
        settings |= {"apiKeyHelper": "", "env": cancelled}
    return settings


def would_bill_the_api(source: str) -> Verdict:
    fix = "sign in to your plan with `claude auth login`, or set `billing: api`"
    return fail(Cause.BILLING, f"Claude Code would use {source}, which bills the API", fix)


def _has_connectors(job: Job) -> bool:
    return reach_of(job).is_unfenced or any(item.startswith("mcp__") for item in job.allow)


def _outranked(
    wanted: Mapping[str, str], filled: Mapping[str, str], user: UserSettings
) -> dict[str, str]:
    """The run's variables that other settings would replace, for ours to set again."""
    again = {}
    for name, value in wanted.items():
        if name not in user.variables:
            continue
        if not re.search(SECRET_REFERENCE, value):
            again[name] = value
        elif filled[name] not in (value, user.variables[name]):
            # Our settings are an argument, which other users of the computer can see.
            text = f"`env` in Claude Code's settings would replace this job's {name}"
            raise Halt(fail(Cause.SETTINGS, text, "remove it from one of the two"))
    return again


def _variables(run: Run, fence: Fence, user: UserSettings, skill: str | None) -> dict[str, str]:
    job = run.job
    command_timeout = str(job.timeout * 1000)
    ours = {
        # A command left in the background would start a second turn after the receipt.
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
        "BASH_DEFAULT_TIMEOUT_MS": command_timeout,
        "BASH_MAX_TIMEOUT_MS": command_timeout,
        # What is carried between runs is for `memory` to say.
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
        "DISABLE_AUTOUPDATER": "1",
        "CLAUDE_CODE_TMPDIR": str(fence.scratch),
        **scratch_variables(run),
    }
    if fence.connectors:
        # Otherwise the agent begins without the tools of one that is slow to start.
        ours["CLAUDE_CODE_MCP_STARTUP_WAIT_MS"] = str(CONNECTOR_WAIT_SECONDS * 1000)
    may_be_bundled = skill and skill not in (folder.name for folder in user.skills)
    if not (may_be_bundled or reach_of(job).is_unfenced or "Skill" in map(tool_of, job.allow)):
        # The list of the CLI's own skills would add 7 kB to every request.
        ours["CLAUDE_CODE_DISABLE_BUNDLED_SKILLS"] = "1"
    return {name: value for name, value in ours.items() if name not in job.env}


def _instructions(job: Job, fence: Fence) -> list[str]:
    """Telling the agent its limits saves the turn, and the run, that finding them would cost."""
    lines, reach = [], reach_of(job)
    if not reach.is_unfenced:
        protected = [_short(path, job) for path in job.protect if os.path.exists(path)]
        lines.append(
            f"Edit only this folder{', and not ' if protected else ''}{', '.join(protected)}."
        )
        lines.append(f"Temporary files go in {fence.scratch}")
        if standing := fence.standing:
            lines.append(f"Read-only: {', '.join(standing)}")
        if job.read:
            lines.append(f"You may also read: {', '.join(job.read)}")
        if reach.is_confined:
            lines += limits_in_words(job)
        elif reach.has_shell:
            lines.append(f"Commands you may run: {', '.join(reach.commands)}")
        if reach.commands and not reach.is_confined and "*" not in reach.commands:
            lines.append("No others, not even ls, cat or grep: use Read, Glob and Grep.")
    if job.deny:
        lines.append(f"Never use: {', '.join(job.deny)}")
    if job.refusals == "fail":
        lines.append("A refused tool call fails the run.")
    return [*lines, "End by calling StructuredOutput with your receipt, even if you failed."]


def _short(path: str, job: Job) -> str:
    return path.removeprefix(job.workdir + os.sep)
