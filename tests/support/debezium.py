"""Real Debezium, capturing a PostgreSQL table into a topic."""

import contextlib
import subprocess
from pathlib import Path

from tests.servers.postgres import PASSWORD, USER
from tests.support.maven import class_path

HERE = Path(__file__).parent


class Debezium:
    def __init__(self, process, folder, postgres, kafka):
        self.process, self.folder, self.postgres, self.kafka = process, folder, postgres, kafka

    def start(self, table, slot, topic, events, **more):
        """Starts to capture `events` events. In `more`, underscores stand for dots."""
        properties = {
            "name": slot,
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "offset.storage": "org.apache.kafka.connect.storage.MemoryOffsetBackingStore",
            "database.hostname": "127.0.0.1",
            "database.port": self.postgres.port,
            "database.user": USER,
            "database.password": PASSWORD,
            "database.dbname": "postgres",
            "plugin.name": "pgoutput",
            "slot.name": slot,
            "publication.name": f"debezium_{table}",
            "publication.autocreate.mode": "filtered",
            "table.include.list": f"public.{table}",
            "topic.prefix": "shop",
            "skipped.operations": "none",
            "poll.interval.ms": 10,
            "brokers": self.kafka.address,
            "topic": topic,
            "events": events,
        } | {name.replace("_", "."): value for name, value in more.items()}
        path = self.folder / "debezium.properties"
        path.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
        print(path, file=self.process.stdin, flush=True)

    def wait(self):
        """The seconds from the first event until the last was written."""
        while line := self.process.stdout.readline():
            if line.strip().isdigit():
                return int(line) / 1000
        raise RuntimeError("Debezium failed")


@contextlib.contextmanager
def running_debezium(folder, postgres, kafka, java_options):
    jars = class_path(HERE / "debezium.pom.xml")
    command = ["java", *java_options, "-cp", jars, HERE / "DebeziumToKafka.java"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Debezium(process, folder, postgres, kafka)
        finally:
            process.terminate()
