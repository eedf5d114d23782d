import json
import os
import socket
import subprocess
import sys

import pytest

from tests.support.flags import bucket, old_or_new, write_flags
from tests.support.http_client import request
from tests.support.openfeature import openfeature_path
from tests.support.proxy import Proxy
from tests.support.waiting import free_port, wait_until


class Server:
    def __init__(self, weir, *arguments, in_run=False):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/ofrep/v1/evaluate/flags"
        if in_run:
            pipeline = weir.pipeline(f"http://127.0.0.1:{free_port()}/", "out.jsonl")
            self.running = weir.start("run", "--ofrep", self.port, pipeline, *arguments)
        else:
            self.running = weir.start("flag", "serve", self.port, *arguments)
        self.running.wait_until_ready()

    def one(self, name, **context):
        return request(f"{self.url}/{name}", json.dumps({"context": context}))

    def value(self, name, **context):
        return self.one(name, **context).json().get("value")

    def all(self, tag=None, **context):
        return request(self.url, json.dumps({"context": context}), headers=tag and {"If-None-Match": tag})


@pytest.mark.parametrize("in_run", [False, True])
def test_the_kill_switch_is_true_only_while_its_run_is_open(weir, in_run):
    server = Server(weir, in_run=in_run)
    assert server.value("weir.run.sale") is False
    weir.run("lane", "open", "sale")
    wait_until(lambda: server.value("weir.run.sale") is True, "the run")
    assert [(flag["key"], flag["value"]) for flag in server.all().json()["flags"]] == [
        ("weir.run.sale", True)
    ]
    assert server.value("weir.run.other") is False
    weir.run("kill", "sale")
    wait_until(lambda: server.value("weir.run.sale") is False, "the switch")
    with socket.socket() as other_interface:
        assert other_interface.connect_ex(("127.0.0.2", server.port)) != 0
    assert server.running.stop() == 0


def test_without_the_store_flags_hold_and_the_kill_switch_falls(weir, postgres):
    database = postgres.database()
    direct = ["--state", postgres.url(database)]
    weir.run("flag", "set", "fast", "--default", "on", *direct)
    with Proxy(postgres.port) as proxy:
        server = Server(weir, "--state", postgres.url(database, proxy.port))
        weir.run("lane", "open", "sale", *direct)
        wait_until(lambda: server.value("weir.run.sale"), "the run")
        proxy.cut()
        server.running.wait_for_log("the last known flags hold")
        weir.run("flag", "set", "fast", "--default", "off", *direct)
        wait_until(lambda: server.value("weir.run.sale") is False, "the end of the lease")
        assert server.value("fast") is True
        proxy.restore()
        wait_until(lambda: server.value("fast") is False, "the change")


def test_bulk_answers_have_a_tag_that_follows_flags_and_context(weir):
    weir.run("flag", "set", "a/b c", "--key", "acme")
    server = Server(weir)
    first = server.all(targetingKey="acme")
    assert first.json() == {"flags": [server.one("a%2Fb%20c", targetingKey="acme").json()]}
    tag = first.headers["ETag"]
    again = server.all(tag, targetingKey="acme")
    assert (again.status, again.body, again.headers["ETag"]) == (304, b"", tag)
    assert server.all(tag, targetingKey="other").json()["flags"][0]["value"] is False
    weir.run("flag", "set", "a/b c", "--disable")
    wait_until(lambda: server.all(tag, targetingKey="acme").status == 200, "the change")
    assert server.all().json() == {"flags": [{"key": "a/b c", "reason": "DISABLED"}]}


def test_failures_have_the_codes_of_the_protocol(weir):
    server = Server(weir, "--file", write_flags(weir, {"echo": old_or_new({"var": "wish"})}))
    for response, status, code in [
        (server.one("other"), 404, "FLAG_NOT_FOUND"),
        (server.one("echo", wish="newer"), 400, "GENERAL"),
        (request(f"{server.url}/echo", "{"), 400, "INVALID_CONTEXT"),
        (request(server.url, '{"context": []}'), 400, "INVALID_CONTEXT"),
    ]:
        assert (response.status, response.json()["errorCode"]) == (status, code)
    assert server.all(wish="newer").json()["flags"][0]["errorCode"] == "GENERAL"
    assert request(server.url).status == 405
    assert request(f"{server.url}/echo", "").json()["reason"] == "DEFAULT"


def test_a_numeric_key_is_bucketed_as_its_digits(weir):
    weir.run("flag", "set", "half", "--percent", "50")
    server = Server(weir)
    keys = [*range(20), 2**64]
    assert [server.one("half", targetingKey=key).json()["variant"] for key in keys] == [
        bucket(f"half{key}", on=50, off=50) for key in keys
    ]


READER = """
import json, sys
from openfeature import api
from openfeature.contrib.provider.ofrep import OFREPProvider
from openfeature.evaluation_context import EvaluationContext

api.set_provider(OFREPProvider(sys.argv[1], timeout=60))
client, acme = api.get_client(), EvaluationContext("acme", {"plan": "pro"})
details = client.get_string_details("pipeline", "safe", acme)
print(json.dumps([
    [details.value, details.variant, details.reason],
    client.get_string_value("pipeline", "safe", EvaluationContext("other")),
    client.get_integer_value("limit", 0, acme),
    client.get_object_value("shape", {}, acme),
    client.get_string_value("disabled", "safe", acme),
    client.get_string_details("unknown", "safe", acme).error_code.value,
    client.get_boolean_value("weir.run.sale", False),
    client.get_boolean_value("weir.run.other", True),
]))
"""


def test_the_python_sdk_reads_flags(weir):
    pro = {"if": [{"==": [{"var": "plan"}, "pro"]}, "new"]}
    flags = {
        "pipeline": old_or_new(pro),
        "limit": old_or_new(pro) | {"variants": {"old": 10, "new": 20}},
        "shape": old_or_new() | {"variants": {"old": {"a": [1]}}},
        "disabled": old_or_new() | {"state": "DISABLED"},
    }
    server = Server(weir, "--file", write_flags(weir, flags))
    weir.run("lane", "open", "sale")
    wait_until(lambda: server.value("weir.run.sale"), "the run")
    env = os.environ | {"PYTHONPATH": str(openfeature_path()), "no_proxy": "127.0.0.1"}
    command = [sys.executable, "-c", READER, f"http://127.0.0.1:{server.port}"]
    read = json.loads(subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE).stdout)
    matched = ["new", "new", "TARGETING_MATCH"]
    assert read == [matched, "old", 20, {"a": [1]}, "safe", "FLAG_NOT_FOUND", True, False]
