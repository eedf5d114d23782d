import json
import os
import re
import signal
from pathlib import Path

from tests.support.http_client import request
from tests.support.waiting import wait_until


def processes_in(folder):
    def works_there(process):
        try:
            return os.readlink(process / "cwd").startswith(f"{folder}/")
        except OSError:
            return False

    return list(filter(works_there, Path("/proc").glob("[0-9]*")))


def test_the_tour_shows_every_job_and_leaves_nothing_running(weir):
    tour = weir.run("demo", "a shop", env={"WEIR_STATE": "mine.db"}, timeout=300).stdout
    shown = [
        '{"id":1,"skus":["tea"',
        "0 lost, 0 duplicated",
        "killed soak",
        "sale-day\nsoak\n0\n",
        "FAIL  differences: .shipping changed",
        "compared 50,000 events: 0 changed",
        "new-totals is rolled back",
        "cannot be subtracted",
        '{"lines":[4],"code":"NEGATIVE_STOCK"',
        "[1] exhausted_host in stock on stock-2",
        "/#token=",
    ]
    assert re.search(".*".join(map(re.escape, shown)), tour, re.DOTALL), tour
    wait_until(lambda: not processes_in(weir.folder), "its processes to end")
    assert [path.name for path in weir.folder.iterdir()] == ["a shop"]
    assert len(json.loads(weir.run("incidents", "--json", "--state", "a shop/state.db").stdout)) == 1
    assert "is not empty" in weir.run("demo", "a shop", expect=2).stderr


def test_it_ends_with_a_console_that_has_something_on_every_page(weir):
    (temporary := weir.folder / "temporary").mkdir()
    running = weir.start("demo", "--stay", env={"TMPDIR": str(temporary)})
    try:
        found = wait_until(
            lambda: re.search(r"(http://.*)/#token=(.*)\n", running.stdout), "the address", 300
        )

        def listed(path, member, field):
            answer = request(f"{found[1]}/api/{path}", headers={"Authorization": f"Bearer {found[2]}"})
            return [each[field] for each in answer.json()[member]]

        assert {"shop", "v1", "v2"} <= set(listed("pipelines", "pipelines", "name"))
        assert set(listed("pipelines/v2/dead-letters", "components", "name")) == {"map"}
        assert len(listed("plans", "plans", "name")) == 2
        assert listed("runs?kind=load", "runs", "id") == ["soak", "sale-day"]
        assert len(listed("runs?kind=mirror", "runs", "id")) == 2
        assert listed("flags", "flags", "name") == ["new-totals"]
        assert len(listed("files", "codes", "code")) == 3
        assert len(listed("incidents", "incidents", "id")) == 1
        assert len(processes_in(temporary)) >= 3
    finally:
        status = running.stop(signal.SIGINT)
    assert status == 0
    wait_until(lambda: not processes_in(temporary), "its processes to end")
    assert list(temporary.iterdir()) == []


def test_a_kill_leaves_nothing_running(weir):
    running = weir.start("demo", "shop")
    wait_until(lambda: "$ weir load" in running.stdout, "the load test", 300)
    assert len(processes_in(weir.folder)) >= 3
    running.stop(signal.SIGKILL)
    wait_until(lambda: not processes_in(weir.folder), "its processes to end")
