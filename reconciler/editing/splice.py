"""Adds and removes jobs by splicing the text, so that every other byte stays as it was.

No splice is trusted: the result is read back, and must differ by those jobs alone.
"""

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from reconciler.config.document import Node, compose, decode, encoding_of
from reconciler.config.find import FILE_NAME
from reconciler.config.load import parse
from reconciler.config.problems import (
    BadValue,
    InvalidFile,
    LineProblem,
    Problems,
    closest,
    escaped,
    short,
)
from reconciler.config.values import job_name
from reconciler.editing.emit import Tree, block, inline, tree_of
from reconciler.errors import CannotProceed

Jobs = Mapping[str, Mapping[str, Any]]

_BREAK = r"(?:\r\n|\r(?!\n)|\n)"
_NOT_CHARACTERS = "[\0\ud800-\udfff\ufdd0-\ufdd4]"


class InvalidJob(CannotProceed):
    """The file was valid, and would not be with what is added."""

    def __init__(self, action: str, problems: list[LineProblem]) -> None:
        self.action, self.problems = action, problems
        super().__init__(self.text(for_flags=False))

    def text(self, *, for_flags: bool) -> str:
        return f"Cannot {self.action}:" + "".join(
            f"\n{cause}\n    {flag_fix if for_flags and flag_fix else fix}"
            for _, (cause, fix), flag_fix in self.problems
        )


def add_job(
    data: bytes, name: str, fields: Mapping[str, Any], path: Path = Path(FILE_NAME)
) -> bytes:
    """The file with one more job, and valid. `path` is where messages say that it is.

    A value is text, a number, a boolean, a path, None (for `none`), or a list or mapping of them.
    """
    return add_jobs(data, {name: fields}, path)


def add_jobs(data: bytes, added: Jobs, path: Path = Path(FILE_NAME)) -> bytes:
    """Like `add_job` for each, but the file is read a fixed number of times."""
    source = Source(data, path)
    for name, fields in added.items():
        _check_new(source, name, fields)
    jobs = source.jobs | {name: tree_of(fields) for name, fields in added.items()}
    action = "add " + ", ".join(f"`{name}`" for name in added)
    result = source.first_with({"jobs": jobs}, _additions(source, added), action)
    try:
        parse(result, path)
    except InvalidFile as error:
        if source.jobs:
            parse(data, path)  # Problems that the file had before, at the lines where they are.
        raise InvalidJob(action, error.problems) from None
    return result


def remove_job(data: bytes, name: str, path: Path = Path(FILE_NAME)) -> bytes:
    """The file without the job. Its values need not be valid, and comments above it stay."""
    source = Source(data, path)
    if name not in source.jobs:
        near = closest(name, source.jobs)
        advice = f" Did you mean {_shown(near)}?" if near else ""
        raise CannotProceed(f"There is no job {_shown(name)} in {path}.{advice}")
    key = source.keys[name]
    for alias in source.aliases:
        if key.start <= alias.target.start < key.end <= alias.start:
            raise CannotProceed(
                f"Cannot remove {_shown(name)}: it holds the anchor {_shown('&' + alias.name)}, "
                f"which {path}:{alias.line} uses.\n"
                "Move the shared values to `defaults`, or to a top-level key that starts with `x-`."
            )
    jobs = {other: job for other, job in source.jobs.items() if other != name}
    return source.first_with({"jobs": jobs}, _removals(source, key), f"remove {_shown(name)}")


def add_setting(data: bytes, key: str, value: str, path: Path = Path(FILE_NAME)) -> bytes:
    """The file with a top-level key just above `jobs`. One that is there already stands."""
    source = Source(data, path)
    if key in source.top:
        return data
    text, root, line = source.text, source.root, inline({key: value})
    if root is None or "jobs" not in root.keys:
        added = source.with_lines(text, [line], "")
    else:
        jobs = root.keys["jobs"]
        gap = ", " if root.flow else source.newline + source.indent(jobs)
        added = text[: jobs.start] + line + gap + text[jobs.start :]
    return source.first_with({key: value}, [added], f"add `{key}`")


def job_lines(data: bytes, name: str, path: Path = Path(FILE_NAME)) -> list[str]:
    """A job as the file has it, without its margin."""
    source = Source(data, path)
    key = source.keys[name]
    assert source.node
    end = key.end if source.node.flow else source.entry_end(key)
    lines = re.split(_BREAK, source.text[key.start : end].rstrip("\r\n"))
    return [line.removeprefix(source.indent(key)) for line in lines]


class Source:
    def __init__(self, data: bytes, path: Path) -> None:
        problems = Problems(path)
        self.path, self.encoding = path, encoding_of(data)
        self.text = decode(data, problems)
        self.mark = data[: len(data) - len(self.text.encode(self.encoding))]
        self.root, self.aliases = compose(self.text, problems)
        problems.raise_any()
        top = self.root.value if self.root else {}
        if not isinstance(top, dict) or ("jobs" in top and not _is_mapping(top["jobs"])):
            parse(data, path)
        assert isinstance(top, dict)
        self.top = {name: node_tree(node) for name, node in top.items()}
        self.node = top.get("jobs")
        self.keys = self.node.keys if self.node else {}
        """Each job's key, and any `<<`."""
        jobs = self.top.get("jobs")
        self.jobs = jobs if isinstance(jobs, dict) else {}
        first_break = re.search(_BREAK, self.text)
        self.newline = first_break[0] if first_break else "\n"

    def first_with(self, changed: dict[str, Tree], texts: Iterable[str], action: str) -> bytes:
        """The first of `texts` that holds these top-level values, and all else as it was."""
        for text in texts:
            problems = Problems(self.path)
            with contextlib.suppress(InvalidFile):
                root, _ = compose(text, problems)
                problems.raise_any()
                if root and node_tree(root) == self.top | changed:
                    return self.mark + text.encode(self.encoding)
        raise CannotProceed(
            f"Cannot {action} without changing something else in {self.path}, as when `jobs` "
            "comes from an alias or a merge key.\nEdit the file by hand."
        )

    def line_start(self, position: int) -> int:
        return max(self.text.rfind(mark, 0, position) for mark in "\r\n") + 1

    def indent(self, node: Node) -> str:
        return " " * (node.start - self.line_start(node.start))

    def entry_end(self, key: Node) -> int:
        """Just past the last line of a key's value, and any comments indented under the key."""
        last = len(self.text[: key.end].rstrip(" \t\r\n"))
        rest = rf"[^\r\n]*(?:{_BREAK}|\Z)"
        comments = rf"(?:(?:[ \t]*{_BREAK})*{self.indent(key)} +#{rest})*"
        return self.skip(rest + comments, last)

    def skip(self, pattern: str, position: int) -> int:
        found = re.compile(pattern).match(self.text, position)
        return found.end() if found else position

    def blank_line_before(self, position: int) -> int:
        """Where it starts; `position` if there is none."""
        end = len(self.text[:position].removesuffix("\n").removesuffix("\r"))
        start = self.line_start(end)
        return position if self.text[start:position].strip() else start

    def with_lines(self, before: str, lines: Iterable[str], after: str) -> str:
        added = self.newline.join(lines)
        if before and not before.endswith(("\r", "\n")):
            return before + self.newline + added
        return before + added + self.newline + after


def _check_new(source: Source, name: str, fields: Mapping[str, Any]) -> None:
    try:
        job_name(name)
    except BadValue as error:
        raise CannotProceed(f"The job name {_shown(name)} {error}") from None
    if name in source.jobs:
        where = f"{source.path}:{source.keys[name].line}"
        raise CannotProceed(f"There is a job `{name}` already ({where}). Remove or rename it.")
    for key, value in fields.items():
        if any(re.search(_NOT_CHARACTERS, text) for text in _texts(tree_of(value))):
            raise CannotProceed(f"The value of {_shown(key)} holds bytes that are not text.")


def _additions(source: Source, jobs: Jobs) -> Iterator[str]:
    text, root, node = source.text, source.root, source.node
    keys = sorted(source.keys.values(), key=lambda key: key.start)
    step = step_of(source)
    if root is None or node is None:
        margin = source.indent(min(root.keys.values(), key=_start)) if root and root.keys else ""
        lines = (line and margin + line for line in block({"jobs": jobs}, step))
        yield source.with_lines(text, lines, "")
        return
    jobs_key = root.keys["jobs"]
    if node.flow and (keys or root.flow or "#" in text[node.start : node.end]):
        at, comma = (keys[-1].end, ", ") if keys else (node.end - 1, "")
        yield f"{text[:at]}{comma}{inline(jobs)}{text[at:]}"
        return
    margin = source.indent(keys[-1]) if keys else source.indent(jobs_key) + step
    # A file with no final newline keeps none, which a `|` block would feel.
    added, one_line_each = (
        [line and margin + line for line in block(jobs, step, literals)]
        for literals in (True, False)
    )
    end = source.entry_end(keys[-1] if keys else jobs_key)
    before = text[:end]
    if node.flow:
        before = text[: node.start].rstrip(" \t") + text[node.end : end]
    spaced = len(keys) > 1 and re.search(
        rf"{_BREAK} *{_BREAK}", text[keys[-2].end - 2 : keys[-1].start]
    )
    for job in (added, one_line_each):
        yield source.with_lines(before, ["", *job] if spaced else job, text[end:])
    if keys:
        # The last job may end in a block that takes in whatever follows it.
        start = source.entry_end(keys[-2]) if len(keys) > 1 else source.line_start(keys[0].start)
        for at in (start, source.line_start(keys[-1].start)):
            yield source.with_lines(text[:at], added, text[at:])


def _removals(source: Source, key: Node) -> Iterator[str]:
    text, node = source.text, source.node
    assert source.root
    assert node
    if node.flow:
        after = source.skip(r"\s*,[ \t]*", key.end)
        before = text[: key.start]
        if after == key.end:
            yield re.sub(r",\s*\Z", "", before) + text[after:]
        yield before + text[after:]
        return
    start, end = source.line_start(key.start), source.entry_end(key)
    head = text[:start]
    if len(source.keys) == 1:
        colon = source.skip(r"[^:]*:(?:[ \t]+&\S+)?", source.root.keys["jobs"].start)
        head = f"{text[:colon]} {{}}{text[colon:start]}"
    following = source.skip(rf"(?:[ \t]*{_BREAK})*", end)
    is_last = key.start == max(map(_start, source.keys.values()))
    gap = start - source.blank_line_before(start) if is_last or following > end else 0
    # Each later form leaves a block above the job more nearly as it was.
    tight = head[: len(head) - gap]
    if not text[:end].endswith(("\r", "\n")):
        yield re.sub(_BREAK + r"\Z", "", tight)
    yield tight + text[end:]
    yield head + text[following:]


def step_of(source: Source) -> str:
    """One level of the file's indentation, as its jobs or else its other keys have it."""
    for parent in (source.node, source.root):
        if parent and isinstance(parent.value, dict) and not parent.flow:
            for name, child in parent.value.items():
                if child.keys and not child.flow and child.start > parent.keys[name].start:
                    inner = source.indent(next(iter(child.keys.values())))
                    if step := inner[len(source.indent(parent.keys[name])) :]:
                        return step
    return "  "


def _is_mapping(node: Node) -> bool:
    return isinstance(node.value, dict) or node.value == ""


def _start(node: Node) -> int:
    return node.start


def node_tree(node: Node) -> Tree:
    if isinstance(node.value, dict):
        return {name: node_tree(item) for name, item in node.value.items()}
    return list(map(node_tree, node.value)) if isinstance(node.value, list) else node.value or ""


def _texts(tree: Tree) -> Iterator[str]:
    if isinstance(tree, str):
        yield tree
    else:
        for item in (*tree, *tree.values()) if isinstance(tree, dict) else tree:
            yield from _texts(item)


def _shown(text: str) -> str:
    return f"`{escaped(short(text))}`"
