"""Logging in to Kafka, and the options that are refused."""

import base64
import http.server
import json
import threading
import time
from urllib.parse import parse_qs

import pytest

from tests.servers.kafka import PASSWORD, USER
from tests.support.certificates import Authority
from tests.support.waiting import free_port


def token(lifetime=600):
    now = int(time.time())
    parts = [{"alg": "none"}, {"sub": USER, "iat": now - 700, "exp": now + lifetime}]
    return "".join(
        base64.urlsafe_b64encode(json.dumps(part).encode()).decode().strip("=") + "." for part in parts
    )


def round_trip(weir, kafka, listener, **options):
    endpoint = {"url": kafka.url(kafka.topic(), listener), **options}
    weir.run("run", weir.pipeline("-", endpoint), stdin="1\n2\n", timeout=30)
    assert weir.map(".", json.dumps(endpoint | {"until": "end"})) == [1, 2]


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "scram-sha-512"])
def test_passwords_over_tls(weir, kafka, mechanism):
    sasl = {"mechanism": mechanism, "user": USER, "password": PASSWORD}
    round_trip(weir, kafka, "SASL_SSL", sasl=sasl, tls={"ca": str(kafka.authority.certificate)})


def test_a_client_certificate(weir, kafka):
    identity = kafka.authority.issue("client")
    tls = {"ca": kafka.authority.certificate, "certificate": identity.certificate, "key": identity.key}
    round_trip(weir, kafka, "SSL", tls={name: str(path) for name, path in tls.items()})


def test_properties_alone_can_log_in(weir, kafka):
    properties = {
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanisms": "PLAIN",
        "acks": "all",
        "linger.ms": 5,
    }
    login = {"sasl.username": USER, "sasl.password": PASSWORD}
    round_trip(weir, kafka, "SASL_PLAINTEXT", properties=properties | login)


def test_a_token_file_is_read_again_after_a_refusal(weir, kafka):
    expired, topic = token(lifetime=-600), kafka.topic()
    kafka.produce(topic, ["1"])
    (weir.folder / "token").write_text(expired)
    sasl = {"mechanism": "OAUTHBEARER", "token_file": "token"}
    (weir.folder / "in.jsonl").write_text("2\n")
    endpoint = {"url": kafka.url(topic, "SASL_PLAINTEXT"), "sasl": sasl}
    running = weir.start("run", weir.pipeline("in.jsonl", endpoint))
    running.wait_for_log("invalid_token")
    (weir.folder / "token").write_text(token() + "\n")
    assert running.wait() == 0
    assert expired not in running.stderr
    assert weir.map(".", json.dumps(endpoint | {"until": "end"})) == [1, 2]


def test_a_token_from_client_credentials(weir, kafka):
    requests = []

    class Issuer(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
            requests.append((base64.b64decode(self.headers["Authorization"].split()[1]), form))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"access_token": token()}).encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Issuer) as issuer:
        threading.Thread(target=issuer.serve_forever, args=[0.02]).start()
        try:
            sasl = {"mechanism": "OAUTHBEARER", "token_url": f"http://127.0.0.1:{issuer.server_port}/token"}
            sasl |= {"client_id": "app", "client_secret": "app-secret", "scope": "kafka"}
            round_trip(weir, kafka, "SASL_PLAINTEXT", sasl=sasl)
        finally:
            issuer.shutdown()
    assert requests[0] == (b"app:app-secret", {"grant_type": ["client_credentials"], "scope": ["kafka"]})


def test_a_token_endpoint_that_is_down_is_named(weir, kafka):
    (weir.folder / "in.jsonl").write_text("1\n")
    sasl = {"mechanism": "OAUTHBEARER", "token_url": f"http://127.0.0.1:{free_port()}/token"}
    sasl |= {"client_id": "app", "client_secret": "app-secret"}
    endpoint = {"url": kafka.url("orders", "SASL_PLAINTEXT"), "sasl": sasl}
    reader = weir.start("run", weir.pipeline(endpoint, "-", file="reader.yaml"))
    writer = weir.start("run", weir.pipeline("in.jsonl", endpoint, file="writer.yaml"))
    for running in (reader, writer):
        running.wait_for_log("Failed to retrieve OIDC token")


def test_refused_credentials_are_retried_and_never_shown(weir, kafka):
    (weir.folder / "in.jsonl").write_text("1\n")
    sasl = {"mechanism": "PLAIN", "user": USER, "password": "not-the-password"}
    endpoint = {
        "url": kafka.url(kafka.topic(), "SASL_PLAINTEXT"),
        "sasl": sasl,
        "properties": {"debug": "all"},
    }
    reader = weir.start("run", weir.pipeline(endpoint, "-", file="reader.yaml"))
    writer = weir.start("run", weir.pipeline("in.jsonl", endpoint, file="writer.yaml"))
    for running in (reader, writer):
        running.wait_for_log("no broker answers")
        assert "Invalid username or password" in running.stderr
        assert "not-the-password" not in running.stderr
        assert running.process.poll() is None
    assert weir.dead_letters() == []


def test_a_broker_from_another_authority_is_not_trusted(weir, kafka):
    sasl = {"mechanism": "PLAIN", "user": USER, "password": PASSWORD}
    for tls in ({}, {"ca": str(Authority(weir.folder).certificate)}):
        source = {"url": kafka.url(kafka.topic(), "SASL_SSL"), "sasl": sasl, "tls": tls}
        running = weir.start("run", weir.pipeline(source, "-"))
        running.wait_for_log("certificate verify failed")
        assert ": ready" not in running.stderr


BROKER = f"127.0.0.1:{free_port()}"  # nothing listens here
URL = f"kafka://{BROKER}/orders"


def test_an_unknown_property_is_named_with_its_place(weir):
    (weir.folder / "p.yaml").write_text(
        f"from:\n  url: {URL}\n  properties:\n    fetch.min.byte: 1\nto: '-'\n"
    )
    error = weir.run("run", "p.yaml", expect=2).stderr
    assert (
        'p.yaml:4:5: unknown librdkafka property "fetch.min.byte"; did you mean "fetch.min.bytes"?' in error
    )


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"url": f"kafka://{BROKER}"}, "names no topic"),
        ({"url": "kafka:///orders"}, "names no broker"),
        ({"url": f"{URL}/2"}, "cannot be a topic's name"),
        ({"url": f"{URL}?until=end"}, "takes no query"),
        ({"url": f"kafka://me:hunter2@{BROKER}/orders"}, 'under "sasl"'),
        ({"start": "earlier"}, "expected beginning, end"),
        ({"sasl": {"mechanism": "PLAIN", "user": "me"}}, '"user" and "password"'),
        ({"sasl": {"mechanism": "OAUTHBEARER"}}, 'either "token_file"'),
        ({"tls": {"ca": "missing.pem"}}, "missing.pem"),
        ({"properties": {"fetch.min.bytes": "many"}}, "fetch.min.bytes"),
        ({"properties": {"enable.auto.commit": True}}, "only once its record is delivered"),
        ({"properties": {"auto.offset.reset": "latest"}}, '"start"'),
        ({"properties": {"topic.auto.offset.reset": "latest"}}, '"start"'),
    ],
)
def test_bad_sources_are_refused(weir, source, message):
    error = weir.run("run", weir.pipeline({"url": URL} | source, "-"), expect=2).stderr
    assert message in error
    assert "hunter2" not in error


@pytest.mark.parametrize(
    ("sink", "message"),
    [
        ({"url": f"{URL},more"}, "one topic"),
        ({"topic": '"other-\\(.a)"'}, "allows only orders*"),
        ({"properties": {"acks": 1}}, "could still be lost"),
        ({"properties": {"enable.idempotence": False}}, "reorder"),
        ({"properties": {"partitioner": "random"}}, "order"),
        ({"properties": {"message.timeout.ms": 1000}}, '"timeout"'),
        ({"properties": {"max.in.flight": 10}}, "max.in.flight"),
    ],
)
def test_bad_sinks_are_refused(weir, sink, message):
    assert message in weir.run("run", weir.pipeline("-", {"url": URL} | sink), expect=2).stderr


@pytest.mark.parametrize(
    "sink",
    [
        URL,
        URL.replace("127.0.0.1", "127.0.0.1:9,LOCALHOST"),
        {"url": f"kafka://{BROKER}", "topic": '"ord\\(.a)"'},
        {"url": f"kafka://{BROKER}", "topic": ".a"},
    ],
    ids=["same", "spelled otherwise", "prefix", "any"],
)
def test_writing_to_a_topic_that_is_read_is_refused(weir, sink):
    error = weir.run("run", weir.pipeline(f"kafka://{BROKER}/first,orders", sink), expect=2).stderr
    assert "input" in error
