"""Prometheus, scraping ports of loopback several times a second, and taking remote-write."""

import contextlib
import urllib.parse

import pytest
import yaml

from tests.support.http_client import request
from tests.support.server_process import server_process
from tests.support.waiting import free_port, is_listening


class Prometheus:
    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def is_ready(self):
        return is_listening(self.port) and request(f"{self.url}/-/ready").status == 200

    def query(self, text):
        """The series that a query yields now."""
        answer = request(f"{self.url}/api/v1/query?query={urllib.parse.quote(text)}").json()
        assert answer["status"] == "success", answer
        return answer["data"]["result"]


@contextlib.contextmanager
def running_prometheus(folder, ports):
    server = Prometheus()
    job = {"job_name": "test", "static_configs": [{"targets": [f"127.0.0.1:{port}" for port in ports]}]}
    settings = {"global": {"scrape_interval": "250ms"}, "scrape_configs": [job]}
    (folder / "prometheus.yml").write_text(yaml.safe_dump(settings))
    command = [
        "prometheus",
        f"--web.listen-address=127.0.0.1:{server.port}",
        "--web.enable-remote-write-receiver",
    ]
    with server_process(command, folder / "prometheus.log", server.is_ready):
        yield server


@pytest.fixture
def prometheus(tmp_path_factory):
    """Starts a server that scrapes the given ports, and stops it when the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda *ports: stack.enter_context(
            running_prometheus(tmp_path_factory.mktemp("prometheus"), ports)
        )
