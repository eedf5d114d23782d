import base64
import json
import time

import pytest

from tests.servers.web import in_turn
from tests.support.certificates import Authority
from tests.support.program import parse_lines, write_lines
from tests.support.waiting import free_port


def pipeline(weir, events, url, steps=(), **options):
    write_lines(weir.folder / "in.jsonl", events)
    return weir.pipeline("in.jsonl", {"url": url, **options}, steps)


def test_each_event_is_a_request_in_order_on_one_connection(weir, web):
    server = web()
    events = [{"n": n} for n in range(50)]
    weir.run("run", pipeline(weir, events, server.url + "/in box?v=1", method="put", headers={"X-Team": "a"}))
    assert [request.json() for request in server.requests] == events
    seen = {(r.method, r.target, r.headers["X-Team"], r.headers["Content-Type"]) for r in server.requests}
    assert seen == {("PUT", "/in%20box?v=1", "a", "application/json")}
    assert len({request.client_port for request in server.requests}) == 1


@pytest.mark.parametrize(("batch_as", "parse"), [("lines", parse_lines), ("array", json.loads)])
def test_one_bad_event_in_a_batch_is_rejected_alone(weir, web, batch_as, parse):
    taken = []

    def answer(request):
        events = parse(request.body.decode())
        return (422, b"13 is unlucky") if 13 in events else taken.extend(events) or 204

    server = web(answer)
    weir.run("run", pipeline(weir, range(100), server.url, batch_size=40, batch_as=batch_as), expect=3)
    assert taken == [n for n in range(100) if n != 13]
    assert max(len(parse(request.body.decode())) for request in server.requests) == 40
    [letter] = weir.dead_letters()
    assert "422" in letter["reason"]
    assert "13 is unlucky" in letter["reason"]


@pytest.mark.parametrize(
    "failure", [401, 403, 404, 408, 429, 500, 503, b"", b"HTTP/1.1 200 OK\r\nContent-Le"]
)
def test_a_failure_that_is_not_the_events_fault_is_retried(weir, web, failure):
    server = web(in_turn(failure, 200))
    weir.run("run", pipeline(weir, [1, 2], server.url))
    assert [request.json() for request in server.requests] == [1, 1, 2]


def test_retry_after_is_honoured(weir, web):
    server = web(in_turn((429, b"", {"Retry-After": 1}), 200))
    weir.run("run", pipeline(weir, [1], server.url))
    assert server.requests[1].time - server.requests[0].time >= 1


def test_a_server_that_is_down_and_then_slow_is_waited_for(weir, web):
    port = free_port()
    running = weir.start("run", pipeline(weir, [1], f"http://localhost:{port}", timeout="300ms"))
    running.wait_for_log("cannot connect")
    delays = [2]
    server = web(lambda _: time.sleep(delays.pop() if delays else 0) or b"HTTP/1.0 200 OK\r\n\r\n", port=port)
    assert running.wait() == 0
    assert len(server.requests) >= 2


def test_a_kept_connection_that_the_server_closed_is_no_error(weir, web):
    server = web(lambda _: b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
    result = weir.run("run", pipeline(weir, range(5), server.url))
    assert [request.json() for request in server.requests] == list(range(5))
    assert "connection" not in result.stderr


def test_a_redirect_is_reported_and_not_followed(weir, web):
    other = web()
    server = web(lambda _: (307, b"", {"Location": other.url + "/moved"}))
    weir.start("run", pipeline(weir, [1], server.url, token="let-me-in")).wait_for_log(other.url + "/moved")
    assert other.requests == []


def test_credentials_are_sent_and_never_shown(weir, web):
    statuses = [400, 401]
    server = web(lambda request: (statuses.pop(), str(request.headers).encode()))
    url = server.url.replace("//", "//ann:pass%2Fword@")
    result = weir.run("run", pipeline(weir, [1], url, headers={"X-Api-Key": "key-12345"}), expect=3)
    basic = base64.b64encode(b"ann:pass/word").decode()
    assert server.requests[0].headers["Authorization"] == f"Basic {basic}"
    shown = result.stderr + json.dumps(weir.dead_letters())
    assert "X-Api-Key: ***" in shown
    assert not [secret for secret in (basic, "pass/word", "pass%2Fword", "key-12345") if secret in shown]


def test_values_in_the_path_and_query_stay_text(weir, web):
    server = web(lambda request: 404 if "gone" in request.target else 200)
    events = [{"id": id} for id in ("../a b?c#d", "..", "", None, "gone", 228930314431312345)]
    options = {"path": '[.id, "orders"]', "query": '{q: ["x&y=z", 1], no: null}', "method": "DELETE"}
    weir.run("run", pipeline(weir, events, server.url + "/users?v=1", **options), expect=3)
    assert [request.target for request in server.requests] == [
        f"/users/{id}/orders?v=1&q=x%26y%3Dz&q=1" for id in ("..%2Fa%20b%3Fc%23d", "gone", 228930314431312345)
    ]
    assert len(weir.dead_letters()) == 4


def test_an_events_headers_are_forwarded_only_when_asked(weir, web):
    server = web()
    steps = [{"set": {"headers": {"x-tenant": ".", "x-other": '"b"'}}}]
    weir.run(
        "run", pipeline(weir, ["a", "a\r\nX: 1"], server.url, steps, forward_headers="X-Tenant"), expect=3
    )
    [request] = server.requests
    assert (request.headers["x-tenant"], request.headers["x-other"]) == ("a", None)


def test_tls_with_a_private_authority_and_a_client_certificate(weir, web):
    authority = Authority(weir.folder)
    server = web(identity=authority.issue("server"), client_authority=authority)
    authority.issue("client")
    tls = {"ca": "authority.crt", "certificate": "client.crt", "key": "client.key"}
    events = ["x" * 100_000, 2]
    weir.run("run", pipeline(weir, events, server.url, tls=tls))
    assert [request.json() for request in server.requests] == events


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("fault", ["unknown authority", "other host"])
def test_a_certificate_that_does_not_verify_gets_no_event(weir, web, host, fault):
    hosts, tls = ([host], {}) if fault == "unknown authority" else (["other.test"], {"ca": "authority.crt"})
    server = web(identity=Authority(weir.folder).issue("server", hosts))
    url = server.url.replace("127.0.0.1", host)
    weir.start("run", pipeline(weir, [1], url, tls=tls)).wait_for_log("certificate is not trusted")
    assert server.requests == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"headers": {"X": "a\r\nY: b"}}, "does not allow"),
        ({"headers": {"Content-Length": "1"}}, "cannot be set"),
        ({"path": '"/users/\\(.id)"'}, "array of segments"),
        ({"batch_size": 2, "format": "raw"}, "batch_size must be 1"),
        ({"tls": {"ca": "ca.crt"}}, "https"),
        ({"token": "t", "user": "u"}, "either"),
    ],
)
def test_options_that_cannot_work_are_refused(weir, options, message):
    assert message in weir.run("run", pipeline(weir, [1], "http://127.0.0.1:9/", **options), expect=2).stderr
