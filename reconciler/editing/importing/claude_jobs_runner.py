"""A claude-jobs `run.sh`. It is what really runs, and its users are invited to edit it."""

import re
import shlex
from typing import NamedTuple

_SETTINGS = {
    "WORKDIR": "workdir",
    "CLAUDE_BIN": "claudeBin",
    "JITTER": "jitter",
    "PERMISSION_MODE": "permissionMode",
    "MODEL": "model",
    "PRECHECK": "precheck",
    "NOTIFY": "notify",
    "SUMMARY": "summary",
    "PATH": "path",
    "HOME": "home",
}
_BOOKKEEPING = "JOB_NAME|JOB_DIR|LOG|LOG_MAX_BYTES|DRY_RUN|SKIP_DELAY|PYTHONIOENCODING"
_ASSIGNMENT = re.compile(
    r"""(?m)^(export )?(\w+)=((?:'[^']*'|\\.|"[^"$`\\]*"|[\w@%+=:,./-])*)(?:[ \t]+#.*|[ \t]*)$"""
)
_OWN_VARIABLE = rf"\$({'|'.join(_SETTINGS)}|{_BOOKKEEPING}|LOG_SIZE|PROMPT_FILE|DELAY|arg)\b"
_GENERATED = re.compile(
    "|".join(
        (
            r"#|}$|(esac|done|fi|else)$|(set -|log|notify|exit|for arg)\b|--(dry-run|now)\)",
            rf'(if )?\[ (! )?(-[a-z] )?"{_OWN_VARIABLE}"',
            rf'(if ! /bin/sh -c|case|cat|mv -f|rm -f|cd|sleep) "{_OWN_VARIABLE}"',
            r'echo "\[dry-run\]|PROMPT_FILE="\$JOB_DIR/prompt.md"$|"\$CLAUDE_BIN" ',
            r"(LOG_SIZE|DELAY|STATUS|CLAUDE_JOB_MESSAGE|CLAUDE_ARGS)=",
        )
    )
)
_GENERATED_FLAGS = {"--permission-mode", "--verbose", "--output-format", "--model"}


class Runner(NamedTuple):
    settings: dict[str, str]
    """Under the names that `job.json` has for them."""
    variables: dict[str, str]
    edits: list[str]
    """The lines that are neither a setting nor of a kind that claude-jobs writes."""


def read_runner(script: str) -> Runner:
    runner = Runner({}, {}, [])

    def take(found: re.Match[str]) -> str:
        exported, name, value = found[1], found[2], "".join(shlex.split(found[3]))
        if name in _SETTINGS:
            runner.settings[_SETTINGS[name]] = value
        elif re.fullmatch(_BOOKKEEPING, name):
            pass
        elif exported:
            runner.variables[name] = value
        else:
            return found[0]
        return ""

    for line in filter(None, map(str.strip, _ASSIGNMENT.sub(take, script).split("\n"))):
        flags = re.findall(r"--[\w-]+", line) if "CLAUDE_ARGS" in line else ()
        if not _GENERATED.match(line) or not _GENERATED_FLAGS.issuperset(flags):
            runner.edits.append(line)
    return runner
