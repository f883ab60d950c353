"""What a job has spent on each day. It outlives the run folders."""

import contextlib
from itertools import islice
from typing import Any, NamedTuple

from runner.model.text import local_time
from runner.store.files import Damaged, read_json, write_json
from runner.store.folder import JobFolder
from runner.store.history import records_back

DAYS_KEPT = 400
_RUNS_IN_A_MONTH = 31 * 24 * 60


class Ledger(NamedTuple):
    days: dict[str, float]
    """Dollars by date, on the machine's clock."""
    last_run: str | None = None

    def on_day(self, instant: float) -> float:
        return self.days.get(local_time(instant, "%Y-%m-%d"), 0.0)

    def in_month(self, instant: float) -> float:
        month = local_time(instant, "%Y-%m-")
        return sum(self.days.get(f"{month}{day:02}", 0.0) for day in range(1, 32))


def load_ledger(folder: JobFolder) -> Ledger:
    """A lost ledger is rebuilt from the history, so that losing it does not refill the budget."""
    with contextlib.suppress(Damaged):
        if (ledger := read_json(folder.ledger, _build)) is not None:
            return ledger
    paid = [run for run in islice(records_back(folder), _RUNS_IN_A_MONTH) if run.cost]
    days: dict[str, float] = {}
    for run in paid:
        days[run.time[:10]] = days.get(run.time[:10], 0.0) + (run.cost or 0)
    return Ledger(days, paid[0].id if paid else None)


def charge(folder: JobFolder, run_id: str, cost: float | None, instant: float) -> None:
    """Charging the same run again changes nothing, so a run's ending can be replayed."""
    if not cost and folder.ledger.exists():
        return
    ledger = load_ledger(folder)
    if cost and ledger.last_run != run_id:
        today = {local_time(instant, "%Y-%m-%d"): round(ledger.on_day(instant) + cost, 6)}
        ledger = Ledger(dict(sorted((ledger.days | today).items())[-DAYS_KEPT:]), run_id)
    write_json(folder.ledger, ledger._asdict(), durable=bool(cost))


def _build(fields: dict[str, Any]) -> Ledger:
    return Ledger({day: float(cost) for day, cost in fields["days"].items()}, fields["last_run"])
