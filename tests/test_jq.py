"""What weir's jq adds to jq: modules read at compile time, hashes, and limits that cost one record."""

import hashlib
import hmac
import json
import uuid

import pytest

from tests.support.program import parse_lines


@pytest.fixture
def library(weir):
    files = {
        "money.jq": 'module {v: 1}; import "rates" as $rates; def euros: .amount * $rates[0][.currency];',
        "rates.json": '{"usd": 0.5}',
        "shop/shop.jq": 'import "tax" as tax {search: "./"}; include "money"; def gross: euros | tax::add;',
        "shop/tax.jq": "def add: . * 3;",
        "saved.jq": "\ufeff# from an editor\r\ndef one:\r\n  1;\r\n",
        "broken.jq": "def fine: 1;\ndef bad: lenght;",
        "loop.jq": 'include "loop"; def f: 1;',
        "../outside.jq": "def f: 1;",
    }
    for name, text in files.items():
        path = weir.folder / "lib" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    return weir.folder / "lib"


def test_modules_import_modules_and_data(weir, library):
    program = 'import "shop" as shop; include "money"; include "saved"; [shop::gross, euros, one]'
    assert weir.map(program, "-L", library, stdin='{"amount": 4, "currency": "usd"}') == [[6, 2, 1]]


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ('include "broken"; 1', "broken.jq:2:10: lenght/0 is not defined"),
        ('include "loop"; 1', "imports itself"),
        ('include "absent"; 1', "module not found: absent.jq"),
        ('include "../outside"; f', "within a library folder"),
        ('include "outside" {search: ".."}; f', "module not found"),
    ],
)
def test_a_bad_import_says_why(weir, library, program, message):
    assert message in weir.run("map", "-n", "-L", library, program, expect=2).stderr


def test_hashes_agree_with_pythons(weir):
    texts = ["", "größe\n", "x" * 1000]
    assert weir.map('.[] | [sha256, hmac("key"), hmac("")]', stdin=json.dumps(texts)) == [
        [
            hashlib.sha256(data).hexdigest(),
            *(hmac.new(key, data, "sha256").hexdigest() for key in (b"key", b"")),
        ]
        for data in map(str.encode, texts)
    ]


def test_uuids_are_fresh_and_of_version_4(weir):
    made = weir.map("range(1000) | uuid", "-n")
    assert len(set(made)) == 1000
    assert all(str(uuid.UUID(text, version=4)) == text for text in made)


def test_a_seed_fixes_random(weir):
    seeded, unseeded = (
        [weir.map(f"range(1000) | {call}", "-n") for _ in range(2)] for call in ("random(.)", "random")
    )
    assert seeded[0] == seeded[1]
    assert unseeded[0] != unseeded[1]
    assert seeded[0][7] == (int(hashlib.sha256(b"7").hexdigest()[:16], 16) >> 11) / 2**53
    assert {int(number * 10) for number in unseeded[0]} == set(range(10))


def test_a_runaway_costs_one_record(weir):
    program = """def down: if . == 0 then "done" else . - 1 | down end;
        if . == "loop" then until(false; .) elif . == "memory" then [repeat(1)] else down end"""
    result = weir.run("map", program, stdin='1\n"loop"\n-1\n"memory"\n200000\n', expect=3)
    assert parse_lines(result.stdout) == ["done", "done"]
    for limit in ("works longer", "recurses deeper", "MiB of memory"):
        assert limit in result.stderr
