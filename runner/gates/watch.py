"""`watch` and `watch_command`: what is new since the last OK run."""

import contextlib
import errno
import hashlib
import json
import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from typing import Any, TypeVar

from problems import Problem
from runner.gates import files
from runner.gates.patterns import MissingFolder, names_nothing, split_pattern
from runner.gates.seen import NO_OUTPUT, Echo, Handed, HandedFile, Seen, load_seen, save_seen
from runner.model.causes import Cause, Word
from runner.model.endings import cut_short
from runner.model.text import counted, duration, one_line
from runner.model.verdict import Halt, Verdict, fail, skip
from runner.process.capture import Capture
from runner.process.run import Run
from runner.process.supervision import POLL_SECONDS
from runner.store.files import MISSHAPEN, TooNew
from runner.store.records import load_record
from runner.store.secrets import MASK

OUTPUT_BYTES = 2**20
ECHOES_TOLERATED = 3
SETTLING_ROUNDS = 3
KNOWN_FILE_HELD, NEW_FILE_HELD = 3600, 86400
"""Seconds after which a file that never rests is taken for a log, and no longer for a copy."""
T = TypeVar("T")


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
        self._slips: list[Problem] = []
        self._held: list[str] = []
        self._is_copy_under_way = False
        found = self._in_time(self._check_patterns) if run.job.watch else {}
        mounts = self._in_time(self._check_mounts) if run.job.watch else ()
        marks = self._look(self._before.files)
        if marks.keys() != self._before.files.keys():
            known = self._in_time(lambda: _respelled(run.job.workdir, self._before.files, marks))
            self._before = self._before._replace(files=known)
        self._now = Seen(marks, *self._ask(command_timeout), found=found, mounts=mounts)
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
            found |= self._output_changes()
        found |= unfinished
        if settles and (verdict := self._reason_to_wait(found)):
            self._save(before._replace(restless=now.restless, found=now.found))
            raise Halt(verdict)
        if found and now.restless:
            found["still_being_written"] = sorted(now.restless)
        for slip in self._slips:
            self._run.note(slip.cause)
        return found

    def why_idle(self) -> Verdict | None:
        """If "nothing new" would mislead."""
        if self._held:
            return self._unsettled()
        return skip(Cause.NO_MATCH, *self._slips[0]) if self._slips else None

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
            self._in_time(self._edits.read_ahead)
            run.on_action = self._edits.on_action

    def accept_own_work(self) -> None:
        """Files that are as the agent wrote them, or are those it was given, renamed."""
        known = dict(self._now.files)
        try:
            after = self._look(known)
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
        for run in map(folder.run, os.listdir(folder.runs) if folder.runs.is_dir() else ()):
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
            marks = self._look(marks)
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

    def _output_changes(self) -> dict[str, Any]:
        secrets = self._run.secrets
        output = secrets.unseal(self._now.output)
        old, new = secrets.unseal(self._before.output).splitlines(), output.splitlines()
        if MASK in self._before.output:
            # 0.1.0 stored its lines masked.
            unmasked = {secrets.redact(line): line for line in new}
            old = [unmasked.get(line, line) for line in old]
        return {
            "watch_command_output": output,
            "watch_command_new_lines": _without(new, old),
            "watch_command_gone_lines": _without(old, new),
        }

    def _unfinished(self) -> dict[str, Any]:
        job, left, found = self._run.job, self._before.unfinished, dict[str, Any]()
        if left.files:
            from runner.gates.unfinished import whereabouts

            bases = filter(None, self._now.found.values())
            roots = [job.workdir, *(os.path.join(job.workdir, base) for base in bases), *job.read]
            places = self._in_time(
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

    def _check_patterns(self) -> dict[str, str]:
        """A folder that has gone is a failure, or all in it would be new when it is back."""
        workdir, found = self._run.job.workdir, {}
        for pattern in self._run.job.watch:
            earlier = self._before.found.get(pattern)
            if earlier and not os.path.exists(os.path.join(workdir, earlier)):
                raise MissingFolder(os.path.join(workdir, earlier))
            base, rest = split_pattern(workdir, pattern)
            if earlier is None and (slip := names_nothing(workdir, pattern)):
                if any(name.startswith(f"{pattern}/") for name in self._before.files):
                    raise MissingFolder(os.path.join(workdir, pattern))
                self._slips.append(slip)
            else:
                found[pattern] = base if rest else ""
        return found

    def _check_mounts(self) -> tuple[str, ...]:
        job, mounts = self._run.job, set()
        for pattern in job.watch:
            base, rest = split_pattern(job.workdir, pattern)
            path = os.path.join(job.workdir, base if rest else os.path.dirname(base))
            if os.path.ismount(folder := os.path.realpath(path)):
                mounts.add(folder)
            elif folder in self._before.mounts and not os.listdir(folder):
                text = f"watch: the drive at {folder} is not mounted"
                raise Halt(fail(Cause.GATE, text, "mount it, or correct `watch`"))
        return tuple(sorted(mounts))

    def _look(self, known: files.Fingerprints) -> files.Fingerprints:
        job = self._run.job

        def scan() -> files.Fingerprints:
            marks = files.fingerprints(job.workdir, job.watch, known)
            if marks != known:
                _refuse_dead_links(job.workdir, known.keys() - marks.keys())
            return marks

        return self._in_time(scan) if job.watch else {}

    def _in_time(self, read: Callable[[], T]) -> T:
        """In a thread, since nothing can interrupt a call to a network drive that has gone."""
        job, answer = self._run.job, list[T | Exception]()

        def attempt() -> None:
            try:
                answer.append(read())
            except Exception as error:
                answer.append(error)

        thread = threading.Thread(target=attempt, daemon=True)
        deadline = time.monotonic() + self._run.time_left
        thread.start()
        while not answer:
            if reason := self._run.interruption():
                raise Halt(cut_short("watch", reason, job.timeout))
            if time.monotonic() > deadline:
                fix = "is a drive not answering? Else narrow `watch`, or raise `timeout`"
                raise Halt(
                    fail(Cause.GATE, f"watch timed out after {duration(job.timeout)}; {fix}")
                )
            thread.join(POLL_SECONDS)
        if isinstance(answer[0], Exception):
            raise _explained(answer[0])
        return answer[0]

    def _ask(self, timeout: float) -> tuple[str, str]:
        command, digest = self._run.job.watch_command, hashlib.sha256()
        if command is None:
            return "", NO_OUTPUT
        output = Capture(OUTPUT_BYTES)

        def take(lines: bytes) -> None:
            digest.update(lines)
            output.add(lines)

        finished = self._run.execute("watch_command", command, timeout, listener=take)
        if finished.code:
            raise Halt(fail(Cause.GATE, finished.complaint("watch_command"), "it must exit 0"))
        if digest.hexdigest() == self._before.digest and MASK not in self._before.output:
            return self._before.output, self._before.digest
        return self._run.secrets.seal(output.text), digest.hexdigest()


def _respelled(
    workdir: str, known: files.Fingerprints, marks: files.Fingerprints
) -> files.Fingerprints:
    """A pattern that was edited may give a known file another name."""
    real_folder = cache(lambda folder: os.path.realpath(os.path.join(workdir, folder)))

    def place(name: str) -> tuple[str, str]:
        return real_folder(os.path.dirname(name)), os.path.basename(name)

    gone = {place(name): name for name in known.keys() - marks.keys()}
    new = marks.keys() - known.keys() if gone else ()
    names = {gone[place(name)]: name for name in new if place(name) in gone}
    return {names.get(name, name): mark for name, mark in known.items()}


def _refuse_dead_links(workdir: str, gone: Iterable[str]) -> None:
    """The files of a linked folder on a drive that is unplugged have not been removed."""
    for folder in {os.path.dirname(name) for name in gone}:
        path = os.path.join(workdir, folder)
        while not os.path.lexists(path) and path != os.path.dirname(path):
            path = os.path.dirname(path)
        if not os.path.exists(path):
            raise MissingFolder(os.path.realpath(path))


def _explained(error: Exception) -> Exception:
    if isinstance(error, MissingFolder):
        problem, fix = f"the folder {error} does not exist", "create it, or correct `watch`"
    elif isinstance(error, OSError) and error.errno == errno.ENAMETOOLONG:
        length, start = len(str(error.filename)), one_line(str(error.filename), 100)
        problem = f"a path of {length:,} characters is more than the system can open: {start}"
        fix = "flatten that folder, or narrow `watch`"
    elif isinstance(error, OSError):
        problem = f"cannot read {error.filename}: {error.strerror}"
        fix = "narrow `watch` or allow it"
    else:
        return error
    return Halt(fail(Cause.GATE, f"watch: {problem}", fix))


def _size(workdir: str, name: str) -> int:
    try:
        return os.path.getsize(os.path.join(workdir, name))
    except OSError:
        return 0


def _without(lines: list[str], others: list[str]) -> list[str]:
    """A line that comes once more than it did is new."""
    known, left = Counter(others), []
    for line in lines:
        known[line] -= 1
        if known[line] < 0:
            left.append(line)
    return left
