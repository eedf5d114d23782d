"""moto, an emulator of SQS, SNS, STS and S3 with its notifications, and boto3 as its client."""

import contextlib
import itertools
import json
import os
from pathlib import Path

import boto3
import botocore.config
import pytest

from tests.support.server_process import server_process
from tests.support.waiting import free_port, is_listening

ACCOUNT = "123456789012"


class Aws:
    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._numbers = itertools.count(1)
        self.s3, self.sqs, self.sns = (self.client(service) for service in ("s3", "sqs", "sns"))

    def client(self, service):
        return boto3.client(
            service,
            endpoint_url=self.url,
            aws_access_key_id="weir-test",
            aws_secret_access_key="weir-test-secret",
            region_name="us-east-1",
            config=botocore.config.Config(proxies={}),
        )

    def bucket(self):
        name = f"bucket-{next(self._numbers)}"
        self.s3.create_bucket(Bucket=name)
        return name

    def keys(self, bucket, prefix=""):
        listed = self.s3.list_objects_v2(Bucket=bucket, Prefix=prefix)
        return sorted(entry["Key"] for entry in listed.get("Contents", []))

    def queue(self, ending="", **attributes):
        name = f"queue-{next(self._numbers)}{ending}"
        self.sqs.create_queue(QueueName=name, Attributes=attributes)
        return Queue(self, name)


class Queue:
    def __init__(self, aws, name):
        self.aws, self.name = aws, name
        self.url = aws.sqs.get_queue_url(QueueName=name)["QueueUrl"]
        self.arn = f"arn:aws:sqs:us-east-1:{ACCOUNT}:{name}"

    def endpoint(self, **options):
        return {"url": f"sqs://{self.name}", "endpoint": self.aws.url, **options}

    def send(self, body, **attributes):
        self.aws.sqs.send_message(
            QueueUrl=self.url,
            MessageBody=body if isinstance(body, str) else json.dumps(body),
            MessageAttributes={k: {"DataType": "String", "StringValue": v} for k, v in attributes.items()},
        )

    def take_all(self):
        taken = []
        while found := self.aws.sqs.receive_message(
            QueueUrl=self.url, MaxNumberOfMessages=10, MessageAttributeNames=["All"], AttributeNames=["All"]
        ).get("Messages"):
            taken += found
            for message in found:
                self.aws.sqs.delete_message(QueueUrl=self.url, ReceiptHandle=message["ReceiptHandle"])
        return taken

    def counts(self):
        """How many messages are visible, and how many are hidden."""
        found = self.aws.sqs.get_queue_attributes(QueueUrl=self.url, AttributeNames=["All"])["Attributes"]
        return int(found["ApproximateNumberOfMessages"]), int(found["ApproximateNumberOfMessagesNotVisible"])

    def is_empty(self):
        return self.counts() == (0, 0)


@contextlib.contextmanager
def running_aws(folder):
    server = Aws()
    command = [Path(os.environ["WEIR_SERVERS"]) / "bin/moto_server", "-H", "127.0.0.1", "-p", server.port]
    with server_process(command, folder / "moto.log", lambda: is_listening(server.port)):
        yield server


@pytest.fixture(scope="session")
def aws(tmp_path_factory):
    with running_aws(tmp_path_factory.mktemp("aws")) as server:
        yield server
