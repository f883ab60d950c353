"""Who gets in, what the command prints, and what is shipped."""

import shutil
import signal
import socket
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from tests.testbed.needs import PROJECT, require
from tests.testbed.user import eventually
from tests.ui.served import Served, daily

READS = ("", "jobs/a", "jobs/a/runs/latest", "file", "plan", "static/page.js", "no-such-page")
WRITES = (
    *(f"jobs/a/{do}" for do in ("run", "runs/1234/stop", "pause", "resume")),
    "file",
    "file/check",
    "file/starter",
    "plan",
)


def test_nothing_is_shown_or_done_without_the_token(user, served):
    user.apply({"a": daily()})
    for cookie in ("", "heartbeats=wrong", f"heartbeats={served.token}", "heartbeats=\xe9"):
        for method, paths in (("GET", READS), ("POST", WRITES)):
            for path in paths:
                answer = served.ask(served.root + path, method, Cookie=cookie, Origin=served.origin)
                assert answer.status == 403, path
    for path in ("/", "/?token=", "/?token=wrong", "/?token=%C3%A9"):
        answer = served.ask(path)
        assert (answer.status, answer.headers["Set-Cookie"]) == (403, None)
        assert "heartbeats ui" in answer.text
        assert served.root not in answer.text
    assert user.status("a")["state"] == "NEW"


def test_a_foreign_host_is_refused_even_with_the_token(served):
    for host in (
        f"example.test:{served.port}",
        f"127.0.0.1.example.test:{served.port}",
        "localhost",
    ):
        assert served.ask(f"/?token={served.token}", Host=host).status == 403
        assert served.ask(served.root, Host=host, Cookie=served.cookie).status == 403
    own = served.ask(served.root, Host=f"localhost:{served.port}", Cookie=served.cookie)
    assert own.status == 200


def test_an_action_needs_the_pages_own_origin(user, served):
    user.apply({"a": daily()})
    pause = f"{served.root}jobs/a/pause"
    for origin in ("http://example.test", "null", "http://127.0.0.1:1", f"{served.origin}0"):
        assert served.ask(pause, "POST", Cookie=served.cookie, Origin=origin).status == 403
        assert served.ask(served.root, Cookie=served.cookie, Origin=origin).status == 403
    assert served.ask(pause, "POST", Cookie=served.cookie).status == 403
    assert served.get("jobs/a/pause").status == 405
    assert user.status("a")["state"] == "NEW"

    assert served.ask(pause, "POST", Cookie=served.cookie, Origin=served.origin).status == 200
    assert user.status("a")["state"] == "PAUSED"


@pytest.fixture
def neighbour():
    """Another program's page on this computer. `heard` has the headers that it was sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.heard.append(str(self.headers))
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(server.html.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard = []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_another_local_page_learns_no_secret_and_cannot_press_a_button(
    user, served, browser, neighbour
):
    user.apply({"a": daily()})
    target = f"{served.origin}{served.root}jobs/a/pause"
    neighbour.html = f'<form method="post" action="{target}"><button>Go</button></form>'
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(served.address)
        assert page.url == served.origin + served.root
        assert page.evaluate("document.cookie + document.referrer") == ""
        assert served.token not in page.content()

        page.evaluate("url => location = url", f"http://127.0.0.1:{neighbour.server_port}/")
        page.get_by_text("Go", exact=True).click()
        expect(page.locator("body")).to_contain_text("only from itself")
    assert "Cookie" not in neighbour.heard[0]
    assert "Referer" not in neighbour.heard[0]
    assert user.status("a")["state"] == "NEW"


def test_every_answer_carries_a_policy_that_allows_nothing_inline(served):
    for answer in (served.get(), served.get("no-such-page"), served.ask("/")):
        policy = answer.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy


def test_only_a_known_file_can_be_opened_or_saved(user, served):
    user.write({})
    (other := user.home / "private.txt").write_text("a private line")
    for page in ("file", "plan"):
        answer = served.get(f"{page}?file={quote(str(other))}")
        assert answer.status == 409
        assert "a private line" not in answer.text
    url, own = f"{served.root}file?file={quote(str(other))}", {"Origin": served.origin}
    answer = served.ask(url, "POST", "draft=&base=&text=jobs: {}", Cookie=served.cookie, **own)
    assert answer.status == 409
    assert "a private line" not in answer.text
    assert other.read_text() == "a private line"


def test_it_listens_on_loopback_with_a_fresh_token_and_ends_quietly_on_ctrl_c(user, served):
    sockets = psutil.Process(served.process.pid).net_connections()
    assert [s.laddr for s in sockets if s.status == "LISTEN"] == [("127.0.0.1", served.port)]
    served.process.send_signal(signal.SIGINT)
    assert (served.process.communicate()[1], served.process.returncode) == ("", 0)

    with Served(user, "--no-browser", "--port", served.port) as again:
        assert again.port == served.port
        assert again.ask(f"/?token={served.token}").status == 403


def test_a_port_in_use_or_a_missing_file_is_explained(user):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        said = user.heartbeats("ui", "--no-browser", "--port", taken.getsockname()[1], code=2)
    assert "in use" in said
    assert "--port" in said
    assert "There is no file" in user.heartbeats("ui", "--no-browser", "-f", "gone.yaml", code=2)


def test_the_browser_gets_an_address_that_works_once(user):
    opened = user.home / "opened"
    browser = user.program("browser", f'echo "$1" > {opened}.new; mv {opened}.new {opened}')
    with Served(user, "--port", 0, env={"BROWSER": str(browser)}) as served:
        eventually(opened.exists)
        query = urlsplit(opened.read_text().strip()).query
        assert [served.ask(f"/?{query}").status for _ in range(2)] == [303, 403]
        assert served.ask(f"/?token={served.token}").status == 303


def test_no_other_command_imports_the_web_framework():
    script = """
import importlib, pkgutil, sys
import reconciler
for module in pkgutil.walk_packages(reconciler.__path__, "reconciler."):
    if not module.name.startswith(("reconciler.ui.", "reconciler.__main__")):
        importlib.import_module(module.name)
print("reconciler.cli.status" in sys.modules, {"flask", "werkzeug", "jinja2"} & {*sys.modules})
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True set()\n"


def test_the_wheel_holds_the_templates_and_static_files(tmp_path):
    require(shutil.which("uv"), "needs uv to build the wheel")
    subprocess.run(["uv", "build", "-q", "--wheel", "-o", tmp_path, PROJECT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        shipped = set(wheel.namelist())
    for folder in ("templates", "static"):
        files = {
            f.relative_to(PROJECT).as_posix()
            for f in (PROJECT / "reconciler/ui" / folder).rglob("*")
            if f.is_file()
        }
        assert files
        assert files <= shipped
