from tests.conformance.adapter import Adapter, Can, parse_exactly
from tests.conformance.records import as_lines
from tests.servers.s3 import SECRET
from tests.support.lanes import twin_lines


def parse(data):
    return [parse_exactly(line) for line in data.splitlines()]


class File(Adapter):
    can = Can.READ | Can.LOOK_UP | Can.PURGE | Can.MAKE_TWIN

    def __init__(self, request):
        self.path = request.getfixturevalue("tmp_path") / "store.jsonl"

    def source(self):
        return {"url": str(self.path)}

    sink = source

    def lookup(self):
        return self.source() | {"index": ".id"}

    def stored(self):
        return parse(self.path.read_bytes())

    def seed(self, records):
        self.path.write_text(as_lines(records))

    def stored_in_twin(self, run):
        return twin_lines(self.path.with_name("store_test") / run)

    def make_twin(self):
        self.path.with_name("store_test").mkdir()
        return "store_test"


class S3(Adapter):
    can = Can.READ | Can.BE_CUT_OFF | Can.LOG_IN | Can.RESUME | Can.PURGE | Can.MAKE_TWIN
    password = SECRET

    def __init__(self, request):
        self.server = request.getfixturevalue("s3")
        self.port = self.server.port
        self.prefix = self.server.prefix()
        self.seed([])  # a prefix exists only while it has an object

    def source(self):
        return self.server.endpoint(self.prefix, self.port, self.password)

    def sink(self):
        return self.source() | {"roll_size": 1}  # so that each write is stored at once

    def stored(self):
        return parse(b"".join(map(self.server.get, self.server.keys(self.prefix))))

    def seed(self, records):
        self.server.put(self.prefix + "seed.jsonl", as_lines(records).encode())

    def stored_in_twin(self, run):
        return parse(b"".join(map(self.server.get, self.server.keys(f"{self.prefix[:-1]}_test/{run}/"))))

    def make_twin(self):
        self.server.put(f"{self.prefix[:-1]}_test/readme.txt", b"for tests")
        return f"{self.prefix[:-1]}_test/"
