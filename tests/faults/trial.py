"""One pipeline under steady traffic, for a fault to be done to."""

import contextlib
import functools
import json
import random
import signal
import sqlite3
import threading
import time

from prometheus_client.parser import text_string_to_metric_families

from tests.faults.access import KafkaAccess
from tests.faults.checker import Evidence, numbers
from tests.faults.records import MAPPING, TEST_NUMBERS, Records
from tests.support.http_client import request
from tests.support.program import PROGRAM
from tests.support.waiting import free_port, wait_until

RUN = "trial"
MOST_RECORDS = 200_000
PATIENCE = 90


class Traffic(threading.Thread):
    """Sends numbered records in order, each group until it is acknowledged, with test records between."""

    def __init__(self, source, records):
        super().__init__(daemon=True)
        self.source, self.records = source, records
        self.acknowledged, self.end = 0, MOST_RECORDS
        self.random = random.Random(records.seed)
        self.abandoned = threading.Event()

    def run(self):
        while self.acknowledged < self.end and not self.abandoned.is_set():
            span = range(self.acknowledged, self.acknowledged + self.random.randint(1, 60))
            self._send([self.records.record(n) for n in span])
            self.acknowledged = span.stop
            if self.source.carries_test_records:
                run = self.random.choice([RUN, RUN, "never-opened"])
                with contextlib.suppress(Exception):
                    self.source.send([self.records.record(TEST_NUMBERS + span.start)], run)
            time.sleep(0 if span.start in self.records.padded else 0.02)

    def _send(self, records):
        while not self.abandoned.is_set():
            try:
                return self.source.send(records)
            except Exception as failure:  # each client has its own kinds
                print("the source did not take records:", repr(failure)[:200])
                time.sleep(0.05)


class Trial:
    """Use it in a `with` statement."""

    def __init__(self, weir, fixture, seed):
        self.weir, self.fixture = weir, fixture
        self.random, self.records = random.Random(seed), Records(seed)
        self.stack = contextlib.ExitStack()
        self.program, self.env, self.sink_options = [PROGRAM], {}, {}
        self.disk = weir.folder / "disk"  # as the checker reaches it
        self.disk.mkdir()
        self.source, self.sinks, self.letters, self.state = None, {}, None, None
        self.instances, self.summaries, self.peak_bytes = [], [], 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for instance in self.instances:
            instance.stop(signal.SIGKILL)
        self.stack.close()

    @functools.cached_property
    def kafka(self):
        return KafkaAccess(self, self.fixture("kafka"))

    @property
    def sink(self):
        return self.sinks["first"]

    def run(self, fault, source, sink):
        steps = fault(self)
        next(steps)
        self.source = source(self)
        self.sinks = {"first": sink(self)} | self.sinks
        self._begin()
        next(steps, None)
        return self._finish()

    def _begin(self):
        """Returns once production's records, and any test records, are flowing."""
        sinks = [sink.endpoint | self.sink_options | {"name": name} for name, sink in self.sinks.items()]
        more = {"dead_letters": self.letters.endpoint} if self.letters else {}
        tests = self.source.carries_test_records
        self.file = self.weir.pipeline(
            self.source.endpoint, sinks, [{"map": MAPPING}], test_lane=tests, **more
        )
        if self.state:
            self.weir.env["WEIR_STATE"] = self.state.url
        self.start()
        if tests:
            self.weir.run("lane", "open", RUN, "--for", "1h")
        self.traffic = Traffic(self.source, self.records)
        self.traffic.start()
        self.stack.callback(self.traffic.abandoned.set)
        self.flow()
        if tests:
            self.until(lambda: self.metric("weir_records", lane="test", component="map"), "test records")

    def start(self):
        port = free_port()
        arguments = ["run", self.file, "--json", "--metrics", port]
        instance = self.weir.start(*arguments, program=self.program, env=self.env)
        instance.metrics_url = f"http://127.0.0.1:{port}/metrics"
        self.instances.append(instance)
        return instance.wait_until_ready(PATIENCE)

    def end(self, instance, number):
        self.peak_bytes = max(self.peak_bytes, instance.peak_bytes())
        self.instances.remove(instance)
        status = instance.stop(number)
        assert status == (0 if number == signal.SIGTERM else -number), instance.stderr
        self.summaries.append(json.loads(instance.stdout)["pipelines"][0] if status == 0 else None)

    def metric(self, name, **labels):
        """The sum over the instances."""
        pages = [request(instance.metrics_url).body.decode() for instance in self.instances]
        families = [family for page in pages for family in text_string_to_metric_families(page)]
        samples = [sample for family in families if family.name == name for sample in family.samples]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def errors(self, **labels):
        return self.metric("weir_errors", lane="production", **labels)

    def has_logged(self, text):
        return any(text in instance.stderr for instance in self.instances)

    def until(self, condition, what):
        def holds():
            for instance in self.instances:
                assert instance.process.poll() is None, f"weir ended: {instance.stderr[-2000:]}"
            return condition() or time.sleep(0.05)

        return wait_until(holds, what, PATIENCE)

    def flow(self):
        """Waits until every sink gets more, and then for a moment that the seed chooses."""
        for name in self.sinks:
            count = functools.partial(self.metric, "weir_records", lane="production", component=name)
            before = count()
            self.until(lambda count=count, before=before: count() > before, f"deliveries to {name}")
        time.sleep(self.random.uniform(0, 0.3))

    def send_more(self, count):
        goal = self.traffic.acknowledged + count
        self.until(lambda: self.traffic.acknowledged >= goal, f"the source to take {count} records")

    def _finish(self):
        """Sends fresh traffic, lets weir catch up and drain, and reads the stores."""
        healed_at = self.traffic.acknowledged + 60  # past the group that may be on its way
        self.traffic.end = healed_at + 300
        self.until(lambda: not self.traffic.is_alive(), "the source to take fresh records")
        fresh = {n for n in range(healed_at, self.traffic.acknowledged) if self.records.output(n)}
        for name, sink in self.sinks.items():
            self.until(lambda sink=sink: fresh <= set(numbers(sink.read())), f"fresh records in {name}")
        poisoned = set(filter(self.records.is_poisoned, range(healed_at, self.traffic.acknowledged)))
        self.until(lambda: poisoned <= set(numbers(map(self._body, self._letters()))), "fresh dead letters")
        self.until(lambda: not self.source.holds_earlier_records(), "the source to be emptied")
        while self.instances:
            self.end(self.instances[0], signal.SIGTERM)
        return Evidence(
            self.records,
            self.traffic.acknowledged,
            healed_at,
            {name: sink.read() for name, sink in self.sinks.items()},
            {name for name, sink in self.sinks.items() if not (sink.tells_order and self.source.has_order)},
            [self._body(letter) for letter in self._letters()],
            self.summaries,
            self.peak_bytes,
            frozenset(name for name, sink in self.sinks.items() if sink.converts),
        )

    def _letters(self):
        if self.letters:
            return self.letters.read()
        query = "SELECT document FROM weir_dead_letters WHERE run = ''"
        if self.state:
            return [json.loads(row["document"]) for row in self.state.sql(query)]
        with contextlib.closing(sqlite3.connect(self.weir.state)) as database:
            return [json.loads(document) for (document,) in database.execute(query)]

    @staticmethod
    def _body(letter):
        return {name: value for name, value in json.loads(letter["body"]).items() if name != "_id"}
