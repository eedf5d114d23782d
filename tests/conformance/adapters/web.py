import json
import urllib.parse
from decimal import Decimal
from typing import ClassVar

from tests.conformance.adapter import Adapter, Can, parse_exactly
from tests.conformance.records import as_lines
from tests.support.lanes import STAMPS


class Http(Adapter):
    """A small service that takes JSON lines, and gives them back all together or by id."""

    can = Can.READ | Can.REFUSE | Can.LOOK_UP | Can.BE_CUT_OFF | Can.LOG_IN | Can.RESUME
    password = "the-right-token"
    bad_record: ClassVar = {"id": "bad", "n": "not a number"}

    def __init__(self, request):
        self._lines = []
        self._by_id = {}
        self._test_records = []
        self.port = request.getfixturevalue("web")(self._answer).server_port

    def _answer(self, request):
        if request.headers["Authorization"] != f"Bearer {Http.password}":
            return 401
        if request.headers["load-test-id"]:
            return self._answer_a_test(request)
        if request.method == "POST":
            lines = request.body.split(b"\n")[:-1]
            return 422 if self.bad_record in map(json.loads, lines) else self._lines.extend(lines) or 204
        if request.target == "/":
            return 200, b"\n".join(self._lines)
        record = self._by_id.get(urllib.parse.unquote(request.target[1:]))
        return (200, record) if record else 404

    def _answer_a_test(self, request):
        if request.method == "POST":
            self._test_records.append(request.json() | {name: request.headers[name] for name in STAMPS})
            return 204
        if request.target == "/":
            return 200, as_lines(self._test_records).encode()
        found = [record for record in self._test_records if record["id"] == request.target[1:]]
        return (200, found[0]) if found else 404

    def _endpoint(self, path="", **options):
        return {"url": f"http://127.0.0.1:{self.port}/{path}", "token": self.password, **options}

    def sink(self):
        return self._endpoint(batch_size=100)

    def source(self):
        return self._endpoint(poll="once")

    def lookup(self):
        return self._endpoint("{key}")

    def stored(self):
        return [parse_exactly(line) for line in self._lines]

    def seed(self, records):
        self._lines += as_lines(records).encode().splitlines()
        self._by_id |= {record["id"]: record for record in records}

    def twin_options(self):
        return {"twin": "header"}

    def stored_in_twin(self, _run):
        return self._test_records


class OpenSearch(Adapter):
    can = Can.READ | Can.UPSERT | Can.REFUSE | Can.BE_CUT_OFF | Can.PURGE | Can.MAKE_TWIN
    bad_record: ClassVar = {"id": "bad", "n": "not a number"}

    def __init__(self, request):
        self._server = request.getfixturevalue("opensearch")
        self._index = self._server.index(properties={"n": {"type": "long"}, "exact": {"type": "double"}})
        self.port = self._server.port

    def sink(self):
        return {"url": f"opensearch://127.0.0.1:{self.port}/{self._index}", "key": ".id"}

    def source(self):
        return {"url": self.sink()["url"], "page_size": 500}

    def stored(self):
        return list(self._server.documents(self._index, parse_float=Decimal).values())

    def seed(self, records):
        self._server.put(self._index, {record["id"]: record for record in records})

    def stored_in_twin(self, _run):
        return list(self._server.documents(f"{self._index}_test").values())

    def make_twin(self):
        return self._server.index(f"{self._index}_test")
