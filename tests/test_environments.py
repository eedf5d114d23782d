"""scripts/environments.sh on a machine with no package manager. Nothing is fetched: `curl` is a stand-in."""

import shutil
import subprocess

import pytest

from tests.support.program import ROOT

TOOLS = ["sed", "sha256sum", "cut", "mkdir", "flock", "rm", "touch", "chmod", "mv", "cp"]
# Its last three arguments are --output, the file and the address.
CURL = """echo "${*: -1}" >>"$HOME/fetched"
cp "$HOME/release" "${*: -2:1}"
[[ ! -e $HOME/cut-off ]]"""
MICROMAMBA = """echo "$*" >>"$HOME/created"
mkdir "$5" """


@pytest.fixture
def environment(tmp_path):
    (tools := tmp_path / "bin").mkdir()
    for name in TOOLS:
        (tools / name).symlink_to(shutil.which(name))
    bash = shutil.which("bash")
    (tmp_path / "release").write_text(f"#!{bash}\n{MICROMAMBA}")
    (tools / "curl").write_text(f"#!{bash}\n{CURL}")
    (tools / "curl").chmod(0o755)
    script = 'root=$1; source "$root/scripts/environments.sh"; environment "$2"'
    return lambda name: subprocess.run(
        [bash, "-euc", script, "dev", ROOT, name],
        env={"PATH": str(tools), "HOME": str(tmp_path)},
        capture_output=True,
        text=True,
    )


def test_micromamba_is_fetched_once_and_makes_each_environment_once(environment, tmp_path):
    results = [environment(name) for name in ["build", "lint", "build"]]
    assert [result.returncode for result in results] == [0, 0, 0], results
    [address] = (tmp_path / "fetched").read_text().splitlines()
    assert address.endswith("/micromamba-linux-64")
    build, lint = (tmp_path / "created").read_text().splitlines()
    assert f"--prefix {results[0].stdout.strip()} " in build and " cmake=" in build
    assert f"--prefix {results[1].stdout.strip()} " in lint
    assert results[2].stdout == results[0].stdout


def test_a_download_that_breaks_off_is_not_used_and_is_tried_again(environment, tmp_path):
    (tmp_path / "cut-off").touch()
    failed = environment("build")
    assert failed.returncode != 0 and failed.stdout == ""
    assert not (tmp_path / "created").exists()
    (tmp_path / "cut-off").unlink()
    assert environment("build").returncode == 0
    assert len((tmp_path / "fetched").read_text().splitlines()) == 2
