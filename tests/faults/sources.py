"""Where a trial's records enter. `send` returns once they are acknowledged, and may be tried again."""

import itertools
import json

from tests.faults.access import MongoAccess, PostgresAccess, SqsAccess
from tests.support.http_client import request
from tests.support.lanes import stamps
from tests.support.waiting import free_port

PARTITIONS = 4


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


class Source:
    carries_test_records = False
    has_order = True

    def holds_earlier_records(self):
        """Once its latest have been delivered."""
        return False


class KafkaSource(Source):
    title = "Kafka"
    carries_test_records = True

    def __init__(self, trial):
        self.access = trial.kafka
        self.kafka = self.access.server
        self.topic, self.group = (
            self.kafka.topic(PARTITIONS, replicas=self.access.replicas),
            self.kafka.name("group"),
        )
        self.endpoint = self.access.endpoint(self.topic) | {
            "group": self.group,
            "commit_interval": "50ms",
            "properties": {"session.timeout.ms": 2000, "heartbeat.interval.ms": 200},
        }
        self._errors = []
        settings = {"enable.idempotence": True, "log_level": 0, "reconnect.backoff.max.ms": 500}
        self._producer = self.kafka.producer(
            on_delivery=lambda error, _: self._errors.append(error), **settings
        )

    def send(self, records, run=None):
        self._errors.clear()
        for record in records:
            headers = stamps(run, record["n"]) if run else None
            self._producer.produce(self.topic, json.dumps(record), record["k"], headers=headers)
        assert self._producer.flush(120) == 0
        assert not any(self._errors), self._errors

    def owners(self):
        """How many instances share all the partitions; 0 while some have no owner."""
        owned = list(filter(None, self.kafka.members(self.group)))
        return len(owned) if sum(map(len, owned)) == PARTITIONS else 0


class HttpSource(Source):
    title = "HTTP"
    carries_test_records = True

    def __init__(self, _trial):
        self.endpoint = {"url": f"http://127.0.0.1:{free_port()}/", "timeout": "2s"}

    def send(self, records, run=None):
        headers = stamps(run, records[0]["n"]) if run else None
        response = request(self.endpoint["url"], as_lines(records), headers=headers)
        assert run or response.status in (200, 400), response.body


class SqsSource(Source):
    """A standard queue. In a FIFO one, moto itself reorders messages that have timed out."""

    title = "SQS"
    carries_test_records = True
    has_order = False

    def __init__(self, trial):
        self.access = SqsAccess(trial, trial.fixture("aws"))
        self.endpoint = self.access.endpoint | {"visibility_timeout": "3s"}

    def send(self, records, run=None):
        for some in itertools.batched(records, 10, strict=False):
            entries = [self._entry(record, stamps(run, record["n"]) if run else {}) for record in some]
            answer = self.access.server.sqs.send_message_batch(
                QueueUrl=self.access.queue.url, Entries=entries
            )
            assert not answer.get("Failed"), answer

    def holds_earlier_records(self):
        return not self.access.queue.is_empty()

    @staticmethod
    def _entry(record, headers):
        return {
            "Id": str(record["n"]),
            "MessageBody": json.dumps(record),
            "MessageAttributes": {
                name: {"DataType": "String", "StringValue": v} for name, v in headers.items()
            },
        }


class FollowedFile(Source):
    title = "A followed file"

    def __init__(self, trial):
        self.path = trial.weir.folder / "in.jsonl"
        self.endpoint = {"url": str(self.path), "follow": True}

    def send(self, records):
        with self.path.open("a") as file:
            file.write(as_lines(records))


class PostgresChanges(Source):
    title = "PostgreSQL changes"

    def __init__(self, trial):
        self.access = PostgresAccess(trial, trial.fixture("postgres"))
        columns = "n bigint PRIMARY KEY, k text, keep bool, amount jsonb, text text, padding text"
        self.access.sql(f"CREATE TABLE input ({columns})")
        self.endpoint = {"url": self.access.url, "changes": "public.input", "group": "v1"}
        trial.stack.callback(self.access.server.sql, f"DROP DATABASE {self.access.database} WITH (FORCE)")

    def send(self, records):
        self.access.sql(
            "INSERT INTO input SELECT * FROM json_populate_recordset(NULL::input, %s) ON CONFLICT DO NOTHING",
            [json.dumps(records)],
        )


class MongoChanges(Source):
    title = "MongoDB changes"

    def __init__(self, trial):
        self.access = MongoAccess(trial, trial.fixture("replica_set"))
        self.collection = self.access.server.collection()
        self.endpoint = {"url": self.access.url, "changes": self.collection.name, "group": "v1"}

    def send(self, records):
        present = set(self.collection.distinct("_id", {"_id": {"$in": [record["n"] for record in records]}}))
        if new := [record | {"_id": record["n"]} for record in records if record["n"] not in present]:
            self.collection.insert_many(new)
