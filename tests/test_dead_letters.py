import base64
import json

from tests.support.program import read_lines, write_lines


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
