"""Every folder in examples/ is checked and run.

- Each `*.yaml` in it must pass `weir check` and the schema, and `weir test` if it has tests.
- If it has a folder `expected`, its pipelines are run together, in a copy, and must write those files;
  `expected/stdout.jsonl` stands for standard output.
- Otherwise it needs a server or never ends. It takes its addresses from the environment, with defaults, as in
  `${KAFKA:-localhost:9092}`, and a test beside its feature's others runs it through `example(weir, "NAME")`.
"""

import json

import jsonschema
import pytest
import yaml

from tests.support.examples import EXAMPLES, example
from tests.support.program import ROOT

NAMES = sorted(path.name for path in EXAMPLES.iterdir() if path.is_dir())


@pytest.mark.parametrize("name", NAMES)
def test_its_files_are_valid_and_pass_their_tests(weir, name):
    files = example(weir, name)
    verdicts = weir.run("check", "--together", *files).stdout.splitlines()
    for path, verdict in zip(files, verdicts, strict=True):
        schema = jsonschema.Draft7Validator(json.loads(weir.run("schema", verdict.split()[-1]).stdout))
        document = yaml.safe_load(path.read_text())
        schema.validate(document)
        if "tests" in document:
            weir.run("test", path)


@pytest.mark.parametrize("name", NAMES)
def test_it_runs(weir, name):
    expected = EXAMPLES / name / "expected"
    if not expected.is_dir():
        call = f'example(weir, "{name}")'
        assert any(call in path.read_text() for path in ROOT.glob("tests/**/*.py")), f"no test calls {call}"
        return
    result = weir.run("run", *example(weir, name), expect=None)
    assert result.returncode in (0, 3), result.stderr  # an example may show what becomes of a bad record
    (weir.folder / "stdout.jsonl").write_text(result.stdout)
    wanted = {path.relative_to(expected): path.read_bytes() for path in expected.rglob("*") if path.is_file()}
    assert wanted
    assert {path: (weir.folder / path).read_bytes() for path in wanted} == wanted
