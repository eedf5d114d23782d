"""Instances that share a group: joining, leaving, being held back and being killed."""

import collections
import json
import random
import signal
import time

from tests.support.waiting import wait_until

PARTITIONS = 4
QUICK_GROUP = {"session.timeout.ms": 1000, "heartbeat.interval.ms": 100}


def events(span, padding=0):
    return [{"key": f"k{n % 97}", "value": json.dumps({"n": n, "pad": "x" * padding})} for n in span]


def pipeline(weir, kafka, source, group, sink, properties=QUICK_GROUP):
    reading = {"url": kafka.url(source), "group": group, "commit_interval": "50ms", "properties": properties}
    return weir.pipeline(reading, sink, [{"map": ".n"}])


def wait_for_members(kafka, group, count):
    def settled():
        owned = kafka.members(group)
        return len(owned) == count and all(owned) and sum(map(len, owned)) == PARTITIONS

    wait_until(settled, f"{count} members")


def assert_first_deliveries_in_order(kafka, topic, total):
    """Returns how many deliveries there were."""
    deliveries, first = 0, collections.defaultdict(dict)
    for message in kafka.messages(topic):
        first[message.key().decode()].setdefault(int(message.value()))
        deliveries += 1
    assert {key: list(seen) for key, seen in first.items()} == {
        f"k{k}": list(range(k, total, 97)) for k in range(97)
    }
    return deliveries


class Feeder:
    """Keeps records flowing into a topic whenever a test waits."""

    def __init__(self, kafka, topic):
        self.producer, self.topic, self.total = kafka.producer(), topic, 0

    def feed(self, count=200):
        for event in events(range(self.total, self.total + count)):
            self.producer.produce(self.topic, **event)
        self.total += count
        assert self.producer.flush(30) == 0

    def until(self, condition, what):
        wait_until(lambda: self.feed() or condition(), what)


def test_an_orderly_join_and_leave_repeat_nothing(weir, kafka):
    source, target, group = kafka.topic(PARTITIONS), kafka.topic(3), kafka.name("group")
    patient = QUICK_GROUP | {"session.timeout.ms": 20_000}
    path, feeder = pipeline(weir, kafka, source, group, kafka.url(target), patient), Feeder(kafka, source)
    first = weir.start("run", path)
    feeder.until(lambda: kafka.count(target) > 0, "the first instance")
    second = weir.start("run", path)
    feeder.until(lambda: sorted(map(len, kafka.members(group))) == [2, 2], "the partitions to be shared")
    first.process.terminate()
    feeder.until(lambda: list(map(len, kafka.members(group))) == [PARTITIONS], "the second to take over")
    wait_until(lambda: kafka.committed(group, source) == kafka.ends(source), "the last commit")
    assert (first.wait(), second.stop()) == (0, 0)
    assert assert_first_deliveries_in_order(kafka, target, feeder.total) == feeder.total


def test_kills_at_seeded_moments_lose_nothing(weir, kafka):
    source, target, group = kafka.topic(PARTITIONS), kafka.topic(3), kafka.name("group")
    path = pipeline(weir, kafka, source, group, {"url": kafka.url(target), "rate": 30_000})
    rng, feeder = random.Random(20), Feeder(kafka, source)
    instances = [weir.start("run", path)]

    def deliver_some():
        goal = kafka.count(target) + rng.randint(1000, 6000)
        feeder.feed(15_000)
        feeder.until(lambda: kafka.count(target) >= goal, "deliveries")

    for event in ["kill", "join", "kill", "leave", "kill", "join", "kill"]:
        feeder.until(lambda: all(": ready" in running.stderr for running in instances), "the instances")
        deliver_some()
        if event == "join":
            instances.append(weir.start("run", path))
        elif event == "leave":
            assert instances.pop().stop() == 0
        else:
            victim = rng.randrange(len(instances))
            assert instances[victim].stop(signal.SIGKILL) == -signal.SIGKILL
            assert sum(kafka.committed(group, source).values()) < feeder.total, "the kill came too late"
            instances[victim] = weir.start("run", path)

    wait_until(lambda: kafka.committed(group, source) == kafka.ends(source), "the last commit", timeout=90)
    assert [running.stop() for running in instances] == [0, 0]
    # Repeats show that a kill fell between a write and its commit.
    assert assert_first_deliveries_in_order(kafka, target, feeder.total) > feeder.total


def test_a_member_that_is_held_back_stays_in_its_group_and_gives_up_partitions(weir, kafka):
    source, target, group = kafka.topic(PARTITIONS), kafka.name("later"), kafka.name("group")
    total = 15_000
    kafka.produce(source, events(range(total), padding=10_000))
    impatient = QUICK_GROUP | {"max.poll.interval.ms": 1000}
    blocked = weir.start("run", pipeline(weir, kafka, source, group, kafka.url(target), impatient))
    blocked.wait_for_log("does not exist")
    time.sleep(1.5)  # longer than it may go without polling
    assert kafka.members(group) == [list(range(PARTITIONS))]
    assert "maximum poll interval" not in blocked.stderr
    assert blocked.peak_bytes() < 150e6  # which is the topic's size

    # The revoked partitions' batches are delivered only after the other member has committed further.
    other = weir.start("run", pipeline(weir, kafka, source, group, kafka.url(kafka.topic())))
    wait_for_members(kafka, group, 2)
    ends = kafka.ends(source)
    wait_until(
        lambda: sum(ends[p] == at for p, at in kafka.committed(group, source).items()) == 2, "the other"
    )
    kafka.topic(name=target)
    wait_until(lambda: kafka.committed(group, source) == ends, "the last commit")
    assert (blocked.stop(), other.stop()) == (0, 0)
    assert kafka.committed(group, source) == ends
