"""An HTTP server that records its requests and answers as a test tells it to."""

import contextlib
import http.client
import http.server
import json
import ssl
import threading
import time
from dataclasses import dataclass

import pytest


@dataclass
class Request:
    method: str
    target: str
    headers: http.client.HTTPMessage
    body: bytes
    client_port: int
    time: float

    def json(self):
        return json.loads(self.body)


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(
            self.command, self.path, self.headers, body, self.client_address[1], time.monotonic()
        )
        self.server.requests.append(request)
        answer = self.server.answer(request)
        if isinstance(answer, bytes):
            self.wfile.write(answer)
            self.close_connection = True
            return
        status, body, headers = (*answer, {})[:3] if isinstance(answer, tuple) else (answer, b"", {})
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def log_message(self, *_):
        pass


class Web(http.server.ThreadingHTTPServer):
    """`answer(request)` gives a status, (status, body[, headers]), or raw bytes to hang up after."""

    request_queue_size = 128

    def __init__(self, answer, identity, client_authority, port):
        super().__init__(("127.0.0.1", port), _Handler)
        self.answer = answer
        self.requests = []
        self.url = f"http{'s' if identity else ''}://127.0.0.1:{self.server_port}"
        if identity:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(identity.certificate, identity.key)
            if client_authority:
                context.verify_mode = ssl.CERT_REQUIRED
                context.load_verify_locations(client_authority.certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)


def in_turn(*answers):
    """Answers with each of these, and then with the last for ever."""
    left = list(answers)
    return lambda _: left.pop(0) if len(left) > 1 else left[0]


@pytest.fixture
def web():
    """Starts servers, which stop when the test ends."""
    with contextlib.ExitStack() as stack:

        def start(answer=lambda _: 200, identity=None, client_authority=None, port=0):
            server = stack.enter_context(Web(answer, identity, client_authority, port))
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield start
