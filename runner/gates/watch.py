"""`watch` and `watch_command`: what is new since the last OK run."""

import contextlib
import json
import os
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from runner.gates import files
from runner.gates.scanner import Scanner, respelled
from runner.gates.seen import NO_OUTPUT, Echo, Handed, HandedFile, Seen, load_seen, save_seen
from runner.gates.watched_output import output_and_digest, output_changes
from runner.model.causes import Cause, Word
from runner.model.endings import cut_short
from runner.model.text import counted, one_line
from runner.model.verdict import Halt, Verdict, fail, skip
from runner.process.run import Run
from runner.store.files import MISSHAPEN, TooNew
from runner.store.records import load_record

ECHOES_TOLERATED = 3
SETTLING_ROUNDS = 3
KNOWN_FILE_HELD, NEW_FILE_HELD = 3600, 86400
"""Seconds after which a file that never rests is taken for a log, and no longer for a copy."""


class Watch:
    """What it saw before the run is kept only after an OK, so nothing is lost to a failure."""

    def __init__(self, run: Run, command_timeout: float) -> None:
        self._run = run
        try:
            self._loaded = load_seen(run.folder)
        except TooNew as error:
            raise Halt(fail(Cause.GATE, *error.problem)) from None
        if self._loaded.is_the_copy:
            run.note("seen.json was lost or damaged, and is restored from its copy")
        is_whole = not self._loaded.is_the_copy and run.folder.seen_copy.exists()
        self._stored = self._loaded.seen if is_whole else None
        self._before = self._loaded.seen or Seen({})
        if self._before.handed.run_id:
            from runner.gates.unfinished import with_outcome

            self._before = with_outcome(run.folder, self._before)
        self._scanner = Scanner(run, self._before)
        self._held: list[str] = []
        self._is_copy_under_way = False
        found = self._scanner.in_time(self._scanner.check_patterns) if run.job.watch else {}
        mounts = self._scanner.in_time(self._scanner.check_mounts) if run.job.watch else ()
        marks = self._scanner.look(self._before.files)
        if marks.keys() != self._before.files.keys():
            known = self._scanner.in_time(
                lambda: respelled(run.job.workdir, self._before.files, marks)
            )
            self._before = self._before._replace(files=known)
        self._now = Seen(
            marks,
            *output_and_digest(run, self._before, command_timeout),
            found=found,
            mounts=mounts,
        )
        self._news = files.changed(self._before.files, marks)

    def changes(self, *, force: bool) -> dict[str, Any]:
        """Empty if there is nothing to do. Halts a run that has news but must not start."""
        if not force:
            self._tell_of_lost_memory()
        # A person's answer passes the gates, but does not make half a file whole.
        settles = not force or self._run.answer is not None
        if settles:
            self._settle()
        found: dict[str, Any] = {}
        unfinished = self._unfinished()
        job, before, now = self._run.job, self._before, self._now
        if self._news or (unfinished and job.watch):
            found["changed_files"] = self._news
        if job.watch_command and (now.digest != before.digest or unfinished):
            found |= output_changes(self._run.secrets, before, now)
        found |= unfinished
        if settles and (verdict := self._reason_to_wait(found)):
            self._save(before._replace(restless=now.restless, found=now.found))
            raise Halt(verdict)
        if found and now.restless:
            found["still_being_written"] = sorted(now.restless)
        for slip in self._scanner.slips:
            self._run.note(slip.cause)
        return found

    def why_idle(self) -> Verdict | None:
        """If "nothing new" would mislead."""
        if self._held:
            return self._unsettled()
        return skip(Cause.NO_MATCH, *self._scanner.slips[0]) if self._scanner.slips else None

    def follow_work(self, changes: Mapping[str, Any], *, force: bool) -> None:
        """What the run is given is written down first, since it may be killed."""
        from runner.gates.edits import OwnEdits

        run, now = self._run, self._now
        names = self._news if changes.keys() == {"changed_files"} and not force else ()
        self._woken_by = {name: files.content_of(now.files[name]) for name in names}
        sized = tuple(HandedFile(n, now.files[n], _size(run.job.workdir, n)) for n in self._news)
        lines = tuple(map(run.secrets.seal, changes.get("watch_command_new_lines", ())))
        handed = Handed(sized, lines, run.record.id)
        self._save(self._before._replace(handed=handed, restless=now.restless, found=now.found))
        self._edits = OwnEdits(run.job.workdir, now.files, self._news)
        if run.job.watch and run.job.command is None:
            self._scanner.in_time(self._edits.read_ahead)
            run.on_action = self._edits.on_action

    def accept_own_work(self) -> None:
        """Files that are as the agent wrote them, or are those it was given, renamed."""
        known = dict(self._now.files)
        try:
            after = self._scanner.look(known)
        except Halt:
            return
        gone = known.keys() - after.keys()
        for name in known.keys() & after.keys():
            differs = known[name] != after[name] and (
                files.kept_by_a_move(known[name]) != files.kept_by_a_move(after[name])
            )
            # Another file has taken the name, and is new even if its content is the same.
            if differs and self._edits.has_removed(name):
                gone.add(name)
        # Nothing shows that the job moved a file which it was not given.
        own = gone.intersection(self._news).union(filter(self._edits.has_removed, gone))
        moved = Counter(files.kept_by_a_move(known[name]) for name in own)
        known = {name: mark for name, mark in known.items() if name not in gone}
        arrived = {}
        for name in files.changed(known, after):
            mark = after[name]
            if moved[kept := files.kept_by_a_move(mark)]:
                moved[kept] -= 1
                known[name] = mark
            elif self._edits.claim(name, mark):
                known[name] = mark
            elif name not in self._now.restless:
                arrived[name] = files.content_of(mark)
        self._now = self._now._replace(files=known)
        if arrived:
            self._run.note(
                f"{counted(len(arrived), 'watched file')} changed meanwhile, for the next run"
            )
            self._now = self._now._replace(echo=self._echo(arrived))

    def keep(self) -> None:
        self._save(self._now)

    def _save(self, seen: Seen) -> None:
        if seen != self._stored:
            save_seen(self._run.folder, seen)
            self._stored = seen

    def _tell_of_lost_memory(self) -> None:
        folder, loaded = self._run.folder, self._loaded
        if loaded.seen or not (self._news or self._now.digest != NO_OUTPUT):
            return
        if loaded.was_damaged or self._has_worked_on_news():
            self._save(self._before)
            what = counted(len(self._news), "watched file") if self._news else "all output"
            text = f"{folder.seen.name} and its copy are lost, so the next run takes {what} for new"
            fix = "pause the job and move away whatever must not be worked on again"
            raise Halt(fail(Cause.FORGOTTEN, text, fix))

    def _has_worked_on_news(self) -> bool:
        folder = self._run.folder
        for run in map(folder.run, folder.kept_run_ids()):
            with contextlib.suppress(OSError, *MISSHAPEN):
                told, record = json.loads(run.changes.read_bytes()), load_record(run)
                if told.keys() - {"precheck_output"} and record and record.word == Word.OK:
                    return True
        return False

    def _settle(self) -> None:
        """Files that do not come to rest stay as they were known, and so are news later."""
        if not self._news:
            return
        from runner.gates.settling import Settling

        before, now, job = self._before, self._run.clock.now(), self._run.job
        logs = {
            name
            for name, since in before.restless.items()
            if now - since >= (KNOWN_FILE_HELD if name in before.files else NEW_FILE_HELD)
        }
        settling, first = Settling(job.workdir, job.timeout, self._sleep), set(self._news)
        marks, restless = self._now.files, self._news
        for _ in range(SETTLING_ROUNDS):
            settling.wait_for(restless, briefly=logs)
            marks = self._scanner.look(marks)
            self._news = files.changed(before.files, marks)
            restless = [name for name in self._news if not settling.has_rested(name)]
            if logs.issuperset(restless) or not settling.has_time:
                break
        since = {name: before.restless.get(name, now) for name in restless}
        self._held = [name for name in restless if name not in logs]
        self._is_copy_under_way = any(
            name in first and now - since[name] < KNOWN_FILE_HELD for name in self._held
        )
        for name in self._held:
            del marks[name]
        marks |= {name: before.files[name] for name in self._held if name in before.files}
        self._news = files.changed(before.files, marks)
        self._now = self._now._replace(files=marks, restless=since)

    def _sleep(self, seconds: float) -> None:
        self._run.clock.sleep(seconds)
        if reason := self._run.interruption():
            raise Halt(cut_short("watch", reason, self._run.job.timeout))

    def _reason_to_wait(self, found: Mapping[str, Any]) -> Verdict | None:
        # An agent is told to leave such a file alone. A command may take all that it finds.
        takes_all = self._run.job.command is not None
        is_declined = self._run.answer and self._run.answer.declines
        if found and self._is_copy_under_way and takes_all and not is_declined:
            return self._unsettled()
        echo = self._before.echo
        news = {name: files.content_of(self._now.files[name]) for name in self._news}
        is_echo = found.keys() == {"changed_files"} and news.items() <= echo.files.items()
        if is_echo and echo.runs >= ECHOES_TOLERATED and not self._run.answer:
            return skip(
                Cause.ECHO,
                f"it keeps waking itself: the only news, {self._named(news)}, came during its "
                "last run, as in the runs before, and waits for other news",
                "write that outside the watched paths, or narrow `watch`",
            )
        return None

    def _unsettled(self) -> Verdict:
        return skip(Cause.UNSETTLED, f"still being written: {self._named(self._held)}")

    def _unfinished(self) -> dict[str, Any]:
        job, left, found = self._run.job, self._before.unfinished, dict[str, Any]()
        if left.files:
            from runner.gates.unfinished import whereabouts

            bases = filter(None, self._now.found.values())
            roots = [job.workdir, *(os.path.join(job.workdir, base) for base in bases), *job.read]
            places = self._scanner.in_time(
                lambda: whereabouts(job.workdir, roots, left.files, self._before.files)
            )
            pairs = dict.fromkeys((file.name, now) for file, now in places.items())
            found["unfinished_files"] = [{"was": was, "now": now} for was, now in pairs]
            # Of a file that was edited where it lies, only the latest version is looked for.
            latest = {(file.name, now): file for file, now in places.items()}
            self._before = self._before._replace(
                unfinished=left._replace(files=tuple(latest.values()))
            )
        if left.lines:
            found["unfinished_lines"] = list(map(self._run.secrets.unseal, left.lines))
        return found

    def _echo(self, arrived: dict[str, str]) -> Echo:
        """One more run in the row, if only the last run woke this one and this wakes the next."""
        last = self._before.echo
        repeats = self._woken_by and self._woken_by.items() <= last.files.items()
        runs = last.runs + 1 if repeats else 0
        # New names may be a busy inbox's, so they only wait. The same names cannot be.
        if runs < ECHOES_TOLERATED or arrived.keys() != last.files.keys():
            return Echo(arrived, runs)
        self._run.record = self._run.record._replace(woken_by_itself=self._named(arrived))
        return Echo(arrived)

    def _named(self, names: Collection[str]) -> str:
        more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
        return one_line(self._run.secrets.redact(min(names)), 100) + more


def _size(workdir: str, name: str) -> int:
    try:
        return os.path.getsize(os.path.join(workdir, name))
    except OSError:
        return 0
