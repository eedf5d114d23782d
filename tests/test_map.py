import subprocess

from tests.support.program import PROGRAM, write_lines


def test_values_that_pass_through_keep_their_digits(weir):
    line = (
        '{"a":228930314431312345,"b":0.1234567890123456789012,"c":123456789012345678901234567890,"d":1.50}\n'
    )
    assert weir.run("map", "{a, b, c, d}", stdin=line).stdout == line
    assert weir.run("map", ".a + 1", stdin=line).stdout == "228930314431312346\n"


def test_the_output_is_compact(weir):
    assert weir.run("map", ".", stdin='{ "a": [1, {"b": " x "}] }\n').stdout == '{"a":[1,{"b":" x "}]}\n'


def test_takes_the_options_of_jq(weir):
    (weir.folder / "program.jq").write_text('# a comment\n"\\($key) \\($list[1])", $list')
    arguments = ["-n", "-r", "--arg", "key", "-x y", "--argjson", "list", "[1, 2]", "-f", "program.jq"]
    assert weir.run("map", *arguments).stdout == "-x y 2\n[1,2]\n"
    assert "--argjson a: invalid JSON" in weir.run("map", "--argjson", "a", "{", ".", expect=2).stderr


def test_reads_endpoints_in_turn(weir):
    write_lines(weir.folder / "a.jsonl", [1, 2])
    (weir.folder / "b.log").write_text("three\n")
    assert weir.map(".", "a.jsonl", "{url: b.log, format: text}", "-", stdin="4\n") == [1, 2, "three", 4]


def test_a_bad_line_costs_one_record_even_where_the_program_never_looks(weir):
    lines = '{"a":1}\n{"a":2,"b":tru}\n{"a":"unclosed}\n{"a":"x"}\n{"a":5}\n'
    result = weir.run("map", ".a + 1", stdin=lines, expect=3)
    assert result.stdout == "2\n6\n"
    errors = result.stderr.splitlines()
    assert ["line 2: invalid JSON" in errors[0], "line 3: invalid JSON" in errors[1]] == [True, True]
    assert 'line 4: string ("x") and number (1) cannot be added' in errors[2]
    assert not weir.state.exists()


def test_a_program_that_does_not_compile_is_bad_usage(weir):
    assert weir.run("map", ".a |", expect=2).stderr.startswith("program:1:")


def test_ends_quietly_when_its_reader_does(weir):
    write_lines(weir.folder / "in.jsonl", range(500_000))
    command = [PROGRAM, "map", ".", weir.folder / "in.jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"0\n"
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (0, b"")


def test_refuses_to_print_onto_its_input(weir):
    path = write_lines(weir.folder / "in.jsonl", [1])
    with path.open("ab") as output:
        result = subprocess.run(
            [PROGRAM, "map", ".", path], stdout=output, stderr=subprocess.PIPE, timeout=60
        )
    assert (result.returncode, path.read_text()) == (2, "1\n")
