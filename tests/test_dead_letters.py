import base64
import json
import subprocess

import pytest

from tests.support.converters import RedisTarget
from tests.support.http_client import request as post
from tests.support.program import PROGRAM, read_lines, write_lines
from tests.support.sqlite import Sqlite
from tests.support.waiting import free_port


def test_a_letter_keeps_the_bytes_the_place_and_the_reason(weir):
    (weir.folder / "in.jsonl").write_bytes(
        b'{"n":1}\n\n{"n": \xff}\n{"n":"two", "big":12345678901234567890123}\n'
    )
    weir.run("run", weir.pipeline("in.jsonl", "out.jsonl", [{"map": ".n + 1"}]), expect=3)
    unreadable, unmappable = weir.dead_letters()
    assert (unreadable["component"], unreadable["position"], unreadable["lane"]) == (
        "source",
        3,
        "production",
    )
    assert unreadable["origin"].endswith("in.jsonl")
    assert base64.b64decode(unreadable["body_base64"]) == b'{"n": \xff}'
    assert (unmappable["component"], unmappable["position"]) == ("map", 4)
    assert unmappable["body"] == '{"n":"two","big":12345678901234567890123}'
    assert "cannot be added" in unmappable["reason"]
    assert weir.dead_letters("--component", "map") == weir.dead_letters("pipeline.yaml")[1:] == [unmappable]
    assert json.loads(weir.run("dead-letters", "list", "--json").stdout) == [unreadable, unmappable]
    assert weir.dead_letters("another") == []


def test_replay_starts_at_the_step_that_refused_and_adds_to_the_output(weir):
    write_lines(weir.folder / "in.jsonl", [{"n": 1}, {"n": "2"}, {"n": "many"}])
    count = {"map": ".seen += 1"}
    weir.run("run", weir.pipeline("in.jsonl", "out.jsonl", [count, {"map": ".n += 1"}]), expect=3)

    weir.pipeline("in.jsonl", "out.jsonl", [count, {"map": ".n |= tonumber + 1 | .line = $meta.line"}])
    result = weir.run("dead-letters", "replay", "--json", expect=3)
    assert json.loads(result.stdout) == {"replayed": 2, "failed_again": 1}
    assert read_lines(weir.folder / "out.jsonl") == [{"n": 2, "seen": 1}, {"n": 3, "seen": 1, "line": 2}]
    (left,) = weir.dead_letters()
    assert (left["component"], left["position"], left["body"]) == ("map-2", 3, '{"n":"many","seen":1}')


def test_replay_at_a_sink_leaves_the_other_sinks_alone(weir):
    write_lines(weir.folder / "in.jsonl", [{"n": "2"}, {"n": "3"}])
    weir.run(
        "run",
        weir.pipeline("in.jsonl", ["all.jsonl", {"url": "even.jsonl", "when": ".n % 2 == 0"}]),
        expect=3,
    )
    fixed = weir.pipeline(
        "in.jsonl", ["all.jsonl", {"url": "even.jsonl", "when": "(.n | tonumber) % 2 == 0"}]
    )
    weir.run("dead-letters", "replay", fixed)
    assert read_lines(weir.folder / "all.jsonl") == [{"n": "2"}, {"n": "3"}]
    assert read_lines(weir.folder / "even.jsonl") == [{"n": "2"}]
    assert weir.dead_letters() == []


def test_replay_parses_again_what_the_source_refused(weir):
    (weir.folder / "in.jsonl").write_text("plain words\n")
    weir.run("run", weir.pipeline("in.jsonl", "out.jsonl"), expect=3)
    weir.run("dead-letters", "replay", "pipeline", expect=3)
    assert [letter["body"] for letter in weir.dead_letters()] == ["plain words"]
    weir.run("dead-letters", "replay", weir.pipeline({"url": "in.jsonl", "format": "text"}, "out.jsonl"))
    assert read_lines(weir.folder / "out.jsonl") == ["plain words"]


@pytest.mark.parametrize("kind", ["listener", "fetch", "s3", "valkey"])
def test_every_source_with_a_format_parses_again(weir, request, kind):
    if kind == "listener":
        source = {"url": f"http://127.0.0.1:{free_port()}/"}
        running = weir.start("run", weir.pipeline(source, "out.jsonl")).wait_until_ready()
        assert post(source["url"], "id:7").status == 400
        running.stop()
    else:
        if kind == "fetch":
            source = {"url": request.getfixturevalue("web")(lambda _: (200, b"id:7")).url, "poll": "once"}
        elif kind == "s3":
            s3 = request.getfixturevalue("s3")
            s3.put(key := f"{s3.prefix()}/in.jsonl", b"id:7")
            source = s3.endpoint(key)
        else:
            valkey = request.getfixturevalue("valkey")
            valkey.client(number := valkey.database()).set("key", "id:7")
            source = {"url": valkey.url(number)}
        weir.run("run", weir.pipeline(source, "out.jsonl"), expect=3)
    weir.run("dead-letters", "replay", weir.pipeline(source | {"format": "kv"}, "out.jsonl"))
    assert read_lines(weir.folder / "out.jsonl") == [{"id": "7"}]


def test_a_row_of_csv_is_parsed_again_after_its_file_is_gone(weir):
    (weir.folder / "in.csv").write_bytes(b"id;name\n1;tea\n2;caf\xe9\n3;a;b\nfour;jam\n")
    check = [{"validate": {"columns": {"id": "int64", "name": "string"}}}]
    weir.run("run", weir.pipeline("in.csv", "out.jsonl", check), expect=3)
    (weir.folder / "in.csv").unlink()
    mended = weir.pipeline({"url": "in.csv", "encoding": "windows-1252"}, "out.jsonl", check)
    weir.run("dead-letters", "replay", mended, expect=3)
    assert read_lines(weir.folder / "out.jsonl") == [{"id": 1, "name": "tea"}, {"id": 2, "name": "café"}]

    letters = weir.dead_letters()
    assert [letter["position"] for letter in letters] == [4, 5]
    letters[0]["body"], letters[1]["body"] = '3;"a;b"', '{"id": "4", "name": "jam"}'
    weir.run("dead-letters", "replay", mended, "--from", write_lines(weir.folder / "mended.jsonl", letters))
    assert read_lines(weir.folder / "out.jsonl")[2:] == [{"id": 3, "name": "a;b"}, {"id": 4, "name": "jam"}]


def assert_it_is_kept_with_both_reasons(weir, why=""):
    [before] = weir.dead_letters()
    for _ in range(2):
        assert "cannot be replayed" in weir.run("dead-letters", "replay", expect=3).stderr
    [after] = weir.dead_letters()
    now, first = after["reason"].split("; it was first rejected because: ")
    assert why in now and before["reason"].endswith(first)
    same = ["body", "origin", "position", "code"]
    assert [after.get(field) for field in same] == [before.get(field) for field in same]


def test_what_is_not_a_whole_record_is_never_replayed_as_one(weir, valkey):
    (weir.folder / "in.txt").write_text("x" * (65 << 20))
    valkey.client(number := valkey.database()).rpush("a list", 1)
    for source in ["in.txt", valkey.url(number)]:
        weir.run("run", weir.pipeline(source, "out.jsonl"), expect=3)
        assert_it_is_kept_with_both_reasons(weir)
        assert read_lines(weir.folder / "out.jsonl") == []
        weir.run("dead-letters", "remove", "pipeline")


def test_an_otlp_request_says_why_it_is_not_replayed(weir):
    address = f"127.0.0.1:{free_port()}"
    running = weir.start("run", weir.pipeline(f"otlp://{address}", "out.jsonl")).wait_until_ready()
    assert post(f"http://{address}/v1/logs", "{", headers={"Content-Type": "application/json"}).status == 400
    running.stop()
    assert_it_is_kept_with_both_reasons(weir, "a whole OTLP request")


def test_of_ingested_files_a_bad_line_is_replayed_and_an_unreadable_file_is_not(weir):
    (inbox := weir.folder / "inbox").mkdir()
    (inbox / "a.jsonl").write_text('{"id":1}\nid:2\n')
    (inbox / "b.parquet").write_text("no Parquet")
    source = {"url": "inbox/", "reports": "status/"}
    weir.run("run", weir.pipeline(source, "out.jsonl"), expect=3)
    weir.run("dead-letters", "replay", weir.pipeline(source | {"format": "kv"}, "out.jsonl"), expect=3)
    assert read_lines(weir.folder / "out.jsonl") == [{"id": 1}, {"id": "2"}]
    assert_it_is_kept_with_both_reasons(weir, "stands for a whole file")


def test_letters_are_removed_by_pipeline_component_and_id(weir):
    (weir.folder / "in.jsonl").write_text('oops\n"a"\n"b"\n"c"\n')
    for file in ["one.yaml", "two.yaml"]:
        weir.run("run", weir.pipeline("in.jsonl", "out.jsonl", [{"map": ". + 1"}], file), expect=3)

    def left_after(*arguments, expect=0):
        weir.run("dead-letters", "remove", *arguments, expect=expect)
        return [letter["id"] for letter in weir.dead_letters()]

    assert left_after("", expect=2) == left_after("one", "--id", "2x", expect=2) == [1, 2, 3, 4, 5, 6, 7, 8]
    assert left_after("one", "--id", "2", "--id", "4", "--id", "6") == [1, 3, 5, 6, 7, 8]
    assert left_after("two.yaml", "--component", "map") == [1, 3, 5]
    assert json.loads(weir.run("dead-letters", "remove", "one", "--json").stdout) == {"removed": 2}


def test_a_reader_that_leaves_is_no_error_but_a_full_disk_is(weir):
    write_lines(weir.folder / "in.jsonl", ["x" * 1000] * 500)
    weir.run("run", weir.pipeline("in.jsonl", "out.jsonl", [{"map": ". + 1"}]), expect=3)

    def shell(arguments):
        command = ["sh", "-c", f'"$0" dead-letters list {arguments}', PROGRAM]
        return subprocess.run(command, env=weir.env, capture_output=True, text=True)

    assert shell("| head -n 1").stderr == ""
    full = shell("another --json > /dev/full")
    assert full.returncode == 1 and "cannot write to standard output: No space" in full.stderr


def test_a_letter_that_escapes_make_longer_than_any_record_is_replayed(weir):
    (weir.folder / "in.txt").write_bytes(b"\1" * (11 << 20) + b"\nshort\n")
    weir.run(
        "run", weir.pipeline("in.txt", "out.jsonl", [{"map": "{}|.[0]"}], dead_letters="bad.jsonl"), expect=3
    )
    assert [letter["body"] for letter in read_lines(weir.folder / "bad.jsonl")] == ['"short"']
    weir.run("dead-letters", "replay", weir.pipeline("in.txt", "out.jsonl", [{"map": "length"}]))
    assert read_lines(weir.folder / "out.jsonl") == [11 << 20]


def test_a_damaged_letter_stays_and_the_others_are_replayed(weir):
    write_lines(weir.folder / "in.jsonl", ["1", "2", "3"])
    weir.run("run", weir.pipeline("in.jsonl", "out.jsonl", [{"map": ". + 1"}]), expect=3)
    store = Sqlite(weir.state)
    store.sql("UPDATE weir_dead_letters SET document = '{' WHERE id = 2")
    weir.pipeline("in.jsonl", "out.jsonl", [{"map": "tonumber"}])
    assert "dead letter 2 cannot be read" in weir.run("dead-letters", "replay", expect=3).stderr
    assert read_lines(weir.folder / "out.jsonl") == [1, 3]
    assert store.sql("SELECT id FROM weir_dead_letters") == [{"id": 2}]


def test_letters_of_a_step_that_is_gone_are_kept(weir):
    write_lines(weir.folder / "in.jsonl", [1])
    weir.run("run", weir.pipeline("in.jsonl", "out.jsonl", [{"name": "check", "map": "error"}]), expect=3)
    result = weir.run("dead-letters", "replay", weir.pipeline("in.jsonl", "out.jsonl"), expect=2)
    assert 'no step or sink named "check"' in result.stderr
    assert len(weir.dead_letters()) == 1


def test_any_sink_can_take_the_letters_and_they_replay_from_there(weir):
    write_lines(weir.folder / "in.jsonl", [1, "2"])
    weir.run(
        "run", weir.pipeline("in.jsonl", "out.jsonl", [{"map": ". + 1"}], dead_letters="bad.jsonl"), expect=3
    )
    assert [letter["body"] for letter in read_lines(weir.folder / "bad.jsonl")] == ['"2"']
    assert weir.dead_letters() == []
    fixed = weir.pipeline("in.jsonl", "out.jsonl", [{"map": "tonumber + 1"}], dead_letters="bad.jsonl")
    weir.run("dead-letters", "replay", fixed, "--from", "bad.jsonl")
    assert read_lines(weir.folder / "out.jsonl") == [2, 3]


def test_a_letter_that_the_chosen_sink_does_not_take_goes_to_the_store(weir):
    (weir.folder / "in.jsonl").write_text('oops\n"text"\n')
    chosen = {"url": "bad.jsonl", "when": '.component == "map"'}
    weir.run("run", weir.pipeline("in.jsonl", "out.jsonl", [{"map": ". + 1"}], dead_letters=chosen), expect=3)
    assert [letter["position"] for letter in read_lines(weir.folder / "bad.jsonl")] == [2]
    assert [letter["body"] for letter in weir.dead_letters()] == ["oops"]


def test_the_output_is_not_published_while_a_letter_cannot_be_stored(weir):
    (weir.folder / "in.jsonl").write_text("1\noops\n")
    (weir.folder / "blocker").write_text("")
    pipeline = weir.pipeline("in.jsonl", "out.jsonl")
    running = weir.start("run", pipeline, "--state", "blocker/state.db", "--drain-timeout", "100ms")
    running.wait_for_log("pipeline: dead_letters: ")
    assert running.stop() == 1
    assert not (weir.folder / "out.jsonl").exists()


def test_change_events_are_decoded_again_with_their_keys_and_versions(weir, kafka, request):
    target, topic = RedisTarget(request), kafka.topic(1)
    events = [
        (1, {"op": "c", "after": {"n": "new"}, "ts_ms": 30}),
        (2, {"op": "c", "after": {"n": "gone"}, "ts_ms": 10}),
        (1, {"op": "U", "after": {"n": "stale"}, "ts_ms": 20}),
        (2, {"op": "D", "ts_ms": 20}),
        (3, {"op": "C", "after": {"n": "late"}, "ts_ms": 20}),
        (4, {"op": "x"}),
    ]
    kafka.produce(topic, [{"key": json.dumps({"id": n}), "value": json.dumps(event)} for n, event in events])
    pipeline = weir.pipeline({"url": kafka.url(topic), "format": "debezium", "until": "end"}, target.sink)
    weir.run("run", pipeline, expect=3)
    letters = weir.dead_letters()
    weir.run("dead-letters", "replay", expect=3)
    assert [letter["reason"] for letter in weir.dead_letters()] == [letter["reason"] for letter in letters]

    mended = write_lines(
        weir.folder / "mended.jsonl", [one | {"body": one["body"].lower()} for one in letters]
    )
    result = weir.run("dead-letters", "replay", pipeline, "--from", mended, "--json", expect=3)
    assert json.loads(result.stdout) == {"replayed": 4, "failed_again": 1}
    assert target.read() == {"1": {"n": "new"}, "3": {"n": "late"}}
