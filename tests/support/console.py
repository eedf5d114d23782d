"""A running `weir console`, whose every answer is checked against its OpenAPI description."""

import json
import urllib.parse

from jsonschema import Draft202012Validator

from tests.support.http_client import request
from tests.support.waiting import free_port


def closed(schema):
    """The same, but an object may have only the members that are described, unless it says otherwise."""
    if isinstance(schema, list):
        return [closed(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    shut = {"additionalProperties": False} if "properties" in schema else {}
    return shut | {name: closed(part) for name, part in schema.items()}


class Console:
    def __init__(self, weir, *arguments):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = weir.start("console", "--listen", self.port, *arguments).wait_until_ready()
        self.address = self.process.stdout.strip()
        self.token = self.address.partition("#token=")[2]
        self.description = closed(request(self.url + "/openapi.json").json())
        self.operations = {
            operation["operationId"]: (method.upper(), path, operation)
            for path, methods in self.description["paths"].items()
            for method, operation in methods.items()
        }
        self.succeeded = set()

    def send(self, operation, name="", body=None, headers=None, **query):
        method, path, _ = self.operations[operation]
        target = path.replace("{name}", urllib.parse.quote(name, safe=""))
        headers = {"Authorization": f"Bearer {self.token}"} if headers is None else headers
        url = f"{self.url}{target}?{urllib.parse.urlencode(query)}"
        return request(url, body and json.dumps(body), method, headers)

    def call(self, operation, name="", body=None, expect=None, **query):
        """Returns the answer. `expect` is the status of a refusal; without it the call must succeed."""
        response = self.send(operation, name, body, **query)
        described = self.operations[operation][2]["responses"]
        status = str(response.status)
        assert response.status == expect if expect else status in described, (status, response.body)
        answer = described["default" if expect else status]
        if "$ref" in answer:
            answer = self.description["components"]["responses"][answer["$ref"].rpartition("/")[2]]
        schema = answer["content"][response.headers["Content-Type"]]["schema"]
        Draft202012Validator(schema | {"components": self.description["components"]}).validate(
            response.json()
        )
        if not expect:
            self.succeeded.add(operation)
        return response.json()
