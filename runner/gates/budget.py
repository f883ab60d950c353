"""How much the next run may spend."""

from itertools import islice
from typing import NamedTuple

from runner.model.causes import Cause
from runner.model.job import Budget, Period
from runner.model.text import dollars
from runner.model.verdict import Halt, skip
from runner.store.folder import JobFolder
from runner.store.history import records_back
from runner.store.ledger import load_ledger

SMALLEST_USEFUL = 0.005
_RUNS_SEARCHED, _RUNS_COMPARED = 2000, 5
_REFILLED = {Period.DAY: "tomorrow", Period.MONTH: "next month"}


class Allowance(NamedTuple):
    cap: float
    limit: Period
    """The part of `budget` that sets the cap."""


def allowance(budget: Budget, folder: JobFolder, now: float) -> Allowance:
    ledger = load_ledger(folder)
    options = [Allowance(budget.run, Period.RUN)]
    periods = (
        (Period.MONTH, Cause.BUDGET_MONTH, budget.month, ledger.in_month(now)),
        (Period.DAY, Cause.BUDGET_DAY, budget.day, ledger.on_day(now)),
    )
    for period, cause, limit, spent in periods:
        if limit is None:
            continue
        left, amounts = limit - spent, f"{dollars(spent)} of {dollars(limit)}"
        if spent and left < budget.run and left < (needed := _needed(budget, folder)):
            text = f"the {period}'s budget is spent ({amounts})"
            if left >= SMALLEST_USEFUL:
                text = f"the {period}'s budget is nearly spent ({amounts})"
                text += f", and a run needs about {dollars(needed)}"
            fix = f"runs are skipped until {_REFILLED[period]}, or raise `budget.{period}`"
            raise Halt(skip(cause, text, fix))
        options.append(Allowance(round(limit - spent, 4), period))
    return min(options, key=lambda option: option.cap)


def _needed(budget: Budget, folder: JobFolder) -> float:
    """The dearest of its recent runs. With less, it might be cut off with its work half done."""
    paid = [run for run in islice(records_back(folder), _RUNS_SEARCHED) if run.cost]
    telling = [run for run in paid if run.cause == Cause.DONE] or paid
    dearest = max((run.cost or 0 for run in telling[:_RUNS_COMPARED]), default=0)
    return max(min(dearest, budget.run), SMALLEST_USEFUL) - 1e-6
