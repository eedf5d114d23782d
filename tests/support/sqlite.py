"""A SQLite database, read and written as `tests.servers.postgres` reads and writes its own."""

import contextlib
import itertools
import sqlite3


class Sqlite:
    def __init__(self, path):
        self.path = path
        self._numbers = itertools.count(1)

    def url(self):
        return f"sqlite:{self.path}"

    @contextlib.contextmanager
    def connect(self):
        with contextlib.closing(sqlite3.connect(self.path, timeout=30)) as connection, connection:
            connection.row_factory = sqlite3.Row
            yield connection

    def sql(self, text):
        """The rows of a statement, as dicts."""
        with self.connect() as connection:
            return [dict(row) for row in connection.execute(text)]

    def table(self, columns):
        name = f"table_{next(self._numbers)}"
        self.sql(f"CREATE TABLE {name} ({columns})")
        return name
