from tests.conformance.adapter import Adapter, Can, parse_exactly
from tests.servers.aws import Queue


class Sqs(Adapter):
    can = Can.REFUSE | Can.BE_CUT_OFF | Can.PURGE | Can.MAKE_TWIN
    most_records = 200

    def __init__(self, request):
        self._aws = request.getfixturevalue("aws")
        self._queue = self._aws.queue(MaximumMessageSize="200000")
        self.port, self._taken = self._aws.port, []
        self.bad_record = {"id": "bad", "n": 0, "text": "x" * 2_000_000}

    def sink(self):
        return self._queue.endpoint(endpoint=f"http://127.0.0.1:{self.port}", in_flight=1)

    def stored(self):
        self._taken += self._queue.take_all()
        return [parse_exactly(message["Body"]) for message in self._taken]

    def stored_in_twin(self, _run):
        twin = Queue(self._aws, f"{self._queue.name}_test")
        found = self._aws.sqs.receive_message(
            QueueUrl=twin.url, MaxNumberOfMessages=10, VisibilityTimeout=0, MessageAttributeNames=["All"]
        )
        return [
            parse_exactly(message["Body"])
            | {name: value["StringValue"] for name, value in message["MessageAttributes"].items()}
            for message in found.get("Messages", [])
        ]

    def make_twin(self):
        self._aws.sqs.create_queue(QueueName=f"{self._queue.name}_test")
        return f"{self._queue.name}_test"
