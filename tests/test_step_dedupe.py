import random

from tests.support.program import write_lines
from tests.support.steps import Live, through
from tests.support.waiting import wait_until


def test_keeps_the_first_of_each_key_in_order_across_batches(weir):
    rng = random.Random(1)
    records = [{"id": rng.randrange(20_000), "n": n} for n in range(60_000)]
    first = {}
    for record in records:
        first.setdefault(record["id"], record)
    # The clock stands still in a finite run, so even the shortest time covers the whole file.
    assert through(weir, [{"dedupe": {"key": ".id", "within": "1ms"}}], records) == list(first.values())


def test_keys_compare_as_json_and_null_is_no_key(weir):
    (weir.folder / "in.jsonl").write_text('1\n"1"\n"a"\n"\\u0061"\n[1,2]\n[1, 2]\nnull\nnull\n1\n')
    result = weir.run("run", weir.pipeline("in.jsonl", "-", [{"dedupe": "."}]))
    assert result.stdout.split() == ["1", '"1"', '"a"', "[1,2]", "null", "null"]
    assert "3 filtered" in result.stderr


def test_records_own_times_in_any_order(weir):
    step = {"dedupe": {"key": ".k", "within": "1s", "time": ".t"}}
    times = [5000, 5999, 4001, "1970-01-01T00:00:06Z", 6500, "yesterday", 7000]
    outputs = through(weir, [step, {"map": ".t"}], [{"k": 1, "t": time} for time in times], expect=3)
    assert outputs == [5000, "1970-01-01T00:00:06Z", 7000]
    assert "neither epoch milliseconds nor ISO 8601" in weir.dead_letters()[0]["reason"]


def test_past_its_bound_it_forgets_the_oldest_and_says_so(weir):
    write_lines(weir.folder / "in.jsonl", [1, 2, 3, 3, 2, 1])
    result = weir.run("run", weir.pipeline("in.jsonl", "-", [{"dedupe": {"key": ".", "max_keys": 2}}]))
    assert result.stdout.split() == ["1", "2", "3", "1"]
    assert "raise max_keys" in result.stderr


def test_a_key_passes_again_when_its_time_is_up(weir):
    live = Live(weir, [{"dedupe": {"key": ".", "within": "200ms"}}])
    live.send("a", "a", "b")
    assert live.wait_for(2) == ["a", "b"]
    wait_until(lambda: live.send("a") or len(live.outputs) > 2, "the key to pass again")


def test_a_rejected_original_is_not_remembered(weir):
    live = Live(weir, [{"dedupe": ".id"}, {"map": ".n + 1"}])
    live.send({"id": 1, "n": "bad"}, {"id": 2, "n": 10})
    live.wait_for(1)
    wait_until(
        lambda: live.send({"id": 2, "n": 20}, {"id": 1, "n": 30}) or len(live.outputs) > 1, "the retry"
    )
    assert live.running.stop() == 0
    assert live.outputs == [11, 31]
