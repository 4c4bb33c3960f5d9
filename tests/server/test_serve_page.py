"""The page in real Chromium. The tests share one tab, and leave the default profile's queue as they found it."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from serving import NEWER, OLDER, STEERING, TOKEN, tool
from support import eventually, put

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PAGES = ["/", "/review", "/memory?id=k7m2x9q4tb", "/search?q=login+tokens", "/?scope=workspace", "/sign-in"]
PAGES += ["/browse?author=coder", "/history", "/edit?id=k7m2x9q4tb", "/add", "/instructions"]

pytestmark = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="Chromium is not on PATH")


@pytest.fixture(scope="module")
def page(server):
    assert CHROMIUM, "Install Chromium."
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE).new_page(base_url=server.url)
        tab.set_default_timeout(60_000)
        asked, said = [], []
        tab.on("request", lambda request: asked.append(request.url))
        tab.on("console", lambda message: message.type == "error" and said.append(message.text))
        tab.goto("/review")
        expect(tab.get_by_label("The token")).to_be_focused()
        tab.keyboard.type(TOKEN)
        tab.keyboard.press("Enter")
        expect(tab.get_by_role("heading", name="Memory health")).to_be_visible()
        yield tab
    assert [url for url in asked if not url.startswith(f"{server.url}/")] == []
    assert [error for error in said if "409 (Conflict)" not in error] == []


def believed(server):
    return {hit["content"] for hit in tool(server.person, "search", query="staging database kind:claim")["results"]}


def tab_to(page, words):
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.innerText") == words:
            expect(page.locator(":focus")).to_have_css("outline-style", "solid")
            with page.expect_navigation():
                return page.keyboard.press("Enter")
    pytest.fail(f"Tab never reaches {words!r}")


def test_the_overview_counts_what_waits(page):
    page.goto("/")
    expect(page.locator(".tiles .card")).to_contain_text(["2found", "1stale", "unchecked", "4to review"])


def test_a_conflict_is_resolved_in_one_click_and_undone_in_another(server, page):
    page.goto("/review")
    sides = page.get_by_role("form", name="conflict").locator(".side")
    expect(sides).to_contain_text([re.compile(rf"{OLDER}[\s\S]*usual port"), re.compile(rf"{NEWER}[\s\S]*PgBouncer")])
    expect(sides.locator("del, ins")).to_have_text(["5432", "6432"])
    assert sides.first.bounding_box()["y"] == sides.last.bounding_box()["y"]
    page.get_by_role("button", name="The newer is right").dblclick()
    expect(page.get_by_role("status")).to_contain_text("recorded")
    assert (sides.count(), believed(server)) == (0, {NEWER})
    page.get_by_role("button", name="Undo").click()
    expect(sides).to_have_count(2)
    assert believed(server) == {OLDER, NEWER}


@pytest.mark.parametrize("choice", ["Retire it", "Release it"])
def test_the_keyboard_is_enough(page, choice):
    page.goto("/")
    for words, waiting in (("Review", 4), (choice, 3), ("Undo", 4)):
        tab_to(page, words)
        expect(page.locator("h1")).to_have_text(f"Review {waiting} waiting")


def test_a_memory_shows_checks_links_and_history_with_undo(server, page):
    put(server.vault, "profiles/default/notes/money.md", "See [[p3d8w5n1rc]] for how we count.\n")
    with server.open() as memory:
        memory.update(
            "p3d8w5n1rc", "Prices are whole euros, never floats: see `order_total` in `src/orders/totals.py`."
        )
    eventually(lambda: tool(server.person, "search", query="how we count")["count"])
    page.goto("/memory?id=p3d8w5n1rc")
    expect(page.locator("section", has_text="Live checks")).to_contain_text(re.compile("ok.*order_total"))
    expect(page.get_by_role("link", name="money.md")).to_be_visible()
    expect(page.locator(".diff").first.locator("del, ins")).to_have_text(["cents", "euros"])
    expect(page.get_by_role("link", name="Undo all")).to_be_visible()
    page.get_by_role("button", name="Undo").first.click()
    expect(page.locator(".lead")).to_contain_text("whole cents")


def test_an_edit_by_keyboard_changes_only_what_was_typed(server, page):
    typed = "\n\n  Café\t<b>&amp;</textarea>\x1b\u2028 \r\n\r\nlast"
    file = put(server.vault, "profiles/default/notes/odd.md", typed.replace("\n\n", "\r\n\r\n"))
    before = file.read_bytes()
    eventually(lambda: tool(server.person, "search", query="café")["count"])
    page.goto("/memory?id=profiles/default/notes/odd.md")
    tab_to(page, "Edit")
    page.get_by_label("Text").evaluate("area => area.setSelectionRange(area.value.length, area.value.length)")
    page.keyboard.type(" word")
    tab_to(page, "Save")
    expect(page.get_by_role("status")).to_contain_text("saved")
    assert file.read_bytes() == before + b" word"


def test_back_and_save_overwrites_nothing_and_loses_nothing(server, page):
    file = put(server.vault, "profiles/default/notes/back.md", "Herons wade.\n")
    eventually(lambda: tool(server.person, "search", query="herons")["count"])
    page.goto("/memory?id=profiles/default/notes/back.md")
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Text").fill("Herons fish.")
    file.write_text("Herons wade.\nAsk Ana.\n")
    for _ in range(2):
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_label("What you typed")).to_have_value("Herons fish.")
        page.go_back()
        expect(page.get_by_label("Text")).to_have_value("Herons fish.")
    assert file.read_text() == "Herons wade.\nAsk Ana.\n"


def test_a_typed_title_is_asked_about_and_saved_by_enter(page):
    page.goto("/memory?id=k7m2x9q4tb")
    page.get_by_label("Title").fill("Sign-in")
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_label("What you typed")).to_have_value("Sign-in")
    page.go_back()
    page.get_by_label("Title").press("Enter")
    expect(page.locator("h1")).to_contain_text("Sign-in")
    page.get_by_role("status").get_by_role("button", name="Undo").click()
    expect(page.get_by_role("status")).to_contain_text("undone")


def test_a_long_queue_keeps_its_place_and_takes_one_decision_for_all(server, page):
    with server.open("work") as memory, memory.batch():
        for number in range(12):
            memory.remember(f"Locker {number} is free.", proposed=True)
    page.goto("/review?profile=work&kind=proposal")
    cards = page.locator("form.card")
    cards.nth(8).get_by_role("button", name="Reject").click()
    expect(page.get_by_role("status")).to_be_in_viewport()
    expect(cards.nth(8)).to_be_in_viewport()
    page.get_by_role("link", name="Tick all 11").click()
    cards.first.get_by_role("checkbox").uncheck()
    page.get_by_label("The decision for").select_option(label="Reject")
    page.get_by_role("button", name="Decide the ticked").click()
    expect(cards).to_have_count(1)
    cards.get_by_role("button", name="Reject").click()
    expect(page.get_by_text("Nothing needs a decision")).to_be_visible()


def test_search_shows_the_very_pack_and_each_fate(server, page):
    page.goto("/search")
    expect(page.get_by_label("A task or a question")).to_be_focused()
    page.keyboard.type("fix the login tokens")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    pack = tool(server.person, "context", query="fix the login tokens")
    assert page.locator("#pack pre").text_content() == pack["representation"]
    assert page.locator("li .tag.good").count() == len(pack["items"])
    expect(page.locator("li", has_text="Login tokens are renewed")).to_contain_text("warning")


def test_the_workspace_has_its_own_queue(server, page):
    for day in (14, 30):
        tool(server.bot, "remember", content=f"Invoices are due after {day} days.", scope="workspace")
    page.goto("/")
    for words in ("workspace", "Review", "Both are true"):
        tab_to(page, words)
    expect(page.get_by_text("Nothing needs a decision")).to_be_visible()
    tab_to(page, "Undo")
    page.locator(".side a").first.click()
    expect(page.locator(".lead")).to_contain_text("14 days")


def test_a_long_card_hides_nothing(server, page):
    file = put(server.vault, "profiles/work/long.md", "Otters swim.\n" * 40 + STEERING)
    with server.open("work") as memory:
        memory.sync()
        page.goto("/review?profile=work&kind=quarantined")
        text = page.locator(".side > .text", has_text=STEERING)
        assert text.evaluate("one => one.scrollHeight - one.clientHeight") == 0
        file.unlink()
        memory.sync()


def test_a_proposed_change_stands_beside_the_file(server, page):
    with server.open("work") as memory:
        memory.slots.set("editor", "vim with fzf")
    settings = server.vault / "goncho.toml"
    settings.write_text(settings.read_text() + '[profiles.work]\npolicy = "propose"\n')
    with server.open("work") as memory:
        memory.slots.set("editor", "helix with fzf")
    page.goto("/review?profile=work")
    expect(page.locator(".side > .text")).to_have_text(["vim with fzf", "helix with fzf"])
    tab_to(page, "Accept")
    assert server.bot.get("/v1/slots/editor").json()["value"] == "helix with fzf"


def test_pages_fit_a_phone_and_follow_the_colour_scheme(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("/history")
    for path in [*PAGES, page.get_by_role("link", name="Undo").first.get_attribute("href")]:
        assert page.goto(path).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
    for scheme, dark in (("dark", True), ("light", False)):
        page.emulate_media(color_scheme=scheme)
        red = re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]
        assert (int(red) < 128) == dark
    page.set_viewport_size({"width": 1280, "height": 720})
