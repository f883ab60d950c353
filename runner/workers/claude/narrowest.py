"""The fewest rights that let one command run again with other arguments, and their risk. Pure."""

import re
import shlex
from collections.abc import Sequence

from runner.model.refusal import Grant, GrantKey, Risk
from runner.workers.claude import utilities
from runner.workers.claude.fence import DELETING, DELETING_ON_WINDOWS
from runner.workers.claude.rules import SHELLS

_A_SHELL = r"(ba|z|da|k|fi|c|tc)?sh|pwsh|powershell|cmd"
_AN_INTERPRETER = r"python[\d.]*|py|node|deno|tsx|ruby|perl|php|rscript|lua|osascript"
_HAND_OVER = {"eval", "source", ".", "sudo", "su", "doas", "watch", "trap", "parallel", "iex"}
_HAND_OVER |= {"invoke-expression", "setsid", "flock", "chroot", "busybox", "script", "builtin"}
_SEEN_THROUGH = ("timeout", "time", "nice", "nohup", "stdbuf")
"""Claude Code matches its rules against the command that follows these."""
_BUILDING = {"npm", "pnpm", "yarn", "bun", "npx", "uv", "uvx", "poetry", "pip", "pip3", "pipx"}
_BUILDING |= {"make", "just", "cargo", "go", "mvn", "gradle", "dotnet", "bundle", "rake", "swift"}
_TESTING = {"pytest", "tox", "nox", "jest", "vitest", "mocha", "eslint", "rspec", "phpunit"}
_WITH_GROUPS = {"gh", "glab", "aws", "gcloud", "az"}
_WITH_VERBS = {*_BUILDING, *_WITH_GROUPS, "git", "docker", "podman", "kubectl", "systemctl"}
_GROUPS = {"run", "exec", "dlx", "pip", "tool", "compose", "stash", "remote", "worktree"}
_TAKES_A_VALUE = r"-[CcRf]|--(prefix|git-dir|work-tree|cwd|directory|project|repo|filter|with)"
_TAKE_CODE = {"awk", "gawk", "sed", "tar", "rsync", "rg", "sqlite3", "vim", "tmux"}
_TAKE_CODE |= {"ssh", "docker", "podman"}
_GIT_TAKES_CODE = {"-c", "config", "rebase", "bisect", "submodule", "filter-branch", "difftool"}
_GIT_DISCARDS = {"rm", "clean", "checkout", "restore", "reset", "switch", "drop", "clear"}
_FETCHING = ("curl", "wget")
_CHANGES_WHAT_RUNS = r"(?<!\S)(PATH|LD_\w+|DYLD_\w+|BASH_ENV|NODE_OPTIONS|GIT_SSH\w*)="
_SIMPLE = r"[\w@%+=:,./{}~-]+"


def grants_for(words: Sequence[str], settings: str, written: str) -> list[Grant] | None:
    """None if it would take a whole shell. `written` is the command with its own quotes."""
    starts = list(utilities.layers(words))
    first = next((start for start in starts if words[start] not in _SEEN_THROUGH), starts[-1])
    inner = words[starts[-1] :]
    if (length := _length(inner)) is None:
        return None
    named = words[first : starts[-1] + (length or len(inner))]
    if length and all(re.fullmatch(_SIMPLE, word) for word in named):
        item = " ".join(filter(None, (settings, *named)))
        # Alone, a word with a capital reads as a tool.
        item = f"{SHELLS[0]}({item} *)" if re.fullmatch(r"[A-Z][\w-]*", item) else item
    else:
        command = written if len(inner) > 1 or starts[-1] else shlex.join(named)
        if not can_be_spelled_out(command):
            return None
        item = f"{SHELLS[0]}({' '.join(filter(None, (settings, command)))})"
    grants = [Grant(GrantKey.ALLOW, item, risk_of_settings(settings) or _risk(inner))]
    # Deleting stays denied until an item starts with its command.
    way = next((way for way in (*DELETING, *DELETING_ON_WINDOWS) if _starts(inner, way)), None)
    if way and not _starts(item.split(), way):
        grants.append(Grant(GrantKey.ALLOW, way, Risk.DELETES))
    return grants


def can_be_spelled_out(command: str) -> bool:
    """As a rule that matches nothing else, and that the file's reader takes as it is."""
    is_balanced = re.fullmatch(r"[^()]*(\([^()]*\)[^()]*)*", command) is not None
    is_literal = not re.search(r"[*\\]|\$\{|\)[ ,]+\w+\(| #", command)
    return len(command) <= 200 and command.isprintable() and is_balanced and is_literal


def risk_of_settings(settings: str) -> Risk | None:
    return Risk.RUNS_ANYTHING if re.search(_CHANGES_WHAT_RUNS, settings) else None


def _length(words: Sequence[str]) -> int | None:
    """How many words say what the command is; 0 for these very words and no others."""
    name = _name(words)
    if list(words) == ["env"]:
        return 0
    if name in _HAND_OVER or len(list(utilities.layers([words[0], "x"]))) > 1:
        return None
    if re.fullmatch(f"{_A_SHELL}|{_AN_INTERPRETER}", name):
        return _of_interpreter(words, is_shell=re.fullmatch(_A_SHELL, name) is not None)
    if name in _FETCHING:
        return 0
    if name in _WITH_VERBS:
        return _with_verbs(words)
    is_known = utilities.only_looks(words) or utilities.opens_no_file(words) or is_writer(words)
    has_verb = len(words) > 1 and re.fullmatch(r"[a-z][a-z-]+", words[1])
    return 2 if has_verb and not is_known else 1


def _of_interpreter(words: Sequence[str], *, is_shell: bool) -> int | None:
    for number, word in enumerate(words[1:], 1):
        if is_shell and re.fullmatch(r"(?i)-[a-z]*[cs][a-z]*|-|/c", word):
            return None
        if word in ("-c", "-e", "-p", "-", "--version", "-V") or not word.startswith("-"):
            return number + 1
    return None if is_shell else len(words)


def _with_verbs(words: Sequence[str]) -> int | None:
    verbs = [
        number
        for number in range(1, len(words))
        if not words[number].startswith("-") and not re.fullmatch(_TAKES_A_VALUE, words[number - 1])
    ]
    if not verbs:
        return 0
    if words[verbs[0]] not in _GROUPS and _name(words) not in _WITH_GROUPS:
        return verbs[0] + 1
    if len(verbs) == 1:
        return 0
    if words[verbs[0]] not in ("run", "exec"):
        return verbs[1] + 1
    inner = _length(words[verbs[1] :])
    return inner and verbs[1] + inner


def is_writer(words: Sequence[str]) -> bool:
    """Whether it changes the files that it names."""
    program = utilities.program_of(words)
    writers = (*utilities.PLACING, *utilities.REMOVING, *utilities.CREATING)
    return program in writers or (program == "sed" and not utilities.only_looks(words))


def _risk(words: Sequence[str]) -> Risk | None:
    name, named = _name(words), words[: _length(words) or None]
    if named[-1] in ("--version", "-V"):
        return None
    if name == "git":
        if _GIT_TAKES_CODE & set(named):
            return Risk.RUNS_ANYTHING
        return Risk.DELETES if _GIT_DISCARDS & set(named) else None
    interprets = any(re.fullmatch(_AN_INTERPRETER, _name([word])) for word in named)
    if name in _TAKE_CODE or (interprets and (len(named) == 1 or named[-1].startswith("-"))):
        return Risk.RUNS_ANYTHING
    if name in (way.lower() for way in (*DELETING, *DELETING_ON_WINDOWS)):
        return Risk.DELETES
    return Risk.RUNS_ITS_CODE if interprets or name in _BUILDING | _TESTING else None


def _name(words: Sequence[str]) -> str:
    return utilities.program_of(words[:1])


def _starts(words: Sequence[str], way: str) -> bool:
    return list(words[: len(way.split())]) == way.split()
