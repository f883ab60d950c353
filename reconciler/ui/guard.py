"""Who may use the page. Whoever can edit the file and apply it can run anything as the user."""

import secrets

from flask import Response, redirect, render_template, request
from werkzeug.wrappers import Response as Answer

LOOPBACK = "127.0.0.1"
COOKIE = "heartbeats"
PUBLIC_SHEET = "/base.css"
"""For the page that refuses a visitor, who must not learn the path of the others."""
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    # With `no-referrer`, browsers would send our own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """The token in the printed address is traded for a cookie, and so leaves the address bar."""

    def __init__(self, port: int) -> None:
        self.root = f"/{secrets.token_hex(6)}"
        """Browsers send a cookie to every port of a host. Under a path that other local servers
        cannot guess, it is not sent to them."""
        self._port = "" if port == 80 else f":{port}"
        self._token, self._cookie = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        self._single_use: str | None = None

    def address(self, token: str | None = None) -> str:
        return f"http://{LOOPBACK}{self._port}/?token={token or self._token}"

    def address_for_one_visit(self) -> str:
        """For a browser's command line, which other users can read for as long as it runs."""
        self._single_use = secrets.token_urlsafe(24)
        return self.address(self._single_use)

    def check(self) -> Answer | None:
        """None lets the request through."""
        host, origin = request.headers.get("Host"), request.headers.get("Origin")
        if host not in (f"{LOOPBACK}{self._port}", f"localhost{self._port}"):
            return _refusal(
                f"This page is served only as {LOOPBACK} or localhost, on its own port."
            )
        if origin != f"http://{host}" and (origin or request.method not in ("GET", "HEAD")):
            return _refusal("This page takes requests only from itself.")
        if request.path == PUBLIC_SHEET:
            return None
        if request.path == "/" and "token" in request.args:
            if not self._redeem(request.args["token"]):
                return _refusal(
                    "This token has been used up, is incomplete, or is from an earlier start. "
                    "Open the whole address that `heartbeats ui` printed last."
                )
            answer = redirect(f"{self.root}/", 303)
            answer.set_cookie(COOKIE, self._cookie, path=self.root, httponly=True, samesite="Lax")
            return answer
        if not _matches(request.cookies.get(COOKIE, ""), self._cookie):
            return _refusal(
                "Open the address that `heartbeats ui` printed last, with its token. "
                "Each start has a new one."
            )
        return None

    def _redeem(self, token: str) -> bool:
        if self._single_use and _matches(token, self._single_use):
            self._single_use = None
            return True
        return _matches(token, self._token)


def with_headers(answer: Response) -> Response:
    answer.headers.update(HEADERS)
    return answer


def _matches(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _refusal(text: str) -> Response:
    return Response(render_template("refused.html", text=text, sheet=PUBLIC_SHEET), 403)
