import contextlib
import threading
import webbrowser
from pathlib import Path

import click

from reconciler.cli.options import file_option
from reconciler.config.find import find_file
from reconciler.views.terminal import say
from runner.store import state_home


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@file_option("Show only this file and the jobs applied from it.")
def command(port: int, no_browser: bool, file: Path | None) -> None:
    """It serves this computer alone, until Ctrl+C. Jobs run whether or not it is open."""
    # Not at the top: shell completion loads this module too.
    from reconciler.ui.scope import in_turn
    from reconciler.ui.server import listen

    server, guard = listen(port, state_home(), file and find_file(file))
    with server, contextlib.suppress(KeyboardInterrupt):
        say(guard.address(), "Keep this address to yourself: it can change jobs. Ctrl+C stops.")
        if not no_browser:
            address = guard.address_for_one_visit()
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        server.serve_forever()
        # An apply or a save that is under way is not cut short.
        in_turn(server.server_close)()
