import json

from tests.conformance.adapter import Adapter, Can, parse_exactly
from tests.servers.kafka import PASSWORD, USER


class Kafka(Adapter):
    # No proxy can cut it off, because a broker tells its clients its own address.
    can = Can.READ | Can.REFUSE | Can.LOG_IN | Can.PURGE | Can.MAKE_TWIN
    password = PASSWORD

    def __init__(self, request):
        self._kafka = request.getfixturevalue("kafka")
        self._topic = self._kafka.topic(max_message_bytes=200_000)
        self.bad_record = {"id": "bad", "n": 0, "text": "x" * 200_000}

    def _endpoint(self):
        sasl = {"mechanism": "PLAIN", "user": USER, "password": self.password}
        return {"url": self._kafka.url(self._topic, "SASL_PLAINTEXT"), "sasl": sasl}

    def sink(self):
        return self._endpoint() | {"key": ".id"}

    def source(self):
        return self._endpoint() | {"until": "end"}

    def stored(self):
        return [parse_exactly(message.value()) for message in self._kafka.messages(self._topic)]

    def seed(self, records):
        self._kafka.produce(self._topic, [{"key": r["id"], "value": json.dumps(r)} for r in records])

    def stored_in_twin(self, _run):
        return [
            parse_exactly(message.value()) | {name: value.decode() for name, value in message.headers()}
            for message in self._kafka.messages(f"{self._topic}_test")
        ]

    def make_twin(self):
        return self._kafka.topic(name=f"{self._topic}_test")
