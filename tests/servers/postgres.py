"""PostgreSQL, and the independent client that tests check weir with."""

import contextlib
import itertools
import signal
import subprocess

import psycopg
import pytest
from psycopg.rows import dict_row

from tests.support.certificates import Authority
from tests.support.server_process import restartable_process, unprivileged
from tests.support.waiting import free_port

USER = "weir"
PASSWORD = "postgres-test-password"


class Postgres:
    def __init__(self):
        self.port = free_port()
        self.restart = None
        self.authority = None
        self._numbers = itertools.count(1)

    def url(self, database="postgres", port=None, password=PASSWORD):
        return f"postgres://{USER}:{password}@127.0.0.1:{port or self.port}/{database}"

    def connect(self, database="postgres"):
        return psycopg.connect(self.url(database), autocommit=True, row_factory=dict_row)

    def sql(self, text, parameters=None, database="postgres"):
        """The rows of a statement, as dicts."""
        with self.connect(database) as connection:
            cursor = connection.execute(text, parameters)
            return cursor.fetchall() if cursor.description else []

    def table(self, columns):
        """Creates a table that no other test has."""
        name = f"table_{next(self._numbers)}"
        self.sql(f"CREATE TABLE {name} ({columns})")
        return name

    def database(self):
        name = f"database_{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name}")
        return name

    def is_ready(self):
        with contextlib.suppress(psycopg.OperationalError):
            return self.sql("SELECT 1")


@contextlib.contextmanager
def running_postgres(folder, tls=False):
    """With `tls` it takes no other connection."""
    server, data = Postgres(), folder / "data"
    (folder / "password").write_text(PASSWORD)
    create = ["initdb", data, "-U", USER, "--pwfile", folder / "password", "--auth=scram-sha-256"]
    create += ["--no-sync", "--encoding=UTF8", "--locale=C", "--set=scram_iterations=1"]
    created = subprocess.run([*unprivileged(), *create], capture_output=True, text=True)
    assert created.returncode == 0, created.stderr
    settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "wal_level=logical", "fsync=off"]
    if tls:
        server.authority = Authority(folder)
        identity = server.authority.issue("server", hosts=["127.0.0.1"])
        identity.key.chmod(0o600)
        settings += ["ssl=on", f"ssl_cert_file={identity.certificate}", f"ssl_key_file={identity.key}"]
        (data / "pg_hba.conf").write_text("hostssl all all 127.0.0.1/32 scram-sha-256\n")
    command = [*unprivileged(), "postgres", "-D", data, "-p", server.port, *(f"--{s}" for s in settings)]
    with restartable_process(
        command, folder / "postgres.log", server.is_ready, signal.SIGQUIT
    ) as server.restart:
        yield server


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with running_postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server
