"""`after`: which jobs follow which."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from problems import Problem
from reconciler.config.layers import Setting
from reconciler.config.problems import Problems, closest, short
from runner.model import Job, Schedule


def link(
    jobs: dict[str, Job],
    afters: Mapping[str, Setting],
    elsewhere: Collection[str],
    problems: Problems,
) -> None:
    """Gives each job its followers and its pace."""
    followers = defaultdict[str, list[str]](list)
    paces: dict[str, Schedule | None] = {}
    for name, setting in afters.items():
        if setting.value in jobs:
            followers[setting.value].append(name)
        else:
            problems.report(setting.refused(*_unknown(setting.value, jobs, elsewhere)), name)
        # Each job is passed once, so that a long chain is not walked again for every link.
        chain: dict[str, None] = {}
        above: str | None = name
        while above in jobs and above is not None and above not in paces and above not in chain:
            chain[above] = None
            above = jobs[above].after
        if above in chain:
            circle = " after ".join([*list(chain)[list(chain).index(above) :], above])
            reason = f"goes round in a circle ({short(circle)})"
            problems.report(afters[above].refused(reason, "Take `after` off one of them."), above)
        pace = paces.get(above or "")
        for each in reversed(chain):
            pace = paces[each] = pace if jobs[each].follows_at_once else jobs[each].schedule
    for name, pace in paces.items():
        own_pace = pace if jobs[name].follows_at_once else None
        jobs[name] = jobs[name]._replace(followers=tuple(followers[name]), pace=own_pace)


def _unknown(name: str, jobs: Iterable[str], elsewhere: Collection[str]) -> Problem:
    if name in elsewhere:
        return Problem("names a job that is for other hosts", "Give both the same `hosts`.")
    near = closest(name, jobs)
    return Problem(
        "names no job in this file",
        f"Did you mean `{near}`?" if near else "Name one that is, or give it a schedule.",
    )
