import json

import pytest

from tests.servers.web import in_turn
from tests.support.certificates import Authority
from tests.support.examples import example
from tests.support.http_client import request
from tests.support.program import parse_lines, write_lines
from tests.support.waiting import free_port


def pipeline(weir, events, url, steps=(), **options):
    write_lines(weir.folder / "in.jsonl", events)
    return weir.pipeline("in.jsonl", {"url": url, **options}, steps)


def relay(opensearch, incoming):
    url = f"http://127.0.0.1:{opensearch.port}{incoming.target}"
    response = request(
        url, incoming.body, incoming.method, {"Content-Type": incoming.headers["Content-Type"]}
    )
    return response.status, response.body


def test_the_last_change_to_each_key_stands(weir, opensearch):
    index = opensearch.index()
    events = [{"id": f'"é/{n % 50}\n', "n": 228930314431312345 + n} for n in range(2000)]
    weir.run("run", pipeline(weir, events, opensearch.url(index), key=".id", batch_size=100))
    assert opensearch.documents(index) == {event["id"]: event for event in events}


def test_bad_documents_are_rejected_alone(weir, opensearch):
    index = opensearch.index(properties={"n": {"type": "integer"}})
    good = [{"id": "a", "n": 1}, {"id": "b", "n": 2}]
    bad = [{"id": "c", "n": "many"}, {"id": "x" * 513}, {"id": ""}, {"n": 3}, [1]]
    weir.run("run", pipeline(weir, [good[0], *bad, good[1]], opensearch.url(index), key=".id?"), expect=3)
    assert opensearch.documents(index) == {"a": good[0], "b": good[1]}
    reasons = [letter["reason"] for letter in weir.dead_letters()]
    assert len(reasons) == len(bad)
    assert any("_parsing_exception" in reason and "many" in reason for reason in reasons)


def test_a_write_whose_answer_was_lost_is_repeated_without_duplicates(weir, opensearch, web):
    index, lost = opensearch.index(), [b""]
    proxy = web(lambda incoming: (answer := relay(opensearch, incoming)) and (lost.pop() if lost else answer))
    url = f"elasticsearch://127.0.0.1:{proxy.server_port}/{index}"
    weir.run("run", pipeline(weir, [{"n": 1}] * 10, url))
    assert (len(proxy.requests), opensearch.count(index)) == (2, 10)


def test_stale_changes_and_deletes_are_skipped(weir, opensearch):
    index = opensearch.index()
    file = pipeline(weir, ["not a document"], opensearch.url(index))
    weir.run("run", file, expect=3)
    [letter] = weir.dead_letters()  # replaying letters is a way to give events versions

    def change(key, version, **more):
        return letter | {"key": key, "version": version, "body": json.dumps({"v": version}), **more}

    changes = [
        change("a", "5.0"),
        change("a", "5.1"),
        change("a", "4.9"),
        change("a", "3.0", operation="delete"),
    ]
    changes += [change("b", "1.0"), change("b", "7.0", operation="delete"), change("b", "6.0")]
    weir.run("dead-letters", "replay", file, "--from", write_lines(weir.folder / "letters.jsonl", changes))
    assert opensearch.documents(index) == {"a": {"v": "5.1"}}


def test_a_blocked_index_is_waited_for(weir, opensearch):
    index = opensearch.index(**{"blocks.write": True})
    running = weir.start("run", pipeline(weir, [{"n": 1}], opensearch.url(index)))
    running.wait_for_log("cluster_block_exception")
    opensearch.call("PUT", f"{index}/_settings", {"blocks.write": False})
    assert running.wait() == 0
    assert opensearch.count(index) == 1


def test_items_that_met_a_429_are_retried_with_the_later_changes_to_their_keys(weir, web):
    def bulk(*statuses):
        error = {"error": {"type": "rejected_execution_exception", "reason": "the queue is full"}}
        items = [{"index": {"status": status, **(error if status > 299 else {})}} for status in statuses]
        return 200, {"errors": max(statuses) > 299, "items": items}

    server = web(in_turn(bulk(429, 201, 201), bulk(200, 200)))
    events = [{"id": "a", "n": 1}, {"id": "b", "n": 2}, {"id": "a", "n": 3}]
    weir.run(
        "run",
        pipeline(weir, events, f"opensearch://127.0.0.1:{server.server_port}/i", key=".id", in_flight=1),
    )
    assert parse_lines(server.requests[1].body.decode())[1::2] == [events[0], events[2]]


@pytest.mark.parametrize(
    ("options", "header"),
    [({"user": "u", "password": "p"}, "Basic dTpw"), ({"api_key": "a2V5"}, "ApiKey a2V5")],
)
def test_tls_and_credentials_through_a_gateway(weir, opensearch, web, options, header):
    index, identity = opensearch.index(), Authority(weir.folder).issue("gateway")
    gateway = web(lambda r: relay(opensearch, r) if r.headers["Authorization"] == header else 401, identity)
    url = f"opensearch+https://localhost:{gateway.server_port}/{index}"
    weir.run("run", pipeline(weir, [{"n": 1}], url, tls={"ca": "authority.crt"}, **options))
    assert opensearch.count(index) == 1


def test_an_index_is_read_once_through(weir, opensearch):
    index = opensearch.index(number_of_shards=2)
    documents = {f"id-{n}": {"n": n, "text": "é\n"} for n in range(10_500)}
    opensearch.put(index, documents)
    assert sorted(weir.map("[$key, .]", opensearch.url(index))) == sorted(map(list, documents.items()))
    query = json.dumps({"range": {"n": {"lt": 5}}})
    some = weir.map(
        "[.n, $meta.index]", json.dumps({"url": opensearch.url(index), "query": query, "page_size": 2})
    )
    assert sorted(some) == [[n, index] for n in range(5)]
    assert weir.map(".", opensearch.url(opensearch.index())) == []
    assert opensearch.call("GET", f"{index}/_stats/search")["_all"]["total"]["search"]["open_contexts"] == 0


def test_a_lost_page_fails_the_read(weir, opensearch, web):
    index = opensearch.index()
    opensearch.put(index, {str(n): {"n": n} for n in range(6)})
    proxy = web(lambda r: (answer := relay(opensearch, r)) and (b"" if len(proxy.requests) == 3 else answer))
    source = {"url": f"opensearch://127.0.0.1:{proxy.server_port}/{index}", "page_size": 2}
    assert "cannot resume" in weir.run("map", ".n", json.dumps(source), expect=1).stderr


def test_a_missing_index_or_a_bad_query_ends_the_run(weir, opensearch):
    assert "no such index" in weir.run("map", ".", opensearch.url("missing"), expect=1).stderr
    source = {"url": opensearch.url(opensearch.index()), "query": '{"trem": {}}'}
    assert "unknown query" in weir.run("map", ".", json.dumps(source), expect=1).stderr


def test_the_example_indexes_what_is_posted(weir, opensearch):
    env = {"LISTEN": f"127.0.0.1:{free_port()}", "OPENSEARCH": f"127.0.0.1:{opensearch.port}"}
    weir.start("run", *example(weir, "http-to-opensearch"), env=env).wait_until_ready()
    product = {"id": "p1", "name": "Kettle"}
    assert request(f"http://{env['LISTEN']}/products", json.dumps(product | {"stock": 3})).status == 200
    assert opensearch.documents("products") == {"p1": product | {"available": True}}


def test_an_alias_with_no_index_to_write_to_is_waited_for(weir, opensearch):
    index = opensearch.index()
    alias = f"alias-of-{index}"
    opensearch.call("PUT", f"{index}/_alias/{alias}", {"is_write_index": False})
    running = weir.start("run", pipeline(weir, [{"n": 1}], opensearch.url(alias)))
    running.wait_for_log("(retrying)")
    opensearch.call("PUT", f"{index}/_alias/{alias}", {"is_write_index": True})
    assert (running.wait(), opensearch.count(index)) == (0, 1)


def test_the_limit_on_shards_is_waited_for(weir, opensearch):
    def limit(shards):
        opensearch.call("PUT", "_cluster/settings", {"transient": {"cluster.max_shards_per_node": shards}})

    index = f"after-{opensearch.index()}"
    limit(1)
    try:
        running = weir.start("run", pipeline(weir, [{"n": 1}], opensearch.url(index)))
        running.wait_for_log("(retrying)")
    finally:
        limit(None)
    assert (running.wait(), opensearch.count(index)) == (0, 1)


def test_a_twin_whose_shards_are_still_starting_is_waited_for(weir, web):
    server = web(in_turn(503, 503, (200, {"count": 0})))
    sink = {"url": f"opensearch://127.0.0.1:{server.server_port}/i", "twin": "i_trial"}
    file = weir.pipeline(f"http://127.0.0.1:{free_port()}/", sink, test_lane=True)
    assert "it exists" in weir.run("lane", "plan", file).stdout
    assert [asked.target for asked in server.requests] == ["/i_trial/_count"] * 3
