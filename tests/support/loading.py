"""Load plans, and a service that takes part in a test run without being weir."""

import json
import threading

import yaml

# Long, because only a missing output has to wait for it. A test that loses events sets its own.
TIMEOUT = "30s"


def send(to, rate=200, seconds=1, **more):
    entry = {"to": to, "stages": [{"rate": rate, "for": f"{seconds}s"}]}
    return entry | ({} if "events" in more else {"map": "{id: $seq}"}) | more


def plan(weir, sends, watch=(), **more):
    path = weir.folder / "plan.yaml"
    document = {"send": sends, "watch": watch or [], "timeout": TIMEOUT, **more}
    path.write_text(yaml.safe_dump(document, sort_keys=False))
    return path


def load(weir, *arguments, expect=0):
    """Returns the report. Whether a busy machine kept the rate is not held against the exit status."""
    result = weir.run("load", *arguments, "--json", expect=None)
    assert result.stdout, result.stderr
    report = json.loads(result.stdout)
    assert result.returncode == {"pass": 0, "aborted": 1}.get(report["verdict"], 3)
    if expect != 0 or report["verdict"] != "fail" or failures(report):
        assert result.returncode == expect, result.stderr + result.stdout
    return report


def failures(report):
    """The checks that did not pass, other than the rate."""
    return {c["name"] for c in report["checks"] if c["verdict"] != "pass"} - {"rate"}


def counts(watch):
    return watch["received"], watch["lost"], watch["duplicated"]


def by_header(server, path="/events"):
    return {"url": server.url + path, "twin": "header"}


def sequence(request):
    return int(request.headers["load-test-seq"])


def is_probe(number):
    return number >= 2_000_000_000


class Job:
    """Answers requests, and writes `outputs(event, number)` to the twin of out.jsonl, with the stamps."""

    def __init__(self, folder, outputs=lambda event, _: [event], stamps=True):
        self.folder, self.outputs, self.stamps = folder, outputs, stamps
        self.lock = threading.Lock()

    def __call__(self, request):
        names = ["load-test-id", "src-timestamp", "load-test-seq"] if self.stamps else []
        stamps = {name: request.headers[name] for name in names}
        with self.lock:
            records = [stamps | output for output in self.outputs(request.json(), sequence(request))]
            twin = self.folder / "out_test" / request.headers["load-test-id"]
            twin.mkdir(parents=True, exist_ok=True)
            with (twin / "part.jsonl").open("a") as file:
                file.writelines(json.dumps(record) + "\n" for record in records)
        return 200
