"""What a Mac does to notices, played by stand-ins and injected errors on loopback."""

import errno
import json
import ssl
import subprocess
import sys
from types import SimpleNamespace

import pytest

from runner.model import local_network
from runner.notices import desktop
from tests.testbed.beats import Beats
from tests.testbed.inbox import Inbox

# A banner without Script Editor's permission shows nothing, prints nothing and exits 0.
OSASCRIPT = """case "$2" in *"display alert"*"giving up after"*) ;; *) exit 0 ;; esac
if [ -e ~/present ]; then echo "$4" >> ~/seen; echo "button returned:OK, gave up:false"
else echo "button returned:, gave up:true"; fi"""
NETWORK = """import runpy, socket, certifi
{}
runpy.run_module("runner.notices.network", run_name="__main__")"""
DENIED = f"""def denied(*_): raise OSError({errno.EHOSTUNREACH}, "No route to host")
socket.socket.connect = denied"""


@pytest.fixture
def mac(monkeypatch):
    for module in (desktop, local_network):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="darwin"))


def call_out(order, setup, **variables):
    program = [sys.executable, "-c", NETWORK.format(setup)]
    given = {"input": json.dumps(order), "env": variables, "capture_output": True, "text": True}
    return subprocess.run(program, **given).stderr.strip()


def order_for(url):
    if url.startswith("http"):
        return {"kind": "ping", "url": url, "signal": ""}
    return {"kind": "notify", "url": url, "title": "t", "text": "x", "word": "OK", "whole": "w"}


def test_a_failure_that_nobody_saw_stays_in_view_until_its_alert_is_clicked(user, mac):
    user.program("osascript", OSASCRIPT)
    job = Beats(user, command="echo no disk; false")
    job.words(2)
    assert "nobody clicked" in user.status("job")["warnings"][0]
    (user.home / "present").touch()
    job.words(2)
    assert (user.home / "seen").read_text().count("no disk") == 1
    assert user.status("job")["warnings"] == []


def test_an_osascript_that_only_exits_well_has_delivered_nothing(user, mac):
    user.program("osascript", "exit 0")
    Beats(user, command="false").beat()
    assert "1 notice not delivered" in user.status("job")["warnings"][0]


@pytest.fixture
def https(tmp_path):
    """A server, and the one certificate that vouches for it."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -days 1"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with Inbox() as server:
        accept = server.get_request
        server.get_request = lambda: (context.wrap_socket(accept()[0], server_side=True), None)
        yield server, certificate


@pytest.mark.parametrize("scheme", ["https", "jsons"])
def test_https_works_with_a_python_that_has_no_root_certificates(https, scheme):
    server, certificate = https
    order = order_for(f"{scheme}://{server.address}/id")
    no_roots = {"SSL_CERT_FILE": "/no/such/cert.pem", "SSL_CERT_DIR": "/no/such"}
    assert call_out(order, "", **no_roots)
    assert server.paths == []
    assert call_out(order, f"certifi.where = lambda: {str(certificate)!r}", **no_roots) == ""
    assert server.paths == ["/id"]


def test_a_pings_own_root_certificates_are_still_used(https):
    server, certificate = https
    order = order_for(f"https://{server.address}/id")
    assert call_out(order, "") == "the server's certificate is not trusted"
    assert call_out(order, "", SSL_CERT_FILE=str(certificate)) == ""


@pytest.mark.parametrize("url", ["http://{}/id", "json://{}/id", "mailto://{}?from=a@example.org"])
def test_a_denied_local_network_is_told_from_a_server_that_is_down(mac, url):
    with Inbox() as server:
        said = call_out(order_for(url.format(server.address)), DENIED)
    assert "Local Network" in local_network.with_denial_named(said)


def test_a_command_and_a_notifier_that_are_denied_the_local_network_name_the_cause(user, mac):
    denied = "echo 'connect to host nas: No route to host' >&2; false"
    assert "Local Network" in Beats(user, command=denied, notify_command=denied).beat().summary
    assert "Local Network" in user.status("job")["warnings"][0]
