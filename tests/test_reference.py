from tests.support.program import ROOT


def test_the_pages_in_docs_are_current(weir):
    weir.run("reference", "--output", "pages")

    def pages(folder):
        return {path.name: path.read_text() for path in folder.iterdir()}

    command = "build/release/weir reference --output docs/reference"
    assert pages(ROOT / "docs/reference") == pages(weir.folder / "pages"), f"run {command}"


def test_one_page(weir):
    page = weir.run("reference", "steps").stdout
    assert "| `within` | duration | `10m` |" in page
    assert "# Sinks" not in page
    assert "sources, steps, " in weir.run("reference", "step", expect=2).stderr
