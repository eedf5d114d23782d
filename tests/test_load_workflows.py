"""One plan against a workflow of weir's and against a Kafka Streams job, on real servers."""

import json
import subprocess
from pathlib import Path

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from tests.servers.kafka import PASSWORD, QUICK_START, TENANT
from tests.support.lanes import stamps
from tests.support.loading import counts, failures, load, plan, send
from tests.support.maven import class_path
from tests.support.program import ROOT
from tests.support.server_process import server_process
from tests.support.waiting import free_port, wait_until

ORDER = '{id: "o\\($seq)", items: [range(3) as $n | {sku: "o\\($seq)-\\($n)", price: $n}]}'


def sale_day(weir, orders, watch, **more):
    return plan(weir, [send(orders, rate=500, seconds=2, map=ORDER, key=".id")], watch, **more)


class Shop:
    """Orders fan out into items, which are cached; a window gathers each order's again for the index."""

    def __init__(self, weir, kafka, valkey, opensearch, name):
        self.kafka, self.opensearch = kafka, opensearch
        self.orders, self.items, self.index = kafka.topic(2), kafka.topic(2), opensearch.index()
        database = valkey.database()
        self.cache, self.cache_url = valkey.client(database), valkey.url(database)
        split = weir.pipeline(
            kafka.url(self.orders),
            [kafka.url(self.items), {"url": self.cache_url, "key": ".sku"}],
            [{"map": ".id as $order | .items[] | .order = $order"}],
            f"{name}-split.yaml",
            test_lane=True,
        )
        gather = weir.pipeline(
            kafka.url(self.items),
            {"url": opensearch.url(self.index), "key": ".order"},
            [
                {"window": {"key": ".order", "count": 3, "for": "1h"}},
                {"map": "{order: $key, total: map(.price) | add}"},
            ],
            f"{name}-gather.yaml",
            test_lane=True,
        )
        self.running = weir.start("run", split, gather)
        wait_until(lambda: self.running.stderr.count(": ready") == 2, "both pipelines", 60)

    def take_orders(self, numbers):
        """Their ids are those of the test's events too, so any mixing up would show."""
        orders = [
            {"id": f"o{n}", "items": [{"sku": f"o{n}-{i}", "price": n} for i in range(3)]} for n in numbers
        ]
        self.kafka.produce(
            self.orders, [{"key": order["id"], "value": json.dumps(order)} for order in orders]
        )

    def stores(self, orders):
        wait_until(lambda: self.opensearch.count(self.index) == orders, "production's orders", 60)
        wait_until(lambda: len(self.cache.keys("o*")) == 3 * orders, "production's items", 60)
        cached = {key: self.cache.get(key) for key in self.cache.scan_iter()}
        return cached, self.opensearch.documents(self.index), self.kafka.count(self.items)


def test_a_workflow_is_tested_under_production_traffic_and_leaves_no_trace(weir, kafka, valkey, opensearch):
    undisturbed = Shop(weir, kafka, valkey, opensearch, "undisturbed")
    undisturbed.take_orders(range(300))
    expected = undisturbed.stores(300)
    assert undisturbed.running.stop() == 0

    shop = Shop(weir, kafka, valkey, opensearch, "tested")
    shop.take_orders(range(100))
    watch = [
        {"from": kafka.url(shop.items), "expect": ".items | length", "distinct": ".sku"},
        {"from": shop.cache_url, "expect": 3},
        {"from": opensearch.url(shop.index), "expect": 3},
    ]
    test = weir.start("load", sale_day(weir, kafka.url(shop.orders), watch, timeout="1m"), "--json")
    test.wait_for_log("takes part", 120)
    wait_until(lambda: kafka.count(shop.orders + "_test") > 1 or test.process.poll() is not None, "load", 120)
    for first in range(100, 300, 50):
        shop.take_orders(range(first, first + 50))
    test.wait(180)

    report = json.loads(test.stdout)
    assert report["verdict"] != "aborted" and not failures(report), report
    assert [counts(point) for point in report["watch"]] == [(3000, 0, 0)] * 3
    assert [point["outputs_per_input"] for point in report["watch"]] == [3, 3, 1]
    assert len(report["processes"]) == 3

    weir.run("lane", "purge", report["run"])
    assert shop.stores(300) == expected
    indexes = [entry["index"] for entry in opensearch.call("GET", "_cat/indices?format=json")]
    assert shop.index + "_test" not in indexes or opensearch.count(shop.index + "_test") == 0
    topics = kafka.admin.list_topics(timeout=30).topics
    assert all(
        twin not in topics or not kafka.read(twin) for twin in (shop.orders + "_test", shop.items + "_test")
    )


def deny_topic_creation(kafka):
    def rule(kind, name, user, operation, permission):
        return AclBinding(kind, name, ResourcePatternType.LITERAL, f"User:{user}", "*", operation, permission)

    # A resource that has any rule is closed to all that its rules do not allow.
    resources = [(ResourceType.BROKER, "kafka-cluster"), (ResourceType.TOPIC, "*")]
    rules = [rule(*resource, "*", AclOperation.ALL, AclPermissionType.ALLOW) for resource in resources]
    rules += [rule(*resource, TENANT, AclOperation.CREATE, AclPermissionType.DENY) for resource in resources]
    for created in kafka.admin.create_acls(rules).values():
        created.result()


def as_tenant(kafka, topic, **more):
    sasl = {"mechanism": "PLAIN", "user": TENANT, "password": PASSWORD}
    return {"url": kafka.url(topic, "SASL_PLAINTEXT"), "sasl": sasl, **more}


@pytest.fixture(scope="module")
def job_place(tmp_path_factory):
    """The job's folder, and the port at which it asks for the kill switch."""
    return tmp_path_factory.mktemp("streams"), free_port()


@pytest.fixture
def kill_switch(weir, job_place):
    weir.start("flag", "serve", job_place[1]).wait_until_ready()


@pytest.fixture(scope="module")
def streams(kafka, job_place):
    """The faulty job's input and output, and the leaking one's. An administrator made their twins."""
    folder, port = job_place
    topics = [kafka.topic() for _ in range(4)]
    for topic in topics:
        kafka.topic(name=topic + "_test")
    deny_topic_creation(kafka)
    jars = class_path(ROOT / "bench" / "streams.pom.xml")
    source = Path(__file__).parent / "support" / "FaultyStreamsJob.java"
    subprocess.run(
        ["javac", "-proc:none", "-cp", jars, "-d", folder, source, source.with_stem("KillSwitch")], check=True
    )
    java = ["java", *QUICK_START, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", f"{jars}:{folder}"]
    command, log = (
        [*java, source.stem, kafka.address, folder, *topics, f"http://127.0.0.1:{port}"],
        folder / "job.log",
    )
    with server_process(command, log, lambda: "RUNNING" in log.read_text()):
        yield [as_tenant(kafka, topic, twin=topic + "_test") for topic in topics]


@pytest.mark.usefixtures("kill_switch")
def test_the_faults_planted_in_a_streams_job_are_reported_exactly(weir, streams):
    path = sale_day(
        weir, streams[0], [{"from": streams[1]}], thresholds={"p99": "1s", "duplicated": 0}, timeout="8s"
    )
    report = load(weir, path, expect=3)
    [watch] = report["watch"]
    assert (report["sent"], *counts(watch)) == (1000, 990, 10, 3)
    assert watch["latency_ms"]["max"] >= 1400 and watch["latency_ms"]["p99"] >= 1350
    assert failures(report) == {"p99", "lost", "duplicated"}


@pytest.mark.usefixtures("kill_switch")
def test_the_streams_job_obeys_the_kill_switch(weir, kafka, streams, job_place):
    def passed(*runs):
        """Sends an event of each run, and waits for the last."""
        earlier = kafka.count(streams[1]["twin"])
        events = [{"value": run, "headers": list(stamps(run, 1).items())} for run in runs]
        kafka.produce(streams[0]["twin"], events)

        def news():
            return [message.value().decode() for message in kafka.read(streams[1]["twin"])[earlier:]]

        wait_until(lambda: runs[-1] in news(), "the job", 60)
        return news()

    weir.run("lane", "open", "doomed")
    weir.run("lane", "open", "other")
    assert passed("doomed", "other") == ["doomed", "other"]
    weir.run("kill", "doomed")
    wait_until(lambda: "doomed has ended" in (job_place[0] / "job.log").read_text(), "the switch")
    assert passed("doomed", "other") == ["other"]


def test_a_streams_job_that_writes_to_production_is_caught_by_the_probe(weir, kafka, streams):
    report = load(weir, sale_day(weir, streams[2], [{"from": streams[3]}]), expect=1)
    assert "the probe reached production" in report["reason"]
    [leaked] = kafka.read(streams[3]["twin"].removesuffix("_test"))
    assert (
        leaked.key().decode().endswith(leaked.headers()[-1][1].decode())
    )  # the probe's number, which no order has
    assert kafka.count(streams[2]["twin"]) == 1


@pytest.mark.usefixtures("streams")
def test_a_twin_that_may_not_be_created_fails_the_test_before_it_sends(weir, kafka):
    topic = kafka.topic()
    path = sale_day(weir, as_tenant(kafka, topic), [])
    assert "weir lane plan" in load(weir, path, expect=1)["reason"]
    assert topic + "_test" not in kafka.admin.list_topics(timeout=30).topics
    assert kafka.count(topic) == 0
