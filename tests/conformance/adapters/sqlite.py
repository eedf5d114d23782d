from tests.conformance.adapter import Adapter, Can
from tests.support.lanes import STAMP_COLUMNS, with_stamps_as_headers
from tests.support.sqlite import Sqlite as Database


class Sqlite(Adapter):
    can = Can.READ | Can.UPSERT | Can.REFUSE | Can.LOOK_UP | Can.PURGE | Can.MAKE_TWIN

    def __init__(self, request):
        self.database = Database(request.getfixturevalue("tmp_path") / "store.db")
        self.table = self.database.table("id TEXT PRIMARY KEY, n INT CHECK (n <> -1), text TEXT, exact TEXT")
        self.bad_record = {"id": "bad", "n": -1, "text": ""}

    def source(self):
        return {"url": self.database.url(), "table": self.table}

    def sink(self):
        return self.source() | {"key": ".id"}

    def stored(self):
        return self.database.sql(f"SELECT * FROM {self.table}")

    def seed(self, records):
        with self.database.connect() as connection:
            connection.executemany(f"INSERT INTO {self.table} VALUES (:id, :n, :text, NULL)", records)

    def stored_in_twin(self, _run):
        return with_stamps_as_headers(self.database.sql(f"SELECT * FROM {self.table}_test"))

    def make_twin(self):
        self.database.sql(f"CREATE TABLE {self.table}_test (id TEXT PRIMARY KEY, n, text, {STAMP_COLUMNS})")
        return f"{self.table}_test"
