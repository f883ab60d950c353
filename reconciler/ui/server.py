"""The web application, and the loopback server that carries it."""

import mimetypes
import socket
from pathlib import Path

from flask import Flask, Response, render_template, request
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from reconciler.config.document import MAX_BYTES
from reconciler.errors import CannotProceed, explanation
from reconciler.ui import actions, editor, jobs, markup, plan
from reconciler.ui.guard import LOOPBACK, Guard, with_headers
from reconciler.ui.scope import Scope

LARGEST_FORM = 6 * MAX_BYTES
"""A form spells a line break in six bytes."""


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
    for part in (jobs, actions, editor, plan):
        app.register_blueprint(part.pages, url_prefix=guard.root)
    return app


def _explain(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        text, code = error.description, error.code
    else:
        text, code = explanation(error), 409
    if text is None:
        raise error
    if request.blueprint == actions.pages.name:
        return Response(text, code, mimetype="text/plain")
    return Response(render_template("problem.html", text=text), code)
