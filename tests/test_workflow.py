"""Several pipelines in one process: channels and reloading."""

import signal
import subprocess

from tests.support.program import read_lines, write_lines
from tests.support.sqlite import Sqlite
from tests.support.waiting import free_port, wait_until


def test_channels_join_finite_pipelines_into_one_finite_workflow(weir):
    write_lines(weir.folder / "a.jsonl", range(50_000))
    write_lines(weir.folder / "b.jsonl", [-1])
    files = [
        weir.pipeline("channel://last", "out.jsonl", [{"map": "{n: .}"}], file="last.yaml", buffer="200KB"),
        weir.pipeline("channel://joined", "channel://last", [{"map": ". * 2"}], file="middle.yaml"),
        weir.pipeline("a.jsonl", "channel://joined", file="a.yaml"),
        weir.pipeline("b.jsonl", "channel://joined", file="b.yaml"),
    ]
    for _ in range(2):  # the second run replaces the output
        weir.run("run", *files)
    numbers = [record["n"] for record in read_lines(weir.folder / "out.jsonl")]
    numbers.remove(-2)
    assert numbers == list(range(0, 100_000, 2))


def test_a_reader_publishes_nothing_if_its_writer_fails(weir):
    (weir.folder / "in.jsonl").write_text("1\n" * 100_000 + "oops\n" * 2000)
    first = weir.pipeline("in.jsonl", "channel://next", file="first.yaml")
    second = weir.pipeline("channel://next", "out.jsonl", file="second.yaml")
    assert "did not finish" in weir.run("run", first, second, expect=1).stderr
    assert not (weir.folder / "out.jsonl").exists()


def test_a_circle_of_channels_is_refused(weir):
    one = weir.pipeline("channel://a", "channel://b", file="one.yaml")
    other = weir.pipeline("channel://b", "channel://a", file="other.yaml")
    assert "circle" in weir.run("run", one, other, expect=2).stderr


def test_letters_replay_through_channels(weir):
    write_lines(weir.folder / "in.jsonl", [1, "2"])
    second = weir.pipeline("channel://next", "out.jsonl", file="second.yaml")
    weir.run("run", weir.pipeline("in.jsonl", "channel://next", [{"map": ". + 1"}]), second, expect=3)
    weir.run(
        "dead-letters",
        "replay",
        weir.pipeline("in.jsonl", "channel://next", [{"map": "tonumber + 1"}]),
        second,
    )
    assert read_lines(weir.folder / "out.jsonl") == [2, 3]


def test_hup_reloads_and_a_bad_file_leaves_the_old_pipeline_running(weir):
    def define(program, to="out.jsonl"):
        return weir.pipeline("channel://next", to, [{"map": program}], file="second.yaml")

    def send(number):
        running.process.stdin.write(b"%d\n" % number)
        running.process.stdin.flush()
        wait_until(lambda: len(read_lines(weir.folder / "out.jsonl")) == number, f"record {number}")

    def reload(log):
        running.process.send_signal(signal.SIGHUP)
        running.wait_for_log(log)

    first = weir.pipeline({"url": "-", "follow": True}, "channel://next", file="first.yaml")
    running = weir.start("run", first, define('"old \\(.)"'), stdin=subprocess.PIPE)
    send(1)
    define("does not compile")
    reload("not reloading, so the old pipelines carry on: ")
    send(2)
    define(".", to="first.yaml/cannot-be-made.jsonl")
    reload("could not be started")
    send(3)
    define('"new \\(.)"')
    reload("reloaded")
    send(4)
    assert running.stop() == 0
    assert read_lines(weir.folder / "out.jsonl") == ["old 1", "old 2", "old 3", "new 4"]


def test_the_lease_names_the_pipelines_of_the_last_reload(weir):
    def names():
        return [row["pipelines"] for row in Sqlite(weir.state).sql("SELECT pipelines FROM weir_processes")]

    source = f"http://127.0.0.1:{free_port()}/"
    running = weir.start("run", weir.pipeline(source, "-", name="before")).wait_until_ready()
    weir.pipeline(source, "-", name="after")
    running.process.send_signal(signal.SIGHUP)
    weir.dead_letters()  # so that the store's tables are there
    wait_until(lambda: names() == ['["after"]'], "the new name")
