"""How much the next run may spend."""

from itertools import islice
from typing import NamedTuple

from runner.model.applied import Applied
from runner.model.causes import Cause
from runner.model.job import Budget, Period
from runner.model.text import dollars
from runner.model.verdict import Halt, Verdict, skip
from runner.store.applied import load_applied, load_deleted
from runner.store.files import Damaged
from runner.store.folder import JobFolder
from runner.store.history import records_back
from runner.store.ledger import Ledger, load_ledger

SMALLEST_USEFUL = 0.005
_RUNS_SEARCHED, _RUNS_COMPARED = 2000, 5
_REFILLED = {Period.DAY: "tomorrow", Period.MONTH: "next month"}


class Cap(NamedTuple):
    amount: float
    limit: Period
    """The part of `budget` that sets the cap."""


class Pot(NamedTuple):
    period: Period
    limit: float
    spent: float
    is_shared: bool


def cap_for(applied: Applied, folder: JobFolder, now: float) -> Cap:
    budget = applied.job.budget
    own = _pots(budget.month, budget.day, [load_ledger(folder)], now, is_shared=False)
    options = [Cap(budget.run, Period.RUN)]
    for pot in (*own, *shared_pots(applied, folder, now)):
        left = pot.limit - pot.spent
        if pot.spent and left < budget.run and left < (needed := _needed(budget, folder)):
            raise Halt(_too_little(pot, needed))
        options.append(Cap(round(left, 4), pot.period))
    return min(options, key=lambda option: option.amount)


def shared_pots(applied: Applied, folder: JobFolder, now: float) -> list[Pot]:
    """What a job spent before it was removed still counts."""
    job, ledgers = applied.job, []
    for sibling in map(
        JobFolder, folder.path.parent.iterdir() if job.shared_day or job.shared_month else ()
    ):
        try:
            other = load_applied(sibling) or load_deleted(sibling)
        except Damaged:
            other = applied  # in doubt, it counts
        if other and other.file == applied.file:
            ledgers.append(load_ledger(sibling))
    return _pots(job.shared_month, job.shared_day, ledgers, now, is_shared=True)


def _pots(
    month: float | None, day: float | None, ledgers: list[Ledger], now: float, *, is_shared: bool
) -> list[Pot]:
    periods = ((Period.MONTH, month, Ledger.in_month), (Period.DAY, day, Ledger.on_day))
    return [
        Pot(period, limit, sum(spent(ledger, now) for ledger in ledgers), is_shared)
        for period, limit, spent in periods
        if limit is not None
    ]


def _too_little(pot: Pot, needed: float) -> Verdict:
    period, amounts = pot.period, f"{dollars(pot.spent)} of {dollars(pot.limit)}"
    whose = f"the {period}'s budget" + (" for all jobs" if pot.is_shared else "")
    text = f"{whose} is spent ({amounts})"
    if pot.limit - pot.spent >= SMALLEST_USEFUL:
        text = f"{whose} is nearly spent ({amounts}), and a run needs about {dollars(needed)}"
    key = f"`budget.{period}`" + (" at the top of the file" if pot.is_shared else "")
    cause = Cause.BUDGET_DAY if period == Period.DAY else Cause.BUDGET_MONTH
    return skip(cause, text, f"runs are skipped until {_REFILLED[period]}, or raise {key}")


def _needed(budget: Budget, folder: JobFolder) -> float:
    """The dearest of its recent runs. With less, it might be cut off with its work half done."""
    paid = [run for run in islice(records_back(folder), _RUNS_SEARCHED) if run.cost]
    telling = [run for run in paid if run.cause == Cause.DONE] or paid
    dearest = max((run.cost or 0 for run in telling[:_RUNS_COMPARED]), default=0)
    return max(min(dearest, budget.run), SMALLEST_USEFUL) - 1e-6
