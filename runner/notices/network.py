"""The program that talks to the network, apart from the runner so that it can be cut off.

It takes one JSON order on standard input. Its complaints never quote the URL or a library's
message, since either may hold a token.
"""

import errno
import io
import json
import logging
import os
import re
import ssl
import sys
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import urlopen

from runner.model.local_network import NO_ROUTE
from runner.model.notice import cut

PING_SECONDS = 10
TITLE_MARKUP = 30
SHORTEST_TEXT = 400
"""A status line and where the rest is. A service that takes less gets it in parts."""


def notify(url: str, title: str, text: str, word: str, whole: str) -> str | None:
    import apprise

    log = io.StringIO()
    # Why a connection failed is logged only at this level.
    logging.basicConfig(stream=log, level=logging.DEBUG)
    logging.getLogger().handlers[0].addFilter(_tells_of_failure)
    services = apprise.Apprise()
    if not services.add(url):
        return "not a URL that Apprise understands"
    for service in services:
        if not re.search(r"(?i)[?&]overflow=(split|attach)", url):
            # A service that refuses a long report would otherwise refuse it at every retry.
            text = _fitted(service, title, text, whole)
            # What a service's own markup makes too long after all comes in parts.
            service.overflow_mode = apprise.OverflowMode.SPLIT
    kinds = {"OK": apprise.NotifyType.SUCCESS, "FAIL": apprise.NotifyType.FAILURE}
    kind = kinds.get(word, apprise.NotifyType.WARNING)
    if services.notify(text, title, notify_type=kind, body_format=apprise.NotifyFormat.TEXT):
        return None
    if status := re.search(r"error=([45]\d\d)\b", log.getvalue()):
        return f"the service answered {status[1]}"
    if NO_ROUTE in log.getvalue():
        return f"the service could not be reached: {NO_ROUTE}"
    return "the service could not be reached, or refused the notice"


def _tells_of_failure(entry: logging.LogRecord) -> bool:
    """Other entries quote the notice, which may itself speak of an error."""
    return entry.levelno >= logging.WARNING or str(entry.msg).startswith("Socket Exception")


def _fitted(service: Any, title: str, text: str, whole: str) -> str:
    """In bytes, and with room for the title, since some services count so."""
    room = service.body_maxlen - len(title.encode()) - TITLE_MARKUP
    limit = len(text)
    if (most_lines := service.body_max_line_count) > 0:
        # The title may take a line too.
        text = text if text.count("\n") + 1 < most_lines else " ".join(text.split())
    while (size := len(cut(text, limit, whole).encode(errors="replace"))) > room:
        if limit <= SHORTEST_TEXT:
            break
        limit = max(min(limit - 1, limit * room // size), SHORTEST_TEXT)
    return cut(text, limit, whole)


def ping(url: str, signal: str) -> str | None:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        return "not an http or https URL"
    if signal:
        url = parts._replace(path=f"{parts.path.rstrip('/')}/{signal}").geturl()
    try:
        with urlopen(url, timeout=PING_SECONDS) as response:
            answer = response.read(100).decode(errors="replace").strip()
    except HTTPError as error:
        return f"the server answered {error.code}"
    except (OSError, HTTPException) as error:
        reason = error.reason if isinstance(error, URLError) else error
        if isinstance(reason, ssl.SSLCertVerificationError):
            return "the server's certificate is not trusted"
        has_no_route = isinstance(reason, OSError) and reason.errno == errno.EHOSTUNREACH
        return "the server could not be reached" + (f": {NO_ROUTE}" if has_no_route else "")
    # Hosted Healthchecks answers 200 to a ping that it has thrown away.
    if re.fullmatch(r"OK \([a-z ]+\)", answer):
        return f'the server answered "{answer}", and did not count it'
    return None


def trust_public_roots() -> None:
    """python.org's Python for macOS comes with none. The variable reaches Apprise's mail too."""
    if ssl.get_default_verify_paths().cafile is None:
        import certifi

        os.environ["SSL_CERT_FILE"] = certifi.where()


if __name__ == "__main__":
    order = json.loads(sys.stdin.buffer.read())
    trust_public_roots()
    try:
        sys.exit(ping(**order) if order.pop("kind") == "ping" else notify(**order))
    except Exception as crash:
        sys.exit(f"the URL could not be used ({type(crash).__name__})")
