"""A real `heartbeats ui`, and the system's browsers to look at it."""

import contextlib
import http.client
import os
import shutil
import signal
import tempfile
from datetime import datetime, timedelta
from urllib.parse import urlsplit

from playwright.sync_api import sync_playwright

from tests.testbed.needs import require

MARKUP = """<img src=x onerror="document.title='run'"></textarea><b id=planted>{{7*7}}</b>"""
"""Must arrive on the page letter for letter."""


@contextlib.contextmanager
def launched(name="chromium"):
    """Playwright's own Firefox is a patched one. `moz-firefox` drives the real one."""
    program = shutil.which({"chromium": "chromium", "firefox": "firefox-esr"}[name])
    require(program, f"needs {name}")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as home:
        browser = getattr(playwright, name).launch(
            executable_path=program,
            channel="moz-firefox" if name == "firefox" else None,
            env={"HOME": home, "PATH": os.defpath, "LANG": "C.UTF-8"},
        )
        yield browser
        browser.close()


@contextlib.contextmanager
def watched_page(browser, served):
    """Fails if a script throws, the policy is broken or anything but this computer is asked."""
    context, faults = browser.new_context(base_url=served.origin + served.root), []
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda said: is_breach(said.text) and faults.append(said.text))
    page.on("request", lambda sent: is_local(sent.url) or faults.append(sent.url))
    page.goto(served.address)
    try:
        yield page
    finally:
        context.close()
    assert faults == []


def is_breach(message):
    return "Content Security" in message.replace("-", " ")


def is_local(url):
    return url.startswith("http://127.0.0.1:")


class Served:
    def __init__(self, user, *options, **how):
        # A shell starts a background command, such as these tests, with Ctrl+C ignored.
        how["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        self.process = user.start("ui", *options or ["--no-browser"], **how)
        self.address = self.process.stdout.readline().strip()
        assert self.address, self.process.stderr.read()
        self.port, self.token = urlsplit(self.address).port, self.address.partition("=")[2]
        self.origin = f"http://127.0.0.1:{self.port}"
        entry = self.ask(f"/?token={self.token}")
        self.root, self.cookie = (
            entry.headers["Location"],
            entry.headers["Set-Cookie"].split(";")[0],
        )

    def ask(self, path, method="GET", body=None, **headers):
        """One request with no header but those given."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            headers["Content-Type"] = "application/x-www-form-urlencoded"
            connection.request(method, path, body, headers)
            answer = connection.getresponse()
            answer.text = answer.read().decode()
            return answer

    def get(self, path=""):
        return self.ask(self.root + path, Cookie=self.cookie)

    def run(self, name):
        """Starts a run, and does not wait for its end."""
        own = {"Cookie": self.cookie, "Origin": self.origin}
        assert self.ask(f"{self.root}jobs/{name}/run", "POST", **own).status == 200

    def stop(self):
        """What it printed as errors."""
        if self.process.returncode is not None:
            return ""
        self.process.send_signal(signal.SIGTERM)
        return self.process.communicate()[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        assert self.stop() == ""


def daily(command="echo done", **keys):
    """A job whose slots are half a day away, so that it is never late during a test."""
    return {"at": f"{datetime.now() + timedelta(hours=12):%H:%M}", "command": command, **keys}


def waiting_job(user):
    """A job that prints `first`, and ends once the returned file exists."""
    script = "echo first; until [ -e go ]; do sleep 0.05; done; echo second"
    return daily(script, timeout="2m"), user.work / "go"


def row(page, name):
    return page.locator(f'[id="job:{name}"]')


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


@contextlib.contextmanager
def in_no_time(page):
    """The page's clock stands, so that a busy computer makes no double click a slow one."""
    page.evaluate("() => { const now = performance.now(); performance.now = () => now; }")
    yield
    page.evaluate("delete performance.now")
