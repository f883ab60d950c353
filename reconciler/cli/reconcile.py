"""What `apply` and `destroy` share: show, ask, change, report."""

import sys
from collections.abc import Callable

from reconciler.config.home import state_home
from reconciler.planning.apply import apply, apply_shown, sole_applier
from reconciler.planning.plan import Plan
from reconciler.views.plan import applied_lines, plan_json, plan_lines
from reconciler.views.terminal import agrees, has_person, say_all, say_json, working

QUESTION = "\nMake these changes?"


def reconcile(look: Callable[[], Plan], yes: bool, verbose: bool, as_json: bool) -> None:
    def show(found: Plan) -> Plan:
        if not as_json:
            say_all(plan_lines(found, verbose=verbose))
        elif found.changes and not yes and has_person():
            say_all(plan_lines(found, verbose=verbose), err=True)
        return found

    pending = None
    if yes:
        with sole_applier(state_home()):
            found = show(look())
            if not found.is_blocked:
                with working("Applying"):
                    pending = apply(found)
    elif not (found := show(look())).is_blocked and (not found.changes or agrees(QUESTION)):
        with working("Applying"):
            pending = apply_shown(look, found.home, found.digest)
    if as_json:
        outcome = {"applied": pending is not None, "pending": sorted(pending or ())}
        say_json(plan_json(found, verbose=verbose) | outcome)
    elif pending is not None and found.changes:
        say_all(applied_lines(found, pending))
    sys.exit(2 if found.is_blocked else int(pending is None))
