"""`weir init`, `check`, `schema` and `completion`."""

import json
import re
import subprocess

import jsonschema
import pytest

from tests.support.program import parse_lines


@pytest.mark.parametrize("name", [None, "my: flows/#1 it's.yaml"])
def test_init_writes_a_pipeline_that_checks_tests_and_runs(weir, name):
    written = json.loads(weir.run("init", "pipeline", *([name] if name else []), "--json").stdout)["files"]
    assert written[0] == (name or "pipeline.yaml")
    weir.run("check", written[0])
    weir.run("test", written[0])
    assert parse_lines(weir.run("run", written[0]).stdout) == [{"id": 1, "total": 13}, {"id": 3, "total": 20}]


@pytest.mark.parametrize("present", ["pipeline.yaml", "pipeline-input.jsonl"])
def test_init_writes_nothing_if_any_of_its_files_exists(weir, present):
    (weir.folder / present).write_text("mine")
    assert f"{present} exists already" in weir.run("init", "pipeline", expect=2).stderr
    assert [(path.name, path.read_text()) for path in weir.folder.iterdir()] == [(present, "mine")]


def test_init_names_the_kinds(weir):
    assert "pipeline" in weir.run("init", "pipline", expect=2).stderr


def test_check_reports_every_file_and_opens_nothing(weir):
    weir.pipeline("kafka://127.0.0.1:9/in", "out.jsonl", file="good.yaml")
    (weir.folder / "jq.yaml").write_text("from: a\nto: b\nsteps:\n  - map: .a | lenght\n")
    (weir.folder / "key.yaml").write_text("from: a\nto: {url: b, formt: csv}\n")
    result = weir.run("check", "jq.yaml", "good.yaml", "key.yaml", "none.yaml", expect=2)
    assert result.stdout == "good.yaml: a valid pipeline\n"
    first, second, third = result.stderr.splitlines()
    assert first.startswith("jq.yaml:4:15: ")
    assert second.startswith('key.yaml:2:14: unknown option "formt"')
    assert "none.yaml" in third
    assert json.loads(weir.run("check", "key.yaml", "--json", expect=2).stdout) == {
        "valid": False,
        "errors": [second],
    }
    assert len(list(weir.folder.iterdir())) == 3


def test_check_together_joins_channels(weir):
    writer = weir.pipeline("-", "channel://a", file="writer.yaml")
    weir.run("check", writer)
    weir.run("check", "--together", writer, expect=2)
    weir.run("check", "--together", writer, weir.pipeline("channel://a", "-", file="reader.yaml"))


@pytest.mark.parametrize(
    ("change", "valid"),
    [
        ({"to": ["a", {"url": "KAFKA://h/t", "batch_size": "${SIZE:-5}", "when": True}]}, True),
        ({"to": {"url": "${TARGET:-kafka://h/t}", "key": ".id"}, "test_lane": "yes"}, True),
        ({"to": {"url": "a", "format": "JSONL", "rate": "1_000"}, "steps": None}, True),
        ({"steps": [{"dedupe": ".id", "name": "once"}, {"dedupe": {"key": ".", "within": "1h30m"}}]}, True),
        ({"to": {"url": "a", "formt": "csv"}}, False),
        ({"to": {"url": "a", "format": "xml"}}, False),
        ({"to": {"url": "kafka://h/t", "batch_size": 0}}, False),
        ({"to": {"format": "csv"}}, False),
        ({"from": {"url": "a", "group": "g"}}, False),
        ({"step": []}, False),
        ({"steps": [{"map": ".", "filter": "."}]}, False),
        ({"steps": [{"map": {"a": ".b"}}]}, False),
        ({"steps": [{"window": {"for": 5}}]}, False),
        ({"steps": [{"lookup": {"key": ".", "into": "a"}}]}, False),
        ({"tests": [{"name": "a", "input": [{"bdy": 1}], "expect": []}]}, False),
    ],
)
def test_the_schema_agrees_with_check(weir, change, valid):
    document = {"from": "in.jsonl", "to": "-"} | change
    (weir.folder / "pipeline.yaml").write_text(json.dumps(document))
    weir.run("check", "pipeline.yaml", expect=0 if valid else 2)
    assert jsonschema.Draft7Validator(json.loads(weir.run("schema").stdout)).is_valid(document) == valid


def test_the_schema_is_a_schema(weir):
    jsonschema.Draft7Validator.check_schema(json.loads(weir.run("schema", "pipeline").stdout))


# Each prints what is offered for the line in its first argument.
COMPLETERS = {
    "bash": """source ./script; read -ra COMP_WORDS <<<"$1"; [[ $1 != *' ' ]] || COMP_WORDS+=('')
               COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _weir; printf '%s\\n' "${COMPREPLY[@]}" """,
    "zsh": """compdef() {}; _files() {}; _describe() { print -l -- ${(M)${${(P)2}%%:*}:#$PREFIX*} }
              source ./script; words=("${(@s: :)1}"); CURRENT=$#words; PREFIX=$words[-1]; _weir""",
    "fish": "source ./script; complete -C $argv[-1] | cut -f1",
}


@pytest.mark.parametrize("shell", COMPLETERS)
def test_completion(weir, shell):
    (weir.folder / "script").write_text(weir.run("completion", shell).stdout)

    def offered(line):
        command = [shell, "-c", COMPLETERS[shell], shell, line]
        env = weir.env | {"HOME": str(weir.folder / "home")}
        result = subprocess.run(command, cwd=weir.folder, env=env, capture_output=True, text=True, check=True)
        assert result.stderr == ""
        return set(result.stdout.split())

    assert offered("weir dead") == {"dead-letters"}
    assert offered("weir dead-letters ") == {"list", "remove", "replay"}
    assert offered("weir init pi") == {"pipeline"}
    assert offered("weir run a.yaml --log-level ") == {"debug", "info", "warning", "error"}
    in_help = set(re.findall(r"--[a-z-]+", weir.run("test", "--help").stdout)) - {"--help", "--version"}
    assert offered("weir test a.yaml --") == in_help | {"--log-level"}
