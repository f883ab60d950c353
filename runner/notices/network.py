"""The program that talks to the network, apart from the runner so that it can be cut off.

It takes one JSON order on standard input. Its complaints never quote the URL or a library's
message, since either may hold a token.
"""

import io
import json
import logging
import re
import sys
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import urlopen

PING_SECONDS = 10


def notify(url: str, title: str, text: str, word: str) -> str | None:
    import apprise

    log = io.StringIO()
    logging.basicConfig(stream=log, level=logging.WARNING)
    services = apprise.Apprise()
    if not services.add(url):
        return "not a URL that Apprise understands"
    for service in services:
        # A service that refuses a long report would otherwise refuse it at every retry.
        if service.overflow_mode == apprise.OverflowMode.UPSTREAM:
            service.overflow_mode = apprise.OverflowMode.TRUNCATE
    kinds = {"OK": apprise.NotifyType.SUCCESS, "FAIL": apprise.NotifyType.FAILURE}
    kind = kinds.get(word, apprise.NotifyType.WARNING)
    if services.notify(text, title, notify_type=kind, body_format=apprise.NotifyFormat.TEXT):
        return None
    if status := re.search(r"error=([45]\d\d)\b", log.getvalue()):
        return f"the service answered {status[1]}"
    return "the service could not be reached, or refused the notice"


def ping(url: str, signal: str) -> str | None:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        return "not an http or https URL"
    if signal:
        url = parts._replace(path=f"{parts.path.rstrip('/')}/{signal}").geturl()
    try:
        urlopen(url, timeout=PING_SECONDS).close()
    except HTTPError as error:
        return f"the server answered {error.code}"
    except (OSError, HTTPException):
        return "the server could not be reached"
    return None


if __name__ == "__main__":
    order = json.loads(sys.stdin.buffer.read())
    try:
        sys.exit(ping(**order) if order.pop("kind") == "ping" else notify(**order))
    except Exception as crash:
        sys.exit(f"the URL could not be used ({type(crash).__name__})")
