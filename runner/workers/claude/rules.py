"""The file's `allow` and `deny` items, and paths, as Claude Code's permission rules. Pure."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from fnmatch import fnmatchcase
from os.path import commonprefix
from pathlib import PurePath, PureWindowsPath

SHELLS = ("Bash", "PowerShell")
FILE_TOOLS = ("Read", "Edit", "Write", "Glob", "Grep")
_ONE_WORD_TOOLS = {*SHELLS, *FILE_TOOLS, "Agent", "Monitor", "Skill", "Task"}
_RULE = r"(?s)([A-Z]\w*|mcp__[\w*.-]+)(?:\((.*)\))?"
_LIKENESSES: tuple[Callable[[PurePath], Hashable], ...] = (
    lambda path: (path.parent, path.name[:3], path.suffix),
    lambda path: (path.parent.parent, len(path.parts), path.name),
    lambda path: (path.parent, path.name[:1], path.suffix),
    lambda path: (path.parent, path.suffix),
    lambda path: (path.parent.parent, len(path.parts), path.suffix),
    lambda path: (len(path.parts), path.suffix),
    lambda path: len(path.parts),
)
"""Narrowest first. Paths that are alike have the same depth."""


def tool_of(item: str) -> str | None:
    """The tool that an item names, or None if it is a command such as `git log` or `Rscript`."""
    match = re.fullmatch(_RULE, item)
    if match is None:
        return None
    name = match[1]
    several_words = re.fullmatch(r"(?:[A-Z][a-z]+){2,}", name)
    is_tool = match[2] or several_words or name in _ONE_WORD_TOOLS or name.startswith("mcp__")
    return name if is_tool else None


def command_of(item: str) -> str | None:
    """The shell command that an item is about; `*` for a whole shell."""
    tool = tool_of(item)
    if tool is None:
        return item
    return item[len(tool) + 1 : -1] or "*" if tool in SHELLS else None


def connector_of(item: str) -> str | None:
    """The one connector that an item names."""
    match = re.fullmatch(r"mcp__([\w.-]+?)(__.*)?", item)
    return match[1] if match else None


def as_flag(rule: str) -> str:
    """In a flag the first `)` ends a rule, so inner brackets become wildcards."""
    tool, _, inside = rule.partition("(")
    wildcard = "*" if tool in SHELLS else "?"
    return f"{tool}({re.sub('[()]', wildcard, inside[:-1])})" if inside else rule


def rules_for(items: Iterable[str], shells: Iterable[str]) -> list[str]:
    """A rule about one shell holds for the other too."""
    rules = []
    for item in items:
        tool = tool_of(item)
        if tool is None:
            forms = [item] if item.endswith("*") else [item, f"{item} *"]
            rules += [f"{shell}({form})" for shell in shells for form in forms]
        elif tool in SHELLS:
            rules += [shell + item[len(tool) :] for shell in shells]
        else:
            # Claude Code ignores `Write(path)`; `Edit(path)` covers both tools.
            rules.append(re.sub(r"^Write\(", "Edit(", item))
    return rules


def rule_path(path: PurePath) -> str:
    """An absolute path as rules spell it: two slashes, and `C:\\x` as `//c/x`."""
    text = path.as_posix()
    if isinstance(path, PureWindowsPath) and path.drive.endswith(":"):
        text = f"/{text[0].lower()}{text[2:]}"
    return "/" + re.sub(r"[\[\]\\]", r"\\\g<0>", text).rstrip("/")


def path_rules(tool: str, paths: Iterable[PurePath]) -> list[str]:
    """Each path, and all that is in it."""
    return [f"{tool}({rule_path(path)}{inside})" for path in paths for inside in ("", "/**")]


def covering(paths: Iterable[PurePath], most: int, spared: Sequence[PurePath]) -> list[PurePath]:
    """The paths, widened only as far as `most` demands, and never over one that is `spared`.

    A command line has a limit.
    """
    patterns = set(paths)
    for likeness in _LIKENESSES:
        groups = defaultdict(list)
        for path in sorted(patterns):
            groups[likeness(path)].append(path)
        for group in sorted(groups.values(), key=len, reverse=True):
            if len(patterns) <= most:
                return sorted(patterns)
            pattern = PurePath(*map(_part_for, zip(*(path.parts for path in group), strict=True)))
            if not any(_covers(pattern, path) for path in spared):
                patterns.difference_update(group)
                patterns.add(pattern)
    return sorted(patterns)


def _part_for(names: Sequence[str]) -> str:
    if len(set(names)) == 1:
        return names[0]
    start = commonprefix(names)  # noqa: RUF071
    end = commonprefix([name[len(start) :][::-1] for name in names])[::-1]  # noqa: RUF071
    return f"{start.rstrip('*')}*{end.lstrip('*')}"


def _covers(pattern: PurePath, path: PurePath) -> bool:
    """Without regard to case, as on the file systems that have none."""
    parts = zip(path.parts, pattern.parts, strict=False)
    return len(path.parts) >= len(pattern.parts) and all(
        fnmatchcase(name.lower(), part.lower().replace("[", "[[]")) for name, part in parts
    )
