"""The web application, and the loopback server that carries it."""

import mimetypes
import socket
from pathlib import Path

from flask import Flask, Response, current_app, render_template, request
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException, NotFound, RequestEntityTooLarge
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from reconciler.config.document import MAX_BYTES
from reconciler.errors import CannotProceed, explanation
from reconciler.ui import actions, changes, editor, jobs, markup, overview, plan, runs
from reconciler.ui.guard import LOOPBACK, PUBLIC_SHEET, Guard, with_headers
from reconciler.ui.scope import Scope

LARGEST_FORM = 6 * MAX_BYTES
"""The editor sends two texts, and a form can spell a byte in three."""


class _Unlogged(WSGIRequestHandler):
    def log(self, type: str, message: str, *args: object) -> None:
        """A line for each refresh would bury the address."""


def listen(port: int, home: Path, file: Path | None) -> tuple[BaseWSGIServer, Guard]:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise CannotProceed(
            f"Cannot listen on port {port}: {error.strerror}. "
            "Name another with --port, or leave that out."
        ) from None
    with listener:
        port = listener.getsockname()[1]
        guard = Guard(port)
        app = create_app(Scope(home, file), guard)
        server = make_server(
            LOOPBACK, port, app, threaded=True, request_handler=_Unlogged, fd=listener.fileno()
        )
    return server, guard


def create_app(scope: Scope, guard: Guard) -> Flask:
    # On Windows these come from the registry, where `.js` is often plain text.
    for suffix, kind in (
        (".js", "text/javascript"),
        (".css", "text/css"),
        (".svg", "image/svg+xml"),
    ):
        mimetypes.add_type(kind, suffix)
    app = Flask("reconciler.ui", static_url_path=f"{guard.root}/static")
    app.config.update(
        SCOPE=scope, DEBUG=False, MAX_CONTENT_LENGTH=LARGEST_FORM, MAX_FORM_MEMORY_SIZE=LARGEST_FORM
    )
    app.jinja_options = {
        "undefined": StrictUndefined,
        "finalize": markup.harmless,
        "trim_blocks": True,
        "lstrip_blocks": True,
    }
    app.jinja_env.globals["root"] = guard.root
    app.jinja_env.filters.update(markup.FILTERS)
    app.before_request(guard.check)
    app.after_request(with_headers)
    app.register_error_handler(Exception, _explain)
    for part in (overview, jobs, runs, changes, actions, editor, plan):
        app.register_blueprint(part.pages, url_prefix=guard.root)
    app.add_url_rule(PUBLIC_SHEET, "sheet", lambda: app.send_static_file("base.css"))
    # Now, since a mistake in one should end the command and no visitor should wait for them.
    for name in app.jinja_env.list_templates():
        app.jinja_env.get_template(name)
    return app


def _explain(error: Exception) -> Response:
    """A script asks for text, and a person gets a page."""
    code = error.code if isinstance(error, HTTPException) else 409
    match error:
        case NotFound():
            text = "This address was not found. Check it, or start from the jobs."
        case RequestEntityTooLarge():
            text = f"The text is too long. A file may have {MAX_BYTES // 2**10:,} KiB."
        case HTTPException():
            text = f"{error.description} Reload the page that you came from."
        case _ if known := explanation(error):
            text = known
        case _:
            current_app.logger.error("A fault in heartbeats", exc_info=error)
            text, code = "This is a fault in heartbeats. `heartbeats ui` printed the details.", 500
    if request.accept_mimetypes.best == "text/plain":
        return Response(text, code, mimetype="text/plain")
    return Response(render_template("problem.html", text=text), code)
