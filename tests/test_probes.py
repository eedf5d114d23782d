import socket

from prometheus_client.parser import text_string_to_metric_families

from tests.support.http_client import request
from tests.support.waiting import free_port, is_listening, wait_until


def test_metrics_are_what_prometheus_reads(weir):
    port, events = free_port(), f"http://127.0.0.1:{free_port()}/"
    pipeline = weir.pipeline(events, "out.jsonl", [{"filter": ". > 1"}])
    weir.start("run", "--metrics", port, pipeline).wait_until_ready()
    assert request(events, "1\n2\n3\n{").status == 400
    families = list(text_string_to_metric_families(request(f"http://127.0.0.1:{port}/metrics").body.decode()))
    samples = [s for family in families for s in family.samples if s.name == "weir_records_total"]
    records = [s for s in samples if s.labels["component"] != "dead_letters"]
    for outcome, count in [("delivered", 2), ("filtered", 1), ("dead_lettered", 1)]:
        assert sum(s.value for s in records if s.labels["outcome"] == outcome) == count
    assert {(s.labels["pipeline"], s.labels["lane"]) for s in records} == {("pipeline", "production")}
    assert any(s.value for family in families if family.type == "histogram" for s in family.samples)
    with socket.socket() as other_interface:
        assert other_interface.connect_ex(("127.0.0.2", port)) != 0


def test_a_process_is_healthy_before_its_source_is_ready(weir, web):
    port, store = free_port(), free_port()
    pipeline = weir.pipeline({"url": f"http://127.0.0.1:{store}/", "poll": "1s"}, "out.jsonl")
    weir.start("run", "--metrics", f":{port}", pipeline)
    wait_until(lambda: is_listening(port), "the probes")
    statuses = [request(f"http://127.0.0.1:{port}/{path}").status for path in ("healthz", "readyz", "other")]
    assert statuses == [200, 503, 404]
    web(port=store)
    wait_until(lambda: request(f"http://127.0.0.1:{port}/readyz").status == 200, "readiness")
