"""What `apply` and `destroy` share: show, ask, change, report."""

import sys
from collections.abc import Callable

from reconciler.planning.apply import apply, apply_shown, sole_applier
from reconciler.planning.plan import Plan
from reconciler.planning.proof import has_failed, prove_applied
from reconciler.views.plan import applied_lines, plan_json, plan_lines, proof_json
from reconciler.views.terminal import agrees, has_person, say_all, say_json, working
from runner.store import state_home

QUESTION = "\nMake these changes?"


def reconcile(look: Callable[[], Plan], yes: bool, verbose: bool, as_json: bool) -> None:
    def show(plan: Plan) -> Plan:
        if not as_json:
            say_all(plan_lines(plan, verbose=verbose))
        elif plan.changes and not yes and has_person():
            say_all(plan_lines(plan, verbose=verbose), err=True)
        return plan

    pending = None
    if yes:
        with sole_applier(state_home()):
            plan = show(look())
            if not plan.is_blocked:
                with working("Applying"):
                    pending = apply(plan)
    elif not (plan := show(look())).is_blocked and (not plan.changes or agrees(QUESTION)):
        with working("Applying"):
            pending = apply_shown(look, plan.home, plan.digest)
    with working("Checking"):
        proof = [] if pending is None else prove_applied(plan)
    if as_json:
        outcome = {"applied": pending is not None, "pending": sorted(pending or ())}
        say_json(plan_json(plan, verbose=verbose) | outcome | {"check": proof_json(proof)})
    elif pending is not None and (plan.changes or proof):
        say_all(applied_lines(plan, pending, proof))
    sys.exit(2 if plan.is_blocked else int(pending is None or has_failed(proof)))
