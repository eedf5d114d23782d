"""The probe, and the accounting of every event at the watched points."""

import json
import sqlite3
import time

from tests.support.examples import example
from tests.support.loading import Job, by_header, counts, failures, is_probe, load, plan, send, sequence
from tests.support.program import read_lines, write_lines
from tests.support.waiting import free_port

OUT = {"from": "out.jsonl"}


def through(weir, web, job, watch=OUT, expect=0, **more):
    """Sends 100 events through a job, and returns the report and the server."""
    server = web(job)
    return load(
        weir, plan(weir, [send(by_header(server), rate=400, seconds=0.25)], [watch], **more), expect=expect
    ), server


def test_the_component_that_holds_events_up_is_told_from_those_after_it(weir, web):
    def slowly(request):
        time.sleep(0.5)
        return 200, "{}"

    url = f"http://127.0.0.1:{free_port()}/"
    steps = [
        {"lookup": {"from": web(slowly).url + "/{key}", "key": '"k"', "into": "found", "cache": False}},
        {"filter": "true"},
    ]
    weir.start("run", weir.pipeline(url, "out.jsonl", steps, test_lane=True)).wait_until_ready()
    report = load(weir, plan(weir, [send({"url": url, "twin": "header"}, rate=1)], [OUT]))
    added = {each["name"].split("/")[1]: each["added_ms"] for each in report["components"]}
    assert list(added) == ["source", "lookup", "filter", "file"]
    assert added["lookup"] >= 490


def test_the_example_tests_a_pipeline_beside_production(weir):
    weir.env["SHOP"] = f"127.0.0.1:{free_port()}"
    example(weir, "load-test")
    running = weir.start("run", "pipeline.yaml").wait_until_ready()
    report = load(weir, "sale-day.yaml")
    assert report["sent"] == 900
    assert counts(report["watch"][0]) == (600, 0, 0)
    assert any(process.startswith("product-summary (") for process in report["processes"])
    assert "product-summary/file" in [component["name"] for component in report["components"]]
    assert running.stop() == 0
    assert read_lines(weir.folder / "summaries.jsonl") == []


def test_losses_and_duplicates_are_counted_through_a_fan_out(weir, web):
    def outputs(event, number):
        parts = [0, 1] if number % 20 == 0 else [0, 1, 2, 2] if number in (3, 99) else [0, 1, 2]
        return [event | {"part": part} for part in parts]

    report, _ = through(weir, web, Job(weir.folder, outputs), OUT | {"expect": 3}, expect=3, timeout="3s")
    [watch] = report["watch"]
    assert counts(watch) == (295, 5, 2)
    assert watch["outputs_per_input"] == 2.97 and failures(report) == {"lost"}


def test_distinct_outputs_keep_a_duplicate_from_hiding_a_loss(weir, web):
    job = Job(weir.folder, lambda _, number: [{"part": 0}, {"part": 0 if number == 7 else 1}])
    watch = OUT | {"expect": 2, "distinct": ".part", "thresholds": {"lost": "1%", "duplicated": 0}}
    report, _ = through(weir, web, job, watch, expect=3, timeout="3s")
    assert counts(report["watch"][0]) == (199, 1, 1) and failures(report) == {"duplicated"}


def test_a_fan_in_accounts_for_each_of_its_events(weir, web):
    held = []

    def outputs(_, number):
        held.append(number)
        if len(held) < 10 and not is_probe(number):
            return []
        return [{"load-test-seq": ",".join(str(held.pop()) for _ in range(len(held)))}]

    [watch] = through(weir, web, Job(weir.folder, outputs))[0]["watch"]
    assert counts(watch) == (100, 0, 0) and watch["outputs"] == 10


def test_match_finds_events_where_the_stamps_are_dropped(weir, web):
    job = Job(
        weir.folder, lambda event, number: [{"order": str(event["id"])}] * {5: 0, 6: 2}.get(number, 1), False
    )
    report, _ = through(weir, web, job, expect=1, timeout="3s")
    assert "give `match`" in report["reason"]
    watch = OUT | {"match": ".order", "match_sent": ".id"}
    report, _ = through(weir, web, job, watch, expect=3, timeout="3s")
    assert counts(report["watch"][0]) == (99, 1, 1)


def test_an_output_that_comes_before_the_answer_or_long_after_is_received(weir, web):
    job = Job(
        weir.folder,
        lambda event, number: [{"load-test-seq": "1"}, event] if number == 100 else [event] * (number > 1),
    )
    report, _ = through(weir, web, lambda request: job(request) and (time.sleep(0.3) or 200))
    assert counts(report["watch"][0]) == (100, 0, 0)


def test_an_output_from_before_its_event_is_clock_skew_and_no_latency(weir, web):
    job = Job(weir.folder, lambda _, number: [{"at": time.time() * 1000 - (60_000 if number <= 30 else 0)}])
    [watch] = through(weir, web, job, OUT | {"time": ".at"})[0]["watch"]
    assert (watch["received"], watch["clock_skew"], watch["latency_ms"]["count"]) == (100, 30, 70)


def test_no_data_never_passes_a_threshold(weir, web):
    job = Job(weir.folder, lambda *_: [])
    report, _ = through(weir, web, job, OUT | {"expect": 0}, expect=3, thresholds={"p99": "1m"})
    [check] = [c for c in report["checks"] if (c["subject"], c["name"]) == ("watch out.jsonl", "p99")]
    assert check["verdict"] == "inconclusive" and report["watch"][0]["latency_ms"]["p99"] is None


def test_nothing_is_sent_unless_the_probe_reaches_every_twin(weir, web):
    report, server = through(weir, web, Job(weir.folder, lambda *_: []), expect=1, timeout="1s")
    assert "the probe" in report["reason"] and report["sent"] == 0
    assert len(server.requests) == 1


def test_a_probe_that_reaches_production_stops_the_test_and_overwrites_nothing(weir, web):
    real = [{"id": 1, "sku": "a"}, {"id": 2, "sku": "b"}]
    write_lines(weir.folder / "sample.jsonl", real)
    job = Job(weir.folder)

    def leak(request):
        write_lines(weir.folder / "out.jsonl", [*real, request.json()])  # without the stamps
        return job(request)

    server = web(leak)
    report = load(weir, plan(weir, [send(by_header(server), events="sample.jsonl")], [OUT]), expect=1)
    assert "reached production at out.jsonl" in report["reason"] and "line 3" in report["reason"]
    [probe] = server.requests
    assert probe.json()["id"] not in (1, 2)


def test_the_probe_is_an_event_that_has_outputs(weir, web):
    write_lines(weir.folder / "sample.jsonl", [{"id": "x", "stock": 0}, {"id": "y", "stock": 3}])
    server = web(Job(weir.folder, lambda event, _: [event] * (event["stock"] > 0)))
    entry = send(by_header(server), seconds=0.1, events="sample.jsonl")
    report = load(weir, plan(weir, [entry], [OUT | {"expect": ".stock > 0"}]))
    assert counts(report["watch"][0]) == (10, 0, 0)
    assert server.requests[0].json() == {"id": f"weir-probe-{report['run']}", "stock": 3}


def test_an_overwritten_upsert_is_superseded_and_the_polling_is_stated(weir):
    with sqlite3.connect(weir.folder / "shop.db") as database:
        database.execute("CREATE TABLE stock (id INTEGER PRIMARY KEY, n INTEGER)")
    table = {"url": "sqlite:shop.db", "table": "stock"}
    entry = send(table, rate=2000, seconds=0.5, map="{id: ($seq % 5), n: $seq}")
    [watch] = load(weir, plan(weir, [entry], [{"from": table}]))["watch"]
    assert watch["superseded"] > 0 and watch["received"] + watch["superseded"] == 1000
    assert (watch["lost"], watch["duplicated"]) == (0, 0) and watch["resolution_ms"] > 0
    assert database.execute("SELECT count(*) FROM stock").fetchone() == (0,)


def test_a_last_write_that_is_missing_is_lost_and_not_superseded(weir, web):
    job = Job(weir.folder, lambda event, number: [event] * (number > 90 and number != 100))
    watch = OUT | {"key": ".id % 10"}
    entry = send(by_header(web(job)), rate=400, seconds=0.25, connections=1)
    [watch] = load(weir, plan(weir, [entry], [watch], timeout="3s"), expect=3)["watch"]
    assert (watch["received"], watch["superseded"], watch["lost"]) == (9, 81, 10)


def test_an_output_that_was_deleted_unseen_is_superseded(weir, web):
    job = Job(weir.folder, lambda event, number: [event] * is_probe(number))
    watch = OUT | {"key": '$headers["load-test-seq"] | tonumber % 10', "expect": ".kept", "deletes": True}
    entry = send(
        by_header(web(job)), rate=80, seconds=0.25, map="{id: $seq, kept: ($seq <= 11 or $seq > 20)}"
    )
    [watch] = load(weir, plan(weir, [entry], [watch], timeout="3s"), expect=3)["watch"]
    assert (watch["superseded"], watch["lost"]) == (9, 2)


def test_twins_are_seeded_and_read_in_the_background(weir, valkey):
    number = valkey.database()
    valkey.client(number).set("p:150", "1")
    seed = {"to": valkey.url(number), "map": "{price: $seq}", "key": '"p:\\($seq)"', "count": 100}
    reads = {"from": valkey.url(number), "key": '"p:\\($seq)"', "rate": 400}
    report = load(weir, plan(weir, [send("out.jsonl", seconds=0.5)], seed=seed, reads=reads))
    [read] = report["reads"]
    assert (read["sent"], read["misses"], read["latency_ms"]["count"]) == (200, 100, 200)
    assert len(valkey.client(number).keys(f"test_{report['run']}:*")) == 100
    assert valkey.client(number).keys("p:*") == [b"p:150"]


def test_generators_split_a_plan_and_merge_their_histograms(weir, web):
    job = Job(weir.folder, lambda event, number: [event] * {11: 0, 12: 0, 13: 2}.get(number, 1))
    # Only one generator's answers are slow, and only four of them: the top 2% of all.
    server = web(lambda request: time.sleep(sequence(request) in (2, 4, 6, 8)) or job(request))
    path = plan(weir, [send(by_header(server))], [OUT], timeout="4s")
    team = [weir.start("load", path, "--run", "together", "--generators", 2, "--json") for _ in range(2)]
    assert [generator.wait() for generator in team] == [3, 3]
    first, second = (json.loads(generator.stdout) for generator in team)

    assert sorted(n for n in map(sequence, server.requests) if not is_probe(n)) == list(range(1, 201))
    assert len(server.requests) == 201
    assert first["sent"] == first["send_latency_ms"]["count"] == 200
    assert counts(first["watch"][0]) == (198, 2, 1)
    assert first["send_latency_ms"]["p99"] >= 1000
    assert (first["send"], first["watch"]) == (second["send"], second["watch"])
