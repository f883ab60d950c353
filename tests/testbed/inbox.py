"""Where notices and pings arrive: an HTTP server and a mail server, on loopback only."""

import email
import email.policy
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer


class Inbox(ThreadingHTTPServer):
    """Answers with `status`, and keeps only what it accepted. Use it in a `with`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Request)
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"json://{self.address}/notices"
        self.status, self.answer, self.refused = 200, b"", 0
        self.paths, self.notices = [], []
        self.answering = threading.Event()
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.answering.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A sender that was cut off has gone before its answer."""

    @property
    def titles(self):
        return [notice["title"] for notice in self.notices]

    @property
    def texts(self):
        return [notice["message"] for notice in self.notices]


class _Request(BaseHTTPRequestHandler):
    def do_POST(self):
        inbox, body = self.server, self.rfile.read(int(self.headers.get("content-length", 0)))
        inbox.answering.wait()
        if inbox.status == 200:
            inbox.paths.append(self.path)
            inbox.notices += [json.loads(body)] if body else []
        else:
            inbox.refused += 1
        self.send_response(inbox.status)
        self.send_header("content-length", str(len(inbox.answer)))
        self.end_headers()
        self.wfile.write(inbox.answer)

    do_GET = do_POST

    def log_message(self, *_):
        pass


class Mailbox(ThreadingTCPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _MailSession)
        self.address, self.mails = f"127.0.0.1:{self.server_address[1]}", []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _MailSession(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.mails.append(email.message_from_bytes(text, policy=email.policy.SMTP))
            self.wfile.write(b"250 ok\r\n")
