"""Runs files through weir, and reads what it wrote with other programs."""

import json
import subprocess

from tests.support.program import parse_lines


def read(weir, name, data, expect=0, **options):
    """Writes a file and reads it with `weir map`. Returns the records and what was logged."""
    (weir.folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    result = weir.run("map", ".", json.dumps({"url": name, **options}), expect=expect)
    return parse_lines(result.stdout), result.stderr


def write(weir, name, records, expect=0, **options):
    """Writes records, or JSON text, to a file sink and returns its path."""
    text = records if isinstance(records, str) else "".join(json.dumps(record) + "\n" for record in records)
    weir.run("run", weir.pipeline("-", {"url": name, **options}), stdin=text, expect=expect)
    return weir.folder / name


def duckdb(query):
    command = ["duckdb", "-c", f"COPY ({query}) TO '/dev/stdout' (FORMAT json)"]
    return parse_lines(subprocess.run(command, check=True, capture_output=True, text=True).stdout)
