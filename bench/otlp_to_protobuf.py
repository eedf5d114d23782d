"""Turns lines of OTLP's JSON into lines of its protobuf, in hex. It runs on the servers' Python."""

import base64
import json
import sys

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


def with_base64_ids(members: dict[str, str]) -> dict[str, str]:
    """OTLP's JSON has ids in hex, where protobuf's own has base64."""
    ids = {name: value for name, value in members.items() if name.endswith("Id")}
    return members | {name: base64.b64encode(bytes.fromhex(value)).decode() for name, value in ids.items()}


for line in sys.stdin:
    request = ParseDict(json.loads(line, object_hook=with_base64_ids), ExportTraceServiceRequest())
    print(request.SerializeToString().hex())
