import click
from click.shell_completion import get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """It completes commands, options and job names. In the shell's start-up file, put:

    \b
      eval "$(heartbeats completion bash)"    # or zsh
      heartbeats completion fish | source
    """
    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(
        completer(ctx.find_root().command, {}, "heartbeats", "_HEARTBEATS_COMPLETE").source()
    )
