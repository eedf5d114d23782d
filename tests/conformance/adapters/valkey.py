import json

from tests.conformance.adapter import Adapter, Can, parse_exactly
from tests.servers.valkey import PASSWORD


class Valkey(Adapter):
    can = Can.READ | Can.UPSERT | Can.REFUSE | Can.LOOK_UP | Can.BE_CUT_OFF | Can.LOG_IN | Can.PURGE
    password = PASSWORD

    def __init__(self, request):
        self.server = request.getfixturevalue("valkey")
        self.port = self.server.port
        self.database = self.server.database()
        self.client = self.server.client(self.database)
        self.bad_record = {"id": None, "n": 0, "text": "no key"}

    def source(self):
        return {"url": self.server.url(self.database, self.port, self.password)}

    def sink(self):
        return self.source() | {"key": ".id"}

    def stored(self):
        keys = [key for key in self.client.keys("*") if not key.startswith(b"test_")]
        records = [parse_exactly(value) for value in self.client.mget(keys)]
        assert [record["id"].encode() for record in records] == keys
        return records

    def seed(self, records):
        self.client.mset({record["id"]: json.dumps(record) for record in records})

    def stored_in_twin(self, run):
        keys = self.client.keys(f"test_{run}:*")
        assert all(self.client.ttl(key) > 0 for key in keys)
        return [parse_exactly(value) for value in self.client.mget(keys)]
