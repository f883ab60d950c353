"""How a Codex run went wrong, with the fix. Pure. A failed turn has only a message to go by."""

import re
from collections.abc import Sequence

from runner.model.causes import Cause
from runner.model.endings import how_it_ended
from runner.model.job import Job
from runner.model.refusal import Refusal
from runner.model.text import one_line
from runner.model.verdict import Verdict, fail, see_logs
from runner.workers.codex.program import UPDATE_CODEX, sign_in_fix

_UNREACHED = (
    r"(?i)connection failed|error sending request|stream disconnected|timed out|waiting for network"
)


def failed_turn(job: Job, message: str) -> Verdict:
    said = one_line(message, 160)
    found = re.search(r"status:? (\d{3})\b", message)
    status = int(found[1]) if found else 0
    if status == 401 or re.search(r"(?i)(access|refresh) token|sign in again", message):
        return fail(Cause.SIGN_IN, "the API refused Codex's sign-in", sign_in_fix(job))
    if "hit your usage limit" in message:
        return fail(Cause.USAGE_LIMIT, "the plan's usage limit is reached")
    if re.search(r"Quota exceeded|out of credits|spend cap", message):
        text = f"the API refused for billing: {said}"
        return fail(Cause.BILLING, text, "check the account's credit")
    if re.search(r"(?i)model_not_found|model\b.* (does not exist|not supported)", message):
        text = f"the model {job.model or 'that is the default'} is not available"
        return fail(Cause.MODEL, text, "correct `model`")
    if status == 429 or re.search(r"(?i)rate limit", message):
        return fail(Cause.SERVICE, "the API is limiting requests")
    if status >= 500 or re.search(r"high demand|at capacity", message):
        return fail(Cause.SERVICE, f"the API is overloaded or down ({status or said})")
    if not status and re.search(_UNREACHED, message):
        text = f"the API could not be reached ({said})"
        return fail(Cause.NETWORK, text, "check the network, and any proxy in `env`")
    return fail(Cause.API, f"the API refused the request: {said}", see_logs(job))


def unfinished_turn(job: Job, code: int, last_error: str) -> Verdict:
    why = f": {one_line(last_error, 200)}" if last_error else ""
    is_old = re.search(r"unknown configuration field|try '--help'", last_error)
    text = f"Codex {how_it_ended(code)} without finishing its turn{why}"
    return fail(Cause.CLI, text, UPDATE_CODEX if is_old else see_logs(job))


def refused_verdict(refused: Sequence[Refusal]) -> Verdict | None:
    if not refused:
        return None
    more = f" and {len(refused) - 1} more" if len(refused) > 1 else ""
    fix = "it may edit only its workdir, outside `protect` and the files that jobs run"
    text = f"the agent was refused {refused[0]}{more}"
    return fail(Cause.REFUSED, text, f"{fix}; change the task, or set `refusals: tolerate`")
