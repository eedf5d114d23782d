"""Compiles what a trial needs with the commands that built weir."""

import json
import shlex
import subprocess
from pathlib import Path

from tests.support.program import ROOT

BUILD = ROOT / "build/release"


def _compile_command(source):
    """Without its output and input."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    words = shlex.split(next(entry["command"] for entry in entries if entry["file"].endswith(source)))
    return words[: words.index("-o")]


def preloaded_library(folder):
    library, source = folder / "preloaded.so", Path(__file__).with_name("preloaded.cpp")
    subprocess.run([*_compile_command("/main.cpp"), "-shared", "-fPIC", source, "-o", library], check=True)
    return library


def altered_program(folder, source, old, new):
    """weir, with one change to a copy of one source file."""
    text = (ROOT / source).read_text()
    assert text.count(old) == 1
    copy, program = folder / "altered.cpp", folder / "weir"
    copy.write_text(text.replace(old, new))
    subprocess.run([*_compile_command(source), "-c", copy, "-o", copy.with_suffix(".o")], check=True)

    tools = Path(_compile_command(source)[0]).parent
    commands = json.loads(subprocess.check_output([tools / "ninja", "-C", BUILD, "-t", "compdb", "-x"]))
    link = next(entry["command"] for entry in commands if entry["output"] == "weir")
    words = shlex.split(link.split("&&")[1])
    [original] = (word for word in words if word.endswith(f"/{Path(source).name}.o"))
    words[words.index(original)] = copy.with_suffix(".o")
    words[words.index("-o") + 1] = program
    kept = [word for word in words if "--dependency-file" not in str(word)]
    subprocess.run([*kept, f"-B{tools}"], cwd=BUILD, check=True)
    for module in BUILD.glob("*.so"):
        (folder / module.name).symlink_to(module)
    return program
