"""SeaweedFS as an S3 service that checks credentials, and boto3 as its independent client."""

import contextlib
import itertools
import json
import os

import boto3
import botocore.config
import botocore.exceptions
import pytest

from tests.support.server_process import restartable_process
from tests.support.waiting import free_port, is_listening

KEY_ID = "weir-test"
SECRET = "weir-test-secret"
BUCKET = "weir"


class S3:
    def __init__(self):
        self.port = free_port()
        self.restart = None
        self._numbers = itertools.count(1)
        self.client = boto3.client(
            "s3",
            endpoint_url=f"http://127.0.0.1:{self.port}",
            aws_access_key_id=KEY_ID,
            aws_secret_access_key=SECRET,
            region_name="us-east-1",
            config=botocore.config.Config(retries={"total_max_attempts": 1}, proxies={}),
        )

    def prefix(self):
        """A prefix that no other test has."""
        return f"test-{next(self._numbers)}/"

    def endpoint(self, key, port=None, secret=SECRET, **options):
        return {
            "url": f"s3://{BUCKET}/{key}",
            "endpoint": f"http://127.0.0.1:{port or self.port}",
            "region": "us-east-1",
            "access_key_id": KEY_ID,
            "secret_access_key": secret,
            **options,
        }

    def put(self, key, body):
        self.client.put_object(Bucket=BUCKET, Key=key, Body=body)

    def get(self, key):
        return self.client.get_object(Bucket=BUCKET, Key=key)["Body"].read()

    def keys(self, prefix):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=BUCKET, Prefix=prefix)
        return sorted(entry["Key"] for page in pages for entry in page.get("Contents", []))

    def takes_objects(self):
        with contextlib.suppress(botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
            if is_listening(self.port):
                if not self.client.list_buckets()["Buckets"]:
                    self.client.create_bucket(Bucket=BUCKET)
                self.put("ready", b"x" * 4096)
                return True
        return False


@contextlib.contextmanager
def running_s3(folder):
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"  # for benchmarks too: no client looks beyond loopback
    server = S3()
    credentials = [{"accessKey": KEY_ID, "secretKey": SECRET}]
    identities = [{"name": "weir", "credentials": credentials, "actions": ["Admin"]}]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    ports = ["master.port", "volume.port", "filer.port"]
    settings = {
        name: free_port() for name in [*ports, *(f"{port}.grpc" for port in ports), "s3.port.grpc"]
    } | {
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 256,
        "volume.max": 64,
        "volume.minFreeSpace": 0,
        "s3": "true",
        "s3.port": server.port,
        "s3.port.iceberg": 0,
        "s3.config": folder / "s3.json",
    }
    command = ["weed", "server", *(f"-{name}={value}" for name, value in settings.items())]
    with restartable_process(command, folder / "weed.log", server.takes_objects) as server.restart:
        yield server


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with running_s3(tmp_path_factory.mktemp("s3")) as server:
        yield server
