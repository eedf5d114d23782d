"""What the step itself does. Each store's own part is in the conformance suite."""

import collections
import threading

import pytest

from tests.support.program import write_lines
from tests.support.steps import Live, config_error, through
from tests.support.waiting import wait_until

PEOPLE = {"1": {"name": "Ada"}, "2": {"name": "Bo"}, "void": None}


class Directory:
    """An HTTP store of `PEOPLE`. `refusals` maps a key to the statuses that it first answers with."""

    def __init__(self, web):
        self.people = dict(PEOPLE)
        self.refusals = collections.defaultdict(list)
        self.server = web(self.answer)

    def answer(self, request):
        key = request.target[1:]
        if self.refusals[key]:
            return self.refusals[key].pop(0)
        return (200, self.people[key]) if key in self.people else 404

    def step(self, key=".id", **options):
        target = {} if "as" in options else {"into": "who"}
        return {"lookup": {"from": self.server.url + "/{key}", "key": key} | target | options}

    def asked(self):
        return collections.Counter(request.target[1:] for request in self.server.requests)


@pytest.fixture
def directory(web):
    return Directory(web)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"id": 1, "a": {"b": 2}, "who": {"name": "Ada"}}),
        ({"into": ".a.c.d"}, {"id": 1, "a": {"b": 2, "c": {"d": {"name": "Ada"}}}}),
        ({"into": "."}, {"name": "Ada"}),
    ],
)
def test_into(weir, directory, options, expected):
    assert through(weir, [directory.step(**options)], [{"id": 1, "a": {"b": 2}}]) == [expected]


def test_a_list_of_keys_into_a_variable(weir, directory):
    steps = [directory.step(".", **{"as": "people"}), {"map": "[., ($people | map(.name))]"}]
    assert through(weir, steps, [[2, "1", None, 9], []]) == [
        [[2, "1", None, 9], ["Bo", "Ada", None, None]],
        [[], []],
    ]


@pytest.mark.parametrize(
    ("options", "expected", "status"),
    [
        ({}, ["Ada", None, None, None], 0),
        ({"default": {"name": "00123"}}, ["Ada", "00123", "00123", None], 0),
        ({"on_miss": "drop"}, ["Ada", None], 0),
        ({"on_miss": "reject"}, ["Ada", None], 3),
    ],
)
def test_a_miss_is_a_missing_or_null_key_but_not_a_stored_null(weir, directory, options, expected, status):
    records = [{"id": 1}, {"id": 9}, {}, {"id": "void"}]
    assert through(weir, [directory.step(**options), {"map": ".who.name"}], records, status) == expected
    if status:
        missing, null = (letter["reason"] for letter in weir.dead_letters())
        assert 'has nothing for the key "9"' in missing
        assert "is null" in null


def test_each_key_is_fetched_once_and_order_is_kept(weir, directory):
    directory.people = {str(n): n * 2 for n in range(50)}
    records = [{"id": n % 50, "n": n} for n in range(50_000)]
    assert through(weir, [directory.step()], records) == [
        record | {"who": record["id"] * 2} for record in records
    ]
    assert directory.asked() == dict.fromkeys(directory.people, 1)


def test_an_outage_is_retried_and_a_bad_key_costs_its_own_record(weir, directory):
    directory.refusals.update({"1": [503, 401], "bad": [400] * 9})
    records = [{"id": 1}, {"id": "bad"}, 5, {"id": 2}]
    assert through(weir, [directory.step(), {"map": ".who.name"}], records, expect=3) == ["Ada", "Bo"]
    assert sorted(letter["position"] for letter in weir.dead_letters()) == [2, 3]


def test_a_body_that_cannot_take_a_field_is_rejected(weir, directory):
    assert through(weir, [directory.step(".")], [1], expect=3) == []
    assert 'use "as"' in weir.dead_letters()[0]["reason"]


@pytest.mark.parametrize("options", [{"cache_for": "100ms"}, {"cache": False}, {"cache_size": "1"}])
def test_a_change_is_seen_once_the_cache_lets_go(weir, directory, options):
    live = Live(weir, [directory.step(**options), {"map": ".who.name"}])
    live.send({"id": 1})
    assert live.wait_for(1) == ["Ada"]
    directory.people["1"] = {"name": "Eve"}
    wait_until(lambda: live.send({"id": 1}) or live.outputs[-1] == "Eve", "the new value")


def test_a_miss_is_cached_for_less_long_than_an_answer(weir, directory):
    live = Live(weir, [directory.step(cache_misses_for="50ms"), {"map": ".who.name"}])
    live.send({"id": 1}, {"id": 3})
    assert live.wait_for(2) == ["Ada", None]
    directory.people["3"] = {"name": "Cy"}
    wait_until(lambda: live.send({"id": 1}, {"id": 3}) or live.outputs[-1] == "Cy", "the new key")
    assert directory.asked()["1"] == 1


def test_a_store_that_never_answers_does_not_outlast_the_drain(weir, web):
    release = threading.Event()
    server = web(lambda _: release.wait(60) and 404)
    write_lines(weir.folder / "in.jsonl", [1])
    step = {"lookup": {"from": server.url + "/{key}", "key": ".", "into": "."}}
    running = weir.start("run", weir.pipeline("in.jsonl", "-", [step]), "--drain-timeout", "100ms")
    wait_until(lambda: server.requests, "the request")
    assert running.stop(timeout=20) == 1
    assert running.stdout == ""
    release.set()


def test_large_answers_for_many_small_records_all_arrive(weir, directory):
    directory.people["1"] = "x" * 100_000
    outputs = through(
        weir, [directory.step(), {"map": "[.n, (.who | length)]"}], [{"id": 1, "n": n} for n in range(300)]
    )
    assert outputs == [[n, 100_000] for n in range(300)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, 'needs either "into"'),
        ({"into": "a", "as": "a"}, 'needs either "into"'),
        ({"into": ".a[0]"}, "into names a field"),
        ({"into": "a", "on_miss": "drop", "default": 1}, "the default is never used"),
    ],
)
def test_refuses(weir, options, message):
    assert message in config_error(
        weir, [{"lookup": {"from": "http://127.0.0.1:9/{key}", "key": "."} | options}]
    )
