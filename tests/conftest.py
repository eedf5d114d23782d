import os
from pathlib import Path

import pytest

from tests.support.program import Weir

# Each module gives fixtures that start one server, once, for the tests that ask for it.
pytest_plugins = [
    f"tests.servers.{path.stem}" for path in sorted(Path(__file__).parent.glob("servers/[!_]*.py"))
]

# The AWS SDK must never look beyond loopback.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="weir-test",
    AWS_SECRET_ACCESS_KEY="weir-test-secret",
    AWS_REGION="us-east-1",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
)


@pytest.fixture
def weir(tmp_path):
    program = Weir(tmp_path)
    yield program
    program.kill_all()


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which are not part of the project."""
    if not os.environ.get("WEIR_TEST_DATA"):
        pytest.skip("WEIR_TEST_DATA does not name the folder of public data")
    return Path(os.environ["WEIR_TEST_DATA"])
