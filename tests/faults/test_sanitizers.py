"""Fuzzes the parsers under ASan and UBSan, and runs the runtime's unit tests under TSan.

The inputs that a run has bred stay in build/sanitized/corpus, for the next one to go on from. To replay a
failure, give its file to the target's program in build/sanitized.
"""

import os
import re
import subprocess
import zlib

import pytest

from tests.faults.seeds import TARGETS, write_seeds
from tests.support.program import ROOT

BUILD = ROOT / "build/sanitized"
SECONDS = int(os.environ.get("WEIR_FUZZ_SECONDS", "30"))


def run_sanitized(*command):
    # As a direct child it would inherit this process's peak memory, which libFuzzer takes for its own.
    command = ["timeout", str(SECONDS + 600), *command]
    settings = {"UBSAN_OPTIONS": "print_stacktrace=1", "TSAN_OPTIONS": "halt_on_error=1"}
    result = subprocess.run(
        command, capture_output=True, text=True, errors="replace", env=os.environ | settings
    )
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-8000:]
    return result


@pytest.fixture(scope="module")
def fuzzers():
    subprocess.run([ROOT / "dev", "sanitize", "fuzzers"], check=True)


@pytest.mark.usefixtures("fuzzers")
@pytest.mark.parametrize("target", TARGETS)
def test_no_input_trips_a_parser(target, table, seed, tmp_path):
    corpus = BUILD / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    write_seeds(target, corpus, tmp_path / "words", seed)
    options = {
        "seed": zlib.crc32(seed.encode()),
        "dict": tmp_path / "words",
        "max_total_time": SECONDS,
        "max_len": 1024,
        "len_control": 0,
        "timeout": 60,
        "artifact_prefix": f"{BUILD}/{target}-",
    }
    log = run_sanitized(BUILD / f"fuzz_{target}", *(f"-{k}={v}" for k, v in options.items()), corpus).stderr
    inputs, edges = map(int, re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", log).groups())
    table("Sanitizers", {"Target": target, "Inputs": f"{inputs:,}", "Edges reached": f"{edges:,}"})


def test_the_runtime_has_no_data_race():
    subprocess.run([ROOT / "dev", "sanitize", "threads"], check=True)
    output = run_sanitized(BUILD / "threads", "--gtest_repeat=5", "--gtest_shuffle").stdout
    assert "OK ] Runtime." in output
