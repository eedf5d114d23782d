import base64
import json

import pytest

from tests.support.http_client import request as post
from tests.support.program import read_lines, write_lines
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


def test_what_is_not_a_whole_record_is_never_replayed_as_one(weir, valkey):
    (weir.folder / "in.txt").write_text("x" * (65 << 20))
    valkey.client(number := valkey.database()).rpush("a list", 1)
    for source in ["in.txt", valkey.url(number)]:
        weir.run("run", weir.pipeline(source, "out.jsonl"), expect=3)
        for _ in range(2):
            weir.run("dead-letters", "replay", expect=3)
        assert read_lines(weir.folder / "out.jsonl") == []
        Sqlite(weir.state).sql("DELETE FROM weir_dead_letters")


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
