"""Apache Kafka as one KRaft node or several, and the independent client that tests check weir with."""

import contextlib
import itertools
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    ConsumerGroupTopicPartitions,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, NewTopic, OffsetSpec

from tests.support.certificates import Authority
from tests.support.maven import class_path
from tests.support.server_process import server_process
from tests.support.waiting import free_port, is_listening, wait_until

USER = "weir"
TENANT = "tenant"  # a second user of SASL PLAIN, for tests that deny it something
PASSWORD = "kafka-test-password"
LISTENERS = ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"]
SCRAM = ["SCRAM-SHA-256", "SCRAM-SHA-512"]
QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


class Kafka:
    """A running broker. Its SSL listener wants a client certificate; OAUTHBEARER takes unsigned tokens.

    The listener PROXIED wants SASL, and tells its clients to come through a proxy on `proxy_port`.
    """

    def __init__(self, folder):
        self.authority = Authority(folder)
        self.addresses = {name: f"127.0.0.1:{free_port()}" for name in [*LISTENERS, "PROXIED", "CONTROLLER"]}
        self._reserved = socket.socket()  # so that the port stays free while no proxy listens on it
        self._reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reserved.bind(("127.0.0.1", 0))
        self.proxy_port = self._reserved.getsockname()[1]
        self.folder = folder
        self.command = None
        self._running = contextlib.ExitStack()
        self.address = self.addresses["PLAINTEXT"]
        self.settings = {"bootstrap.servers": self.address, "log_level": 2}
        self._numbers = itertools.count(1)
        self.admin = None
        self.process = None

    def port(self, listener="PLAINTEXT"):
        return int(self.addresses[listener].rpartition(":")[2])

    def start(self):
        process = server_process(self.command, self.folder / "kafka.log", lambda: is_listening(self.port()))
        self.process = self._running.enter_context(process)

    def kill(self):
        self._running.close()

    def url(self, topic, listener="PLAINTEXT"):
        return f"kafka://{self.addresses[listener]}/{topic}"

    def name(self, stem):
        """A topic or group name that no other test has."""
        return f"{stem}-{next(self._numbers)}-t"

    def topic(self, partitions=1, name=None, replicas=1, **config):
        """Creates a topic. In `config` underscores stand for dots."""
        name = name or self.name("topic")
        config = {key.replace("_", "."): value for key, value in config.items()}
        self.admin.create_topics([NewTopic(name, partitions, replicas, config=config)])[name].result()
        wait_until(lambda: self.is_served(name, partitions), f"the leaders of {name}")
        return name

    def producer(self, **settings):
        defaults = {"partitioner": "murmur2_random", "message.max.bytes": 1 << 26, "max.in.flight": 1}
        return Producer(self.settings | defaults | {"batch.size": 100_000} | settings)

    def produce(self, topic, messages):
        """Each message is a body, or a dict of `value`, `key`, `headers`, `partition` and `timestamp`."""
        errors = []
        producer = self.producer(on_delivery=lambda error, _: errors.append(error))
        for message in messages:
            producer.produce(topic, **(message if isinstance(message, dict) else {"value": message}))
            if len(producer) >= 50_000:
                producer.flush()
        assert producer.flush(60) == 0
        assert not any(errors), set(errors)

    def ends(self, topic):
        """The next offset of each partition."""
        partitions = self.admin.list_topics(topic, timeout=30).topics[topic].partitions
        asked = self.admin.list_offsets({TopicPartition(topic, p): OffsetSpec.latest() for p in partitions})
        return {partition.partition: answer.result().offset for partition, answer in asked.items()}

    def count(self, topic):
        return sum(self.ends(topic).values())

    def committed(self, group, topic):
        """The group's offset in each partition for which it has one."""
        answer = self.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)])[group].result()
        return {p.partition: p.offset for p in answer.topic_partitions if p.topic == topic and p.offset >= 0}

    def messages(self, topic):
        """Yields all that the topic holds now, in each partition's order."""
        unread = {partition for partition, end in self.ends(topic).items() if end > 0}
        settings = {"group.id": "reader", "enable.auto.commit": False, "enable.partition.eof": True}
        quick = {"fetch.wait.max.ms": 10, "fetch.queue.backoff.ms": 10}
        with contextlib.closing(Consumer(self.settings | settings | quick)) as consumer:
            consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in unread])
            deadline = time.monotonic() + 120
            while unread:
                assert time.monotonic() < deadline, f"timed out reading {topic}"
                for message in consumer.consume(10_000, 0.02):
                    if message.error():
                        assert message.error().name() == "_PARTITION_EOF", message.error()
                        unread.discard(message.partition())
                    else:
                        yield message

    def read(self, topic):
        return list(self.messages(topic))

    def members(self, group):
        """For each member of a group, the partition numbers that it owns."""

        def describe():
            answer = self.admin.describe_consumer_groups([group])[group]
            return None if answer.exception() else answer.result()

        described = wait_until(describe, "the group's coordinator, which a new broker has yet to load")
        return [[p.partition for p in member.assignment.topic_partitions] for member in described.members]

    @contextlib.contextmanager
    def frozen(self):
        """The broker keeps its connections but answers nothing."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def is_served(self, topic, partitions):
        known = self.admin.list_topics(topic, timeout=30).topics[topic].partitions
        with contextlib.suppress(KafkaException):
            return len(known) == partitions and self.ends(topic)


def _configuration(kafka, nodes):
    folder = kafka.folder
    identity = kafka.authority.issue("broker")
    (folder / "broker.pem").write_text(identity.key.read_text() + identity.certificate.read_text())
    security = "org.apache.kafka.common.security"
    logins = {
        "PLAIN": f'{security}.plain.PlainLoginModule required user_{USER}="{PASSWORD}"'
        f' user_{TENANT}="{PASSWORD}";',
        "OAUTHBEARER": f"{security}.oauthbearer.OAuthBearerLoginModule required"
        ' unsecuredLoginStringClaim_sub="broker";',
    } | dict.fromkeys(SCRAM, f"{security}.scram.ScramLoginModule required;")
    protocols = [f"{name}:{name}" for name in LISTENERS]
    advertised = kafka.addresses | {"PROXIED": f"127.0.0.1:{kafka.proxy_port}"}
    voters = [f"{number}@{node.addresses['CONTROLLER']}" for number, node in enumerate(nodes, 1)]
    return {
        "process.roles": "broker,controller",
        "node.id": nodes.index(kafka) + 1,
        "log.dirs": folder / "data",
        "listeners": ",".join(f"{name}://{address}" for name, address in kafka.addresses.items()),
        "advertised.listeners": ",".join(f"{name}://{address}" for name, address in advertised.items()),
        "listener.security.protocol.map": ",".join(
            [*protocols, "PROXIED:SASL_PLAINTEXT", "CONTROLLER:PLAINTEXT"]
        ),
        "controller.listener.names": "CONTROLLER",
        "controller.quorum.voters": ",".join(voters),
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": kafka.authority.certificate,
        "ssl.client.auth": "required",
        "sasl.enabled.mechanisms": ",".join(logins),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "allow.everyone.if.no.acl.found": "true",
        "auto.create.topics.enable": "false",
        "log.retention.ms": -1,  # tests write old timestamps
        "log.index.size.max.bytes": 1 << 20,
        "log.cleaner.dedupe.buffer.size": 1 << 21,
        "num.network.threads": 1,
        "num.io.threads": 2,
        "group.initial.rebalance.delay.ms": 0,
        "group.min.session.timeout.ms": 500,
        "offsets.topic.num.partitions": 1,
        "offsets.topic.replication.factor": len(nodes),
        "min.insync.replicas": len(nodes) // 2 + 1,
        "transaction.state.log.num.partitions": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
    } | {
        f"listener.name.{listener}.{mechanism.lower()}.sasl.jaas.config": login
        for listener in ["sasl_plaintext", "sasl_ssl", "proxied"]
        for mechanism, login in logins.items()
    }


def _format_and_start(kafka, nodes, java_options):
    properties = kafka.folder / "server.properties"
    properties.write_text("".join(f"{key}={value}\n" for key, value in _configuration(kafka, nodes).items()))
    jars = class_path(Path(__file__).with_suffix(".pom.xml"))
    java = ["java", "-Xmx512m", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", jars]
    users = [f"--add-scram={mechanism}=[name={USER},password={PASSWORD}]" for mechanism in SCRAM]
    storage = ["kafka.tools.StorageTool", "format", "-t", "weirTestClusterAAAAAAA", "-c", properties, *users]
    formatted = subprocess.run([*java, *QUICK_START, *storage], capture_output=True, text=True)
    assert formatted.returncode == 0, formatted.stdout + formatted.stderr
    kafka.command = [*java, *java_options, "kafka.Kafka", properties]
    kafka.start()
    kafka.settings["bootstrap.servers"] = ",".join(node.address for node in nodes)
    kafka.admin = AdminClient(kafka.settings)


@contextlib.contextmanager
def running_cluster(folders, java_options=QUICK_START):
    nodes = [Kafka(folder) for folder in folders]
    try:
        with ThreadPoolExecutor() as pool:  # a node listens only once it has a quorum
            list(pool.map(lambda node: _format_and_start(node, nodes, java_options), nodes))
        yield nodes
    finally:
        for node in nodes:
            node.admin = None  # or it would complain that the broker is gone
            node.kill()


@contextlib.contextmanager
def running_kafka(folder, java_options=QUICK_START):
    with running_cluster([folder], java_options) as (kafka,):
        yield kafka


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    with running_kafka(tmp_path_factory.mktemp("kafka")) as server:
        yield server
