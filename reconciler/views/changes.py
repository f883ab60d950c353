"""A run's changes as git would show them, and an undo's plan and result."""

import re
import stat
from collections.abc import Iterable, Iterator
from typing import Any

from reconciler.jobs.changes import ChangedRun, FileDiff, Undone, UndoPlan
from reconciler.jobs.hunks import Hunk, Sign
from reconciler.views.status import status_line
from reconciler.views.terminal import folded, joined, styled
from reconciler.words import listed, short_path
from runner.model import Harm, Record, counted
from runner.snapshots import ChangeKind, Difference, Left, Version, Why

_HIDDEN = r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_MEANINGS = {Sign.SAME: "", Sign.ADDED: "create", Sign.REMOVED: "delete"}
_UNDOING = {
    ChangeKind.ADDED: ("bring back", "create"),
    ChangeKind.CHANGED: ("restore", "update"),
    ChangeKind.DELETED: ("remove", "delete"),
    ChangeKind.MOVED: ("move back", "update"),
}
_MOST_LISTED = 200
_BAR = 30
NOTHING_TO_UNDO: dict[str, Any] = {
    "run_id": None,
    "undo_id": None,
    "files": [],
    "left": [],
    "warnings": [],
}


def visible(text: str) -> str:
    """A control code is spelled out: dropping it would hide a part of the change."""
    return text if text.isprintable() else re.sub(_HIDDEN, lambda c: ascii(c[0])[1:-1], text)


def no_changes(job: str, run_id: str | None) -> str:
    return "That run changed no file." if run_id else f"No run of {job} has changed a file."


def heading(run: ChangedRun) -> Iterator[str]:
    changed = run.changed
    yield status_line(run.record)
    where = (
        f"on the branch {changed.branch}" if changed.branch else f"in {short_path(changed.root)}"
    )
    yield styled(where, dim=True)
    yield from (styled(f"  {commit}", dim=True) for commit in changed.commits)


def diff_lines(diff: FileDiff) -> Iterator[str]:
    file, hunks = diff
    path, before, after = visible(file.path), file.before, file.after
    origin = visible(file.origin) if file.origin else None
    yield styled(f"diff --git a/{origin or path} b/{path}", bold=True)
    about = [f"rename from {origin}", f"rename to {path}"] if origin else []
    if before and after and (before.mode != after.mode):
        about += [f"old mode {_mode(before)}", f"new mode {_mode(after)}"]
    elif (only := before or after) and not (before and after) and not origin:
        noun = "folder" if only.is_folder else "file"
        about.append(f"{'new' if after else 'deleted'} {noun} mode {_mode(only)}")
    yield from (styled(line, bold=True) for line in about)
    yield from (styled(f"! {remark}", "warning") for remark in file_remarks(file))
    old, new = f"a/{path}" if before else "/dev/null", f"b/{path}" if after else "/dev/null"
    if hunks:
        yield from (styled(f"--- {old}", bold=True), styled(f"+++ {new}", bold=True))
        yield from (line for hunk in hunks for line in _hunk_lines(hunk))
    elif hunks is None and (sizes := sizes_of(file)):
        kind = "Binary files" if file.is_covered else "Files"
        yield f"{kind} {old} and {new} differ ({sizes})"


def stat_lines(diffs: list[FileDiff]) -> Iterator[str]:
    names, counts = [file_name(diff.file) for diff in diffs], list(map(line_counts, diffs))
    room, most = min(max(map(len, names)), 60), max(*map(sum, counts), 1)
    for (file, hunks), name, (added, removed) in zip(diffs, names, counts, strict=True):
        plus, minus = (-(-count * min(most, _BAR) // most) for count in (added, removed))
        size = joined(
            f"{added + removed:>{len(str(most))}} ",
            styled("+" * plus, "create"),
            styled("-" * minus, "delete"),
        )
        sizes = sizes_of(file) if hunks is None else ""
        if not (added or removed):
            size = joined(f"Bin {sizes}" if sizes else mode_change(file) or file.change)
        is_sized = added or removed or sizes
        flags: list[str] = [file.harm] if file.harm and (file.after or is_sized) else []
        flags += [] if file.is_covered else ["cannot be undone"]
        flags += ["unsure"] if file.is_unsure else []
        tail = styled(f"  ({', '.join(flags)})", "warning") if flags else ""
        yield joined(f" {name:<{room}} | ", size, tail)
    added, removed = map(sum, zip(*counts, strict=True))
    parts = [f"{counted(len(diffs), 'file')} changed"]
    parts += [f"{counted(added, 'insertion')}(+)"] if added else []
    parts += [f"{counted(removed, 'deletion')}(-)"] if removed else []
    yield f" {', '.join(parts)}"


def mode_change(file: Difference) -> str:
    old, new = file.before, file.after
    if old and new and old.mode != new.mode and not file.origin:
        return f"mode {_mode(old)} => {_mode(new)}"
    return ""


def file_json(file: Difference) -> dict[str, Any]:
    """Only what is so is said, beyond the path and the change."""
    more = {
        "from": file.origin,
        "harm": file.harm if file.harm != Harm.DELETED else None,
        "uncovered": not file.is_covered,
        "unsure": file.is_unsure,
    }
    return {"path": file.path, "change": file.change} | {k: v for k, v in more.items() if v}


def undo_plan_lines(plan: UndoPlan) -> Iterator[str]:
    yield from heading(plan.run)
    if plan.restores:
        yield ""
        yield from map(_step, plan.restores[:_MOST_LISTED])
        if rest := plan.restores[_MOST_LISTED:]:
            yield f"  and {len(rest):,} more; `heartbeats diff` with --stat lists them all"
    yield from left_lines(plan.left)
    if limits := list(undo_limits(plan.run)):
        yield ""
        yield from (line for limit in limits for line in folded("", limit, "warning"))


def left_lines(left: Iterable[Left]) -> Iterator[str]:
    for number, each in enumerate(left):
        yield from () if number else ("", styled("Left alone:", "warning", bold=True))
        yield joined(f"  {visible(each.path)}  ", styled(_why(each), dim=True))


def undone_lines(plan: UndoPlan, undone: Undone) -> Iterator[str]:
    shown = set(plan.left)
    yield from left_lines(each for each in undone.left if each not in shown)
    left = f", and left {len(undone.left):,} alone" if undone.left else ""
    text = f"Restored {counted(len(undone.restored), 'file')}{left}."
    yield from ("", styled(text, "warning" if left else "OK", bold=True))
    yield from called_off_in_words(undone)
    if undone.record:
        yield _way_back(plan.run, undone.record)


def nothing_to_restore(plan: UndoPlan, earlier: Record | None) -> Iterator[str]:
    if plan.left:
        yield from ("", "Nothing was changed.")
    elif earlier:
        yield from ("", "That is undone already.", _way_back(plan.run, earlier))
    else:
        yield from ("", "There is nothing to restore.")


def undo_json(plan: UndoPlan, undone: Undone | None) -> dict[str, Any]:
    restores, left = (undone.restored, undone.left) if undone else (plan.restores, plan.left)
    return {
        "run_id": plan.run.record.id,
        "undo_id": undone.record.id if undone and undone.record else None,
        "files": list(map(file_json, restores)),
        "left": [{"path": each.path, "why": each.why, "text": _why(each)} for each in left],
        "warnings": [*undo_limits(plan.run), *(called_off_in_words(undone) if undone else ())],
    }


def called_off_in_words(undone: Undone) -> list[str]:
    return [
        f"{name} was waiting to follow that run, and now will not." for name in undone.called_off
    ]


def _way_back(run: ChangedRun, undo: Record) -> str:
    return f"To take the undo back: heartbeats undo {run.job.name} {undo.id}"


def undo_limits(run: ChangedRun) -> Iterator[str]:
    changed = run.changed
    if changed.branch:
        fix = f"To drop its work: git branch -D {changed.branch}"
        yield f"The run worked in a worktree, and left your checkout as it was. {fix}"
    elif changed.commits:
        made = counted(len(changed.commits), "commit")
        yield f"The run made {made}. An undo restores files, and leaves git's history as it is."
    if changed.means:
        means = listed("any command" if way == "*" else f"`{way}`" for way in changed.means)
        yield f"The run could use {means}. What has left this folder or machine cannot be undone."


def _why(left: Left) -> str:
    return why_left(left) + ("; --unsure restores it too" if left.why == Why.UNSURE else "")


def why_left(left: Left) -> str:
    match left.why:
        case Why.CHANGED_SINCE:
            return "has changed since the run"
        case Why.UNSURE:
            return "changed after the runner died, perhaps by you"
        case Why.NOT_KEPT:
            return "no copy of it was kept"
        case Why.IN_THE_WAY:
            return "something newer is in its way"
        case Why.ONLY_COPY:
            return "was moved here, and cannot go back"
        case Why.FAILED:
            return f"could not be restored: {left.detail}"


def undo_verb(file: Difference) -> str:
    return _UNDOING[file.change][0]


def _step(file: Difference) -> str:
    verb, meaning = _UNDOING[file.change]
    return joined("  ", styled(f"{verb:<10}", meaning), f"  {file_name(file)}")


def file_name(file: Difference) -> str:
    is_folder = (version := file.after or file.before) and version.is_folder
    name = visible(file.path) + ("/" if is_folder else "")
    return f"{visible(file.origin)} => {name}" if file.origin else name


def file_remarks(file: Difference) -> Iterator[str]:
    if file.origin and file.before:
        yield "it replaced the file that was there"
    if file.before and file.after and file.before.mode == file.after.mode == stat.S_IFDIR:
        yield "this repository's own files changed"
    if not file.is_covered:
        yield "no copy of what was there was kept, so this cannot be undone"
    if file.is_unsure:
        yield "changed after the runner died, perhaps by you"


def sizes_of(file: Difference) -> str:
    """Empty if no bytes differ."""
    old, new = (v if v and not v.is_folder else None for v in (file.before, file.after))
    if not (old or new) or (old and new and old[1:] == new[1:]):
        return ""
    return f"{_size(old)} -> {_size(new)} bytes"


def _mode(version: Version) -> str:
    return f"{stat.S_IFLNK if version.is_link else version.mode:06o}"


def _size(version: Version | None) -> str:
    return f"{version.size if version else 0:,}"


def line_counts(diff: FileDiff) -> tuple[int, int]:
    signs = [line.sign for hunk in diff.hunks or () for line in hunk.lines]
    return signs.count(Sign.ADDED), signs.count(Sign.REMOVED)


def _hunk_lines(hunk: Hunk) -> Iterator[str]:
    yield styled(f"@@ -{_span(hunk.old)} +{_span(hunk.new)} @@", "RUNNING")
    for sign, text, has_end in hunk.lines:
        yield styled(sign + visible(text), _MEANINGS[sign])
        if not has_end:
            yield styled("\\ No newline at end of file", dim=True)


def _span(lines: range) -> str:
    return f"{lines.start + 1}" if len(lines) == 1 else f"{lines.start + bool(lines)},{len(lines)}"
