"""Where Codex and its files are, and how it is given a setting."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from runner.model.applied import Applied
from runner.model.job import Job

API_KEY = "CODEX_API_KEY"
BASE_URL = "OPENAI_BASE_URL"
UPDATE_CODEX = "update it with `codex update`"

Value = bool | str | list[str] | dict[str, str]


def codex_program(applied: Applied) -> list[str]:
    """The CLI behind its `wrap`. A key that the wrap brought would silently outrank the login."""
    job = applied.job
    keyless = ("/usr/bin/env", "-u", API_KEY) if job.wrap and job.billing == "plan" else ()
    return [*job.wrap, *keyless, _place(applied)]


def installed_files(applied: Applied) -> Iterator[Path]:
    """Its sandbox starts each command through Codex itself, so these must be visible there."""
    if not os.path.isabs(place := _place(applied)):
        return
    program = Path(os.path.realpath(place))
    packages = [folder for folder in program.parents if folder.name == "node_modules"]
    if packages:
        # npm's `codex` is a script, and the program is in another package.
        yield from (packages[-1] / name for name in ("@openai", ".pnpm"))
    yield program
    yield from (program.parent.parent / name for name in ("codex-path", "codex-resources"))


def codex_home(environment: Mapping[str, str]) -> Path:
    home = Path(environment.get("USERPROFILE") or environment["HOME"])
    return Path(environment.get("CODEX_HOME") or home / ".codex")


def login_store(environment: Mapping[str, str]) -> dict[str, Value]:
    """The one setting of the user's that a run keeps, since it says where the login is."""
    import tomllib

    key = "cli_auth_credentials_store"
    with contextlib.suppress(OSError, ValueError, KeyError):
        text = (codex_home(environment) / "config.toml").read_text(encoding="utf-8")
        return {key: str(tomllib.loads(text)[key])}
    return {}


def as_options(settings: Mapping[str, Value]) -> list[str]:
    return [
        word for key, value in settings.items() for word in ("--config", f"{key}={_toml(value)}")
    ]


def sign_in_fix(job: Job) -> str:
    if job.billing == "api":
        return f"put a valid key in the `secrets` file, and pass it as {API_KEY} in `env`"
    return "run `codex login`"


def _place(applied: Applied) -> str:
    name = applied.job.codex or "codex"
    return applied.recorded.programs.get(name, name)


def _toml(value: Value) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
