import json
import os
import re
import signal
from pathlib import Path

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
    ]
    assert re.search(".*".join(map(re.escape, shown)), tour, re.DOTALL), tour
    wait_until(lambda: not processes_in(weir.folder), "its processes to end")
    assert [path.name for path in weir.folder.iterdir()] == ["a shop"]
    assert len(json.loads(weir.run("incidents", "--json", "--state", "a shop/state.db").stdout)) == 1
    assert "is not empty" in weir.run("demo", "a shop", expect=2).stderr


def test_a_signal_ends_its_processes_and_removes_its_folder(weir):
    (temporary := weir.folder / "temporary").mkdir()
    running = weir.start("demo", env={"TMPDIR": str(temporary)})
    wait_until(lambda: "$ weir load" in running.stdout, "the load test", 120)
    assert len(processes_in(temporary)) >= 2
    assert running.stop(signal.SIGINT) == 1
    wait_until(lambda: not processes_in(temporary), "its processes to end")
    assert list(temporary.iterdir()) == []
