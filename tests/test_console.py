"""Walks each page of the console in Chromium, against a running weir. The `page` fixture checks more."""

import json
import re
import signal
import threading

import pytest
from playwright.sync_api import expect

from tests.support import comparing, flags, loading
from tests.support import console_data as data
from tests.support.console import Console
from tests.support.console_data import LONG_NUMBER, MARKUP
from tests.support.http_client import request
from tests.support.program import read_lines, write_lines
from tests.support.traffic import Traffic, address
from tests.support.waiting import free_port, wait_until

SECTIONS = ["Pipelines", "Load tests", "Mirror jobs", "Flags", "Files", "Incidents"]
A_RATE = re.compile(r"[1-9][\d.,]*K?/s")


def visit(page, weir, section, *arguments):
    console = Console(weir, *arguments)
    page.goto(console.address)
    link(page, section).click()
    return console


def link(page, name):
    return page.get_by_role("link", name=name).first


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def row(within, text):
    return within.get_by_role("row").filter(has_text=text)


def tile(page, label):
    return page.locator(".tiles > div").filter(has=page.get_by_text(label, exact=True)).locator("strong")


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(60):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail("the Tab key never gets there")


def test_the_token_leaves_the_address_and_is_asked_for_without_it(weir, page):
    console = Console(weir)
    sent = []
    page.on(
        "request",
        lambda one: sent.append(one.url.partition("#")[0] + one.headers.get("referer", "")),
    )
    page.goto(console.url + "/#/flags")
    page.get_by_label("Address or token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this console's token")
    page.get_by_label("Address or token").fill(console.address)
    page.keyboard.press("Enter")
    expect(page.get_by_text("No flags")).to_be_visible()

    page.evaluate("localStorage.clear()")
    page.goto("about:blank")
    page.goto(console.address)
    expect(page.get_by_text("No pipeline is running")).to_be_visible()
    history = page.context.new_cdp_session(page).send("Page.getNavigationHistory")["entries"]
    assert console.token not in " ".join(sent + [entry["url"] for entry in history])


def test_every_section_has_an_address_and_its_empty_loading_and_error_states(weir, page):
    console = visit(page, weir, "Flags")
    for section in SECTIONS:
        link(page, section).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(section)
        page.reload()
        expect(page).to_have_title(f"{section} · weir")
        expect(page.locator(".empty > code").last).to_contain_text("weir ")
    for place in ["pipelines/x", "load/x", "load/x/y", "mirror/x", "flags/x", "files/x", "incidents/x", "x"]:
        page.goto(f"{console.url}/#/{place}")
        expect(page.get_by_role("heading", name="Not found")).to_be_visible()

    console.process.process.send_signal(signal.SIGSTOP)
    for section in SECTIONS:
        link(page, section).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(section)
        expect(page.get_by_role("status", name="Loading").first).to_be_attached()
    console.process.stop(signal.SIGKILL)
    for section in SECTIONS:
        link(page, section).click()
        expect(page.get_by_role("alert").first).to_contain_text("weir console does not answer")


def test_light_and_dark_follow_the_system_until_one_is_chosen(weir, page):
    visit(page, weir, "Flags")
    light, dark = "rgb(246, 247, 249)", "rgb(13, 16, 21)"
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    button(page, "Light theme").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", light)


def test_a_workflow_is_drawn_tapped_and_has_its_dead_letters_replayed(weir, page):
    shop = data.Shop(weir)
    shop.post(data.order(1) | {"cents": MARKUP})
    visit(page, weir, "Pipelines")
    workflow = page.get_by_role("figure", name="Workflow")
    with shop.traffic(lambda number: data.order(number) | {"note": MARKUP, "serial": LONG_NUMBER}):
        expect(workflow.get_by_role("link")).to_have_text(
            [re.compile(r"orders[1-9].*/slag 0"), re.compile("totals.*1 error")]
        )
        expect(workflow.locator(".edge")).to_have_count(4)
        link(workflow, "orders").click()
        expect(tile(page, "Rate")).to_have_text(A_RATE)
        expect(page.get_by_role("figure", name="Rate")).to_contain_text(A_RATE)
        link(page.get_by_role("figure", name="Components"), "filter").click()
        page.locator("summary").first.dispatch_event("click")
        expect(button(page, "Resume")).to_be_visible()
    body = json.loads(page.locator("details[open] pre").inner_text())
    assert (body["type"], body["note"], body["serial"]) == ("paid", MARKUP, LONG_NUMBER)

    link(page, "Pipelines").click()
    row(page, "totals").get_by_role("link", name="1", exact=True).click()
    page.locator("summary").click()
    expect(page.locator("pre")).to_contain_text(json.dumps(MARKUP))
    shop.write_totals(".cents")
    button(page, "Replay").click()
    button(page.get_by_role("dialog"), "Replay").click()
    expect(page.get_by_text("sent 1 dead letter through; none failed again")).to_be_visible()
    expect(page.get_by_text("No dead letters")).to_be_visible()
    assert MARKUP in [line["total"] for line in read_lines(weir.folder / "totals.jsonl")]


def test_a_load_test_is_started_watched_killed_and_compared(weir, page):
    shop = data.Shop(weir)
    shop.plan("soak", [{"rate": 50, "for": "5m"}])
    loading.load(
        weir, shop.plan("brief", [{"rate": 100, "for": "2s"}]), "--run", "before", "--html", "load.html"
    )
    visit(page, weir, "Load tests", "plans")
    button(row(page, "soak"), "Start").click()
    button(page.get_by_role("dialog"), "Start").click()
    expect(row(card(page, "Stages"), "watch totals")).to_contain_text(re.compile(r"[1-9][\d.]*%"))
    expect(page.get_by_role("figure", name="Rate")).to_contain_text(A_RATE)
    expect(page.get_by_role("figure", name="Latency")).to_contain_text(re.compile(r"watch totals[\d.]+ .?s"))
    run = page.get_by_role("heading", level=1).inner_text()

    link(page, "See it in the pipelines").click()
    expect(row(page, "totals")).to_contain_text(A_RATE)
    link(page, "Production").click()
    expect(row(page, "totals").get_by_role("cell").nth(3)).to_have_text("0/s")
    for section in SECTIONS:
        link(page, section).click()
        expect(button(page, "Kill")).to_be_in_viewport()
    button(page, "Kill").click()
    expect(button(page, "Kill")).to_be_hidden()

    link(page, "Load tests").click()
    expect(row(page, run)).to_contain_text("killed")
    page.get_by_label(f"Compare {run}").check()
    page.get_by_label("Compare before").check()
    button(page, "Compare").click()
    report = json.loads(weir.run("report", run, "--json", expect=1).stdout)
    assert report["reason"] == "the run was killed: from the console"
    page.get_by_label("Stage").select_option("send orders")
    expect(row(page, "Events").get_by_role("cell")).to_contain_text(["Events", "200", f"{report['sent']:,}"])
    expect(page.get_by_role("figure", name="Rate").locator("canvas")).to_be_visible()

    page.goto((weir.folder / "load.html").as_uri())
    expect(tile(page, "Sent")).to_have_text("200")
    expect(row(card(page, "Stages"), "watch totals")).to_contain_text("100%")
    expect(page.get_by_role("figure", name="Rate")).to_contain_text("send orders")


def check_the_rewrites_differences(page):
    expect(tile(page, "Changed")).to_have_text("301")
    expect(link(page, ".total")).to_have_text(".totalchanged300")
    before, after = page.locator("pre.before").first, page.locator("pre.after").first
    assert int(before.inner_text()) - int(after.inner_text()) == 1
    link(page, ".serial").click()
    expect(page.locator(".examples pre")).to_have_text([str(LONG_NUMBER), str(LONG_NUMBER + 1)])
    link(page, ".note").click()
    page.reload()
    expect(page.locator(".examples pre")).to_have_text([json.dumps(MARKUP), "1"])
    expect(page.get_by_role("figure", name="Latency distribution")).to_have_text("PrimaryCandidate")
    expect(row(card(page, "Latency distribution"), "Median")).to_contain_text(re.compile(r"\d [nµm]?s"))


def test_a_mirror_job_shows_its_differences_side_by_side(weir, page):
    run = data.mirror_a_faulty_rewrite(weir, "--html", "mirror.html")["run"]
    visit(page, weir, "Mirror jobs")
    link(page, run).click()
    check_the_rewrites_differences(page)
    page.goto((weir.folder / "mirror.html").as_uri())
    check_the_rewrites_differences(page)
    weir.run("report", run, "--html", "again.html", expect=3)
    assert (weir.folder / "again.html").read_bytes() == (weir.folder / "mirror.html").read_bytes()


def test_a_running_mirror_job_shows_its_progress_and_then_its_report(weir, page, web):
    go_on = threading.Event()

    def answer(request):
        if request.json()["id"] == 30:  # in the second turn of twenty
            go_on.wait(120)
        return 200, request.json()

    side = {"url": web(answer).url, "twin": "header", "timeout": "2m"}
    plan = comparing.plan(weir, [{"id": n} for n in range(40)], side, side, name="held")
    visit(page, weir, "Mirror jobs")
    try:
        job = weir.start("mirror", plan)
        expect(row(page, "held").get_by_role("cell")).to_contain_text(["held", "running", "", "20"])
        link(row(page, "held"), "held").click()
        expect(page.get_by_role("heading", name="Compared 20 of 40 events")).to_be_visible()
        expect(page.locator(".meter")).to_have_text("50%")
        expect(button(page, "Kill")).to_be_visible()
    finally:
        go_on.set()
    assert job.wait() == 0
    expect(tile(page, "Compared")).to_have_text("40")
    expect(button(page, "Kill")).to_be_hidden()


def test_a_diff_writes_a_page_and_never_over_its_input(weir, page):
    write_lines(weir.folder / "a.jsonl", [{"id": MARKUP, MARKUP: "@REPORT@"}, {"id": "gone"}])
    write_lines(weir.folder / "b.jsonl", [{"id": MARKUP, MARKUP: "\u2028"}])
    weir.run("diff", "a.jsonl", "b.jsonl", "--key", ".id", "--html", "a.jsonl", expect=2)
    weir.run("diff", "a.jsonl", "b.jsonl", "--key", ".id", "--html", "out/diff.html", expect=3)
    page.goto((weir.folder / "out/diff.html").as_uri())
    expect(row(page, "@REPORT@")).to_contain_text(MARKUP)
    expect(row(card(page, "Checks"), "missing")).to_contain_text("gone")


def test_a_flag_is_read_and_rolled_back_by_keyboard_alone(weir, page):
    shop = data.Shop(weir)
    shop.post(*map(data.order, range(100)))
    weir.run("flag", "set", "new-totals", "--percent", "60", "--key", MARKUP, "--reason", MARKUP)
    page.goto(Console(weir).address)
    for target in [link(page, "Flags"), link(page, "new-totals")]:
        tab_to(page, target)
        page.keyboard.press("Enter")

    new = sum(flags.bucket(f"new-totalsc{n % 97}", new=25, old=75) == "new" for n in range(100) if n % 5)
    cells = row(card(page, "Variants compared"), '"new"').get_by_role("cell")
    expect(cells).to_contain_text(["new", '"new"', "60%", str(new)])
    expect(card(page, "Targeting").get_by_role("cell")).to_contain_text(
        [MARKUP, "new", "Any other key", "new 60%"]
    )
    expect(row(card(page, "History"), MARKUP)).to_contain_text("1 named key")

    for target in [button(page, "Roll back"), button(page.get_by_role("dialog"), "Roll back")]:
        tab_to(page, target)
        page.keyboard.press("Enter")
    expect(row(card(page, "History"), "back to version 1")).to_contain_text("new 25%")
    first, _, last = flags.history(weir, "new-totals")
    assert last["definition"] == first["definition"]

    weir.run("lane", "open", "trial")
    tab_to(page, button(page, "Kill"))
    page.keyboard.press("Space")
    expect(button(page, "Kill")).to_be_hidden()


def test_ten_thousand_files_are_searched_a_page_at_a_time(weir, page):
    data.ingest(weir, 10_000)
    visit(page, weir, "Files")
    expect(page.get_by_text("1 to 50 of 10,000")).to_be_visible()
    expect(page.get_by_role("row")).to_have_count(51)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    button(page, "Next").click()
    expect(page.get_by_text("51 to 100 of 10,000")).to_be_visible()
    page.get_by_role("searchbox").fill("birch")
    expect(page.get_by_text("1 to 50 of 1,429")).to_be_visible()
    page.get_by_label("Code").select_option("INVALID_TIME")
    page.reload()
    expect(page.get_by_text("1 to 50 of 357")).to_be_visible()
    page.get_by_role("searchbox").fill("events-00120")
    link(page, "birch/events-00120.jsonl").click()
    expect(tile(page, "Invalid")).to_have_text("2")
    expect(row(page, "INVALID_TIME")).to_contain_text(MARKUP)


def check_the_failing_host(page, incident):
    cause = incident["causes"][0]
    expect(page.get_by_role("heading", level=1)).to_have_text("Exhausted host in svc198 on pay-3")
    graph = page.get_by_role("figure", name="Cause graph")
    through = next(node["traces"] for node in incident["graph"]["nodes"] if node["service"] == "svc198")
    expect(graph.locator(".node", has_text="svc198")).to_contain_text(f"{through} traces")
    expect(graph.locator("text.faulty").last).to_have_text(str(cause["traces"]))
    expect(page.get_by_role("figure", name="thread_pool_active")).to_contain_text("thread_pool_active200")
    traces, example = card(page, "Example traces"), cause["example_traces"][-1]
    traces.get_by_role("link").last.click()
    expect(traces).to_contain_text(example["id"])
    expect(traces.get_by_role("row")).to_have_count(example["all_calls"] + 1)
    expect(row(traces, "pay-3").first).to_contain_text("cause")
    assert graph.locator(".node").count() < 30
    link(page, "Show every service").click()
    expect(graph.locator(".node")).to_have_count(len(incident["graph"]["nodes"]) + len(incident["causes"]))


def test_an_incident_among_two_hundred_services(weir, page):
    incident = data.diagnose_a_failing_host(weir, "--html", "incident.html", services=200, requests=12_000)
    assert len(incident["graph"]["nodes"]) > 100
    visit(page, weir, "Incidents")
    link(page, "Exhausted host in svc198").click()
    check_the_failing_host(page, incident)
    page.goto((weir.folder / "incident.html").as_uri())
    check_the_failing_host(page, incident)


def test_a_live_diagnosis_keeps_its_page_up_to_date_whatever_services_are_called(weir, page):
    url = f"http://127.0.0.1:{free_port()}/calls"
    running = weir.start("diagnose", "--calls", url, "--html", "live.html").wait_until_ready()
    names = {"svc0": "__proto__", "svc3": MARKUP}
    calls = Traffic(services=4, failing={address(3, 1): 1}).calls(300)
    lines = [
        json.dumps(call | {"service": names.get(call["service"], "loop"), "method": MARKUP}) for call in calls
    ]
    assert request(url, "\n".join(lines), headers={"Content-Type": "application/x-ndjson"}).status == 200
    path = weir.folder / "live.html"
    wait_until(lambda: path.exists() and '"state":"open"' in path.read_text(), "a page while it runs", 60)
    assert running.stop() == 0
    page.goto(path.as_uri())
    expect(page.get_by_role("heading", level=1)).to_contain_text(MARKUP)
    expect(page.locator("div.node b")).to_have_text([MARKUP, "__proto__", "loop"])
