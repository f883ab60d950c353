"""The file is meant for git, so an old entry's credentials are kept out of it, or pointed out."""

import os
import re
import shlex
from collections.abc import Mapping
from itertools import chain, count
from pathlib import Path
from typing import Any

from reconciler.words import listed
from runner.model import holds_token, is_harmless, passed_as_credentials, spans_in_command
from runner.model.keys import COMMAND_KEYS
from runner.store import SecretError, Secrets, make_folder, private

_CLOSED = r"""(?s)\A(?:\\.?|'[^']*'|"(?:\\.|[^"\\])*"|[^'"\\])*"""
"""The start of a line, up to a quote that is still open."""
_ACTED_ON = {"'": "'", '"': r'["$`\\]', "": r"[^\w@%+=:,./!#^-]"}


class Withheld:
    """The values that go to the secrets file instead, where one name has one value."""

    def __init__(self) -> None:
        self.file: str | None = None
        self.new: dict[str, str] = {}

    def references(self, job: str, variables: Mapping[str, str], file: str) -> dict[str, str]:
        """For each variable, the name that the secrets file will have its value under."""
        self.file, stored, names = file, Secrets(file), {}
        for variable, value in variables.items():
            own = f"{variable}_{job.upper().replace('-', '_')}"
            for name in chain((variable, own), (f"{own}_{number}" for number in count(2))):
                try:
                    held = stored.fill(f"${{{name}}}")
                except SecretError:
                    held = self.new.setdefault(name, value)
                if held == value:
                    names[variable] = name
                    break
        return names

    def save(self) -> None:
        if self.file and self.new:
            make_folder(Path(self.file).parent)
            lines = (f"{name}='{_escaped(value)}'\n" for name, value in self.new.items())
            with open(self.file, "ab", opener=private) as out:
                out.write(os.fsencode("\n# From `heartbeats import`\n" + "".join(lines)))


def with_credentials_as_variables(fields: Mapping[str, Any]) -> dict[str, Any]:
    """For a job on a system with `sh`. The variables then go to the secrets file like any other."""
    moved, variables = dict(fields), dict(fields.get("env", {}))
    for key in COMMAND_KEYS:
        command = fields.get(key) or ""
        if holds_token(command):
            line = command if isinstance(command, str) else shlex.join(command)
            if (without := _without_credentials(line, variables)) != line:
                moved[key] = without
    return moved | ({"env": variables} if variables else {})


def _without_credentials(line: str, variables: dict[str, str]) -> str:
    """One stays in the line where the shell would do more to it than pass it on."""
    for start, end in reversed(spans_in_command(line)[0]):
        before, value = line[:start], line[start:end]
        quote = re.sub(_CLOSED, "", before)[:1]
        if re.search(_ACTED_ON[quote], value) or re.search(r"`|\$\(|<<|\$'", before):
            continue
        name = next(n for number in count(1) if (n := f"CREDENTIAL_{number}") not in variables)
        variables[name] = value
        use = f"${{{name}}}" if quote == '"' else f'{quote}"${{{name}}}"{quote}'
        line = before + use + line[end:]
    return line


def doubtful_variables(fields: Mapping[str, Any]) -> dict[str, str]:
    variables = fields.get("env", {})
    passed = passed_as_credentials(fields[key] for key in COMMAND_KEYS if fields.get(key))
    return {n: v for n, v in variables.items() if not is_harmless(n, v, is_passed=n in passed)}


def _escaped(value: str) -> str:
    return re.sub(r"['\\]", r"\\\g<0>", value)


def credential_notes(fields: Mapping[str, Any], withheld: list[str], file: str) -> list[str]:
    notes = []
    if withheld:
        notes.append(
            f"In case of credentials, {listed(withheld, most=100)} will be kept in {file}, which "
            "`secrets` names, and not in the file."
        )
    for key in COMMAND_KEYS:
        if holds_token(fields.get(key) or ""):
            notes.append(f"`{key}` seems to hold a credential. Move it out before you commit.")
    return notes
