from tests.conformance.adapter import Adapter, Can
from tests.servers.mongodb import PASSWORD


class MongoDB(Adapter):
    can = Can.READ | Can.UPSERT | Can.REFUSE | Can.LOOK_UP | Can.BE_CUT_OFF | Can.LOG_IN | Can.RESUME
    can |= Can.PURGE | Can.MAKE_TWIN
    password = PASSWORD

    def __init__(self, request):
        self.server = request.getfixturevalue("mongodb")
        self.port = self.server.port
        self.collection = self.server.collection(validator={"n": {"$type": "number"}})
        self.bad_record = {"id": "bad", "n": "not a number", "text": ""}

    def source(self):
        return {"url": self.server.url(self.port, self.password), "collection": self.collection.name}

    def sink(self):
        return self.source() | {"key": ".id"}

    def stored(self):
        documents = list(self.collection.find())
        assert all(document["_id"] == document["id"] for document in documents)
        return [d | {"exact": str(d["exact"])} if "exact" in d else d for d in documents]

    def seed(self, records):
        self.collection.insert_many(record | {"_id": record["id"]} for record in records)

    def stored_in_twin(self, _run):
        return list(self.server.database[f"{self.collection.name}_test"].find())

    def make_twin(self):
        return self.server.database.create_collection(f"{self.collection.name}_test").name
