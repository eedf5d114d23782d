import json

import pytest

from tests.servers.postgres import running_postgres
from tests.support.certificates import Authority
from tests.support.program import read_lines
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def tls_postgres(tmp_path_factory):
    with running_postgres(tmp_path_factory.mktemp("tls-postgres"), tls=True) as server:
        yield server


def verifying(postgres, authority):
    return f"{postgres.url()}?sslmode=verify-full&sslrootcert={authority.certificate}"


def assert_refused(weir, sink, why):
    running = weir.start("run", weir.pipeline("in.jsonl", sink), "--drain-timeout", "10ms")
    running.wait_for_log(why)
    assert running.stop() == 1


def test_postgres_as_sink_source_change_feed_and_state_store(weir, tls_postgres):
    url, table = verifying(tls_postgres, tls_postgres.authority), tls_postgres.table("id int PRIMARY KEY")
    weir.env["WEIR_STATE"] = url
    weir.run("run", weir.pipeline("-", {"url": url, "table": table}), stdin='{"id":1}\nbad\n', expect=3)
    assert weir.map(".id", json.dumps({"url": url, "table": table})) == [1]
    assert len(tls_postgres.sql("SELECT id FROM weir_dead_letters")) == 1

    weir.start(
        "run", weir.pipeline({"url": url, "changes": f"public.{table}"}, "out.jsonl")
    ).wait_until_ready()
    tls_postgres.sql(f"INSERT INTO {table} VALUES (2)")
    wait_until(lambda: {"id": 2} in read_lines(weir.folder / "out.jsonl"), "the change")


def test_postgres_with_the_wrong_authority_or_name_gets_nothing(weir, tls_postgres):
    table = tls_postgres.table("id int")
    (weir.folder / "in.jsonl").write_text('{"id":1}\n')
    stranger = verifying(tls_postgres, Authority(weir.folder, "stranger"))
    assert_refused(weir, {"url": stranger, "table": table}, "certificate verify failed")
    misnamed = verifying(tls_postgres, tls_postgres.authority).replace("127.0.0.1", "localhost")
    assert_refused(
        weir, {"url": f"{misnamed}&hostaddr=127.0.0.1", "table": table}, "does not match host name"
    )
    assert tls_postgres.sql(f"SELECT id FROM {table}") == []


def test_mongodb_is_written_and_read_only_if_its_certificate_is_right(weir, mongodb):
    def endpoint(authority, host="127.0.0.1"):
        url = f"{mongodb.url().replace('127.0.0.1', host)}?tls=true&tlsCAFile={authority.certificate}"
        return {"url": url, "collection": collection.name}

    collection = mongodb.collection()
    (weir.folder / "in.jsonl").write_text('{"_id":1}\n')
    assert_refused(weir, endpoint(Authority(weir.folder, "stranger")), "TLS handshake failed")
    assert_refused(weir, endpoint(mongodb.authority, "localhost"), "TLS handshake failed")
    assert list(collection.find()) == []
    weir.run("run", weir.pipeline("in.jsonl", endpoint(mongodb.authority)))
    assert weir.map(".", json.dumps(endpoint(mongodb.authority))) == list(collection.find()) == [{"_id": 1}]
