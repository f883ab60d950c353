"""What guards the user's files around a run's work: its turn, and its workspace."""

import contextlib
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from runner.gates.budget import shared_pots
from runner.model.endings import cut_short
from runner.model.job import Job
from runner.model.state import State
from runner.model.text import roughly
from runner.model.verdict import Halt
from runner.process.run import Run
from runner.snapshots.turns import Ticket, overlapping, places_of, turn
from runner.snapshots.workspace import workspace
from runner.store.ledger import charge
from runner.store.state import save_state
from runner.wake.control import bury_run
from runner.workers.effects import may_push, means_beyond_files

POLL_SECONDS = 0.25


@contextmanager
def own_turn(run: Run, state: State) -> Iterator[None]:
    """Meanwhile the run counts as running, so it can be stopped. No deadline has begun."""
    started = time.monotonic()

    def wait(ahead: list[Ticket]) -> None:
        if reason := run.interruption():
            raise Halt(cut_short("the wait for its turn", reason, run.job.timeout))
        run.require_still_wanted()
        if run.record.waits_for != ahead[0].job:
            run.record = run.record._replace(waits_for=ahead[0].job)
            save_state(run.folder, state._replace(running=run.record))
        time.sleep(POLL_SECONDS)

    def bury(dead: Ticket) -> bool:
        return bury_run(dead.folder, dead.run_id)

    def in_the_way(own: Ticket, ahead: list[Ticket]) -> list[Ticket]:
        return overlapping(own, ahead) or _too_many(run.job, ahead) or _may_spend_it(run, ahead)

    job, applied = run.job, run.applied
    spending = (job.starts_agent, applied.file, job.budget.run if job.has_budget else 0)
    ticket = Ticket(job.name, str(run.folder.path), run.record.id, places_of(applied), *spending)
    with turn(applied.home, ticket, wait, bury, in_the_way):
        if other := run.record.waits_for:
            run.require_still_wanted()
            run.note(f"waited {roughly(time.monotonic() - started)} for its turn, after {other}")
            run.record = run.record._replace(waits_for=None)
            run.start_clock()
            save_state(run.folder, state._replace(running=run.record))
            run.start_clock()
        try:
            yield
        finally:
            # Before the next in line works out what is left. `conclude` tries again.
            with contextlib.suppress(OSError):
                charge(run.folder, run.record.id, run.record.cost, run.clock.now())


def own_workspace(run: Run) -> AbstractContextManager[None]:
    return workspace(run, means_beyond_files(run.job), may_push=may_push(run.job))


def _too_many(job: Job, ahead: list[Ticket]) -> list[Ticket]:
    """Those that wait count too, as they will not wait for us. Those in one folder count once."""
    agents = [ticket for ticket in ahead if ticket.is_agent]
    is_full = len({ticket.places[0] for ticket in agents}) >= job.parallel
    return agents if job.starts_agent and is_full else []


def _may_spend_it(run: Run, ahead: list[Ticket]) -> list[Ticket]:
    """If the shared budget might not cover all of them and us, it is known only once they end."""
    if not run.job.has_budget:
        return []
    spenders = [ticket for ticket in ahead if ticket.may_spend and ticket.file == run.applied.file]
    wanted = run.job.budget.run + sum(ticket.may_spend for ticket in spenders)
    pots = shared_pots(run.applied, run.folder, run.clock.now()) if spenders else []
    return spenders if any(pot.spent + wanted > pot.limit for pot in pots) else []
