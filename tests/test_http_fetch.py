"""The HTTP source when it fetches, and the HTTP lookup."""

import gzip
import json

from tests.servers.web import in_turn
from tests.support.certificates import Authority
from tests.support.program import read_lines, write_lines
from tests.support.waiting import wait_until


def once(url, **options):
    return json.dumps({"url": url, "poll": "once", **options})


def test_map_fetches_a_document_or_lines(weir, web):
    lines = gzip.compress("".join(f'{{"n": {n}}}\n' for n in range(50_000)).encode())
    pretty = json.dumps({"items": [1, 2]}, indent=2).encode()
    server = web(in_turn(503, (200, pretty), (200, lines, {"Content-Encoding": "gzip"})))
    assert weir.map(".items[]", once(server.url)) == [1, 2]
    assert weir.map(".n", once(server.url)) == list(range(50_000))


def test_the_systems_authorities_are_trusted(weir, web):
    authority = Authority(weir.folder)
    server = web(lambda _: b"HTTP/1.0 200 OK\r\n\r\n7", identity=authority.issue("server"))
    assert weir.map(".", once(server.url), env={"SSL_CERT_FILE": str(authority.certificate)}) == [7]


def test_a_single_fetch_that_is_refused_or_too_large_fails(weir, web):
    server = web(in_turn((404, b"no such page"), (200, b"1" * 2000)))
    assert "404 Not Found: no such page" in weir.run("map", ".", once(server.url), expect=1).stderr
    assert "limit" in weir.run("map", ".", once(server.url, max_body_size="1KB"), expect=1).stderr


def test_credentials_follow_a_redirect_only_to_the_same_server(weir, web):
    other = web(lambda _: (200, 7))
    server = web(in_turn((301, b"", {"Location": "b?x=1"}), (302, b"", {"Location": other.url})))
    assert weir.map(".", once(server.url + "/v1/a", token="let-me-in", headers={"X-Team": "a"})) == [7]
    seen = [
        (r.target, r.headers["Authorization"], r.headers["X-Team"]) for r in server.requests + other.requests
    ]
    assert seen == [
        ("/v1/a", "Bearer let-me-in", "a"),
        ("/v1/b?x=1", "Bearer let-me-in", "a"),
        ("/", None, None),
    ]


def test_a_circle_of_redirects_fails(weir, web):
    server = web(lambda _: (302, b"", {"Location": "/"}))
    assert "redirected more than" in weir.run("map", ".", once(server.url), expect=1).stderr


def test_polling_goes_on_through_failures(weir, web):
    server = web(in_turn((200, 1), 404, 500, (200, 2), 204))
    running = weir.start("run", weir.pipeline({"url": server.url, "poll": "20ms"}, "out.jsonl"))
    wait_until(lambda: len(server.requests) > 5, "six polls")
    assert running.stop() == 0
    assert read_lines(weir.folder / "out.jsonl") == [1, 2]


def test_lookup_encodes_keys_retries_and_takes_404_as_a_miss(weir, web):
    busy = [503]
    answers = {"/users/a%2Fb%20c?v=1": (200, {"name": "Ann"}), "/users/bad?v=1": (400, b"not an id")}
    server = web(lambda request: busy.pop() if busy else answers.get(request.target, 404))
    write_lines(weir.folder / "in.jsonl", [{"id": id} for id in ["a/b c", "bad", "..", *range(30)]])
    step = {"lookup": {"from": server.url + "/users/{key}?v=1", "key": ".id", "into": "user"}}
    weir.run("run", weir.pipeline("in.jsonl", "out.jsonl", [step]), expect=3)
    expected = [{"id": "a/b c", "user": {"name": "Ann"}}, *({"id": id, "user": None} for id in range(30))]
    assert read_lines(weir.folder / "out.jsonl") == expected
    reasons = " ".join(letter["reason"] for letter in weir.dead_letters())
    assert "not an id" in reasons
    assert '".." cannot be a segment' in reasons
