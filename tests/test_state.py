"""The state store on both of its databases."""

import json
import os
import stat
import subprocess
from functools import partial

import pytest

from tests.servers.postgres import PASSWORD
from tests.support.program import PROGRAM, read_lines
from tests.support.proxy import Proxy
from tests.support.sqlite import Sqlite
from tests.support.waiting import wait_until


@pytest.fixture(params=["sqlite", "postgres"])
def sql(request, weir):
    """Makes weir use an empty store, and runs statements in it."""
    if request.param == "sqlite":
        weir.env["WEIR_STATE"] = "sqlite:shared.db"
        return Sqlite(weir.folder / "shared.db").sql
    postgres = request.getfixturevalue("postgres")
    database = postgres.database()
    weir.env["WEIR_STATE"] = postgres.url(database)
    return partial(postgres.sql, database=database)


def test_the_unit_tests_pass_on_postgres(postgres):
    env = os.environ | {"WEIR_TEST_STATE": postgres.url(postgres.database())}
    program = PROGRAM.with_name("state_test")
    if not program.exists():
        pytest.skip("state_test is not built")
    result = subprocess.run([program], env=env, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stdout


def test_dead_letters_are_kept_and_replayed(weir, sql):
    weir.run("run", weir.pipeline("-", "out.jsonl", [{"map": ". + 1"}]), stdin='1\n"a\\u0000"\n', expect=3)
    assert [json.loads(letter["body"]) for letter in weir.dead_letters()] == ["a\0"]
    assert len(sql("SELECT * FROM weir_dead_letters")) == 1
    weir.run("dead-letters", "replay", weir.pipeline("-", "out.jsonl", [{"map": "."}]))
    assert read_lines(weir.folder / "out.jsonl") == [2, "a\0"]
    assert sql("SELECT * FROM weir_dead_letters") == []


def test_several_processes_start_on_a_new_store_at_once(weir, sql):
    (weir.folder / "in.jsonl").write_text("1\nbroken\n")
    pipeline = weir.pipeline("in.jsonl", "-")
    processes = [weir.start("run", pipeline) for _ in range(6)]
    assert [running.wait() for running in processes] == [3] * 6
    assert len(weir.dead_letters()) == 6
    assert sql("SELECT version FROM weir_migrations WHERE version = 1") == [{"version": 1}]


def test_a_store_from_a_newer_weir_is_refused(weir, sql):
    assert weir.dead_letters() == []
    sql("INSERT INTO weir_migrations VALUES (999)")
    assert "a newer weir" in weir.run("dead-letters", "list", expect=2).stderr


def test_a_process_holds_a_lease_with_its_metrics_and_prunes_dead_ones(weir, sql):
    assert weir.dead_letters() == []
    sql("INSERT INTO weir_processes VALUES ('dead', 'host', 1, 'run', '[]', 0, 0, 0, '[]', '[]')")
    running = weir.start("run", weir.pipeline("-", "-"), stdin=subprocess.PIPE)
    running.feed("1\n")
    counted = """SELECT * FROM weir_processes WHERE metrics LIKE '%"counter":1%'"""
    [process] = wait_until(lambda: sql(counted), "a snapshot")
    assert (process["pid"], process["pipelines"], process["ended"]) == (
        running.process.pid,
        '["pipeline"]',
        0,
    )
    running.process.communicate()
    assert sql("SELECT id, ended FROM weir_processes") == [{"id": process["id"], "ended": 1}]


def test_the_default_store_and_its_log_are_private(weir):
    weir.start("run", weir.pipeline("-", "-"), stdin=subprocess.PIPE)
    wait_until(weir.state.with_name("state.db-shm").exists, "the write-ahead log")
    assert {stat.S_IMODE(path.stat().st_mode) for path in weir.state.parent.iterdir()} == {0o600}


def test_an_outage_pauses_only_what_must_write_a_dead_letter(weir, postgres):
    with Proxy(postgres.port) as proxy:
        proxy.cut()
        weir.env["WEIR_STATE"] = postgres.url(postgres.database(), proxy.port)
        assert weir.run("run", weir.pipeline("-", "-"), stdin="1\n").stdout == "1\n"
        running = weir.start("run", weir.pipeline("-", "-"), stdin=subprocess.PIPE)
        running.feed("broken\n")
        running.wait_for_log("retrying")
        proxy.restore()
        running.process.communicate(timeout=60)
        assert running.wait() == 3
        assert len(weir.dead_letters()) == 1
    assert running.stderr.count("carrying on") == 1
    assert PASSWORD not in running.stderr
