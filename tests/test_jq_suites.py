"""Runs jq's own test suites through `weir map`."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.program import parse_lines

# jq respells 100e-2 as 1.00, where weir keeps it as it was written.
KNOWN_DIFFERENCE = "map([., . == 1]) | tojson"


def cases(path):
    """Groups of lines: a program, its input, and each output."""
    lines = [line for line in path.read_text().split("\n") if not line.lstrip().startswith("#")]
    groups = "\n".join(line.strip(" \t") for line in lines).split("\n\n")
    return [group.strip("\n").split("\n") for group in groups if group.strip()]


@pytest.mark.parametrize("suite", ["man", "manonig", "onig", "base64", "uri"])
def test_suite(weir, public_data, suite):
    def failure(case):
        program, document, *outputs = case
        result = weir.run("map", "--", program, stdin=document, expect=None, env={"PAGER": "less"})
        # As in jq's own runner, an error may follow the last output.
        if result.returncode == 3:
            result = weir.run("map", f"try ({program})", stdin=document, expect=None)
        if result.returncode == 0 and parse_lines(result.stdout) == [json.loads(line) for line in outputs]:
            return None
        return f"{program} on {document}: {result.stdout} {result.stderr}"

    chosen = [
        case
        for case in cases(public_data / "jq" / f"{suite}.test")
        if not case[0].startswith(KNOWN_DIFFERENCE)
    ]
    assert len(chosen) >= 10
    with ThreadPoolExecutor(2) as pool:
        assert [text for text in pool.map(failure, chosen) if text] == []
