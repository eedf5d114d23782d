import json

from tests.support.program import parse_lines

KEYS = {"name": "n", "variants": "v", "price": "p"}


def rename(weir, options, records, expect=0):
    stdin = "".join(json.dumps(record) + "\n" for record in records)
    return parse_lines(
        weir.run("run", weir.pipeline("-", "-", [{"rename": options}]), stdin=stdin, expect=expect).stdout
    )


def test_keys_shorten_at_every_depth_and_come_back(weir):
    (weir.folder / "keys.json").write_text(json.dumps(KEYS))
    records = [{"name": "price", "variants": [{"price": 1, "size": None}]}, 5]
    short = rename(weir, "keys.json", records)
    assert short == [{"n": "price", "v": [{"p": 1, "size": None}]}, 5]
    assert rename(weir, {"keys": KEYS, "reverse": True}, short) == records


def test_a_record_that_could_not_be_turned_back_is_rejected(weir):
    assert rename(weir, {"keys": KEYS}, [{"a": {"n": 1}}, {"name": 2}], expect=3) == [{"n": 2}]
    assert '"n" collides with the new name of "name"' in weir.dead_letters()[0]["reason"]


def test_two_names_cannot_share_a_short_one(weir):
    path = weir.pipeline("-", "-", [{"rename": {"keys": {"name": "n", "number": "n"}}}])
    assert 'both would become "n"' in weir.run("check", path, expect=2).stderr
