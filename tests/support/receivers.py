"""A real SMTP server and an HTTP receiver on loopback, which keep the notices that they get."""

import email
import email.policy
import json
import socket
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer

from aiosmtpd.controller import Controller

PASSWORD = "hunter2hunter2"


@dataclass
class Receiver:
    url: str = ""
    status: int = 200
    notices: list[tuple[str, str]] = field(default_factory=list)
    """Each with its subject, which follows the name of the home, and its body."""

    def keep(self, title, body):
        self.notices.append((title.partition("): ")[2], body.replace("\r\n", "\n").strip()))

    @property
    def subjects(self):
        return [subject for subject, _ in self.notices]

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.keep(message["Subject"], message.get_body(("plain",)).get_content())
        return "250 OK"


@contextmanager
def mail_receiver():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    receiver = Receiver(f"mailto://127.0.0.1:{port}?from=agent@example.org&to=owner@example.org&format=text")
    server = Controller(receiver, hostname="127.0.0.1", port=port, server_hostname="localhost", ready_timeout=60)
    server.start()
    try:
        yield receiver
    finally:
        server.stop()


@contextmanager
def http_receiver():
    receiver = Receiver()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if receiver.status == 200:
                receiver.keep(sent["title"], sent["message"])
            self.send_response(receiver.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        receiver.url = f"json://owner:{PASSWORD}@127.0.0.1:{server.server_port}/hook?rto=60"
        thread = threading.Thread(target=server.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield receiver
        finally:
            server.shutdown()
            thread.join()
