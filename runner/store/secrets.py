"""The dotenv file behind `${NAME}`. It is read only when a value is needed, and never stored."""

import json
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any
from urllib.parse import quote

from problems import ProblemError
from runner.model.job import SECRET_REFERENCE
from runner.model.text import printable

MASK = "[secret]"
SHORTEST_MASKED = 4
"""Masking `1` or `on` would garble every line and hide nothing."""
_JSON_WORDS = {"true", "false", "null"}


class SecretError(ProblemError):
    """The text names the secret or its file, never a value."""


class Secrets:
    def __init__(self, path: str | None) -> None:
        self.path = path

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

    @cached_property
    def _spellings(self) -> list[str]:
        """Output is masked a few lines at a time, and an agent's is JSON, sometimes within JSON."""
        try:
            spellings = {line for value in self._values.values() for line in value.splitlines()}
        except SecretError:
            return []
        spellings = {line for line in map(str.strip, spellings) if len(line) >= SHORTEST_MASKED}
        spellings -= _JSON_WORDS
        spellings |= {quote(line, safe) for line in spellings for safe in ("", "/")}
        for _ in range(2):
            spellings |= {
                json.dumps(text, ensure_ascii=escaped)[1:-1]
                for text in spellings
                for escaped in (True, False)
            }
        return sorted(spellings, key=len, reverse=True)

    def redact(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, MASK)
        if self._spellings and "\x1b" in text:
            # A secret that colour codes divide would be whole again wherever the text is shown.
            plain = printable(text)
            if any(spelling in plain for spelling in self._spellings):
                return self.redact(plain)
        return text


def redact_within(value: Any, redact: Callable[[str], str]) -> Any:
    """A JSON value with each of its strings masked."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, list):
        return [redact_within(item, redact) for item in value]
    if isinstance(value, dict):
        return {redact(key): redact_within(item, redact) for key, item in value.items()}
    return value
