"""Names of jobs, hosts, variables and permission rules."""

import re

from reconciler.config.problems import BadValue, closest
from reconciler.config.values.simple import tidy
from runner.model import WATCHDOG

MAX_NAME = 64
NAME = r"[a-z0-9][a-z0-9-]*"
VARIABLE = r"[A-Za-z_][A-Za-z0-9_]*"
SYSTEMS = ("linux", "macos", "windows")
_NEAR_SYSTEMS = {
    **dict.fromkeys(("mac", "darwin", "osx", "macosx", "mac-os", "mac os", "os x"), "macos"),
    **dict.fromkeys(("win", "win32", "win64", "window"), "windows"),
}


def job_name(text: str) -> str:
    if len(text) > MAX_NAME:
        raise BadValue(f"is longer than {MAX_NAME} characters", "Shorten it.")
    if not re.fullmatch(NAME, text):
        guess = "-".join(re.findall("[a-z0-9]+", text.lower())) or "my-job"
        reason = "may hold only lower-case letters, digits and dashes, and not start with a dash"
        raise BadValue(reason, f"Name it `{guess}`.")
    if text == WATCHDOG or re.fullmatch("con|prn|aux|nul|(com|lpt)[0-9]", text):
        owner = "heartbeats" if text == WATCHDOG else "Windows"
        raise BadValue(f"is reserved by {owner}", f"Name it `{text}-job`.")
    return text


def host(text: str) -> str:
    """A host or a system, in lower case."""
    name = tidy(text)
    if system := _NEAR_SYSTEMS.get(name):
        fix = f"Write `{system}`. For a host of that name, add `.local`."
        raise BadValue("is not the name of a system", fix)
    if not re.fullmatch(r"\w[\w.-]*", name):
        fix = "Write what `hostname` prints, or `macos`, `windows` or `linux`."
        raise BadValue("is not the name of a host or a system", fix)
    return name


def variable(text: str) -> str:
    if not re.fullmatch(VARIABLE, text):
        fix = "Write `NAME: value`, with letters, digits and underscores in the name."
        raise BadValue("is not the name of a variable", fix)
    # Windows ignores the case of variables.
    if text.upper() == "PATH":
        raise BadValue("cannot be set in `env`", "Use the job's `path` key.")
    if text.upper().startswith("HEARTBEAT_"):
        raise BadValue("is reserved: each run sets the HEARTBEAT_ variables", "Rename it.")
    return text


_WELL_KNOWN_TOOLS = (
    *("Bash", "PowerShell", "Read", "Edit", "Write", "Glob", "Grep", "Agent", "Skill", "Task"),
    *("WebFetch", "WebSearch", "NotebookEdit", "NotebookRead", "TodoWrite", "ToolSearch"),
)
_IGNORED_RULES = {
    r"WebFetch\((?!domain:)": "WebFetch(domain:example.com)",
    r"mcp__[\w.-]+\(": "mcp__server__tool",
    r"(Bash\(|PowerShell\(|[a-z])[^()]*:\* ": "git * push",
}


def rule(text: str) -> str:
    """A command's first words, a tool, or a rule in Claude Code's own syntax."""
    depth = 0
    for bracket in re.findall("[()]", text):
        depth += 1 if bracket == "(" else -1
        if depth < 0:
            break
    if depth:
        fix = "Write it like `Bash(git log *)`. Inside `[...]`, quote a rule that has a comma."
        raise BadValue("has unbalanced parentheses", fix)
    if re.match(r"[\w-]+\(", text) and not re.fullmatch(r"[\w-]+\((?!.*\)[ ,]+\w+\().+\)", text):
        raise BadValue("is not one rule", "Write each like `Bash(git log *)`, in a list.")
    if tool := _misspelt_tool(text.partition("(")[0]):
        fix = f"Did you mean `{tool}`? For a program of that name, write `Bash({text} *)`."
        raise BadValue("is not a tool", fix)
    for ignored, example in _IGNORED_RULES.items():
        if re.match(ignored, text):
            raise BadValue("is a rule that Claude Code would ignore", f"Write it like `{example}`.")
    return text


def _misspelt_tool(word: str) -> str | None:
    """A slip in `deny` would refuse nothing. `grep` and `read` are commands, and so are let be."""
    could_be_a_tool = re.fullmatch("[A-Z][A-Za-z]+|web(fetch|search)", word)
    if not could_be_a_tool or word in _WELL_KNOWN_TOOLS:
        return None
    return closest(word, _WELL_KNOWN_TOOLS, likeness=0.8)
