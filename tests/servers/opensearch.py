"""One OpenSearch or Elasticsearch node, and the plain client that tests check weir with."""

import contextlib
import glob
import itertools
import json
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from tests.support.http_client import request
from tests.support.maven import class_path
from tests.support.server_process import restartable_process, server_process, unprivileged
from tests.support.waiting import free_port, is_listening

QUICK_START = ["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


class OpenSearch:
    def __init__(self, port):
        self.port = port
        self.restart = None
        self._numbers = itertools.count(1)

    def url(self, index):
        return f"opensearch://127.0.0.1:{self.port}/{index}"

    def call(self, method, path, body=None, **parsing):
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        url = f"http://127.0.0.1:{self.port}/{path}"
        response = request(url, data, method, {"Content-Type": "application/json"})
        assert response.status < 300, response.body
        return json.loads(response.body, **parsing)

    def is_ready(self):
        health = f"http://127.0.0.1:{self.port}/_cluster/health?wait_for_status=yellow&timeout=1s"
        return is_listening(self.port) and request(health).status == 200

    def index(self, name=None, properties=None, **settings):
        """Creates an index that no other test has."""
        name = name or f"index-{next(self._numbers)}"
        settings = {"number_of_replicas": 0} | settings
        self.call("PUT", name, {"settings": settings, "mappings": {"properties": properties or {}}})
        return name

    def put(self, index, documents):
        """`documents` maps ids to bodies."""
        lines = (
            f"{json.dumps({'index': {'_id': id}})}\n{json.dumps(body)}\n" for id, body in documents.items()
        )
        assert not self.call("POST", f"{index}/_bulk?refresh=true", "".join(lines).encode())["errors"]

    def count(self, index):
        self.call("POST", f"{index}/_refresh")
        return self.call("GET", f"{index}/_count")["count"]

    def documents(self, index, **parsing):
        assert self.count(index) <= 10_000
        hits = self.call("GET", f"{index}/_search?size=10000", **parsing)["hits"]["hits"]
        return {hit["_id"]: hit["_source"] for hit in hits}


def _one_node(server):
    settings = {
        "network.host": "127.0.0.1",
        "http.port": server.port,
        "transport.port": free_port(),
        "discovery.type": "single-node",
        "cluster.routing.allocation.disk.threshold_enabled": "false",
    }
    return [f"-E{key}={value}" for key, value in settings.items()]


def _make_home(folder, installed):
    """The installed home lacks a plugins folder, and has modules that only slow the start."""
    for name in ("bin", "plugins", "config", "logs", "tmp"):
        (folder / name).mkdir()
    shutil.copytree(installed / "modules" / "transport-netty4", folder / "modules" / "transport-netty4")
    shutil.copy(installed / "config" / "log4j2.properties", folder / "config")
    (folder / "config" / "opensearch.yml").touch()
    (folder / "lib").symlink_to(installed / "lib")


@contextlib.contextmanager
def running_opensearch(java_options=QUICK_START):
    server = OpenSearch(free_port())
    servers = Path(os.environ["WEIR_SERVERS"])
    installed = servers / "libexec" / "opensearch"
    with tempfile.TemporaryDirectory(prefix="weir-opensearch-") as name:
        folder = Path(name)
        _make_home(folder, installed)
        properties = {
            "opensearch.path.home": folder,
            "opensearch.path.conf": folder / "config",
            "opensearch.distribution.type": "tar",
            "java.io.tmpdir": folder / "tmp",
            "log4j2.disable.jmx": "true",
        }
        command = [
            *unprivileged(),
            servers / "bin" / "java",
            *java_options,
            f"-javaagent:{installed}/agent/opensearch-agent.jar",
            *(f"-D{key}={value}" for key, value in properties.items()),
            *("-cp", f"{installed}/lib/*", "org.opensearch.bootstrap.OpenSearch"),
            *_one_node(server),
        ]
        with restartable_process(command, folder / "output.log", server.is_ready) as server.restart:
            yield server


@contextlib.contextmanager
def running_elasticsearch():
    server = OpenSearch(free_port())
    (archive,) = glob.glob(class_path(Path(__file__).with_name("elasticsearch.pom.xml")))
    with tempfile.TemporaryDirectory(prefix="weir-elasticsearch-") as folder:
        shutil.unpack_archive(archive, folder)
        (home,) = Path(folder).iterdir()
        java_home = Path(shutil.which("mvn")).with_name("java").resolve().parents[1]
        command = [
            *unprivileged(),
            "env",
            f"ES_JAVA_HOME={java_home}",
            f"ES_JAVA_OPTS={' '.join(QUICK_START[:2])}",
        ]
        command += ["bash", home / "bin/elasticsearch", "-Expack.security.enabled=false", *_one_node(server)]
        with server_process(command, home / "output.log", server.is_ready, signal.SIGTERM):
            yield server


def pytest_addoption(parser):
    parser.addoption(
        "--elasticsearch", action="store_true", help="start Elasticsearch in place of OpenSearch"
    )


@pytest.fixture(scope="session")
def opensearch(pytestconfig):
    with running_elasticsearch() if pytestconfig.option.elasticsearch else running_opensearch() as server:
        yield server
