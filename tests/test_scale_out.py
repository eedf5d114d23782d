"""Three instances of each command, on one Kafka group and one state store in PostgreSQL."""

import contextlib
import json
import signal

import pytest
import yaml
from confluent_kafka import KafkaException

from tests.support.http_client import request
from tests.support.loading import counts, failures, plan, send
from tests.support.program import ROOT
from tests.support.traffic import Traffic, address, failed_traces
from tests.support.waiting import free_port, is_listening, wait_until

PARTITIONS = 6
QUICK_GROUP = {"session.timeout.ms": 3000, "heartbeat.interval.ms": 100}


@pytest.fixture(autouse=True)
def shared_store(weir, postgres):
    weir.env["WEIR_STATE"] = postgres.url(postgres.database())


def wait_for_shares(kafka, group, members):
    def settled():
        with contextlib.suppress(KafkaException):  # a new broker has no coordinator yet
            return list(map(len, kafka.members(group))) == [PARTITIONS // members] * members

    wait_until(settled, f"{members} members with equal shares", 90)


def test_pipelines_generators_and_the_kill_switch_work_as_one(weir, kafka):
    orders, totals, name = kafka.topic(PARTITIONS), kafka.topic(PARTITIONS), kafka.name("shop")
    steps = [
        {"flag": {"name": "new", "key": ".id", "default": "off"}},
        {"map": "{id, half: (.n / 2), $variant}"},
    ]
    source = {"url": kafka.url(orders), "properties": QUICK_GROUP}
    file = weir.pipeline(source, kafka.url(totals), steps, name=name, test_lane=True)
    weir.run("flag", "set", "new", "--percent", 100)
    instances = [weir.start("run", file, "--json") for _ in range(3)]
    wait_for_shares(kafka, name, 3)

    def order(ids, n=1):
        kafka.produce(
            orders, [{"value": json.dumps({"id": i, "n": n}), "partition": i % PARTITIONS} for i in ids]
        )

    def delivered():
        return {
            (total := json.loads(message.value()))["id"]: total["variant"] for message in kafka.read(totals)
        }

    def generators(run, seconds):
        sends = [send(kafka.url(orders), 300, seconds, map="{id: $seq, n: 1}", key=".id")]
        path = plan(weir, sends, [{"from": kafka.url(totals)}], guard={"pipeline": name, "lag": 10**6})
        return [weir.start("load", path, "--run", run, "--generators", 3, "--json") for _ in range(3)]

    order(range(600))
    order(range(-PARTITIONS, 0), n="no number")
    wait_until(lambda: len(weir.dead_letters()) == PARTITIONS, "the letters of every instance")

    team = generators("whole", 2)
    assert all(generator.wait(120) in (0, 3) for generator in team)
    reports = [json.loads(generator.stdout) for generator in team]
    for report in reports:
        assert (report["sent"], failures(report)) == (600, set())
        assert counts(report["watch"][0])[:2] == (600, 0)
        assert report["watch"] == reports[0]["watch"]

    before = kafka.count(f"{totals}_test")
    team = generators("killed", 600)
    wait_until(lambda: kafka.count(f"{totals}_test") > before + 100, "test traffic", 90)
    confirmed = weir.run("kill").stdout
    assert all(f"pid {each.process.pid}): stopped" in confirmed for each in instances + team), confirmed
    assert [generator.wait() for generator in team] == [1, 1, 1]

    instances.pop().stop(signal.SIGKILL)
    order(range(600, 1200))
    wait_until(lambda: len(delivered()) >= 1200, "the two that are left to take over", 90)
    assert delivered() == dict.fromkeys(range(1200), "on")
    assert not any(message.headers() for message in kafka.read(totals)), "a test record reached production"


def test_diagnoses_merge_into_one_incident(weir, kafka):
    topic, name, bad = kafka.topic(PARTITIONS), kafka.name("shop"), address(28, 2)
    source = json.dumps({"url": kafka.url(topic), "properties": QUICK_GROUP})
    for _ in range(3):
        weir.start("diagnose", "--name", name, "--calls", source)
    wait_for_shares(kafka, name, 3)
    calls = Traffic(failing={bad: 0.5}).calls(900)
    kafka.produce(topic, [{"key": call["trace_id"], "value": json.dumps(call)} for call in calls])

    def incidents():
        kept = json.loads(weir.run("incidents", "--json").stdout)
        return [(each["calls"], each["failed_traces"], each["causes"][0]["host"]) for each in kept]

    wait_until(
        lambda: incidents() == [(len(calls), len(failed_traces(calls)), bad)], "one whole incident", 60
    )


def test_the_kubernetes_manifest_names_a_pipeline_and_probes_that_work(weir, kafka):
    files, deployment = yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text())
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    orders, paid, port = kafka.topic(), kafka.topic(), free_port()
    for name, text in files["data"].items():
        (weir.folder / name).write_text(text.replace("/orders", f"/{orders}").replace("paid-orders", paid))
    listening = f"0.0.0.0:{container['ports'][0]['containerPort']}"
    arguments = [word.replace("/etc/weir/", "").replace(listening, str(port)) for word in container["args"]]
    running = weir.start(*arguments, env={"KAFKA": kafka.address})
    wait_until(lambda: is_listening(port), "the probes")
    for probe in ["livenessProbe", "readinessProbe"]:
        url = f"http://127.0.0.1:{port}{container[probe]['httpGet']['path']}"
        wait_until(lambda url=url: request(url).status == 200, probe, 60)
    kafka.produce(orders, ['{"status": "open"}', '{"status": "paid"}'])
    wait_until(lambda: kafka.count(paid) == 1, "the paid order")
    assert running.stop() == 0
