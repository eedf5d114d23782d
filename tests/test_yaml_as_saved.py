"""A pipeline file as people save and paste it gives the same result, or a message that names the cause."""

import pytest

PIPELINE = """\
# Greets
from: '-'
steps:
  - map: |
      "grüß \\(.)"
to: '-'
"""


@pytest.mark.parametrize(
    "content",
    [
        PIPELINE.encode("utf-8-sig"),
        PIPELINE.encode("utf-16"),
        PIPELINE.replace("\n", "\r\n").encode(),
        ("---\n" + PIPELINE.replace("\n", "  \n").rstrip()).encode(),
    ],
    ids=["byte-order mark", "UTF-16", "CRLF", "spaces and marker"],
)
def test_same_result(weir, content):
    (weir.folder / "p.yaml").write_bytes(content)
    assert weir.run("run", "p.yaml", stdin="1").stdout == '"grüß 1"\n'


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PIPELINE.encode("cp1252"), "not UTF-8"),
        (PIPELINE.replace("\n", "\r").encode(), "old Mac line ends"),
        (PIPELINE.partition("\n")[2].replace("\n", "\r").encode(), "old Mac line ends"),
        (f"```yaml\n{PIPELINE}```\n".encode(), "line 1 is a Markdown code fence"),
        (PIPELINE.replace("from: ", "from:\u00a0").encode(), "line 2 has a no-break space"),
        (PIPELINE.replace("  - map", "\t- map").encode(), "line 4 is indented with a tab"),
        ((PIPELINE + "name: !urgent\n").encode(), "as a tag"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_cause_is_named(weir, content, cause):
    (weir.folder / "p.yaml").write_bytes(content)
    assert cause in weir.run("check", "p.yaml", expect=2).stderr
