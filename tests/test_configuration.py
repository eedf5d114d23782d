"""Errors in a pipeline file name their place and their cure, before any record moves."""

import pytest

HEAD = "from: in.jsonl\nto: out.jsonl\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "from: in.jsonl\nto:\n  - url: out.jsonl\n    formt: jsonl\n",
            'p.yaml:4:5: unknown option "formt" for a file sink; did you mean "format"?',
        ),
        (HEAD + "step: []\n", 'p.yaml:3:1: unknown option "step" for a pipeline; did you mean "steps"?'),
        (HEAD + "steps:\n  - fliter: .a\n", 'p.yaml:4:5: unknown step "fliter"; did you mean "filter"?'),
        (
            "from: kafak://a/b\nto: o.jsonl\n",
            'p.yaml:1:7: unknown kind of source "kafak"; did you mean "kafka"?',
        ),
        (HEAD + "steps:\n  - map: '.a | lenght'\n", "p.yaml:4:16: "),
        (HEAD + "steps:\n  - map: |\n      .a\n      | lenght\n", "p.yaml:6:9: "),
        (HEAD + "steps:\n  - map: {a: .b}\n", "p.yaml:4:10: expected a jq expression; YAML reads { and ["),
        (HEAD + "steps:\n  - map: .a\n    filter: .b\n", "p.yaml:4:5: a step is one kind"),
        (HEAD + "steps:\n  - map: env.HOME\n", "p.yaml:4:10: "),
        (HEAD + "to: again.jsonl\n", 'p.yaml:3:1: "to" is given twice'),
        (HEAD + "buffer: lots\n", 'p.yaml:3:9: "lots" is not a size'),
        (HEAD + "name: ${NOT_SET}\n", "p.yaml:3:7: the environment variable NOT_SET is not set"),
        ("from: in.jsonl\n", 'p.yaml:1:1: a pipeline needs "to"'),
        ("from: in.jsonl\nto: ./in.jsonl\n", "p.yaml:2:5: ./in.jsonl is also this pipeline's input"),
        ("from: in.jsonl\nto: [out.jsonl, ./out.jsonl]\n", "p.yaml:2:17: two sinks write to ./out.jsonl"),
        ("from: in.jsonl\nto: channel://next\n", "p.yaml:2:5: no pipeline in this run reads channel://next"),
        (HEAD + "steps: [\n", "invalid YAML"),
        ("from: in.jsonl\nto: -\n", "line 2 has a bare -"),
    ],
)
def test_an_error_is_placed_and_nothing_runs(weir, text, message):
    (weir.folder / "in.jsonl").write_text("1\n")
    (weir.folder / "p.yaml").write_text(text)
    good = weir.pipeline("in.jsonl", "good.jsonl", file="good.yaml")
    assert message in weir.run("run", good, "p.yaml", expect=2).stderr
    assert [path.name for path in weir.folder.glob("*.jsonl")] == ["in.jsonl"]


@pytest.mark.parametrize(
    "source",
    [
        "kafak://user:hunter2-hunter2@host/topic",
        "kafka://user:hunter2/hunter2@host/topic",
        "{url: 'kafka://user:hunter2-hunter2@host/topic', grop: a}",
        "{url: in.jsonl, format: '${API_TOKEN}'}",
    ],
)
def test_an_error_never_shows_a_secret(weir, source):
    (weir.folder / "p.yaml").write_text(f"from: {source}\nto: out.jsonl\n")
    assert "hunter2" not in weir.run("run", "p.yaml", expect=2, env={"API_TOKEN": "hunter2-token"}).stderr


def test_a_mistyped_command_gets_a_suggestion(weir):
    assert 'did you mean "run"?' in weir.run("rnu", expect=2).stderr
