import sys
from pathlib import Path

import click

from reconciler.cli.options import file_option, json_option
from reconciler.config.document import decode
from reconciler.config.find import find_file
from reconciler.config.load import parse, read
from reconciler.config.problems import InvalidFile, LineProblem, Problems
from reconciler.config.schema import json_schema
from reconciler.config.written_secrets import secret_warnings
from reconciler.views.terminal import folded, say, say_json
from runner.model import counted


@click.command()
@file_option()
@json_option
def validate(file: Path | None, as_json: bool) -> None:
    """It needs no scheduler and looks at no other file, so it suits a commit hook."""
    path = find_file(file)
    try:
        data = read(path)
        config = parse(data, path)
    except InvalidFile as invalid:
        if not as_json:
            raise
        found = {"problems": _as_json(invalid.problems), "warnings": []}
        say_json({"file": str(path), "valid": False, "jobs": [], **found})
        sys.exit(2)
    warnings = secret_warnings(decode(data, Problems(path)))
    if as_json:
        jobs = [*config.jobs, *config.elsewhere]
        found = {"problems": [], "warnings": _as_json(warnings)}
        say_json({"file": str(path), "valid": True, "jobs": jobs, **found})
    else:
        for line, (cause, fix), _ in warnings:
            say(f"{path}:{line}: warning: {cause}", *folded("    ", fix))
        others = f", and {len(config.elsewhere):,} for other hosts" if config.elsewhere else ""
        say(f"{path} is valid: {counted(len(config.jobs), 'job')}{others}.")


@click.command()
def schema() -> None:
    """Point an editor at it for completion and hints."""
    say_json(json_schema())


def _as_json(problems: list[LineProblem]) -> list[dict[str, object]]:
    return [{"line": line, "message": cause, "fix": fix} for line, (cause, fix), _ in problems]
