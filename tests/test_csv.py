"""CSV and TSV."""

import csv
import gzip
import io
import json
import random

import pytest

from tests.support.converting import duckdb, read, write

CLEAN = 'id,name,price\n00123,"Doe, J",1.5\n2,Zoë,2\n3,"a ""b""",\n'
ROWS = [
    {"id": "00123", "name": "Doe, J", "price": "1.5"},
    {"id": "2", "name": "Zoë", "price": "2"},
    {"id": "3", "name": 'a "b"', "price": ""},
]
SEMICOLONS = 'id;name;price\n00123;Doe, J;1.5\n2;Zoë;2\n3;"a ""b""";\n'
AS_SAVED = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n").rstrip(),
    "semicolons": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "sep-line": "sep=;\r\n" + SEMICOLONS,
    "title": "Prices for May\n" + CLEAN,
    "padded-title": "Prices;;\n;;\n" + SEMICOLONS,
    "title-block": "Prices, May\nExported:,today\n\n" + CLEAN,
    "empty-rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "empty-columns": CLEAN.replace("\n", ",,\n"),
    "spaces": 'id, name, price\n00123, "Doe, J", 1.5\n2, Zoë, 2\n3, "a ""b""", \n',
}


def awkward_rows(count):
    rng = random.Random(4)
    pieces = ["", "a", " ", '"', ",", ";", "\t", "\n", "\r\n", "=", "-", "+", "@", "'", "5", "é", "x" * 90]
    return [{name: "".join(rng.choices(pieces, k=rng.randrange(4))) for name in "abc"} for _ in range(count)]


@pytest.mark.parametrize("saved", AS_SAVED)
def test_a_file_as_people_save_it_reads_as_a_clean_one(weir, saved):
    assert read(weir, "in.CSV", AS_SAVED[saved])[0] == ROWS


def test_empty_and_repeated_names_lose_no_column(weir):
    assert read(weir, "in.csv", ",a,a\n1,2,3\n")[0] == [{"column_1": "1", "a": "2", "a_2": "3"}]
    assert read(weir, "in.tsv", "1\t2\n", header=False)[0] == [{"column_1": "1", "column_2": "2"}]
    assert read(weir, "in.csv", "1,2\n", header=False, columns=["x", "y"])[0] == [{"x": "1", "y": "2"}]


def test_what_is_ambiguous_names_the_cause(weir):
    text = "tags\na;b\nc;d\n"
    assert "skip_lines: 1" in read(weir, "in.csv", text, expect=1)[1]
    assert read(weir, "in.csv", text, skip_lines=1)[0] == [{"a": "c", "b": "d"}]
    assert read(weir, "in.csv", text, skip_lines=0, delimiter=",")[0] == [{"tags": "a;b"}, {"tags": "c;d"}]
    assert "both look like the header" in read(weir, "in.csv", "Item,,Money\n" + CLEAN, expect=1)[1]
    assert "carriage return" in read(weir, "in.csv", CLEAN.replace("\n", "\r"), expect=1)[1]
    assert "line 3: the row is not UTF-8" in read(weir, "in.csv", CLEAN.encode("cp1252"), expect=3)[
        1
    ].replace("from: ", "")
    assert read(weir, "in.csv", CLEAN.encode("cp1252"), encoding="windows-1252")[0] == ROWS


def test_a_bad_row_costs_only_itself(weir):
    records, log = read(weir, "in.csv", 'a,b\n1,"x\ny"\n2\n3,5" disk\n4,"x"y\n5,6,7\n8,9\n', expect=3)
    assert records == [{"a": "1", "b": "x\ny"}, {"a": "3", "b": '5" disk'}, {"a": "8", "b": "9"}]
    assert "line 4" in log
    assert "has 1 field, but the header has 2" in log


def test_quoted_fields_cross_chunks(weir):
    rows = awkward_rows(30_000)
    text = io.StringIO()
    writer = csv.DictWriter(text, "abc", quoting=csv.QUOTE_ALL)
    writer.writeheader()
    writer.writerows(rows)
    assert read(weir, "in.csv", text.getvalue(), escape_formulas=False)[0] == rows


@pytest.mark.parametrize(("name", "delimiter"), [("out.csv", ","), ("out.tsv", "\t")])
def test_what_is_written_is_safe_in_a_spreadsheet_and_reads_back_unchanged(weir, name, delimiter):
    rows = awkward_rows(20_000)
    with write(weir, name, rows).open(newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
    assert len(cells) == 3 * (len(rows) + 1)
    assert not [c for c in cells if c.startswith(tuple("=+-@\t\r")) and c not in ("-5", "+5", "-55", "+55")]
    assert weir.map(".", name) == rows


def test_values_are_written_as_text(weir):
    path = write(weir, "out.csv", '{"n":-1.50,"t":true,"z":null,"o":{"a":[1]}}\n[1]\n', expect=3)
    assert path.read_text() == 'n,t,z,o\n-1.50,true,,"{""a"":[1]}"\n'


def test_a_late_field_widens_the_header(weir):
    rows = [{"a": f"x\n{n}"} for n in range(100_000)] + [{"late": "y", "a": "z"}]
    expected = [{"late": None} | row for row in rows]
    assert duckdb(f"FROM read_csv('{write(weir, 'out.csv.gz', rows)}', all_varchar = true)") == expected
    assert gzip.decompress((weir.folder / "out.csv.gz").read_bytes()).startswith(b'a,late\n"x\n0",\n')


def test_a_field_outside_a_fixed_header_is_refused(weir):
    path = write(weir, "out.csv", [{"b": 1}, {"c": 2}], columns=["a", "b"], expect=3)
    assert path.read_text() == "a,b\n,1\n"
    assert '"c" is not in the header' in weir.dead_letters()[0]["reason"]


def test_appending_keeps_the_header_that_is_there(weir):
    (weir.folder / "out.csv").write_text("b;a\n1;2")
    pipeline = weir.pipeline({"url": "-", "follow": True}, "out.csv")
    weir.run("run", pipeline, stdin='{"a":3,"b":4}\n{"c":5}\n', expect=None)
    assert (weir.folder / "out.csv").read_text() == "b;a\n1;2\n4;3\n"
    assert len(weir.dead_letters()) == 1


def test_each_path_has_its_own_header(weir):
    out = write(weir, "out", [{"t": "x", "a": 1}, {"t": "y", "b": 2}], path='"\\(.t).csv"')
    assert {path.name: path.read_text() for path in out.iterdir()} == {
        "x.csv": "t,a\nx,1\n",
        "y.csv": "t,b\ny,2\n",
    }


def test_the_public_files(weir, public_data):
    paths = sorted(public_data.glob("csv/*.csv"))
    assert paths
    for path in paths:
        data = path.read_bytes()
        if path.stem.endswith("crlf"):  # a checkout may have changed its line ends
            data = data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
        assert read(weir, path.name, data)[0] == json.loads(path.with_suffix(".json").read_bytes())


def test_many_empty_lines_before_the_header_do_not_end_the_file(weir):
    (weir.folder / "in.csv").write_text("\n" * 300_000 + "a,b\n1,2\n")
    assert weir.map(".", "in.csv") == [{"a": "1", "b": "2"}]


def test_a_name_that_repeats_often_is_numbered_in_turn(weir):
    (weir.folder / "in.csv").write_text("a," * 99 + "a\n" + "1," * 99 + "1\n")
    assert weir.map("keys_unsorted", "in.csv") == [["a", *(f"a_{n}" for n in range(2, 101))]]
