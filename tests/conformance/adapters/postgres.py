from tests.conformance.adapter import Adapter, Can
from tests.servers.postgres import PASSWORD
from tests.support.lanes import STAMP_COLUMNS, with_stamps_as_headers


class Postgres(Adapter):
    can = Can.READ | Can.UPSERT | Can.REFUSE | Can.LOOK_UP | Can.BE_CUT_OFF | Can.LOG_IN | Can.RESUME
    can |= Can.PURGE | Can.MAKE_TWIN
    password = PASSWORD

    def __init__(self, request):
        self.server = request.getfixturevalue("postgres")
        self.port = self.server.port
        self.table = self.server.table("id text PRIMARY KEY, n bigint, text text, exact numeric")
        self.bad_record = {"id": "bad", "n": "not a number", "text": ""}

    def source(self):
        return {"url": self.server.url(port=self.port, password=self.password), "table": self.table}

    def sink(self):
        return self.source() | {"key": ".id"}

    def stored(self):
        return self.server.sql(f"SELECT * FROM {self.table}")

    def seed(self, records):
        command = f"COPY {self.table} (id, n, text) FROM STDIN"
        with self.server.connect() as connection, connection.cursor().copy(command) as copy:
            for record in records:
                copy.write_row(list(record.values()))

    def stored_in_twin(self, _run):
        return with_stamps_as_headers(self.server.sql(f"SELECT * FROM {self.table}_test"))

    def make_twin(self):
        self.server.sql(f"CREATE TABLE {self.table}_test (LIKE {self.table} INCLUDING ALL, {STAMP_COLUMNS})")
        return f"{self.table}_test"
