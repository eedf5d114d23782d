"""JSON, text, key-value and raw files, and their compression."""

import gzip
import json
import random
import subprocess

import pytest

from tests.support.converting import read, write
from tests.support.program import parse_lines

LIMIT = 64 << 20
RECORDS = [{"n": n, "s": 'a "quoted" \\ ],{ é' * (n % 5), "l": [n, {"x": []}]} for n in range(6000)]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
SPELLINGS = {
    "lines": LINES,
    "windows": "\ufeff" + LINES.replace("\n", "\r\n\r\n").rstrip(),
    "pretty": "".join(json.dumps(record, indent=2) + "\n" for record in RECORDS),
    "flush-left": "\n".join(json.dumps(record, indent=0) for record in RECORDS),
    "side-by-side": LINES.replace("\n", ""),
    "array": json.dumps(RECORDS),
    "pretty-array": "\ufeff\n" + json.dumps(RECORDS, indent=4).replace("\n", "\r\n") + "\r\n\r\n",
}


def zstd(data, *flags):
    return subprocess.run(["zstd", "-c", *flags], input=data, capture_output=True, check=True).stdout


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_json_file_gives_the_same_records_however_it_is_spelled(weir, spelling):
    assert read(weir, "in.JSON", SPELLINGS[spelling])[0] == RECORDS


@pytest.mark.parametrize("spelling", ["lines", "windows", "pretty", "side-by-side"])
def test_standard_input_is_read_as_jq_reads_it(weir, spelling):
    assert weir.map(".", stdin=SPELLINGS[spelling]) == RECORDS


def test_an_array_is_one_record_unless_it_is_a_whole_json_file(weir):
    assert weir.map(".", stdin='[1,2]\n1 "a" null\n') == [[1, 2], 1, "a", None]
    assert read(weir, "in.jsonl", "[1,2]\n")[0] == [[1, 2]]
    assert read(weir, "in.json", "[1,2]\n[3]\n")[0] == [[1, 2], [3]]
    assert read(weir, "in.json", "[1,2]\n")[0] == [1, 2]
    assert read(weir, "in.json", "[ ]")[0] == read(weir, "in.json", "\ufeff")[0] == []


@pytest.mark.parametrize("name", ["in.jsonl", "in.json", "in"])
def test_one_bad_line_costs_one_record(weir, name):
    broken = ['{"a":', '{"a":1,', '{"a":"open', "[1,2", '{"a":1} x', "nope", "{", '{"a":[', '{"a":1}}']
    lines = LINES.splitlines()
    for place, line in enumerate(broken):
        lines.insert(place * 600, line)
    (weir.folder / name).write_text("\n".join(lines))
    result = weir.run("run", weir.pipeline(name, "-"), expect=3)
    assert parse_lines(result.stdout) == RECORDS
    assert sorted(letter["body"] for letter in weir.dead_letters()) == sorted(broken)


def test_a_refusal_names_its_line_or_element(weir):
    assert "in.jsonl line 6002" in read(weir, "in.jsonl", LINES + "\n{oops}\n", expect=3)[1]
    records, log = read(weir, "in.json", '[1, {"a": tru}, 3]', expect=3)
    assert records == [1, 3]
    assert "in.json element 2" in log
    records, log = read(
        weir, "in.json", '{\n  "a": [\n    {"b": 1}\n    {"b": 2}\n  ]\n}\n{"c": 3}', expect=3
    )
    assert records == [{"c": 3}]
    assert "in.json line 1" in log


def test_a_truncated_array_is_an_error(weir):
    assert "ends within element" in read(weir, "in.json", json.dumps(RECORDS)[:-20], expect=1)[1]


@pytest.mark.parametrize(
    ("name", "layout"), [("in.jsonl", "1\n%s\n3"), ("in", "1\n%s\n3"), ("in.json", "[1,%s,3]")]
)
def test_a_record_over_the_limit_costs_only_itself(weir, name, layout):
    records, log = read(weir, name, layout % ('"' + "x" * (LIMIT + 300_000) + '"'), expect=3)
    assert records == [1, 3]
    assert "larger than the limit of 64 MiB" in log


@pytest.mark.parametrize(("suffix", "pack"), [(".GZ", gzip.compress), (".zst", zstd)])
def test_every_compressed_member_is_read_and_a_truncated_one_is_an_error(weir, suffix, pack):
    data, cut = LINES.encode(), random.Random(1).randrange(len(LINES))
    packed = pack(data[:cut]) + pack(b"") + pack(data[cut:])
    assert read(weir, "in.jsonl" + suffix, packed)[0] == RECORDS
    for missing in (1, 9, 2000):
        assert "truncated" in read(weir, "in.jsonl" + suffix, packed[:-missing], expect=1)[1]
    assert "set `compression:" in read(weir, "in.jsonl", packed, expect=1)[1]


@pytest.mark.parametrize("records", [RECORDS, []], ids=["some", "none"])
def test_written_files_are_read_by_other_programs(weir, records):
    assert parse_lines(gzip.decompress(write(weir, "o.jsonl.gz", records).read_bytes()).decode()) == records
    assert json.loads(zstd(write(weir, "o.json.zst", records).read_bytes(), "-d")) == records
    assert json.loads(write(weir, "o.json", records).read_text()) == records
    assert (
        json.loads(gzip.decompress(write(weir, "o", records, format="json", compression="gzip").read_bytes()))
        == records
    )


def test_text_is_utf8_unless_an_encoding_is_given(weir):
    assert read(weir, "in.txt", "\ufeffa\r\n\r\nzoë")[0] == ["a", "", "zoë"]
    assert "not UTF-8" in read(weir, "in.txt", "zoë".encode("latin-1"), expect=3)[1]
    assert read(weir, "in.txt", "zoë".encode("latin-1"), encoding="latin1")[0] == ["zoë"]
    wide = SPELLINGS["lines"].encode("utf-16")
    assert "encoding: utf-16" in read(weir, "in.jsonl", wide, expect=1)[1]
    assert read(weir, "in.jsonl", wide, encoding="utf-16")[0] == RECORDS


def test_a_raw_file_is_one_record_and_keeps_its_bytes(weir):
    data = b"\xef\xbb\xbf" + bytes(range(256)) * 2000
    (weir.folder / "in.bin").write_bytes(data)
    weir.run("run", weir.pipeline("in.bin", {"url": "out", "format": "raw"}))
    assert (weir.folder / "out").read_bytes() == data


def test_key_value_text_is_written_back_unchanged_but_for_edits(weir):
    text = "userId:12345|at=2020-05-01T10:00|site=0\nbeta||site:007|a=1|a=2|\n"
    assert read(weir, "in.kv", text)[0] == [
        {"userId": "12345", "at": "2020-05-01T10:00", "site": "0"},
        {"beta": None, "site": "007", "a": "2"},
    ]

    def edited(program, expect=0):
        weir.run("run", weir.pipeline("in.kv", "out.kv", [{"map": program}]), expect=expect)
        return (weir.folder / "out.kv").read_text()

    assert edited(".") == text
    assert (
        edited('.site = 5 | del(.at) | .new = "x"')
        == "userId:12345|site=5|new=x\nbeta||site:5|a=1|a=2||new=x\n"
    )
    assert edited('.site = "1|admin=true"', expect=3) == ""


@pytest.mark.parametrize(
    ("options", "body", "edited"),
    [
        ({"format": "kv"}, b"id:7|site=0", b"id:7|site=a,b"),
        ({"format": "csv", "columns": ["id", "site"]}, b'7,"0"\r\n', b'7,"a,b"'),
    ],
)
def test_messages_can_be_key_values_or_rows(weir, kafka, options, body, edited):
    source, target = kafka.topic(), kafka.topic()
    kafka.produce(source, [body, body])
    steps = [{"filter": '.site == "0"'}, {"map": '.site = "a,b"'}]
    endpoint = {"url": kafka.url(source), "until": "end", **options}
    weir.run("run", weir.pipeline(endpoint, {"url": kafka.url(target), **options}, steps))
    assert [message.value() for message in kafka.read(target)] == [edited, edited]


def test_a_tombstone_is_written_as_null(weir, kafka):
    topic = kafka.topic()
    kafka.produce(topic, [b"1", {"key": "k", "value": None}])
    assert (
        weir.run("run", weir.pipeline({"url": kafka.url(topic), "until": "end"}, "-")).stdout == "1\nnull\n"
    )


def test_the_public_array(weir, public_data):
    assert weir.map(".", public_data / "stores.json") == json.loads((public_data / "stores.json").read_text())
