"""Valid inputs for each fuzz target to start from, and words for it to insert."""

import gzip
import json
import re
import struct
from random import Random

from tests.support import jq_programs, otlp
from tests.support.program import ROOT


def _quoted_in(*paths):
    """The short string literals of some sources: the names that their parsers look for."""
    text = "".join(file.read_text() for path in paths for file in sorted((ROOT / "src").glob(path)))
    return sorted({f'"{word}"' for word in re.findall(r'"([^"\\\s]{1,30})"', text)})


EXTREMES = [
    *[
        "0",
        "1",
        "-1",
        "2.5",
        "-0",
        "64",
        "1e18",
        "1e19",
        "-1e19",
        "1e1000",
        "nan",
        "4294967296",
        "2147483648",
        "253402300800",
    ],
    *["9223372036854775807", "(-9223372036854775807 - 1)", "null", "true", "empty", "(1, 2)", ".", ".[]"],
    *[
        '""',
        '"a"',
        '"é😀"',
        '"\\u0000"',
        '"%"',
        '"%Y%j%s%Z%c"',
        '"(?<a>.)|"',
        '"g"',
        '"=="',
        '"9999-99-99T0:0:0Z"',
    ],
    *["[]", "{}", "[[]]", '{"a":{}}', "[null]", '["a",1e18]', "[-1e18]", "[[-1],2]", "[55296,1114112]"],
    *[
        "[1e18,1e18,1e18,1e18,1e18,1e18,1e18,1e18]",
        "[-1e9,99,-99,0,0,nan,9,999]",
        '[{"start":1e19,"end":-1e19}]',
    ],
]
OPERATORS = ["_ + _", "_ - _", "_ * _", "_ / _", "_ % _", "-(_)", ".[_]", ".[_:_]", ".[_] = _", ".[_:_] |= _"]


def _jq(random):
    """Changing bytes seldom gives a builtin an extreme value, so each starts with some."""
    generator = jq_programs.Generator(random)
    inputs = [
        f"{json.dumps(jq_programs.document(random))}\n{generator.expression(depth=2)}" for _ in range(600)
    ]
    reference = (ROOT / "docs/reference/builtins.md").read_text()
    signatures = re.findall(r"^\| `([@\w]+)(\(.*?\))?`", reference, re.MULTILINE)
    calls = [name + re.sub(r"[$\w]+", "_", parameters) for name, parameters in signatures]

    def filled(call):
        return re.sub(r"\b_\b", lambda _: random.choice(EXTREMES), f"(try (_ | {call}))")

    for call in calls + OPERATORS * 10:
        inputs += ["[1]\n[" + ",".join(filled(call) for _ in range(10)) + "]" for _ in range(10)]
    return inputs, [name for name, _ in signatures] + EXTREMES


def _json(random):
    documents = [json.dumps(jq_programs.document(random), indent=random.choice([None, 1])) for _ in range(20)]
    inputs = [*documents, "\n".join(documents[:3]), f"[{','.join(documents[:3])}]", "\ufeff1\r\n[-0.1e+5]"]
    return inputs, ["\\ud83d", "\\ude00", "\\u0000", "true", "false", "null", "1e400", '{"a":', "[[[[[[[["]


def _delimited(_):
    files = [
        'a,b\n1,"x ""y"",\nz"\r\n',
        "sep=;\nTitle\n\na;b;\n1;'=2;\n",
        "\ufeffa\ta\n1\t2",
        'a, b\n1, "2"\n',
    ]
    return [chr(options) + file for options in (0, 1, 2, 4, 8, 22, 30, 32) for file in files], [
        "sep=",
        '""',
        "\r\n",
    ]


def _key_values(_):
    return ["userId:12345|at=2020-05-01|beta", "a:1|a:2||=|é"], ["|", ":", "="]


def _flags(_):
    rules = [
        {"if": [{"in": [{"var": "plan"}, ["pro", "team"]]}, "on", {"$ref": "half"}]},
        {
            "if": [
                {"sem_ver": [{"var": "v"}, ">=", "1.2.3-rc.1"]},
                "on",
                {"substr": [{"cat": ["off", 1]}, 0, -1]},
            ]
        },
        {"reduce": [{"merge": [{"var": "list"}, 1]}, {"+": [{"var": "current"}, {"var": "accumulator"}]}, 0]},
        {"some": [{"map": [{"var": "list"}, {"%": [{"var": ""}, 2]}]}, {"<": [0, {"var": ""}, "2"]}]},
        {"or": [{"missing_some": [1, ["a.0", "plan"]]}, {"starts_with": [{"var": "$flagd.flagKey"}, "f"]}]},
    ]
    flag = {"state": "ENABLED", "variants": {"on": True, "off": False}, "defaultVariant": "off"}
    context = {"targetingKey": "ann", "plan": "free", "v": "v1.2.3+5", "list": [1, 2.5, "3"]}
    shared = {"half": {"fractional": [["on", 50], ["off", 50]]}}
    inputs = ["\n".join(map(json.dumps, [flag | {"targeting": rule}, context, shared])) for rule in rules]
    return inputs, [
        *_quoted_in("flags/json_logic.cpp", "flags/flagd_operators.cpp"),
        "1e308",
        "-9223372036854775808",
    ]


def _http(_):
    body = gzip.compress(b'{"a":1}', mtime=0)
    inputs = [
        b"POST / HTTP/1.1\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body),
        b"PUT /a?b HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n1\r\n0\r\nA: b\r\n\r\n"
        b"GET / HTTP/1.0\r\n\r\n",
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nConnection: close\r\n\r\nbody",
    ]
    return inputs, ["zstd", "Content-Length: ", "chunked"]


def _field(number, *parts):
    body = b"".join(parts)
    return bytes([number << 3 | 2, len(body)]) + body


def _telemetry(_):
    attribute = _field(1, b"service.name") + _field(2, _field(1, b"web"))
    resource, time = _field(1, _field(1, attribute)), b"\x39" + bytes(8)
    items = [
        _field(1, bytes(16)) + _field(2, bytes(8)) + time + _field(9, attribute) + _field(15, b"\x18\x02"),
        _field(1, b"jobs") + _field(7, _field(1, b"\x21" + bytes(8), _field(7, attribute))),
        b"\x10\x11" + _field(5, _field(5, _field(1, _field(1, b"line")))),
    ]
    point = {"timeUnixNano": "1", "asInt": "1", "count": 2, "sum": 1.5}
    metrics = [{"name": "m", kind: {"dataPoints": [point]}} for kind in ("sum", "gauge", "histogram")]
    jaeger = {"traceID": "a", "spanID": "b", "startTime": 1, "duration": 2, "processID": "p", "tags": []}
    documents = [
        {"resourceMetrics": [{"scopeMetrics": [{"metrics": metrics}]}]},
        {
            "resourceLogs": [
                {"scopeLogs": [{"logRecords": [{"timeUnixNano": 1, "body": {"stringValue": "x"}}]}]}
            ]
        },
        {"data": [{"traceID": "a", "spans": [jaeger], "processes": {"p": {"serviceName": "web"}}}]},
        [
            {
                "traceId": "a",
                "id": "b",
                "timestamp": 1,
                "duration": 2,
                "localEndpoint": {},
                "tags": {"error": ""},
            }
        ],
    ]
    inputs = [
        *(_field(1, resource, _field(2, _field(2, item))) for item in items),
        *map(json.dumps, documents),
        otlp.otlp_traces("web", otlp.otlp_span("01")),
        '# TYPE jobs counter\njobs_total{queue="a \\"b\\"\\n",zone="}"} 1.5e3 1700000000000\nidle NaN',
    ]
    return inputs, [*_quoted_in("formats/telemetry/*.cpp"), "9223372036854775807", "-1e300"]


def _events(_):
    names = [
        "org.apache.kafka.connect.data.Decimal",
        "io.debezium.time.Date",
        "io.debezium.time.MicroTimestamp",
    ]
    fields = [{"field": f"c{i}", "name": name, "parameters": {"scale": "2"}} for i, name in enumerate(names)]
    change = {"op": "u", "ts_ms": 1, "before": None, "after": {"c0": "Af8=", "c1": 20_000, "c2": 1 << 50}}
    shards = json.dumps([{"shard": "-80", "gtid": "MySQL56/a:1-38:40,b:1-5"}])
    change["source"] = {"connector": "vitess", "ts_ms": 1, "shard": "-80", "vgtid": shards}
    created = {"eventVersion": "2.1", "eventName": "ObjectCreated:Put", "awsRegion": "us-east-1"}
    notice = {"Records": [created | {"s3": {"bucket": {"name": "b"}, "object": {"key": "a+%C3%A9"}}}]}
    documents = [
        {"schema": {"fields": [{"field": "after", "fields": fields}]}, "payload": change},
        notice,
        {"Type": "Notification", "Message": json.dumps(notice)},
    ]
    sources = ["kafka/debezium.cpp", "kafka/debezium_position.cpp", "sqs/notification.cpp"]
    words = _quoted_in(*(f"connectors/{name}" for name in sources))
    return list(map(json.dumps, documents)), [*words, "9223372036854775807", "-9223372036854775808"]


def _replication(_):
    def framed(*messages):
        return b"".join(bytes([len(message) + 25]) + b"w" + bytes(24) + message for message in messages)

    def cells(*texts):
        parts = (b"t" + struct.pack(">I", len(text)) + text for text in texts)
        return struct.pack(">H", len(texts)) + b"".join(parts)

    # In the order of ColumnType::Base; from 8 on, they are arrays.
    values = [b"a", b"1", b"1.5e3", b"NaN", b"t", b'{"a":1}', b"\\x00ff", b"2024-05-01 10:00:00+02"]
    values += [b'{"a\\"",NULL}', b"[0:1]={{5},{6}}"]
    inputs = []
    for oid, value in enumerate(values):
        columns = b"".join(b"\0c\0" + struct.pack(">Ii", type_oid, -1) for type_oid in (1, oid))
        row = cells(b"1", value)
        inputs.append(
            framed(
                b"B" + struct.pack(">QqI", 1, 2, 3),
                b"R" + bytes(4) + b"s\0t\0d\0\2" + columns,
                b"I" + bytes(4) + b"N" + row,
                b"U" + bytes(4) + b"O" + row + b"N" + cells(b"2", value),
                b"D" + bytes(4) + b"K" + row,
                b"T",
                b"C" + bytes(25),
            )
            + b"\x12k"
            + bytes(17)
        )
    return inputs, ["\\N", "\t", "NULL", " BC"]


TARGETS = {
    "jq": _jq,
    "json": _json,
    "delimited": _delimited,
    "key_values": _key_values,
    "replication": _replication,
    "flags": _flags,
    "http": _http,
    "telemetry": _telemetry,
    "events": _events,
}


def write_seeds(target, corpus, dictionary, seed):
    inputs, words = TARGETS[target](Random(seed))
    for number, data in enumerate(inputs):
        (corpus / f"seed-{number}").write_bytes(data if isinstance(data, bytes) else data.encode())
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in words)
    dictionary.write_text("".join(f'"{word}"\n' for word in escaped))
