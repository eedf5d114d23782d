"""The kill switch, and the guards that pull it."""

import json

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition

from tests.support.http_client import request
from tests.support.loading import by_header, load, plan, send
from tests.support.waiting import free_port, wait_until


def start_long_test(weir, web, guard=()):
    server = web()
    running = weir.start("load", plan(weir, [send(by_header(server), 50, 120)], guard=guard or []), "--json")
    wait_until(lambda: len(server.requests) > 5 or running.process.poll() is not None, "events", 60)
    assert running.process.poll() is None, running.stdout + running.stderr
    return running


def reason_of_kill(weir, running):
    assert running.wait() == 1
    report = json.loads(running.stdout)
    assert report["verdict"] == "aborted" and 0 < report["sent"] < report["planned"]
    assert json.loads(weir.run("lane", "list", "--json").stdout)[-1]["state"] == "killed"
    return report["reason"]


def test_kill_stops_the_generator(weir, web):
    running = start_long_test(weir, web)
    result = weir.run("kill")
    assert "load plan" in result.stdout + result.stderr
    assert "killed" in reason_of_kill(weir, running)


@pytest.mark.parametrize(
    ("limit", "event", "reason"),
    [({"errors": 0}, b'"x"', "orders had 1 error"), ({"p99": "1us"}, b"1", "has a p99")],
)
def test_a_pipelines_trouble_in_production_pulls_the_switch(weir, web, limit, event, reason):
    url = f"http://127.0.0.1:{free_port()}/orders"
    weir.start("run", weir.pipeline(url, "out.jsonl", [{"map": ". + 1"}], "orders.yaml")).wait_until_ready()
    request(url, event)  # from before the test, which does not count
    wait_until(lambda: weir.dead_letters() or (weir.folder / "out.jsonl").stat().st_size, "the first event")
    weir.run("load", plan(weir, [send("warm.jsonl", seconds=2)]), expect=None)  # until it is in a snapshot
    running = start_long_test(weir, web, {"pipeline": "orders"} | limit)
    request(url, event)
    assert reason in reason_of_kill(weir, running)


def test_a_pipelines_lag_pulls_the_switch(weir, web, kafka):
    topic, down = kafka.topic(), web(lambda _: 503)
    pipeline = weir.pipeline(kafka.url(topic), down.url, file="orders.yaml", buffer="1MiB")
    weir.start("run", pipeline).wait_until_ready()
    running = start_long_test(weir, web, {"pipeline": "orders", "lag": 100})
    kafka.produce(topic, [{"value": json.dumps("x" * 10_000)}] * 1500)
    assert "has a lag of" in reason_of_kill(weir, running)


def test_a_kafka_groups_lag_pulls_the_switch(weir, web, kafka):
    topic, group = kafka.topic(2), kafka.name("group")
    offsets = ConsumerGroupTopicPartitions(group, [TopicPartition(topic, 0, 0)])
    kafka.admin.alter_consumer_group_offsets([offsets])[group].result()
    running = start_long_test(weir, web, {"kafka": {"url": kafka.url(topic), "group": group}, "lag": 10})
    kafka.produce(topic, [{"value": b"1", "partition": n % 2} for n in range(11)])
    assert "has a lag of 11 records" in reason_of_kill(weir, running)
    assert kafka.committed(group, topic) == {0: 0}


def vector(*values):
    result = [{"metric": {}, "value": [0, str(value)]} for value in values]
    return 200, {"status": "success", "data": {"resultType": "vector", "result": result}}


def test_a_prometheus_query_pulls_the_switch(weir, web, prometheus):
    exposed = [b'errors{host="a"} 0.1\n', b'errors{host="b"} 0.2\n']
    server = prometheus(web(lambda _: (200, b"".join(exposed))).server_port)
    query = 'errors{host=~"a|b"} + 1'
    wait_until(lambda: server.query(query), "the first scrape", 60)
    running = start_long_test(weir, web, {"prometheus": server.url, "query": query, "above": 1.4})
    exposed[1] = b'errors{host="b"} 0.5\n'
    assert f"{query} is 1.5, which is above 1.4" in reason_of_kill(weir, running)


@pytest.mark.parametrize(
    ("answer", "reason"), [(vector(), "has no value"), (vector(9), "before the start"), (500, "answered 500")]
)
def test_nothing_is_sent_under_a_guard_that_is_blind_or_breached(weir, web, answer, reason):
    server = web()
    guard = {"prometheus": web(lambda _: answer).url, "query": "up", "above": 1}
    assert reason in load(weir, plan(weir, [send(by_header(server))], guard=guard), expect=1)["reason"]
    assert server.requests == []


@pytest.mark.parametrize(
    ("guard", "message"),
    [({"pipeline": "orders"}, "needs a limit"), ({"lag": 5, "above": 1}, 'takes no "above"')],
)
def test_a_guard_that_could_never_act_is_refused(weir, guard, message):
    assert message in weir.run("check", plan(weir, [send("out.jsonl")], guard=guard), expect=2).stderr
