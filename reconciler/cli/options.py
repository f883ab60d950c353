"""The options and arguments that several commands share."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def file_option(
    text: str = "The heartbeats.yaml to use.", *, short: bool = True
) -> Callable[[F], F]:
    """It may stand before the command's name too."""
    return click.option(
        *(["-f"] if short else []),
        "--file",
        type=click.Path(path_type=Path),
        callback=lambda ctx, _, value: value or ctx.find_root().obj,
        help=text,
    )


def applied_from(*, short: bool = True) -> Callable[[F], F]:
    return file_option("Look only among the jobs applied from this file.", short=short)


def json_option(function: F) -> F:
    return click.option("--json", "as_json", is_flag=True, help="Print JSON.")(function)


def yes_option(function: F) -> F:
    return click.option("-y", "--yes", is_flag=True, help="Do not ask.")(function)


def applied_names(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[str]:
    from reconciler.jobs.lookup import listings
    from runner.store import state_home

    with contextlib.suppress(Exception):
        return [name for name in listings(state_home()) if name.startswith(incomplete)]
    return []


def declared_names(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[str]:
    from reconciler.config.find import find_file
    from reconciler.config.load import load

    with contextlib.suppress(Exception):
        jobs = load(find_file(ctx.params.get("file"))).jobs
        return [name for name in jobs if name.startswith(incomplete)]
    return []


def plan_options(function: F) -> F:
    for option in (
        json_option,
        file_option(),
        click.option("-v", "--verbose", is_flag=True, help="Show each entry's native text."),
        click.option("--prune", is_flag=True, help="Also delete unmanaged heartbeat-* entries."),
    ):
        function = option(function)
    return function
