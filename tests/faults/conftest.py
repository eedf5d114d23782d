"""`./dev faults` runs all of this folder and prints its tables. `./dev test` runs what is marked `quick`."""

import os
from pathlib import Path

import pytest

from tests.faults.building import preloaded_library
from tests.faults.trial import Trial
from tests.servers.kafka import running_cluster
from tests.servers.valkey import running_valkey

SEED = os.environ.get("WEIR_FAULT_SEED", "1")
EVERYTHING = "WEIR_ALL_FAULTS" in os.environ
_tables = {}


def pytest_configure(config):
    config.addinivalue_line("markers", "quick: a part of `./dev faults` that `./dev test` runs too")


def pytest_collection_modifyitems(items):
    if not EVERYTHING:
        folder = Path(__file__).parent
        items[:] = [item for item in items if item.path.parent != folder or item.get_closest_marker("quick")]


def pytest_terminal_summary(terminalreporter):
    if not EVERYTHING:
        return
    for title, rows in _tables.items():
        terminalreporter.section(f"{title}, with WEIR_FAULT_SEED={SEED}")
        terminalreporter.line(f"| {' | '.join(rows[0])} |\n{'|---' * len(rows[0])}|")
        for row in rows:
            terminalreporter.line(f"| {' | '.join(map(str, row.values()))} |")


@pytest.fixture
def table():
    """Adds a row, which is a dict, to the table of a title."""
    return lambda title, row: _tables.setdefault(title, []).append(row)


@pytest.fixture
def seed(request):
    return f"{SEED}/{request.node.name}"


@pytest.fixture
def trial(weir, request, seed):
    with Trial(weir, request.getfixturevalue, seed) as trial:
        yield trial


@pytest.fixture
def cluster(tmp_path_factory):
    with running_cluster([tmp_path_factory.mktemp("broker") for _ in range(3)]) as nodes:
        yield nodes


@pytest.fixture(scope="session")
def valkey(tmp_path_factory):
    """One that keeps what it has confirmed."""
    with running_valkey(tmp_path_factory.mktemp("valkey"), appendonly="yes", appendfsync="always") as server:
        yield server


@pytest.fixture(scope="session")
def preloaded(tmp_path_factory):
    return preloaded_library(tmp_path_factory.mktemp("preloaded"))
