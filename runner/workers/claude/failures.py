"""How a Claude Code run went wrong, with the fix. Pure.

Neither exit code 0 nor `subtype: success` means success, so each field is looked at.
"""

import os
import re
from collections.abc import Sequence

from runner.model.causes import Cause
from runner.model.endings import how_it_ended
from runner.model.job import Job, Period
from runner.model.refusal import Refusal
from runner.model.remedies import hint_for
from runner.model.text import dollars, one_line
from runner.model.verdict import Verdict, fail, see_logs
from runner.workers.claude.events import Event, Events
from runner.workers.claude.invocation import Invocation
from runner.workers.claude.version import UPDATE


def missing_at_start(job: Job, init: Event, invocation: Invocation) -> Verdict | None:
    """What the first event shows to be lacking. The CLI itself would carry on regardless."""
    if job.sandbox and init.get("sandbox_enabled") is not True:
        return fail(Cause.SANDBOX, "Claude Code did not start its sandbox", see_logs(job))
    skill = invocation.skill
    if skill and skill not in (*init.get("skills", ()), *init.get("slash_commands", ())):
        text = f"Claude Code has no skill /{skill} in {job.workdir}"
        return fail(Cause.SKILL, text, f"correct the name, or add .claude/skills/{skill}/SKILL.md")
    states = connector_states(init)
    for name in invocation.fence.connectors:
        if states.get(name) not in ("connected", "pending"):
            return connector_failure(name, states.get(name, "not set up"))
    return None


def connector_states(init: Event) -> dict[str, str]:
    """By name as it is spelled within a tool's name."""
    servers = init.get("mcp_servers", ())
    return {re.sub(r"[^\w-]", "_", server["name"]): server["status"] for server in servers}


def connector_failure(name: str, state: str) -> Verdict:
    text = f"the connector {name} did not start ({state})"
    return fail(Cause.CONNECTOR, text, "check it with `claude mcp list` in the workdir")


def unclean_end(
    job: Job, events: Events, code: int, last_error: str, cap: float, period: Period
) -> Verdict | None:
    result = events.result
    said = one_line(str(result.get("result") or "; ".join(map(str, result.get("errors", ())))), 160)
    if not result:
        why = f": {one_line(last_error, 200)}" if last_error else ""
        fix = UPDATE if "unknown option" in why else see_logs(job)
        return fail(Cause.CLI, f"Claude Code {how_it_ended(code)} without a result{why}", fix)
    match result.get("subtype"):
        case "error_max_turns":
            return out_of_turns(job)
        case "error_max_budget_usd":
            text = f"the agent reached its budget of {dollars(cap)} for this run"
            return fail(Cause.BUDGET, text, f"raise `budget.{period}`, or shorten the task")
        case "error_max_structured_output_retries":
            text = "the agent never gave a valid receipt"
            return fail(Cause.BAD_RECEIPT, text, f"try another `model`, or {see_logs(job)}")
        case "success" if result.get("is_error"):
            return _api_failure(job, events, said)
        case "success" if code == 0 and result.get("terminal_reason", "completed") == "completed":
            return None
    reason = str(result.get("terminal_reason") or "")
    if reason.startswith("aborted"):
        text = "Claude Code was interrupted by something else"
        return fail(Cause.INTERRUPTED, text, "run the job again")
    detail = one_line(last_error, 200) if result.get("subtype") == "success" else said
    return fail(Cause.CLI, f"Claude Code {how_it_ended(code)}: {detail or reason}", see_logs(job))


def out_of_turns(job: Job) -> Verdict:
    text = f"the agent used all {job.max_turns} turns"
    return fail(Cause.TURNS, text, "raise `max_turns`, or shorten the task")


def _api_failure(job: Job, events: Events, said: str) -> Verdict:
    kind, status = events.result.get("api_error"), events.result.get("api_error_status") or 0
    if kind == "usage_limit_reached":
        return fail(Cause.USAGE_LIMIT, "the plan's usage limit is reached")
    if kind == "no_credential" or status == 401 or events.api_error == "authentication_failed":
        # Older releases have no name for it, but no request was sent.
        if kind == "no_credential" or (kind is None and not status):
            return _sign_in_failure(job, "Claude Code is not signed in")
        return _sign_in_failure(job, f"the API refused Claude Code's sign-in ({status or said})")
    # The oldest release that we take has no name for a timeout.
    timed_out = kind is None and not status and said.startswith("Request timed out")
    if timed_out or kind in ("connection_failed", "request_timeout"):
        what = "could not be reached" if kind == "connection_failed" else "did not answer in time"
        return fail(Cause.NETWORK, f"the API {what}", "check the network, and any proxy in `env`")
    if status == 404 or events.api_error == "model_not_found":
        text = f"the model {job.model or 'that is the default'} is not available"
        return fail(Cause.MODEL, text, "correct `model`")
    if status == 429 or status >= 500:
        what = "is limiting requests" if status == 429 else "is overloaded or down"
        return fail(Cause.SERVICE, f"the API {what} ({status})")
    if events.api_error == "billing_error":
        text = f"the API refused for billing: {said}"
        return fail(Cause.BILLING, text, "check the account's credit")
    return fail(Cause.API, f"the API refused the request: {said}", see_logs(job))


def _sign_in_failure(job: Job, what: str) -> Verdict:
    if job.billing == "api":
        return fail(Cause.SIGN_IN, what, "give the job a valid ANTHROPIC_API_KEY in `env`")
    fix = "run `claude auth login`, or give the job a token from `claude setup-token`"
    return fail(Cause.SIGN_IN, what, fix)


def unreachable(job: Job, retried: Event) -> Verdict:
    """For a run whose deadline came while the CLI was still repeating a failed request."""
    status = retried.get("error_status")
    if status == 401:
        return _sign_in_failure(job, "the API kept refusing Claude Code's sign-in (401)")
    if status:
        text = f"the API kept answering {status} until the timeout"
        return fail(Cause.SERVICE, text)
    text = "the API could not be reached before the timeout"
    return fail(Cause.NETWORK, text, "check the network")


def refusal(job: Job, refusals: Sequence[Refusal], count: int) -> Verdict | None:
    if not refusals:
        return None
    subject = one_line(refusals[0].subject.replace(job.workdir + os.sep, ""), 100)
    more = f" and {count - 1} more" if count > 1 else ""
    text = f"the agent was refused {refusals[0]._replace(subject=subject)}{more}"
    return fail(Cause.REFUSED, text, f"{hint_for(job.name, refusals)}, or set `refusals: tolerate`")
