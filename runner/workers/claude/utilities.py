"""What well-known programs do with their arguments. Pure."""

import re
from collections.abc import Iterator, Sequence

from runner.workers.scripts import script_positions

_WRAPPERS = ("timeout", "time", "nice", "nohup", "stdbuf", "command", "env", "xargs", "exec")
_OPEN_NO_FILE = {"cd", "pwd", "echo", "printf", "true", "false", ":", "sleep", "test"}
_OPEN_NO_FILE |= {"basename", "dirname", "seq", "tr"}
_FILTERS = {
    "cat": r"-n",
    "cut": r"-[cdf].*|[\d,-]+|[^\w.*?]",
    "date": r"-[uR]|-I\w*|\+.*",
    "head": r"-[nc]?\d*|\d+",
    "tail": r"-[nc]?\d*|\+?\d+",
    "sort": r"-[nruhfV]+|-k[\d,nr]+",
    "uniq": r"-[cdui]+",
    "wc": r"-[lwcm]+",
}
"""With these arguments alone, each reads nothing but its input."""
_PLAIN_GREP = r"-[ivEFcnwxoq]+|-[ABCm]\d+"
_GREPS = ("grep", "egrep", "fgrep", "rg", "ag", "git grep")
_SHOWING = {*_GREPS, "cat", "head", "tail", "wc", "sort", "uniq", "cut", "diff", "cmp", "comm"}
_SHOWING |= {"nl", "tac", "od", "xxd", "hexdump", "strings", "base64", "jq", "sed", "awk", "paste"}
_SHOWING |= {"column", "rev", "fold", "fmt", "pr", "more", "less", "get-content", "select-string"}
_COPYING = ("cp", "copy-item", "tar", "zip", "rsync")
_LISTING = {"ls", "find", "tree", "stat", "file", "du", "which", "realpath", "readlink", "date"}
_LISTING |= {"git status", "git diff", "git log", "git show", "git ls-files", "git rev-parse"}
_LISTING |= {"git blame", "get-childitem", "dir", "test-path", "get-date", "select-object"}
_ACTING = {
    "find": r"-(delete|exec|ok|fprint|fls).*",
    "sed": r"-\w*i.*|--in-place.*",
    "sort": r"-\w*o.*|--output.*",
}
MOVING = ("mv", "git mv", "move-item", "rename-item")
REMOVING = ("rm", "rmdir", "git rm", "remove-item")
PLACING = (*MOVING, "cp", "copy-item")
CREATING = ("touch", "mkdir", "tee")


def layers(words: Sequence[str]) -> Iterator[int]:
    """Where the command starts, and where it does once each `timeout 5` or the like is off."""
    start = 0
    while start < len(words):
        yield start
        if words[start] not in _WRAPPERS:
            return
        start += 1
        while start < len(words) and re.fullmatch(r"-.*|\w+=.*|[\d.]+[smhd]?", words[start]):
            start += 1


def scripts_run(words: Sequence[str]) -> Iterator[int]:
    """Where a script starts that an interpreter is given."""
    return (number for number, is_program in script_positions(words) if not is_program)


def program_of(words: Sequence[str]) -> str:
    name = words[0].rpartition("/")[2].lower().removesuffix(".exe")
    return " ".join([name, *words[1:2]]) if name == "git" else name


def operands(words: Sequence[str]) -> list[int]:
    """The positions of the arguments that may be files."""
    program = program_of(words)
    numbers = range(len(program.split()), len(words))
    end = words.index("--") if "--" in words else len(words)
    found = [number for number in numbers if number > end or not words[number].startswith("-")]
    if program not in _GREPS:
        return found
    valued = r"-[ABCmdgt]|--(include|exclude|exclude-dir|glob|type)"
    found = [number for number in found if not re.fullmatch(valued, words[number - 1])]
    has_pattern = _has(words, r"-[A-Za-z]*[ef].*|--(regexp|file)\b.*")
    return found if has_pattern else found[1:]


def opens_no_file(words: Sequence[str]) -> bool:
    """The glue of a shell line, such as `cd src &&`, `| head` and `|| true`."""
    program, *arguments = words
    if program == "grep":
        return sum(not re.fullmatch(_PLAIN_GREP, word) for word in arguments) == 1
    if program in _FILTERS:
        return all(re.fullmatch(_FILTERS[program], word) for word in arguments)
    return program in _OPEN_NO_FILE


def only_looks(words: Sequence[str]) -> bool:
    program = program_of(words)
    acts = program in _ACTING and _has(words, _ACTING[program])
    return program in _SHOWING | _LISTING and not acts


def reads_files(words: Sequence[str]) -> bool:
    return program_of(words) in (*_SHOWING, *_COPYING) or reads_folders(words)


def reads_folders(words: Sequence[str]) -> bool:
    program = program_of(words)
    if program in ("grep", "egrep", "fgrep"):
        return _has(words, r"-[A-Za-z]*[rRd].*|--(rec|der|dir).*")
    if program == "find":
        return _has(words, r"-(exec|ok).*")
    return program in (*_GREPS, *_COPYING, "diff") or (
        program == "git diff" and "--no-index" in words
    )


def _has(words: Sequence[str], option: str) -> bool:
    return any(re.fullmatch(option, word) for word in words[1:])
