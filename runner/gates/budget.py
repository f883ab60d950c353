"""How much the next run may spend. Pure."""

from typing import NamedTuple

from runner.model.causes import Cause
from runner.model.job import Budget, Period
from runner.model.text import dollars
from runner.model.verdict import Halt, skip
from runner.store.ledger import Ledger

SMALLEST_USEFUL = 0.005
_REFILLED = {Period.DAY: "tomorrow", Period.MONTH: "next month"}


class Allowance(NamedTuple):
    cap: float
    limit: Period
    """The part of `budget` that sets the cap."""


def allowance(budget: Budget, ledger: Ledger, now: float) -> Allowance:
    options = [Allowance(budget.run, Period.RUN)]
    periods = (
        (Period.MONTH, Cause.BUDGET_MONTH, budget.month, ledger.in_month(now)),
        (Period.DAY, Cause.BUDGET_DAY, budget.day, ledger.on_day(now)),
    )
    for period, cause, limit, spent in periods:
        if limit is None:
            continue
        if spent and limit - spent < SMALLEST_USEFUL:
            raise Halt(
                skip(
                    cause,
                    f"the {period}'s budget is spent ({dollars(spent)} of {dollars(limit)})",
                    f"it runs again {_REFILLED[period]}, or raise `budget.{period}`",
                )
            )
        options.append(Allowance(round(limit - spent, 4), period))
    return min(options, key=lambda option: option.cap)
