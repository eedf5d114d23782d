"""Fills a state store, by real commands, with what each page of the console shows."""

import contextlib
import itertools
import json
import threading

import yaml

from tests.support import comparing, loading
from tests.support.http_client import request
from tests.support.program import write_lines
from tests.support.traffic import START_MS, Traffic, address, write_csv
from tests.support.waiting import free_port

# It ends an attribute, a script and a comment, and would run if it were ever taken for HTML.
MARKUP = """"'></script><!--<img src=x onerror="window.hacked=1"><b>bold</b>"""
LONG_NUMBER = 228930314431312345


def order(number):
    kind = "view" if number % 5 == 0 else "paid"
    return {"id": number, "customer": f"c{number % 97}", "type": kind, "cents": 500 + number * 37 % 9000}


class Shop:
    """Two pipelines, joined by a channel. `totals` refuses an order whose `cents` are no number."""

    def __init__(self, weir):
        self.weir = weir
        self.url = f"http://127.0.0.1:{free_port()}/orders"
        weir.run("flag", "set", "new-totals", "--default", "old", "--variant", "new", "--percent", "25")
        steps = [
            {"filter": '.type == "paid"'},
            {"flag": {"name": "new-totals", "key": ".customer", "default": "old"}},
        ]
        orders = weir.pipeline(
            self.url, ["channel://paid", "paid.jsonl"], steps, "orders.yaml", test_lane=True
        )
        self.process = weir.start("run", orders, self.write_totals(".cents / 100")).wait_until_ready()

    def write_totals(self, total):
        steps = [{"name": "price", "map": f"{{id, customer, total: ({total})}}"}]
        return self.weir.pipeline("channel://paid", "totals.jsonl", steps, "totals.yaml", test_lane=True)

    def post(self, *records):
        body = "".join(json.dumps(record) + "\n" for record in records)
        return request(self.url, body, headers={"Content-Type": "application/x-ndjson"})

    @contextlib.contextmanager
    def traffic(self, make=order, at_once=20):
        """Sends orders for as long as it lasts."""
        done = threading.Event()
        numbers = itertools.count(1)

        def send():
            while not done.wait(0.05):
                self.post(*(make(next(numbers)) for _ in range(at_once)))

        thread = threading.Thread(target=send)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def plan(self, name, stages):
        """Writes a load plan into plans/."""
        event = '{id: $seq, customer: "c\\($seq)", type: "paid", cents: 100}'
        document = {
            "send": [
                {"name": "orders", "to": {"url": self.url, "twin": "header"}, "map": event, "stages": stages}
            ],
            "watch": [{"name": "totals", "from": "../totals.jsonl"}],
            "thresholds": {"lost": 0},
            "timeout": loading.TIMEOUT,
        }
        path = self.weir.folder / "plans" / f"{name}.yaml"
        path.parent.mkdir(exist_ok=True)
        path.write_text(yaml.safe_dump(document))
        return path


def mirror_a_faulty_rewrite(weir, *arguments):
    """The rewrite loses a cent of every tenth order, and changes a note and a long number in the seventh."""
    old = f"{{id, total: .cents, note: {json.dumps(MARKUP)}, serial: {LONG_NUMBER}}}"
    new = old + " | if .id % 10 == 0 then .total -= 1 elif .id == 7 then .note = 1 | .serial += 1 end"
    for file, program in [("v1.yaml", old), ("v2.yaml", new)]:
        weir.pipeline("-", "out.jsonl", [{"map": program}], file)
    events = [order(number) for number in range(1, 3001)]
    sides = {"pipeline": "v1.yaml"}, {"pipeline": "v2.yaml"}
    return comparing.mirror(
        weir, comparing.plan(weir, events, *sides, name="rewrite", speed=None), *arguments
    )


def ingest(weir, files):
    """Files of seven customers. Every fourth has a row with a bad time, and every tenth one with no key."""
    for number in range(files):
        folder = (
            weir.folder / "inbox" / ["acme", "birch", "cobalt", "dune", "ember", "fjord", "gale"][number % 7]
        )
        folder.mkdir(parents=True, exist_ok=True)
        rows = [{"key": "a", "time": START_MS}]
        rows += [{"key": "b", "time": 5}] * (number % 4 == 0) + [{"time": START_MS}] * (number % 10 == 0)
        write_lines(folder / f"events-{number:05}.jsonl", rows)
    rule = {
        "code": "INVALID_TIME",
        "check": ".time > 1e12",
        "explanation": f"A time is in milliseconds. {MARKUP}",
    }
    steps = [{"validate": {"columns": {"key": "string", "time": "int64"}, "rules": [rule]}}]
    source = {"url": "inbox/", "reports": "status/"}
    weir.run(
        "run",
        weir.pipeline(source, "valid.jsonl", steps, "ingest.yaml", dead_letters="invalid.jsonl"),
        expect=3,
    )


def diagnose_a_failing_host(weir, *arguments, services=40, requests=3000):
    """After 100 s, the host pay-3 of a service in the last layer runs out of threads."""
    bad = address(services - 2, 3)
    calls = Traffic(services=services).calls(1000, every_ms=100)
    faulty = Traffic(seed=2, services=services, failing={bad: 0.8})
    calls += faulty.calls(requests, START_MS + 100_000, every_ms=30_000 / requests)
    metrics = [
        {"timestamp": START_MS // 1000 + second, "host": "pay-3", "name": "thread_pool_active"}
        | {"value": 200 if second >= 100 else 10 + second % 7}
        for second in range(130)
    ]
    inputs = ["--calls", write_csv(weir.folder / "calls.csv", calls), "--hosts", f"{{{bad}: pay-3}}"]
    inputs += ["--metrics", write_csv(weir.folder / "metrics.csv", metrics)]
    return json.loads(weir.run("diagnose", *inputs, "--json", *arguments).stdout)
