"""An independent HTTP client: Python's own, with no proxy, redirect or exception for a status."""

import contextlib
import http.client
import json
import urllib.parse
from dataclasses import dataclass


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


def request(url, body=None, method=None, headers=None, tls=None):
    """A POST if there is a body, or else a GET. A body that is an iterator goes in chunks."""
    parts = urllib.parse.urlsplit(url)
    if parts.scheme == "https":
        connection = http.client.HTTPSConnection(parts.netloc, timeout=120, context=tls)
    else:
        connection = http.client.HTTPConnection(parts.netloc, timeout=120)
    with contextlib.closing(connection):
        target = parts.path + (f"?{parts.query}" if parts.query else "")
        data = body.encode() if isinstance(body, str) else body
        connection.request(method or ("GET" if body is None else "POST"), target, data, headers or {})
        response = connection.getresponse()
        return Response(response.status, response.headers, response.read())
