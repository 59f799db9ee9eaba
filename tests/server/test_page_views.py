"""Searching and releases, and every view on a narrow screen."""

import re

from playwright.sync_api import expect
from support import read_csv, release_equal_models, write_csv

from fewrank.activity.collected import add_grade, read_collected
from fewrank.params import Params
from fewrank.releases.switching import roll_back
from fewrank.stages.refresh import refresh

HOSTILE = '<img src=x onerror="document.title=1">'
ODD_ID = "<b>a/1?#%</b>" + "x" * 80


def add_odd_document(workspace):
    filler = " ".join(f"Clause {number} changes nothing." for number in range(400))
    text = f"{filler} Zeppelins {HOSTILE} were moored on the roof. {filler}"
    odd = {"id": ODD_ID, "title": HOSTILE, "text": text, "court": HOSTILE}
    write_csv(workspace.raw / "documents.csv", [*read_csv(workspace.raw / "documents.csv"), odd])
    refresh(workspace, Params())


def test_the_address_holds_the_query_the_filters_and_the_page(workspace, serve, visit):
    page = visit(client := serve(workspace))
    first = page.get_by_role("article").first
    page.get_by_role("searchbox").fill("the tenant & the deposit")
    page.keyboard.press("Enter")
    counted = client.get("/api/counts", params={"q": "the tenant & the deposit"}).json()
    court, number = next(iter(counted["counts"]["court"].items()))
    page.get_by_role("checkbox", name=f"{court} {number}").click()
    expect(page.get_by_role("link", name="Remove the filter")).to_be_visible()
    page.get_by_role("link", name="Next page").click()
    expect(first.get_by_role("heading")).to_contain_text("11. ")
    title, address = first.get_attribute("aria-label"), page.url

    copied = visit(client, address.partition("#")[2])
    expect(copied.get_by_role("article").first).to_have_attribute("aria-label", title)
    expect(copied.get_by_role("article").filter(has_text=f"court: {court}")).to_have_count(10)
    expect(copied.get_by_role("searchbox")).to_have_value("the tenant & the deposit")
    page.get_by_role("link", name="Clear all filters").click()
    expect(first.get_by_role("heading")).to_contain_text(re.compile(r"^1\. "))
    expect(page.get_by_role("checkbox", checked=True)).to_have_count(0)
    page.go_back()
    expect(first).to_have_attribute("aria-label", title)
    page.go_back()
    first.get_by_role("button", name="Why here?").click()
    expect(first).to_contain_text("Closeness in meaning")
    first.get_by_role("link", name="More like this").click()
    expect(page.get_by_role("note").first).to_contain_text("These are like C-")


def test_a_document_opens_at_its_passage_and_stays_text(workspace, serve, visit):
    add_odd_document(workspace)
    page = visit(serve(workspace), "search?q=zepelins+moored", "A")
    first, box = page.get_by_role("article").first, page.get_by_role("dialog")
    expect(page.get_by_role("note").first).to_contain_text("zeppelins in place of zepelins")
    first.get_by_role("link", name=HOSTILE).click()
    for _ in range(2):
        expect(box.locator("mark").first).to_have_text("Zeppelins")
        expect(box.locator("mark").first).to_be_in_viewport()
        expect(box).to_contain_text("Clause 0 changes")
        page.reload()
    page.go_back()
    expect(box).to_have_count(0)
    expect(first).to_be_visible()
    page.keyboard.press("Alt+g")
    page.keyboard.type("o")
    expect(box).to_contain_text("Clause 0 changes")
    page.keyboard.type("2")
    expect(first).to_contain_text("Saved")
    expect(page).not_to_have_url(re.compile("doc="))
    assert read_collected(workspace.collected).grades == {"zepelins moored": {ODD_ID: 2}}
    assert not page.locator("img").count()

    page.keyboard.type("/how long to roast aubergines\n")
    expect(page.get_by_role("note").last).to_contain_text("Nothing good was found")
    page.keyboard.type('"no such phrase"\n')
    expect(page.get_by_role("note")).to_contain_text("Nothing was found")


def test_releases_follow_a_switch_and_a_comparison_marks_what_moved(workspace, serve, visit):
    page = visit(client := serve(workspace), "releases")
    one, two = (page.get_by_role("region", name=f"Release {number}") for number in (1, 2))
    expect(one).to_contain_text("Live")
    expect(one).to_contain_text("untuned search")
    release_equal_models(workspace)
    expect(two).to_contain_text("Live")
    other = visit(client, "search?q=landlord+kept+the+deposit&compare=1")
    expect(other.locator(".columns h2")).to_have_text(["Release 2 (live)", "Release 1"])
    expect(other.locator("article .chip")).to_have_count(0)

    roll_back(workspace)
    expect(two).to_contain_text("Rolled back")
    one.get_by_role("button", name="Full report").click()
    expect(page.frame_locator("iframe").locator("h1")).to_have_text("fewrank report")
    asked = "/api/search?q=landlord kept the deposit&release=untrained"
    add_grade(
        workspace.collected, "landlord kept the deposit", client.get(asked).json()[6]["id"], 2
    )
    refresh(workspace, Params())
    other.reload()
    expect(other.locator(".columns h2").last).to_have_text("Without learned ranking")
    expect(other.get_by_role("article").first).to_contain_text("Up from 7 to 1")


def test_every_view_fits_390_pixels_and_names_its_controls(workspace, serve, visit):
    add_odd_document(workspace)
    for judge, grade in (("A", 0), ("B", 2)):
        add_grade(workspace.collected, "zeppelins", ODD_ID, grade, judge=judge)
    client = serve(workspace)
    for view in ("search?q=zeppelins&compare=1", "queue", "recent", "team", "releases"):
        page = visit(client, view, "A", width=390)
        expect(page.locator("article, .panel").first).to_be_visible()
        for folded in page.locator("details").all():
            folded.evaluate("element => element.open = true")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, view
        controls = r"- (button|link|textbox|searchbox|checkbox|combobox|progressbar)\b(?! \")"
        assert not re.findall(controls, page.locator("body").aria_snapshot()), view
        expect(page.get_by_role("heading", level=1)).to_have_count(1)
