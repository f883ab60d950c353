"""What is known about one run."""

from typing import Any, NamedTuple

from runner.model.causes import Cause, Word
from runner.model.job import Budget
from runner.store.files import read_json, write_json
from runner.store.folder import RunFolder
from runner.store.line import NOT_FINISHED, Line


class Record(NamedTuple):
    """A run counts as failed until it is shown to be anything else."""

    id: str
    started: float
    slot: int | None = None
    """None for a run that was asked for."""
    ended: float | None = None
    word: Word = Word.FAIL
    cause: Cause = Cause.DIED
    summary: str = NOT_FINISHED
    cost: float | None = None
    cap: float | None = None
    """The most that the agent was allowed to spend; None if none was started."""
    attention: bool = False
    decision: str | None = None
    refused: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    limit_resets: float | None = None
    slot_stays_owed: bool = False
    cli_version: str | None = None
    model: str | None = None
    turns: int | None = None
    slot_on_wall: str | None = None
    """What the wall clock called the slot. A dead run may be found in another zone."""
    began_work: bool = False
    """Whether it got past the gates and the budget."""
    woken_by_itself: str | None = None
    """The watched paths by which the job keeps waking itself, once that is plain."""

    def cap_within(self, budget: Budget) -> float:
        return self.cap or budget.run

    @property
    def line(self) -> Line:
        return Line.at(self.ended or self.started, self.word, self.id, self.summary, self.cost)

    @staticmethod
    def build(fields: dict[str, Any]) -> "Record":
        fields |= {key: tuple(fields[key]) for key in ("refused", "notes")}
        return Record(**fields)


def load_record(folder: RunFolder) -> Record | None:
    return read_json(folder.record, Record.build)


def save_record(folder: RunFolder, record: Record) -> None:
    write_json(folder.record, record._asdict())
