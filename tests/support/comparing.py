"""Writes mirror plans, and reads the reports of `weir mirror` and `weir diff`."""

import json

import yaml

from tests.support.program import write_lines

FAULTS = ["changed", "missing", "extra", "duplicated", "timed_out"]


def counts(report):
    return {fault: report[fault] for fault in FAULTS if report[fault]}


def groups(report):
    return {(group["path"], group["kind"]): group["count"] for group in report["differences"]}


def plan(weir, events, primary, candidate, **more):
    """`events` is an endpoint or a list of records. Speed is not judged unless a test asks for it."""
    if isinstance(events, list):
        events = write_lines(weir.folder / "events.jsonl", events).name
    document = {
        "events": events,
        "primary": primary,
        "candidate": candidate,
        "speed": {"judge": False},
    } | more
    path = weir.folder / "plan.yaml"
    path.write_text(yaml.safe_dump({name: value for name, value in document.items() if value is not None}))
    return path


def mirror(weir, path, *arguments):
    result = weir.run("mirror", path, "--json", *arguments, expect=None, timeout=120)
    assert result.stdout, result.stderr
    report = json.loads(result.stdout)
    assert result.returncode == {"pass": 0, "aborted": 1}.get(report["verdict"], 3), result.stderr
    return report
