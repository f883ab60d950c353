"""The `heartbeats` command. A subcommand's module is imported only when that command runs."""

import io
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from reconciler.errors import CannotProceed

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

SECTIONS = {
    "Write the file": {
        "init": "Write a starter heartbeats.yaml.",
        "add": "Add a job to the file.",
        "remove": "Take a job out of the file.",
        "allow": "Edit the file to allow what a job's last run was refused.",
        "import": "Turn claude-jobs' jobs and hand-made entries into jobs.",
        "validate": "Check the file.",
        "next": "List a job's coming slots.",
        "schema": "Print the file's JSON Schema.",
    },
    "Change the scheduler": {
        "plan": "Show how the scheduler differs from the file.",
        "apply": "Show the plan, ask, and carry it out.",
        "destroy": "Remove all of this file's entries.",
        "render": "Write any scheduler's native files to a folder.",
    },
    "See and steer jobs": {
        "status": "Show how each job stands.",
        "report": "Sum up what the jobs did, changed, missed and cost.",
        "run": "Run a job now and print its status line.",
        "runs": "List a job's runs, or show one.",
        "logs": "Show what a run did.",
        "answer": "Answer a job's question, or approve its run.",
        "diff": "Show what a run changed in your files.",
        "undo": "Take a run's changes back.",
        "pause": "Hold jobs until `resume`.",
        "resume": "Release held jobs.",
        "stop": "End a job's current run.",
        "ui": "Open the jobs in the browser.",
    },
    "Set up and check": {
        "doctor": "Find what would make a job fail.",
        "selftest": "Prove the whole path, from scheduler to status line.",
        "skill": "Teach Claude Code and Codex this tool.",
        "start": "Be the scheduler, on a machine that has none.",
        "completion": "Print a shell's completion script.",
    },
}
SUMMARIES = {name: text for section in SECTIONS.values() for name, text in section.items()}
_MODULES = {
    "import": "import_",
    "add": "edit",
    "remove": "edit",
    "schema": "validate",
    "pause": "holds",
    "resume": "holds",
}


@cache
def _load(name: str) -> click.Command:
    """A module with one command calls it `command`; one with several names each."""
    import inspect

    module = import_module(f"reconciler.cli.{_MODULES.get(name, name)}")
    command: click.Command = getattr(module, "command", None) or getattr(module, name)
    command.name = name
    command.help = f"{SUMMARIES[name]}\n\n{inspect.cleandoc(command.help or '')}"
    return command


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in SUMMARIES else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] == "help":
            if args[1:]:
                return self.resolve_command(ctx, [*args[1:], "--help"])
            click.echo(ctx.get_help())
            ctx.exit()
        if args[0] not in SUMMARIES and not args[0].startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            near = (
                ["status"] if args[0] in ("list", "ls") else get_close_matches(args[0], SUMMARIES)
            )
            ctx.fail(f"No such command {args[0]!r}." + (f" Try `{near[0]}`." if near else ""))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(10), text) for name, text in commands.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        names = [name for name in SUMMARIES if name.startswith(incomplete)]
        options = click.Command.shell_complete(self, ctx, incomplete)
        return [*(CompletionItem(name, help=SUMMARIES[name]) for name in names), *options]

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except Exception as error:
            from reconciler.errors import explanation
            from reconciler.views.terminal import say_error

            if (text := explanation(error)) is None:
                raise
            say_error(text)
            raise click.exceptions.Exit(2) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("-f", "--file", type=click.Path(path_type=Path), help="The heartbeats.yaml to use.")
@click.version_option(package_name="heartbeats", message="%(package)s %(version)s")
@click.pass_context
def heartbeats(ctx: click.Context, file: Path | None) -> None:
    """Scheduled agent jobs from one file: plan, apply, and a status line you can trust."""
    if file and ctx.invoked_subcommand in ("schema", "skill", "start", "completion"):
        raise CannotProceed(f"`{ctx.invoked_subcommand}` does not use a file; leave out -f.")
    ctx.obj = file


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    heartbeats(prog_name="heartbeats", windows_expand_args=False)
