"""The commands that `allow` lets out of the sandbox.

Each runs from a script of ours, in the workdir, so that it means what the guard took it to mean.
"""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from runner.workers.claude.sandbox import way_out
from runner.workers.claude.shell import Part
from runner.workers.paths import located
from runner.workers.sandbox.bounds import Bounds, within
from runner.workers.sandbox.repository import as_variables, configuration
from runner.workers.scripts import script_positions

_RUNS_NOTHING_ELSE = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "safe.bareRepository": "explicit",
    "push.recurseSubmodules": "no",
    "fetch.recurseSubmodules": "no",
    "diff.ignoreSubmodules": "all",
}
"""Even the user's own hook may run a test that the agent wrote."""
_GIT_OPTIONS = (
    r"-[qvfnpt]+|--(quiet|verbose|force|force-with-lease|dry-run|prune|tags|no-tags|follow-tags"
    r"|heads|all|porcelain|progress|atomic|delete|no-verify|set-upstream|unshallow|depth=\d+)"
)
_TEXT_BLOCK = r"""(?s)"\$\(cat <<'(\w+)'\n(.*?)\n\1\n\s*\)\""""


def alone(line: str, parts: list[Part]) -> list[str] | None:
    """Its words, if the line is one command and nothing in it is left for the shell to work out."""
    tokens, rest, words = parts[0].tokens, line.encode(), []
    for token in reversed(tokens):
        written = rest[token.start : token.end].decode()
        if block := re.fullmatch(_TEXT_BLOCK, written):
            words.append(block[2])
        elif token.is_computed or token.is_pattern or written[:1] in "<>":
            return None
        else:
            words.append(token.text)
        rest = rest[: token.start] + rest[token.end :]
    is_bare = rest.replace(b"\\\n", b"").strip() in (b"", b"2>&1")
    return words[::-1] if is_bare else None


def objection(words: list[str], bounds: Bounds, environment: Mapping[str, str]) -> str | None:
    """Why these arguments would do more than the command was allowed for."""
    scripts = (
        words[n] for n, is_program in script_positions(words) if "/" in words[n] or not is_program
    )
    for script in scripts:
        # As it is written, since no mount can keep a link from being replaced.
        file = Path(
            os.path.normpath(bounds.workdir / re.sub("^~(?=/)", lambda _: str(bounds.home), script))
        )
        if within(file, bounds.writable) and not within(file, bounds.read_only):
            return f"{script} stays in the sandbox, as this job could have changed it."
    for word in words[1:]:
        for name in {word, word[2:] if word[:1] == "-" else "", *re.split("[=@]", word)} - {""}:
            path = located(name, bounds.workdir, bounds.home) if len(name) < 1000 else None
            if path and os.path.exists(path) and not bounds.shows(path):
                return f"{name} is hidden from this job."
    if os.path.basename(words[0]) != "git":
        return None
    usual = f"{_GIT_OPTIONS}|-[qvf]*u[qvf]*" if words[1] == "push" else _GIT_OPTIONS
    for word in words[2:]:
        if word.startswith("-") and not re.fullmatch(usual, word):
            return f"git may not leave the sandbox with {word}."
    remote = next((word for word in words[2:] if not word.startswith("-")), None)
    if remote and f"remote.{remote}.url" not in configuration(bounds.workdir, environment):
        return f"{remote} is not one of this repository's remotes."
    return None


def let_out(words: list[str], bounds: Bounds, environment: Mapping[str, str]) -> str:
    """The line that runs it with the user's full rights."""
    variables = as_variables(_RUNS_NOTHING_ELSE, environment)
    variables |= {"GIT_TERMINAL_PROMPT": "0", "PYTHONSAFEPATH": "1", "TMPDIR": str(bounds.own)}
    folders = environment["PATH"].split(os.pathsep)
    variables["PATH"] = os.pathsep.join(filter(os.path.isabs, folders))
    if (repository := bounds.repository) and Path(words[0]).name in ("git", "gh", "glab"):
        variables |= {"GIT_DIR": str(repository.folder), "GIT_COMMON_DIR": str(repository.shared)}
        variables |= {"GIT_WORK_TREE": str(repository.top)}
    if theirs := environment.get("GIT_CONFIG_GLOBAL"):
        variables["GIT_CONFIG_GLOBAL"] = theirs
    script = ["unset GIT_CONFIG_GLOBAL"]
    script += [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
    script += [f"cd {shlex.quote(str(bounds.workdir))} && exec {shlex.join(words)}", ""]
    ticket = os.urandom(8).hex()
    (bounds.own / f"leave-{ticket}").write_bytes(os.fsencode("\n".join(script)))
    (bounds.own / "leave").write_text('case $1 in *[!0-9a-f]*) exit 2; esac; . "$0-$1"\n')
    return f"{way_out(bounds)} {ticket}"
