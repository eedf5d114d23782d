"""Valkey, with a password and a second port for TLS."""

import contextlib
import itertools

import pytest
import redis

from tests.support.certificates import Authority
from tests.support.server_process import restartable_process
from tests.support.waiting import free_port, is_listening

PASSWORD = "valkey-test-password"
DATABASES = 256


class Valkey:
    def __init__(self, folder):
        self.port, self.tls_port = free_port(), free_port()
        self.authority = Authority(folder)
        self.restart = None
        self._numbers = itertools.cycle(range(1, DATABASES))

    def url(self, database=0, port=None, password=PASSWORD, scheme="redis"):
        return f"{scheme}://:{password}@127.0.0.1:{port or self.port}/{database}"

    def client(self, database=0):
        return redis.Redis.from_url(self.url(database))

    def database(self):
        """The number of an empty database."""
        number = next(self._numbers)
        self.client(number).flushdb()
        return number

    def is_ready(self):
        with contextlib.suppress(redis.ConnectionError):
            return is_listening(self.port) and self.client().ping()


@contextlib.contextmanager
def running_valkey(folder, **more):
    server = Valkey(folder)
    identity = server.authority.issue("valkey", hosts=["127.0.0.1"])
    settings = {
        "bind": "127.0.0.1",
        "port": server.port,
        "save": "",
        "databases": DATABASES,
        "requirepass": PASSWORD,
        "tls-port": server.tls_port,
        "tls-cert-file": identity.certificate,
        "tls-key-file": identity.key,
        "tls-auth-clients": "no",
    } | more
    command = ["valkey-server", *itertools.chain(*((f"--{name}", value) for name, value in settings.items()))]
    with restartable_process(command, folder / "valkey.log", server.is_ready) as server.restart:
        yield server


@pytest.fixture(scope="session")
def valkey(tmp_path_factory):
    with running_valkey(tmp_path_factory.mktemp("valkey")) as server:
        yield server
