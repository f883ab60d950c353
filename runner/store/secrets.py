"""A job's secrets: those of the dotenv file behind `${NAME}`, and those written out in the job.

The file is read only when a value is needed, and never stored.
"""

import json
import re
from binascii import b2a_base64
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from problems import ProblemError
from runner.model.credentials import (
    is_path,
    is_setting,
    is_switch,
    is_word,
    names_credential,
    passed_as_credentials,
    spans_in_address,
    spans_in_command,
    spans_in_variable,
    variables_used_as_credentials,
)
from runner.model.job import SECRET_REFERENCE, Command, Job
from runner.model.text import printable

MASK = "[secret]"
_SEAL = r"\[secret [0-9a-f]{12}\]"
_WORD_BEGINS = r"(?:(?<![^\W_])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=-[pPa]))"
_STRUCTURE = {
    *("type", "subtype", "role", "id", "session_id", "tool_use_id", "parent_tool_use_id", "name"),
    *("model", "status", "stop_reason", "terminal_reason", "api_error", "error"),
}
"""The fields of an agent's events that code reads."""
_FREE_FORM = {"input", "tool_input", "tool_use_result", "structured_output"}


class SecretError(ProblemError):
    """The text names the secret or its file, never a value."""


class Secrets:
    def __init__(self, path: str | None, job: Job | None = None) -> None:
        self.path, self._job = path, job

    @staticmethod
    def of(job: Job) -> "Secrets":
        return Secrets(job.secrets, job)

    @cached_property
    def _values(self) -> dict[str, str]:
        if self.path is None:
            return {}
        from dotenv import dotenv_values

        try:
            with open(self.path, encoding="utf-8-sig") as stream:
                values = dotenv_values(stream=stream, interpolate=False)
        except OSError as error:
            raise SecretError(f"cannot read secrets from {self.path}: {error.strerror}") from None
        except UnicodeError:
            raise SecretError(f"{self.path} is not UTF-8 text", "save it as UTF-8") from None
        return {name: value for name, value in values.items() if value}

    def fill(self, template: str) -> str:
        def value(reference: re.Match[str]) -> str:
            name = reference[1]
            if name not in self._values:
                raise SecretError(f"{name} has no value in {self.path}", f"add a line {name}=...")
            return self._values[name]

        return re.sub(SECRET_REFERENCE, value, template)

    def redact(self, text: str) -> str:
        """For what people are shown. Nothing may work from the result."""
        return _masked(without_seals(text), self._all)

    def redact_certain(self, text: str) -> str:
        """Only the credentials that cannot be there by chance, so that the text stays of use."""
        return _masked(text, self._certain)

    def redact_event(self, value: Any, key: str = "") -> Any:
        """An agent's event, which code can read as before even if a password is `result`."""
        if key in _FREE_FORM:
            return redact_within(value, self.redact)
        if isinstance(value, dict):
            return {
                self.redact_certain(name): self.redact_event(item, name)
                for name, item in value.items()
            }
        if isinstance(value, list):
            return [self.redact_event(item, key) for item in value]
        if isinstance(value, str):
            is_structure = key in _STRUCTURE and " " not in value
            return self.redact_certain(value) if is_structure else self.redact(value)
        return value

    def redact_output(self, lines: str) -> str:
        masked = self.redact(lines)
        if masked == lines or '"session_id"' not in lines:
            return masked
        return "\n".join(map(self._redact_line, lines.split("\n")))

    def _redact_line(self, line: str) -> str:
        try:
            event = json.loads(line)
            if isinstance(event, dict) and {"type", "session_id"} <= event.keys():
                return json.dumps(self.redact_event(event), separators=(",", ":"))
        except (ValueError, RecursionError):
            pass
        return self.redact(line)

    def seal(self, text: str, limit: int | None = None) -> str:
        """For what a later run works from: stored without its secrets, until `unseal`."""
        if limit and len(text) > limit:
            # A secret that the cut divides would no longer be known for one.
            starts = (text.find(s, max(limit - len(s) + 1, 0)) for s in self._all.spellings)
            text = text[: min([limit, *(start for start in starts if start >= 0)])]
        return self._all.replace(text, _seal) if text else text

    def unseal(self, text: str) -> str:
        """A seal names a value by its hash, so no job can forge one for a secret that it lacks."""
        if "[secret " not in text:
            return text
        known = {_seal(spelling): spelling for spelling in self._all.spellings}
        return re.sub(_SEAL, lambda seal: known.get(seal[0], seal[0]), text)

    @cached_property
    def _all(self) -> "_Finder":
        return _Finder(self._hidden)

    @cached_property
    def _certain(self) -> "_Finder":
        return _Finder(v for v, is_sure in self._hidden.items() if is_sure and not is_word(v))

    @cached_property
    def _hidden(self) -> dict[str, bool]:
        """Each value to hide, and whether it is known to be a credential."""
        try:
            stored = self._values
        except SecretError:
            stored = {}
        job = self._job
        passed = password_variables(job) if job else set()
        used = set(_used_as_credentials(job, passed)) if job and stored else set()
        credentials = list(_written_out(job, passed)) if job else []
        hidden = {}
        for name, value in stored.items():
            credentials += _parts(value, spans_in_variable(name, value))
            if "://" in value:
                credentials += _parts(value, spans_in_address(value))
            if name in used and not is_path(value):
                credentials.append(value)
            elif not is_setting(name, value):
                hidden[value] = False
        return hidden | {value: True for value in credentials if not is_switch(value)}


def _parts(text: str, spans: Iterable[tuple[int, int]]) -> Iterator[str]:
    for start, end in spans:
        part = text[start:end]
        # As written, and as a shell or a URL's reader passes it on.
        yield from (part, unquote(part), re.sub(r"\\(.)", r"\1", part))


def _commands(job: Job) -> list[Command]:
    # Most quiet runs mask nothing, and need no table of keys.
    from runner.model.keys import job_commands

    return [*job_commands(job).values(), *job.allow]


def password_variables(job: Job) -> set[str]:
    """Those that a command hands to a program as a password."""
    return passed_as_credentials(_commands(job))


def _used_as_credentials(job: Job, passed: set[str]) -> Iterator[str]:
    """The names in the file whose values are passwords, whatever they are called there."""
    for variable, template in job.env.items():
        if variable in passed or names_credential(variable):
            yield from re.findall(SECRET_REFERENCE, template)
        yield from variables_used_as_credentials(re.sub(SECRET_REFERENCE, r"$\1", template))
    for url in (*job.notify, job.ping or "", job.chat or ""):
        yield from (n for n in re.findall(SECRET_REFERENCE, url) if not is_setting(n, "no word"))


def _written_out(job: Job, passed: set[str]) -> Iterator[str]:
    for name, value in job.env.items():
        yield from _parts(value, spans_in_variable(name, value, is_passed=name in passed))
    for command in _commands(job):
        words = (command,) if isinstance(command, str) else command
        for word, spans in zip(words, spans_in_command(command), strict=True):
            yield from _parts(word, spans)
    for url in filter(None, (*job.notify, job.ping, job.chat)):
        yield from _parts(url, spans_in_address(url))


class _Finder:
    """Output is masked a few lines at a time, and an agent's is JSON, sometimes within JSON."""

    def __init__(self, values: Iterable[str]) -> None:
        lines = {line.strip() for value in values for line in _telling_lines(value)} - {""}
        self._words = {line for line in lines if is_word(line)}
        lines |= {
            spelled
            for line in lines
            for raw in [line.encode(errors="replace")]
            for spelled in (quote(raw, ""), quote(raw), quote_plus(raw), *_encoded(raw))
        }
        for _ in range(2):
            lines |= {
                json.dumps(text, ensure_ascii=escaped)[1:-1]
                for text in lines
                for escaped in (True, False)
            }
        self.spellings = sorted(lines, key=len, reverse=True)

    def replace(self, text: str, by: Callable[[str], str]) -> str:
        """A password that is a word counts only where it stands alone."""
        present = [
            rf"{_WORD_BEGINS}{re.escape(each)}(?![^\W_])"
            if each in self._words
            else re.escape(each)
            for each in self.spellings
            if each in text
        ]
        if not present:
            return text
        pattern = "|".join([f"({re.escape(MASK)}|{_SEAL})", *present])
        return re.sub(pattern, lambda found: found[1] or by(found[0]), text)


def _encoded(raw: bytes) -> Iterator[str]:
    """As hex, and as base64 at any offset, since `curl -v` prints it behind a user's name."""
    spellings = [raw.hex(), raw.hex().upper()]
    for offset, shared in enumerate((0, 2, 3)):
        # The characters at each end depend on the neighbours too.
        whole = b2a_base64(bytes(offset) + raw).decode()
        core = whole[shared : (offset + len(raw)) * 4 // 3]
        spellings += [core, core.replace("+", "-").replace("/", "_")]
    return (spelling for spelling in spellings if len(spelling) >= 7 and len(raw) >= 6)


def _telling_lines(value: str) -> list[str]:
    """Of several lines, one that holds only a bracket says nothing."""
    lines = value.splitlines()
    return lines if len(lines) == 1 else [line for line in lines if len(line.strip()) >= 4]


def _masked(text: str, finder: _Finder) -> str:
    text = finder.replace(text, lambda _: MASK)
    if finder.spellings and "\x1b" in text:
        # A secret that colour codes divide would be whole again wherever the text is shown.
        plain = printable(text)
        if (masked := finder.replace(plain, lambda _: MASK)) != plain:
            return masked
    return text


def without_seals(text: str) -> str:
    return re.sub(_SEAL, MASK, text) if "[secret " in text else text


def _seal(spelling: str) -> str:
    from hashlib import blake2b

    return f"[secret {blake2b(spelling.encode(errors='replace'), digest_size=6).hexdigest()}]"


def redact_within(value: Any, redact: Callable[[str], str]) -> Any:
    """A JSON value with each of its strings masked. The names of its fields are for code."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, list):
        return [redact_within(item, redact) for item in value]
    if isinstance(value, dict):
        return {key: redact_within(item, redact) for key, item in value.items()}
    return value
