import gzip
import http.client
import json
import signal
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.certificates import Authority
from tests.support.http_client import request
from tests.support.program import read_lines
from tests.support.waiting import free_port, is_listening, wait_until


class Listener:
    def __init__(self, weir, steps=(), to="out.jsonl", scheme="http", **options):
        self.weir = weir
        self.port = free_port()
        self.url = f"{scheme}://127.0.0.1:{self.port}/events"
        self.output = weir.folder / "out.jsonl"
        self.running = weir.start(
            "run", weir.pipeline({"url": self.url, **options}, to, steps)
        ).wait_until_ready()

    def reload(self, steps=(), to="out.jsonl", **options):
        before = self.running.stderr.count(": ready")
        self.weir.pipeline({"url": self.url, **options}, to, steps)
        self.running.process.send_signal(signal.SIGHUP)
        wait_until(lambda: self.running.stderr.count(": ready") > before, "the reload")

    def post(self, body, **more):
        return request(self.url, body, **more)

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=30)

    def events(self):
        return read_lines(self.output)


def head(length, *more):
    return "\r\n".join(
        ["POST /events HTTP/1.1", "Host: x", f"Content-Length: {length}", *more, "", ""]
    ).encode()


def read_to_end(connection):
    return connection.makefile("rb").read()


def test_events_are_in_the_sink_by_the_time_of_the_reply(weir):
    listener = Listener(weir)
    one, two = {"id": 228930314431312345, "tags": [{"a": 1}, "é"]}, {"id": 2}
    lines = f"{json.dumps(one)}\n{json.dumps(two)}"
    expected = []
    for body, headers, events in [
        (json.dumps(one), {}, [one]),
        (json.dumps(one, indent=2) + "\n", {}, [one]),
        (json.dumps([one, two], indent=0), {}, [[one, two]]),
        (lines, {"Content-Type": "application/json"}, [one, two]),
        ("\ufeff" + lines.replace("\n", "\r\n\r\n") + "\r\n", {}, [one, two]),
        (iter([lines[:9].encode(), lines[9:].encode()]), {}, [one, two]),
        (gzip.compress(lines.encode()), {"Content-Encoding": "gzip"}, [one, two]),
        (subprocess.check_output(["zstd"], input=lines.encode()), {"Content-Encoding": "zstd"}, [one, two]),
    ]:
        response = listener.post(body, headers=headers)
        expected += events
        assert (response.status, response.json()) == (200, {"accepted": len(events)})
        assert listener.events() == expected
    assert listener.running.stop() == 0


def test_rejections_are_answered_by_line_also_across_batches(weir):
    listener = Listener(weir, [{"map": 'if .n == 30000 then error("too big") else .n end'}])
    lines = [json.dumps({"n": n}) for n in range(1, 40001)]
    lines[0], lines[4] = '{"n":', ""
    response = listener.post("\n".join(lines))
    reply = response.json()
    assert (response.status, reply["accepted"], reply["rejected"]) == (400, 39997, 2)
    assert [error["line"] for error in reply["errors"]] == [1, 30000]
    assert "invalid JSON" in reply["errors"][0]["reason"]
    assert "too big" in reply["errors"][1]["reason"]
    assert listener.events() == [n for n in range(2, 40001) if n not in (5, 30000)]


def test_the_pieces_of_a_broken_document_are_not_events(weir):
    listener = Listener(weir)
    assert listener.post('[\n{"a": 1},\n{"a": 2}\n').json()["accepted"] == 0
    assert listener.events() == []


def test_each_of_many_senders_gets_its_own_verdict_and_a_flood_of_bad_events_stops_nothing(weir):
    listener = Listener(weir)
    assert listener.post("oops\n" * 3000).json()["rejected"] == 3000
    with ThreadPoolExecutor(16) as pool:
        statuses = list(pool.map(lambda n: listener.post(str(n) if n % 3 else "{").status, range(300)))
    assert statuses == [200 if n % 3 else 400 for n in range(300)]
    assert sorted(listener.events()) == [n for n in range(300) if n % 3]


def test_requests_that_cannot_be_taken_are_told_why(weir):
    listener = Listener(weir, max_body_size="1KiB")
    gzipped = {"Content-Encoding": "gzip"}
    for response, status, reason in [
        (request(listener.url + "/other", "1"), 404, "/events"),
        (request(listener.url), 405, "POST"),
        (listener.post(" \n"), 400, "no event"),
        (listener.post("1" * 1025), 413, "limit"),
        (listener.post("1" * 5_000_000), 413, "limit"),
        (listener.post(iter([b"1" * 600] * 2)), 413, "limit"),
        (listener.post(gzip.compress(b" " * 500_000), headers=gzipped), 413, "decompressed"),
        (listener.post(gzip.compress(b"1\n2\n")[:-4], headers=gzipped), 400, "cut short"),
        (listener.post("1", headers={"Content-Encoding": "br"}), 415, "gzip"),
        (listener.post("1", headers={"X-Long": "x" * 70_000}), 431, "limit"),
        (listener.post("1", headers={"Load-Test-Id": "r1"}), 409, '"r1" is not open'),
        (listener.post("1", headers={"load-test-id": ""}), 409, "not open"),
    ]:
        assert (response.status, reason in response.json()["error"]) == (status, True), response.body
    with listener.connect() as connection:
        connection.sendall(b'{"not": "http"}\r\n\r\n')
        assert read_to_end(connection).startswith(b"HTTP/1.1 400")
    assert listener.post("1" * 1024).status == 200
    assert listener.events() == [int("1" * 1024)]


def test_the_number_of_events_in_a_request_is_limited(weir):
    listener = Listener(weir)
    assert [listener.post("1\n" * count).status for count in (500_001, 500_000)] == [413, 200]


def test_no_sender_is_refused_during_reloads(weir):
    listener, done = Listener(weir, [{"map": "[0, .]"}]), threading.Event()

    def send(headers):
        connection, sent = http.client.HTTPConnection("127.0.0.1", listener.port, timeout=60), 0
        while not done.is_set():
            connection.request("POST", "/events", str(sent), headers)
            response = connection.getresponse()
            assert response.status == 200, response.read()
            response.read()
            sent += 1
        connection.close()
        return list(range(sent))

    with ThreadPoolExecutor() as pool:
        senders = [pool.submit(send, headers) for headers in [{}, {}, {"Connection": "close"}]]
        try:
            listener.reload(to="pipeline.yaml/cannot-be-made.jsonl")
            for version in range(1, 6):
                listener.reload([{"map": f"[{version}, .]"}])
                wait_until(lambda wanted=version: wanted in dict(listener.events()), "its first event")
        finally:
            done.set()
        sent = [number for sender in senders for number in sender.result()]
    assert sorted(number for _, number in listener.events()) == sorted(sent)


def test_a_reload_changes_the_token_and_the_certificate_and_frees_a_port_that_is_left(weir):
    def tls(name):
        authority = Authority(weir.folder, name)
        identity = authority.issue(f"{name}-server")
        options = {"certificate": identity.certificate.name, "key": identity.key.name}
        return options, ssl.create_default_context(cafile=authority.certificate)

    (old, trusts_old), (new, trusts_new) = tls("old"), tls("new")
    listener = Listener(weir, scheme="https", tls=old)
    with trusts_old.wrap_socket(listener.connect(), server_hostname="localhost") as slow:
        slow.sendall(head(1, "Expect: 100-continue"))
        assert slow.recv(100).startswith(b"HTTP/1.1 100")
        listener.reload(tls=new, token="secret")
        slow.sendall(b"1")
        assert slow.recv(100).startswith(b"HTTP/1.1 401")
    assert listener.post("2", tls=trusts_new, headers={"Authorization": "Bearer secret"}).status == 200

    listener.url = f"http://127.0.0.1:{free_port()}/events"
    listener.reload()
    assert listener.post("3").status == 200
    wait_until(lambda: not is_listening(listener.port), "the old port to close")
    assert listener.events() == [2, 3]


def test_a_body_is_asked_for_only_if_it_would_be_taken(weir):
    listener = Listener(weir, max_body_size="1KiB")
    with listener.connect() as connection:
        connection.sendall(head(1, "Expect: 100-continue", "Connection: close"))
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(b"7")
        assert read_to_end(connection).startswith(b"HTTP/1.1 200")
    with listener.connect() as connection:
        connection.sendall(head(2000, "Expect: 100-continue"))
        assert read_to_end(connection).startswith(b"HTTP/1.1 413")
    assert listener.events() == [7]


def test_pipelined_requests_are_answered_in_order(weir):
    listener = Listener(weir)
    with listener.connect() as connection:
        connection.sendall(head(1) + b"1" + head(0) + head(1) + b"{" + head(1, "Connection: close") + b"2")
        replies = read_to_end(connection).split(b"HTTP/1.1 ")[1:]
    assert [reply[:3] for reply in replies] == [b"200", b"400", b"400", b"200"]
    assert listener.events() == [1, 2]


def test_slow_and_surplus_senders_do_not_hold_the_listener(weir):
    listener = Listener(weir, max_connections=2, timeout="2s")
    with listener.connect() as silent, listener.connect() as slow:
        slow.sendall(head(10) + b"1")
        refused = listener.post("1")
        assert (refused.status, refused.headers["Retry-After"]) == (503, "1")
        assert read_to_end(silent) == read_to_end(slow) == b""
    assert listener.post("2").status == 200
    assert listener.events() == [2]


def test_headers_and_meta_are_visible_but_credentials_are_not(weir):
    listener = Listener(
        weir, [{"map": "{$headers, meta: ($meta | del(.event))}"}], keep_headers=["X-Signature"]
    )
    private = ["Authorization", "Cookie", "X-Api-Key", "X-Auth-Key", "Proxy-Authorization", "Keep-Alive"]
    headers = dict.fromkeys(private, "hush-hush") | {"X-Tenant": "acme", "X-Signature": "s"}
    assert request(listener.url + "?q=a+b%26c&flag", "1", "PUT", headers).status == 200
    meta = {"method": "PUT", "path": "/events", "query": {"q": "a b&c", "flag": ""}}
    assert listener.events() == [{"headers": {"x-tenant": "acme", "x-signature": "s"}, "meta": meta}]
    assert request(listener.url + "?shop=north&api_key=hush-hush", "{", headers=headers).status == 400
    letters = json.dumps(weir.dead_letters())
    assert "acme" in letters
    assert "north" in letters
    assert "hush-hush" not in letters


def test_a_token_is_required_when_one_is_set(weir):
    listener = Listener(weir, token="let-me-in")
    given = ["", "Bearer let-me-im", "Bearer let-me-in2", "Bearer let-me-in"]
    assert [listener.post("1", headers={"Authorization": value}).status for value in given] == [
        401,
        401,
        401,
        200,
    ]
    assert listener.events() == [1]


def test_a_raw_body_is_one_event(weir):
    listener = Listener(weir, format="raw")
    assert [listener.post(body).status for body in ("a\nb\n", "")] == [200, 200]
    assert listener.events() == ["a\nb\n", ""]


def test_tls_with_client_certificates(weir):
    authority = Authority(weir.folder)
    server, client = authority.issue("server"), authority.issue("client")
    tls = {"certificate": server.certificate.name, "key": server.key.name, "ca": authority.certificate.name}
    listener = Listener(weir, scheme="https", tls=tls)
    context = ssl.create_default_context(cafile=authority.certificate)
    with pytest.raises((OSError, http.client.HTTPException)):
        listener.post("1", tls=context)
    context.load_cert_chain(client.certificate, client.key)
    assert listener.post("2\n" * 100_000, tls=context).status == 200
    assert listener.events() == [2] * 100_000


def test_a_stalled_sink_means_503_at_the_timeout_and_then_at_once(weir):
    listener = Listener(weir, to=f"http://127.0.0.1:{free_port()}/", timeout="200ms")
    assert "not finished" in listener.post("1").json()["error"]
    large = json.dumps("x" * 15_000_000)
    wait_until(lambda: "full" in listener.post(large).json()["error"], "back-pressure")
    response = listener.post("1")
    assert (response.status, response.headers["Retry-After"]) == (503, "1")


def test_a_drain_refuses_new_requests_and_answers_those_under_way(weir, web):
    release = threading.Event()
    sink = web(lambda _: release.wait(60) and 200)
    listener = Listener(weir, to=sink.url)
    with ThreadPoolExecutor() as pool:
        under_way = pool.submit(listener.post, "1")
        wait_until(lambda: sink.requests, "the sink's request")
        listener.running.process.send_signal(signal.SIGTERM)
        wait_until(lambda: listener.post("").status == 503, "the drain")
        assert not under_way.done()
        release.set()
        assert under_way.result().status == 200
    assert listener.running.wait() == 0


def test_events_that_were_not_delivered_are_answered_503(weir):
    port = free_port()
    pipeline = weir.pipeline(f"http://:{port}", f"http://127.0.0.1:{free_port()}/")
    running = weir.start("run", "--drain-timeout", "100ms", pipeline).wait_until_ready()
    with ThreadPoolExecutor() as pool:
        under_way = pool.submit(request, f"http://127.0.0.1:{port}/", "1")
        running.wait_for_log("cannot connect")
        assert running.stop() == 1
        assert under_way.result().status == 503


def test_a_port_in_use_is_an_error_that_suggests_fetching(weir, web):
    result = weir.run("run", weir.pipeline(web().url, "out.jsonl"), expect=1)
    assert "already in use" in result.stderr
    assert "poll: once" in result.stderr
