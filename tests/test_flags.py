import json

import pytest
import yaml

from tests.support.flags import bucket, evaluate, history, old_or_new, write_flags


@pytest.fixture(params=["sqlite", "postgres", "file"])
def place(request):
    """The arguments that say where flags are kept."""
    if request.param == "postgres":
        postgres = request.getfixturevalue("postgres")
        return ["--state", postgres.url(postgres.database())]
    return ["--file", "flags.json"] if request.param == "file" else []


def test_the_usual_changes_need_no_json_and_roll_back_in_turn(weir, place):
    def variants():
        return [evaluate(weir, "v2", "--key", key, *place)["variant"] for key in ("acme", "other")]

    weir.run("flag", "set", "v2", "--variants", "old,new", *place)
    assert evaluate(weir, "v2", *place) == {"key": "v2", "variant": "old", "value": "old", "reason": "STATIC"}
    assert "no earlier version" in weir.run("flag", "rollback", "v2", *place, expect=1).stderr
    weir.run("flag", "set", "v2", "--key", "acme", "--percent", "0", "--reason", "a pilot", *place)
    assert variants() == ["new", "old"]
    for _ in range(2):
        weir.run("flag", "set", "v2", "--percent", "100%", *place)
    assert variants() == ["new", "new"]
    weir.run("flag", "rollback", "v2", *place)
    assert variants() == ["new", "old"]
    weir.run("flag", "rollback", "v2", *place)
    assert variants() == ["old", "old"]
    assert [entry["reason"] for entry in history(weir, "v2", *place)] == [
        "weir flag set",
        "a pilot",
        "weir flag set",
        "back to version 2: weir flag rollback",
        "back to version 1: weir flag rollback",
    ]


def test_changes_at_the_same_time_are_all_kept(weir, place):
    weir.run("flag", "set", "v2", *place)
    keys = [f"customer-{number}" for number in range(6)]
    for running in [weir.start("flag", "set", "v2", "--key", key, *place) for key in keys]:
        assert running.wait() == 0, running.stderr
    listed = json.loads(weir.run("flag", "list", "--json", *place).stdout)
    assert sorted(listed["flags"]["v2"]["targeting"]["if"][0]["in"][1]) == keys


def test_a_new_default_takes_everyone_who_is_not_named(weir):
    weir.run("flag", "set", "v2", "--default", "old", "--variant", "new", "--percent", "0.01")
    weir.run("flag", "set", "v2", "--variant", "old", "--key", "acme", "--key", "initech")
    weir.run("flag", "set", "v2", "--default", "new", "--remove-key", "initech")
    assert [evaluate(weir, "v2", "--key", key)["variant"] for key in ("acme", "initech")] == ["old", "new"]


def test_a_disabled_flag_yields_no_value(weir):
    weir.run("flag", "set", "fast", "--default", "on", "--disable")
    assert evaluate(weir, "fast") == {"key": "fast", "variant": None, "value": None, "reason": "DISABLED"}
    weir.run("flag", "set", "fast", "--enable")
    assert evaluate(weir, "fast")["value"] is True


@pytest.mark.parametrize("by", [{"var": "account"}, {"cat": ["salt", {"var": "account"}]}])
def test_fractional_hashes_an_explicit_value_also_if_it_is_a_number(weir, by):
    path = write_flags(weir, {"v2": old_or_new({"fractional": [by, ["new"], ["old"]]})})
    for account in range(8):
        result = evaluate(weir, "v2", "--file", path, "--context", json.dumps({"account": account}))
        wanted = bucket(f"{'salt' * ('cat' in by)}{account}", new=1, old=1)
        assert (result["variant"], result["reason"]) == (wanted, "TARGETING_MATCH")


@pytest.mark.parametrize("form", ["json", "yaml"])
def test_a_flagd_file_with_shared_rules(weir, form):
    recent = {"sem_ver": [{"var": "app.version"}, ">=", "2.1.0"]}
    staff = [
        {"ends_with": [{"var": "email"}, "@example.com"]},
        {"starts_with": [{"var": "targetingKey"}, "qa-"]},
    ]
    document = {
        "flags": {"v2": old_or_new({"if": [{"and": [{"$ref": "staff"}, recent]}, "new", None]})},
        "$evaluators": {"staff": {"or": staff}},
    }
    text = json.dumps(document, indent="\t") if form == "json" else yaml.safe_dump(document)
    path = weir.folder / f"flags.{form}"
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    weir.run("flag", "set", "v2", "--from", path)
    for key, email, version, reason in [
        ("a", "a@example.com", "2.10.0", "TARGETING_MATCH"),
        ("qa-1", None, "2.1.0", "TARGETING_MATCH"),
        ("a", "a@example.com", "2.1.0-rc.1", "DEFAULT"),
        ("a", "a@example.org", "3.0.0", "DEFAULT"),
    ]:
        asked = ["--key", key, "--context", json.dumps({"email": email, "app": {"version": version}})]
        assert evaluate(weir, "v2", *asked, "--file", path)["reason"] == reason
        assert evaluate(weir, "v2", *asked)["reason"] == reason


def test_a_change_keeps_the_rest_of_a_file_and_can_be_undone(weir):
    def flags(old, new):
        return {
            "v2": old_or_new({"if": [{"$ref": "a"}, "old", {"fractional": [["old", old], ["new", new]]}]})
        }

    shared = {"$evaluators": {"a": {"var": "stay"}}}
    path = write_flags(weir, flags(9, 1), **shared)
    weir.run("flag", "set", "v2", "--percent", "12.5", "--file", path)
    assert json.loads(path.read_text()) == {"flags": flags(8750, 1250), **shared}
    weir.run("flag", "rollback", "v2", "--file", path)
    assert json.loads(path.read_text()) == {"flags": flags(9, 1), **shared}


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        (old_or_new({"start_with": ["a", "b"]}), 'did you mean "starts_with"'),
        (old_or_new({"fractional": [["new", 0.5], ["old", 99.5]]}), "whole numbers"),
        (old_or_new({"fractional": ["new", 5]}), "variants with their weights"),
        (old_or_new({"sem_ver": ["1", "=>", "2"]}), "one of = !="),
        (old_or_new({"$ref": "circle"}), "leads back to itself"),
        (old_or_new({"$ref": "other"}), '$evaluators has no "other"'),
        (old_or_new() | {"defaultVariant": "older"}, "not one of its variants"),
        (old_or_new() | {"targetting": {}}, 'did you mean "targeting"'),
        (old_or_new() | {"state": "off"}, "ENABLED or DISABLED"),
        ({}, '"variants" must map'),
    ],
)
def test_a_faulty_definition_is_refused_with_its_cause(weir, definition, message):
    path = write_flags(weir, {"v2": definition}, **{"$evaluators": {"circle": {"!": {"$ref": "circle"}}}})
    error = weir.run("flag", "list", "--file", path, expect=2).stderr
    assert 'flags.json: flag "v2"' in error and message in error


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["v2", "--percent", "101"], "from 0 to 100"),
        (["v2", "--percent", "ten"], "from 0 to 100"),
        (["v2", "--percent", ""], "from 0 to 100"),
        (["v2", "--default", "nwe"], 'no variant "nwe"'),
        (["v2", "--variant", "old", "--percent", "5"], "is the default"),
        (["v2", "--remove-key", "acme"], "does not name"),
        (["v2", "--definition", json.dumps(old_or_new({"var": "a"})), "--percent", "5"], "--definition"),
        (["weir.run.sale", "--default", "on"], "kill switches"),
    ],
)
def test_a_faulty_change_changes_nothing(weir, arguments, message):
    weir.run("flag", "set", "v2", "--variants", "old,new")
    assert message in weir.run("flag", "set", *arguments, expect=2).stderr
    assert json.loads(weir.run("flag", "list", "--json").stdout) == {"flags": {"v2": old_or_new()}}
