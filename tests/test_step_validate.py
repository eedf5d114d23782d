"""The `validate` step."""

import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.program import parse_lines, read_lines, write_lines


def validate(weir, source, to="-", expect=3, **options):
    """The valid records, and each dead letter's codes by its position."""
    pipeline = weir.pipeline(source, to, [{"validate": options}], dead_letters="letters.jsonl")
    valid = parse_lines(weir.run("run", pipeline, expect=expect).stdout)
    return valid, {
        letter["position"]: letter.get("code") for letter in read_lines(weir.folder / "letters.jsonl")
    }


def test_a_row_gets_every_code_that_applies(weir):
    records = [{"a": "x", "n": 1, "more": []}, {"n": "1"}, {"a": None, "n": -1}, [], {"a": "x", "n": 1.5}]
    rules = [{"code": "NEGATIVE", "check": ".n >= 0"}, {"code": "NO_SUM", "check": ".n + 1"}]
    source = write_lines(weir.folder / "in.jsonl", records).name
    assert validate(weir, source, columns={"a": "string", "n": "int64", "b": "boolean?"}, rules=rules) == (
        records[:1],
        {
            2: "REQUIRED_FIELDS_NULL,INVALID_SCHEMA,NO_SUM",
            3: "REQUIRED_FIELDS_NULL,NEGATIVE",
            4: "INVALID_SCHEMA,NEGATIVE,NO_SUM",
            5: "INVALID_SCHEMA",
        },
    )


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        ("int32", ["2147483647", "5.0", "1e3"], ["2147483648", '"1"', "0.5"]),
        ("int64", ["-9223372036854775808"], ["9223372036854775808"]),
        ("decimal(4,2)", ["99.99", "-0.010", "0", "1.5e1"], ["100", "0.001", "1e2", '"1"']),
        ("timestamp", ['"2026-01-31T12:30:00+01:00"'], ['"2026-02-31T00:00:00Z"', "5"]),
        ("date", ['"2026-01-31"'], ['"2026-01-31T12:30:00Z"']),
        ("boolean", ["false"], ["0"]),
    ],
)
def test_types(weir, kind, good, bad):
    (weir.folder / "in.jsonl").write_text("".join(f'{{"v":{text}}}\n' for text in good + bad))
    valid, codes = validate(weir, "in.jsonl", columns={"v": kind})
    assert (len(valid), list(codes.values())) == (len(good), ["INVALID_SCHEMA"] * len(bad))


def test_cells_become_their_types_before_rules_see_them(weir):
    (weir.folder / "in.csv").write_text(
        "id,n,x,ok\n007,12,1.5,TRUE\n008, 11 ,,false\n009,3,1,true\n,1x,nan,true\n"
    )
    columns = {"id": "string", "n": "int64", "x": "double?", "ok": "boolean"}
    assert validate(weir, "in.csv", columns=columns, rules=[{"code": "SMALL", "check": ".n > 10"}]) == (
        [{"id": "007", "n": 12, "x": 1.5, "ok": True}, {"id": "008", "n": 11, "x": None, "ok": False}],
        {4: "SMALL", 5: "REQUIRED_FIELDS_NULL,INVALID_SCHEMA"},
    )


def test_cells_are_still_text_after_another_step_has_edited_the_row(weir):
    (weir.folder / "in.csv").write_text("n,x\n12,a\n")
    pipeline = weir.pipeline("in.csv", "-", [{"map": ".more = 1"}, {"validate": {"columns": {"n": "int64"}}}])
    assert parse_lines(weir.run("run", pipeline).stdout) == [{"n": 12, "x": "a", "more": 1}]


def test_parquet_is_checked_for_each_row_and_takes_the_declared_types(weir):
    day = datetime.datetime(2026, 1, 1)
    text = pa.array([b"a", None, b"\xff"]).view(pa.string())
    columns = {"s": text, "n": pa.array([1, 2, 3], pa.int16()), "at": [day] * 3, "d": [Decimal("1.5")] * 3}
    pq.write_table(pa.table(columns), weir.folder / "in.parquet")
    declared = {"s": "string", "n": "int64", "at": "timestamp", "d": "decimal(9,2)"}
    _, codes = validate(weir, "in.parquet", "out.parquet", columns=declared)
    assert codes == {2: "REQUIRED_FIELDS_NULL", 3: "INVALID_SCHEMA"}
    types = [pa.string(), pa.int64(), pa.timestamp("us", "UTC"), pa.decimal128(9, 2)]
    assert pq.read_schema(weir.folder / "out.parquet").types == types
    assert set(validate(weir, "in.parquet", columns={"other": "string"})[1].values()) == {"INVALID_SCHEMA"}


def test_a_wholly_invalid_input_does_not_stop_the_pipeline(weir):
    source = write_lines(weir.folder / "in.jsonl", [{"n": "no"}] * 20_000 + [{"n": 1}]).name
    valid, codes = validate(weir, source, columns={"n": "int64"})
    assert (valid, len(codes)) == ([{"n": 1}], 20_000)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs columns or rules"),
        ({"columns": {"a": "long"}}, 'unknown type "long"'),
        ({"rules": [{"code": "A,B", "check": "true"}]}, "may hold only letters"),
    ],
)
def test_mistakes_are_named(weir, options, message):
    assert message in weir.run("check", weir.pipeline("-", "-", [{"validate": options}]), expect=2).stderr
