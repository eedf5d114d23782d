"""One MongoDB server that wants a password."""

import contextlib
import itertools

import pymongo
import pytest

from tests.support.certificates import Authority
from tests.support.server_process import restartable_process
from tests.support.waiting import free_port, is_listening, wait_until

USER = "weir"
PASSWORD = "mongodb-test-password"


class MongoDB:
    def __init__(self):
        self.port = free_port()
        self.database = None
        self.restart = None
        self.authority = None
        self._numbers = itertools.count(1)

    def url(self, port=None, password=PASSWORD):
        return f"mongodb://{USER}:{password}@127.0.0.1:{port or self.port}/shop"

    def collection(self, **options):
        """Creates a collection that no other test has."""
        return self.database.create_collection(f"collection_{next(self._numbers)}", **options)


def _certificate_and_key(authority):
    identity = authority.issue("server", hosts=["127.0.0.1"])
    both = identity.key.with_suffix(".pem")
    both.write_text(identity.certificate.read_text() + identity.key.read_text())
    return both


@contextlib.contextmanager
def running_mongodb(folder, replica_set=False):
    server = MongoDB()
    (folder / "data").mkdir()
    command = ["mongod", "--dbpath", folder / "data", "--bind_ip", "127.0.0.1", "--port", server.port]
    command += ["--auth", "--nounixsocket", "--wiredTigerCacheSizeGB", 1]
    command += ["--setParameter", "enableTestCommands=1"]
    server.authority = Authority(folder)
    command += ["--tlsMode", "allowTLS", "--tlsCAFile", server.authority.certificate]
    command += ["--tlsCertificateKeyFile", _certificate_and_key(server.authority)]
    command += ["--tlsAllowConnectionsWithoutCertificates"]
    if replica_set:
        (folder / "key").write_text("sharedtestkey")
        (folder / "key").chmod(0o600)
        command += ["--replSet", "rs0", "--keyFile", folder / "key"]
    log = folder / "mongodb.log"
    with restartable_process(command, log, lambda: is_listening(server.port)) as server.restart:
        with pymongo.MongoClient("127.0.0.1", server.port, directConnection=True) as first:
            if replica_set:
                first.admin.command("replSetInitiate")
                wait_until(
                    lambda: first.admin.command("hello")["isWritablePrimary"], "a primary", timeout=120
                )
            first.admin.command("createUser", "admin", pwd=PASSWORD, roles=["root"])
        with pymongo.MongoClient("127.0.0.1", server.port, username="admin", password=PASSWORD) as client:
            client.shop.command("createUser", USER, pwd=PASSWORD, roles=["readWrite"])
            server.database = client.shop
            yield server


@pytest.fixture(scope="session")
def mongodb(tmp_path_factory):
    with running_mongodb(tmp_path_factory.mktemp("mongodb")) as server:
        yield server


@pytest.fixture(scope="session")
def replica_set(tmp_path_factory):
    with running_mongodb(tmp_path_factory.mktemp("replica-set"), replica_set=True) as server:
        yield server
