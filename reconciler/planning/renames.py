"""Which of the file's jobs were applied under another name."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from reconciler.config.config import Config
from reconciler.config.home import folder_for
from reconciler.planning.changes import Installed
from renderers.entry import Marker
from runner.model import WATCHDOG, Finding, Job, failing, warning
from runner.store import Damaged, load_deleted


class Renames:
    """A `was` counts once: `job.json` keeps it, which shows that it has been acted on."""

    def __init__(
        self, config: Config, home: Path, ours: Sequence[Installed], others: Sequence[Installed]
    ) -> None:
        self._config, self._home = config, home
        self._ours = {
            each.job: each
            for each in sorted(ours, key=lambda each: each.applied is not None)
            if each.job != WATCHDOG and not each.is_chat_reader
        }
        self._others = {each.job: each.marker.file for each in others if each.marker}
        asked = {n: job.was for n, job in config.jobs.items() if job.was and self._is_news(job)}
        self.sources: dict[str, Installed] = {}
        """What each renamed job was, by its new name."""
        for name, was in asked.items():
            source = self._ours.get(was) or (None if name in self._ours else self._deleted(was))
            if source and (was in asked or not self._stays(was)):
                self.sources[name] = source
        self.sources |= self._recognised()
        self.findings = [
            finding.of(name)
            for name, was in asked.items()
            if name not in self.sources
            for finding in self._why_not(name, was)
        ]

    def _is_news(self, job: Job) -> bool:
        now = self._ours.get(job.name) or self._deleted(job.name)
        return now is None or (now.applied is not None and now.applied.job.was != job.was)

    def _stays(self, name: str) -> bool:
        applied = self._ours[name].applied if name in self._ours else None
        job = self._config.jobs.get(name)
        return job is not None and (
            applied is None or self._nameless(applied.job) == self._nameless(job)
        )

    def _deleted(self, name: str) -> Installed | None:
        folder = folder_for(self._config, self._home, name)
        with contextlib.suppress(Damaged, OSError):
            applied = None if folder.job.exists() else load_deleted(folder)
            if applied and applied.file == str(self._config.path):
                marker = Marker(applied.file, str(folder.path))
                return Installed(name, applied.scheduler, marker, None, applied)
        return None

    def _recognised(self) -> dict[str, Installed]:
        """Each chain leads from a name that is new to one that is gone, by sole likenesses.

        Two jobs that swap all their keys may as well have been edited, so that takes `was`.
        """
        jobs, taken = self._config.jobs, {source.job for source in self.sources.values()}
        new = [n for n in jobs if n not in self.sources and (n in taken or n not in self._ours)]
        gone = {n for n in self._ours if n not in taken and (n in self.sources or n not in jobs)}
        if not (new and gone):
            return {}
        likes, found = self._sole_likenesses(taken), dict[str, Installed]()
        for name in new:
            chain = {}
            while name in likes and name not in chain:
                chain[name] = self._ours[likes[name]]
                if (name := likes[name]) in gone:
                    found |= chain
                    break
        return found

    def _sole_likenesses(self, taken: set[str]) -> dict[str, str]:
        old, new = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
        for name, installed in self._ours.items():
            is_left = name in self.sources or not self._stays(name)
            if installed.applied and name not in taken and is_left:
                old[self._nameless(installed.applied.job)].append(name)
        for name, job in self._config.jobs.items():
            is_kept = name in self._ours and name not in taken and self._stays(name)
            if name not in self.sources and not is_kept:
                new[self._nameless(job)].append(name)
        return {new[key][0]: old[key][0] for key in new if len(new[key]) == len(old[key]) == 1}

    def _why_not(self, name: str, was: str) -> Iterator[Finding]:
        from difflib import get_close_matches

        taken = {source.job for source in self.sources.values()}
        gone = self._ours.keys() - self._config.jobs.keys() - taken
        if was in self._ours:
            fix = f"take `{was}` out of the file, or remove `was`"
            yield failing(f"`was: {was}` names a job that is still in the file", fix, blocks=True)
        elif was in self._others:
            text = f"`was: {was}` names a job of {self._others[was]}"
            yield failing(text, "rename it in that file, or remove `was`", blocks=True)
        elif name in self._ours:
            yield warning(f"it is applied already and `{was}` is not, so it keeps its own history")
        elif near := get_close_matches(was, gone, n=1, cutoff=0.75):
            text = f"`was: {was}` names no applied job, and `{near[0]}` would be deleted"
            yield failing(text, f"write `was: {near[0]}`, or remove `was`", blocks=True)
        elif self._ours:
            yield warning(f"`was: {was}` names no applied job, so it starts with no history")

    def _nameless(self, job: Job) -> str:
        """Without the names that a rename changes: its own, and those of its chain of `after`."""
        is_lasting = job.after in self._ours and job.after in self._config.jobs
        after = job.after if is_lasting else job.after and "renamed"
        env = dict(sorted(job.env.items()))
        # Its default for a command has changed since 0.1.0, with no edit to the file.
        job = job._replace(pause_after=0)
        return ascii(job._replace(name="", was=None, after=after, followers=(), pace=None, env=env))


def tied_to(names: set[str], renames: Iterable[tuple[Installed, Installed]]) -> set[str]:
    """With every name, old or new, of the same swap or chain, and the jobs that `after` links."""
    groups, tied = [{*_linked(old), *_linked(new)} for old, new in renames], set(names)
    while more := {name for group in groups if group & tied for name in group} - tied:
        tied |= more
    return tied


def _linked(installed: Installed) -> Iterator[str]:
    yield installed.job
    if installed.applied:
        yield from filter(None, (installed.applied.job.after, *installed.applied.job.followers))
