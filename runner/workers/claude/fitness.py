"""Whether Claude Code, as it describes itself before any request, may be given the prompt.

None of these answers is promised, so one that is missing counts against it.
"""

from runner.model.causes import Cause
from runner.model.verdict import Verdict, fail
from runner.process.run import Run
from runner.workers.claude.events import Event
from runner.workers.claude.fence import OWN_FOLDER, reach_of
from runner.workers.claude.invocation import OWN_TOKEN, Invocation, would_bill_the_api
from runner.workers.claude.version import too_old


def unfit_to_start(
    run: Run, invocation: Invocation, greeting: Event, rules: Event | None
) -> Verdict | None:
    """`rules` is None until it has listed them."""
    reach = reach_of(run.job)
    if problem := too_old(str(greeting.get("claude_code_version", "")), run.job):
        return fail(Cause.VERSION, *problem)
    if reach.has_shell and greeting.get("hooks_applied") is not True:
        text = "Claude Code would not ask the fence about its commands"
        return fail(Cause.VERSION, text, "update heartbeats")
    if billed := wrongly_billed(run, greeting.get("account") or {}):
        return billed
    if rules is None or reach.is_unfenced or _are_ours_alone(rules.get("state") or {}):
        return None
    if reach.is_confined:
        text = "an administrator's policy for Claude Code replaces the sandbox's bounds"
        return fail(Cause.POLICY, text, 'ask for `"parentSettingsBehavior": "merge"`')
    if invocation.user.grants_more:
        return fail(
            Cause.POLICY,
            "an administrator's policy for Claude Code replaces the fence, so your own allow rules "
            "would widen it",
            'remove them, or ask for `"parentSettingsBehavior": "merge"`',
        )
    return None


def wrongly_billed(run: Run, account: Event) -> Verdict | None:
    source = account.get("apiKeySource", "none")
    outranked = source == "/login managed key" and run.environment.get(OWN_TOKEN)
    if run.job.billing == "plan" and source != "none" and not outranked:
        return would_bill_the_api(f"an API key ({source})")
    return None


def _are_ours_alone(state: Event) -> bool:
    """An administrator's policy silently takes the place of our managed settings."""
    managed = (rule for rule in state.get("rules", ()) if rule.get("source") == "policySettings")
    return state.get("managedOnly") is True and any(r.get("rule") == OWN_FOLDER for r in managed)
