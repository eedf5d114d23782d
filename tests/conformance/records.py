import json


def numbered(count, start=0):
    return [{"id": f"k{n:06}", "n": n, "text": f"text {n}"} for n in range(start, start + count)]


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def by_id(records):
    """In order, and without the fields that a store adds or that are null."""
    fields = ("id", "n", "text", "exact")
    plain = ({name: r[name] for name in fields if r.get(name) is not None} for r in records)
    return sorted(plain, key=lambda record: record["id"])


def distinct(records):
    return by_id({record["id"]: record for record in records}.values())


# Text that would be syntax, were it ever pasted into a query, a command or a delimited line.
AWKWARD = [
    "",
    " both ends ",
    'it\'s "quoted"; --',
    "tab\tline\nreturn\r\n",
    "back\\slash \\N \\.",
    "NULL",
    "null",
    "{a,b}",
    '{"$gt": ""}',
    "$1 ? %s",
    "00123",
    "größe 日本 🙂",
    "long " * 20_000,
]
