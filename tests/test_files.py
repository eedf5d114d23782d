"""Finding files, publishing them, following them and watching for them."""

import gzip
import os
import signal
import subprocess

import pyarrow.parquet as pq
import pytest

from tests.support.converting import write
from tests.support.program import PROGRAM, parse_lines, read_lines, write_lines
from tests.support.waiting import wait_until

ENDLESS = {"url": "-", "follow": True}


def make(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def wait_for(path, records):
    wait_until(lambda: len(read_lines(path)) >= len(records), f"{len(records)} records")
    assert read_lines(path) == records


def test_folders_and_globs_are_sorted_and_skip_hidden_files(weir):
    files = {
        "a2.jsonl": "1",
        "a10.jsonl": "2",
        "b/c.json": "[3]",
        "b/d.txt": "x",
        ".h/e.jsonl": "9",
        "_SUCCESS": "{",
    }
    make(weir.folder / "in", files | {".weir-1.tmp": "9"})
    assert weir.map(".", "in") == weir.map(".", "in/") == weir.map(".", "in/*") == [1, 2, 3, "x"]
    assert weir.map(".", "in/a?.jsonl") == [1]
    assert weir.map(".", "in/**/*.json*") == [1, 2, 3]
    make(weir.folder, {"odd[1].jsonl": "4"})
    assert weir.map(".", "odd[1].jsonl") == [4]


def test_missing_input_is_an_error(weir):
    assert "gone.jsonl: no such file" in weir.run("map", ".", "gone.jsonl", expect=2).stderr
    assert "no file matches *.csv" in weir.run("map", ".", "*.csv", expect=2).stderr


def test_a_pipe_gives_its_lines_at_once_and_a_waiting_read_stops(weir):
    running = weir.start("run", weir.pipeline(ENDLESS, "-"), stdin=subprocess.PIPE)
    running.feed('1\n{\n "a": 2\n}\n{"half')
    wait_for(running.stdout_path, [1, {"a": 2}])
    assert running.stop() == 0


def test_a_closed_pipe_ends_quietly(weir):
    write_lines(weir.folder / "in.jsonl", ["x" * 100] * 100_000)
    command = f"'{PROGRAM}' map length in.jsonl in.jsonl in.jsonl in.jsonl in.jsonl | head -1"
    result = subprocess.run(
        command, shell=True, cwd=weir.folder, env=weir.env, capture_output=True, text=True
    )
    assert (result.stdout, result.stderr) == ("100\n", "")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_the_old_file_and_nothing_else(weir, number):
    make(weir.folder, {"out/old.jsonl": "0\n"})
    running = weir.start("run", weir.pipeline("-", ["out/old.jsonl", "out/", "-"]), stdin=subprocess.PIPE)
    running.feed("1\n")
    wait_for(running.stdout_path, [1])
    assert running.stop(number) != 0
    assert {path.name: path.read_text() for path in (weir.folder / "out").iterdir()} == {"old.jsonl": "0\n"}


def test_replacing_keeps_the_mode_and_follows_a_link(weir):
    make(weir.folder, {"real.jsonl": "0\n"})
    (weir.folder / "real.jsonl").chmod(0o640)
    (weir.folder / "link.jsonl").symlink_to("real.jsonl")
    assert write(weir, "link.jsonl", [1]).is_symlink()
    assert read_lines(weir.folder / "real.jsonl") == [1]
    assert (weir.folder / "real.jsonl").stat().st_mode & 0o777 == 0o640


def test_a_named_pipe_is_written_and_read_in_place(weir):
    os.mkfifo(weir.folder / "pipe")
    reader = weir.start("map", ". + 1", "pipe")
    assert write(weir, "pipe", [1]).is_fifo()
    assert reader.wait() == 0
    assert parse_lines(reader.stdout) == [2]


@pytest.mark.parametrize(
    ("source", "sink"),
    [
        ("in/a.jsonl", "./in/../in/a.jsonl"),
        ("in/a.jsonl", "soft.jsonl"),
        ("in/a.jsonl", "hard.jsonl"),
        ("soft.jsonl", "in/a.jsonl"),
        ("in/*.jsonl", "in/new.jsonl"),
        ("in", "linked/deeper/"),
        ("in/a.jsonl", {"url": "in", "path": '"a.jsonl"'}),
    ],
)
def test_writing_over_an_input_is_refused(weir, source, sink):
    make(weir.folder, {"in/a.jsonl": "1\n"})
    (weir.folder / "soft.jsonl").symlink_to("in/a.jsonl")
    (weir.folder / "linked").symlink_to("in")
    (weir.folder / "hard.jsonl").hardlink_to(weir.folder / "in/a.jsonl")
    assert "input" in weir.run("run", weir.pipeline(source, sink, [{"map": "2"}]), expect=None).stderr
    assert read_lines(weir.folder / "in/a.jsonl") == [1]
    assert os.listdir(weir.folder / "in") == ["a.jsonl"]


@pytest.mark.parametrize(("old", "kept"), [('1\n{"a":', [1]), ('1\n{"a":2}', [1, {"a": 2}])])
def test_an_endless_run_mends_the_last_line_and_appends(weir, old, kept):
    make(weir.folder, {"out.jsonl": old})
    weir.run("run", weir.pipeline(ENDLESS, "out.jsonl"), stdin="3\n")
    assert read_lines(weir.folder / "out.jsonl") == [*kept, 3]


def test_a_torn_gzip_member_is_dropped_before_appending(weir):
    (weir.folder / "out.jsonl.gz").write_bytes(gzip.compress(b"1\n") + gzip.compress(b"2\n")[:-5])
    weir.run("run", weir.pipeline(ENDLESS, "out.jsonl.gz"), stdin="3\n")
    assert gzip.decompress((weir.folder / "out.jsonl.gz").read_bytes()) == b"1\n3\n"


def test_a_folder_rolls_by_size(weir):
    records = [{"n": n} for n in range(60_000)]
    parts = sorted(write(weir, "out/", records, roll_size="200KB").iterdir())
    assert len(parts) > 1
    assert [record for part in parts for record in read_lines(part)] == records == weir.map(".", "out")


def test_a_parquet_folder_rolls_by_time(weir):
    sink = {"url": "out/", "format": "parquet", "roll_every": "50ms"}
    running = weir.start("run", weir.pipeline(ENDLESS, sink), stdin=subprocess.PIPE)
    for count in (1, 2):
        running.feed(f'{{"n":{count}}}\n')
        wait_until(lambda count=count: len(list(weir.folder.glob("out/*"))) == count, "a part")
    assert pq.read_table(weir.folder / "out").to_pylist() == [{"n": 1}, {"n": 2}]


def test_a_path_cannot_leave_its_prefix(weir):
    names = ["a", "b/c", "../x", "a/../../../x", "/x", "a\0", ".hidden", "x" * 300]
    out = write(weir, "out/", names, path='"by/\\(.).jsonl"', expect=3)
    written = {str(path.relative_to(out)): read_lines(path) for path in weir.folder.rglob("*.jsonl")}
    assert written == {"by/a.jsonl": ["a"], "by/b/c.jsonl": ["b/c"]}
    assert len(weir.dead_letters()) == 6


def test_following_goes_through_rotation_and_restarts(weir):
    log, out = weir.folder / "app.log", weir.folder / "out.jsonl"
    pipeline = weir.pipeline({"url": "app.log", "follow": True}, "out.jsonl")
    running = weir.start("run", pipeline).wait_until_ready()
    log.write_text("1\n2")
    wait_for(out, [1])
    append(log, "0\n")
    wait_for(out, [1, 20])

    log.rename(weir.folder / "app.log.1")
    append(weir.folder / "app.log.1", "3\n")
    log.write_text("4\n")
    wait_for(out, [1, 20, 3, 4])
    log.write_text("5\n6\n")  # truncated, and already longer than it was
    wait_for(out, [1, 20, 3, 4, 5, 6])
    assert running.stop() == 0

    append(log, "7\n")
    log.rename(weir.folder / "app.log.2")
    log.write_text("8\n")
    weir.start("run", pipeline)
    wait_for(out, [1, 20, 3, 4, 5, 6, 7, 8])


def test_a_followed_csv_file_resumes_under_its_header(weir):
    make(weir.folder, {"in.csv": "\ufeffa;b\n1;2\n"})
    steps = [{"map": "[.b, $meta.line]"}]
    pipeline = weir.pipeline({"url": "*.csv", "follow": True}, "out.jsonl", steps)
    running = weir.start("run", pipeline)
    wait_for(weir.folder / "out.jsonl", [["2", 2]])
    assert running.stop() == 0
    append(weir.folder / "in.csv", "3;4\n")
    weir.start("run", pipeline)
    wait_for(weir.folder / "out.jsonl", [["2", 2], ["4", 3]])


def test_a_watched_folder_gives_each_file_once(weir):
    pipeline = weir.pipeline({"url": "in/", "watch": True, "poll_every": "50ms"}, "out.jsonl")
    make(weir.folder / "in", {"b.jsonl": "1\n", "a.gz": "not gzip", "c.jsonl.part": "9\n"})
    running = weir.start("run", pipeline)
    wait_for(weir.folder / "out.jsonl", [1])
    assert running.stop() == 0
    make(weir.folder / "in", {"a.json": "[2]", "z.json": "[3]"})
    weir.start("run", pipeline)
    wait_for(weir.folder / "out.jsonl", [1, 2, 3])
    [letter] = weir.dead_letters()
    assert "not gzip" in letter["reason"]


def test_a_lookup_reads_any_format_and_refuses_a_bad_file(weir):
    make(weir.folder, {"shops.csv": "id,city\n007,Izmir\n"})
    lookup = {"from": {"url": "shops.csv", "index": ".id"}, "key": ".", "into": "."}
    pipeline = weir.pipeline("-", "-", [{"lookup": lookup}])
    assert parse_lines(weir.run("run", pipeline, stdin='"007"\n').stdout) == [{"id": "007", "city": "Izmir"}]
    append(weir.folder / "shops.csv", "8\n")
    assert "shops.csv line 3" in weir.run("run", pipeline, expect=2).stderr
