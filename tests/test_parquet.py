"""Parquet, checked with pyarrow and DuckDB."""

import datetime
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.converting import duckdb, read, write

TYPED = pa.table(
    {
        "id": pa.array([2**64 - 1, 2, None], pa.uint64()),
        "price": pa.array([Decimal("12345678901234567890.10"), Decimal("-0.05"), None], pa.decimal128(30, 2)),
        "at": [datetime.datetime(9999, 12, 31, 1, 2, 3, 4), datetime.datetime(1969, 1, 1), None],
        "day": [datetime.date(2020, 5, 1), None, None],
        "ratio": pa.array([1.1, 2, None], pa.float32()),
        "tags": pa.array([[("a", "b")], [], None], pa.map_(pa.string(), pa.string())),
        "kind": pa.array(["x", "y", "x"]).dictionary_encode(),
    }
)


def test_values_are_read_exactly(weir):
    pq.write_table(
        TYPED, weir.folder / "in.parquet", use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert weir.run("map", ".", "in.parquet").stdout.splitlines()[0] == (
        '{"id":18446744073709551615,"price":12345678901234567890.10,"at":"9999-12-31T01:02:03.000004Z",'
        '"day":"2020-05-01","ratio":1.1,"tags":{"a":"b"},"kind":"x"}'
    )


def test_untouched_rows_keep_their_columns(weir):
    table = pa.concat_tables([TYPED] * 20_000).combine_chunks()
    pq.write_table(table, weir.folder / "in.parquet", row_group_size=25_000)
    sinks = ["all.parquet", {"url": "some.parquet", "when": '.kind == "y"', "compression": "zstd"}]
    weir.run("run", weir.pipeline("in.parquet", sinks))
    everything, some = (pq.read_table(weir.folder / name) for name in ("all.parquet", "some.parquet"))
    types = pq.read_schema(weir.folder / "in.parquet").types
    assert everything.schema.types == some.schema.types == [*types[:-1], pa.string()]
    assert everything.drop(["kind"]).equals(pq.read_table(weir.folder / "in.parquet").drop(["kind"]))
    assert some.to_pylist() == TYPED.to_pylist()[1:2] * 20_000


def test_types_follow_from_json(weir):
    rows = [
        {"i": 1, "d": 1, "s": "x", "o": {"l": [1]}},
        {"i": -(2**63), "d": 0.1, "s": None, "o": {"b": True}},
    ]
    path = write(weir, "out.parquet", rows)
    types = [column["column_type"] for column in duckdb(f"FROM (DESCRIBE FROM '{path}')")]
    assert types == ["BIGINT", "DOUBLE", "VARCHAR", "STRUCT(l BIGINT[], b BOOLEAN)"]
    assert duckdb(f"SELECT i, d, s FROM '{path}'") == [{name: row[name] for name in "ids"} for row in rows]


def test_no_value_is_altered_to_fit_a_column(weir):
    text = (
        '{"mixed":1,"long":0.1234567890123456789012,"big":9007199254740993,"huge":1,"empty":{},"in":[1,"a"]}\n'
        '{"mixed":"1","long":1,"big":0.5,"huge":123456789012345678901234567890,"empty":{},"in":[]}\n'
    )
    assert weir.run("map", ".", write(weir, "out.parquet", text)).stdout == text


@pytest.mark.parametrize("cores", ["2", "4"])
def test_a_late_row_widens_what_was_written(weir, cores):
    weir.env["OMP_NUM_THREADS"] = cores  # as Arrow counts them; with more than two, columns are encoded apart
    count = 280_000  # more than one row group
    text = '{"a":1,"b":9007199254740993,"c":null}\n' * count + '{"a":0.5,"b":0.5,"c":"x","late":[1]}\n'
    table = pq.read_table(write(weir, "out.parquet", text))
    assert table.num_rows == count + 1
    assert table.take([0, count]).to_pylist() == [
        {"a": 1, "b": "9007199254740993", "c": None, "late": None},
        {"a": 0.5, "b": "0.5", "c": "x", "late": [1]},
    ]


def test_a_schema_converts_text_and_refuses_what_does_not_fit(weir):
    schema = {"n": "int32", "p": "decimal(5,2)", "at": "timestamp", "ok": "boolean"}
    good = {"n": "007", "p": 1.5, "at": "2020-05-01T02:00:00+02:00", "ok": ""}
    bad = [{"n": 1.5}, {"n": 2**31}, {"p": 0.001}, {"at": "May"}, {"other": 1}, 7]
    path = write(weir, "out.parquet", [*bad, good], schema=schema, expect=3)
    at = datetime.datetime(2020, 5, 1, tzinfo=datetime.UTC)
    assert pq.read_table(path).to_pylist() == [{"n": 7, "p": Decimal("1.50"), "at": at, "ok": None}]
    assert len(weir.dead_letters()) == len(bad)


def test_no_rows_make_a_file_that_others_can_read(weir):
    assert duckdb(f"FROM '{write(weir, 'out.parquet', [])}'") == []


def test_a_damaged_file_is_an_error_and_a_pipe_works(weir):
    data = write(weir, "out.parquet", [{"a": 1}]).read_bytes()
    assert "in.parquet: Parquet" in read(weir, "in.parquet", data[:-3], expect=1)[1]
    assert weir.run("map", ".a", "{url: '-', format: parquet}", stdin=data).stdout == b"1\n"


def test_an_endless_run_needs_a_folder(weir):
    result = weir.run("run", weir.pipeline({"url": "-", "follow": True}, "out.parquet"), expect=2)
    assert "name a folder" in result.stderr


def as_json(value, kind):
    """What pyarrow read, as weir should show it."""
    if value is None or value != value:
        return None
    if pa.types.is_map(kind):
        return {str(key): as_json(item, kind.item_type) for key, item in value}
    if pa.types.is_struct(kind):
        return {field.name: as_json(value[field.name], field.type) for field in kind}
    if pa.types.is_list(kind):
        return [as_json(item, kind.value_type) for item in value]
    if isinstance(value, datetime.datetime):
        return value.isoformat() + "Z"
    if isinstance(value, bytes):
        return value.decode()
    return float(f"{value:.7g}") if kind == pa.float32() else value


def test_the_public_files(weir, public_data):
    paths = sorted(set(public_data.glob("parquet/*.parquet")) - set(public_data.glob("parquet/int96*")))
    assert paths
    for path in paths:
        table = pq.read_table(path, coerce_int96_timestamp_unit="us")
        expected = [as_json(row, pa.struct(table.schema)) for row in table.to_pylist()]
        assert weir.map(".", path) == json.loads(json.dumps(expected, default=float)), path.name
        weir.run("run", weir.pipeline(str(path), "copy.parquet"))
        assert weir.map(".", "copy.parquet") == weir.map(".", path), path.name
    assert "9999-12-31T03:00:00Z" in weir.map(".a", public_data / "parquet/int96_from_spark.parquet")


def test_rows_that_a_step_has_edited_keep_the_types_of_their_columns(weir):
    table = TYPED.append_column("small", pa.array([1, 2, None], pa.int16())).append_column(
        "clock", pa.array([datetime.time(1, 2, 3), None, None], pa.time64("us"))
    )
    pq.write_table(table, weir.folder / "in.parquet")
    weir.run("run", weir.pipeline("in.parquet", "out.parquet", [{"map": ".new = 1"}]))
    edited, original = (
        pq.read_table(weir.folder / name).drop(["kind"]) for name in ("out.parquet", "in.parquet")
    )
    assert edited.drop(["new"]).schema.types == original.schema.types
    assert edited.drop(["new"]).to_pylist() == original.to_pylist()

    changes = '.at = "soon" | .small = 100000 | .id |= tostring | .tags = {a: 1} | .ratio = 0.123456789012'
    weir.run("run", weir.pipeline("in.parquet", "out.parquet", [{"map": changes}]))
    row = (
        pq.read_table(weir.folder / "out.parquet")
        .select(["at", "small", "id", "tags", "ratio"])
        .to_pylist()[1]
    )
    assert row == {"at": "soon", "small": 100000, "id": "2", "tags": {"a": 1}, "ratio": 0.123456789012}
