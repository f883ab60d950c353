import sys
from pathlib import Path

import click

from reconciler.cli.options import file_option, json_option
from reconciler.config.find import find_file
from reconciler.config.load import load
from reconciler.config.problems import InvalidFile
from reconciler.config.schema import json_schema
from reconciler.views.terminal import say, say_json
from runner.model import counted


@click.command()
@file_option()
@json_option
def validate(file: Path | None, as_json: bool) -> None:
    """It needs no scheduler and looks at no other file, so it suits a commit hook."""
    path = find_file(file)
    try:
        config = load(path)
    except InvalidFile as invalid:
        if not as_json:
            raise
        problems = [
            {"line": line, "message": cause, "fix": fix}
            for line, (cause, fix), _ in invalid.problems
        ]
        say_json({"file": str(path), "valid": False, "jobs": [], "problems": problems})
        sys.exit(2)
    if as_json:
        jobs = [*config.jobs, *config.elsewhere]
        say_json({"file": str(path), "valid": True, "jobs": jobs, "problems": []})
    else:
        others = f", and {len(config.elsewhere):,} for other hosts" if config.elsewhere else ""
        say(f"{path} is valid: {counted(len(config.jobs), 'job')}{others}.")


@click.command()
def schema() -> None:
    """Point an editor at it for completion and hints."""
    say_json(json_schema())
