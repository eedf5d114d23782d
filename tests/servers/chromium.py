"""Headless Chromium, from PATH."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
LAPTOP = {"width": 1280, "height": 800}
# No page has an image element, and the tests' markup would make one.
MARKUP_WATCH = """new MutationObserver(() => {
  if (document.querySelector("img")) throw new Error("text was taken for markup");
}).observe(document, {childList: true, subtree: true});"""


@pytest.fixture(scope="session")
def chromium():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        pytest.skip("the console's tests need Chromium, and there is none on PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def page(chromium):
    """A tab. The test fails if a script does, if the page's policy is broken, if markup in an event takes
    effect, or if anything is asked of another host than the page's own."""
    context = chromium.new_context(viewport=LAPTOP)
    tab = context.new_page()
    tab.set_default_timeout(60_000)
    faults, places = [], set()
    tab.on("pageerror", lambda error: faults.append(error.stack))
    tab.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    tab.on("request", lambda request: places.add(request.url.split("/")[2].partition(":")[0]))
    tab.add_init_script(MARKUP_WATCH)
    yield tab
    context.close()
    assert faults == []
    assert places <= {"127.0.0.1", ""}
