"""The examples, copied to where a test may run them."""

import shutil

from tests.support.program import ROOT

EXAMPLES = ROOT / "examples"


def example(weir, name):
    """Copies an example into weir's folder, and returns its YAML files there."""
    shutil.copytree(EXAMPLES / name, weir.folder, dirs_exist_ok=True)
    return sorted(weir.folder.glob("*.yaml"))
