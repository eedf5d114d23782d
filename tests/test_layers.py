import re

from tests.support.program import ROOT


def test_no_tool_includes_another():
    tools = ROOT / "src" / "tools"
    sources = sorted(tools.rglob("*.[ch]pp"))
    assert sources
    for path in sources:
        included = set(re.findall(r'^#include "tools/([^/"]+)', path.read_text(), re.MULTILINE))
        assert included <= {path.relative_to(tools).parts[0]}, f"{path} includes {included}"


def test_each_folder_includes_only_the_layers_before_it():
    layers = re.search(r"set\(layers ([^)]*)\)", (ROOT / "CMakeLists.txt").read_text())[1].split()
    sources = sorted((ROOT / "src").rglob("*.[ch]pp"))
    assert sources
    for path in sources:
        layer = path.relative_to(ROOT / "src").parts[0]
        for included in re.findall(r'^#include "([^/"]+)', path.read_text(), re.MULTILINE):
            assert included in layers[: layers.index(layer) + 1], f"{path} includes {included}"
