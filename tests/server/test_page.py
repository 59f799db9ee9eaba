import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support import read_csv, release_equal_models, serving, write_csv

from fewrank.activity.collected import read_collected
from fewrank.params import Params
from fewrank.stages.refresh import refresh

HOSTILE = '<img src=x onerror="document.title=1">'


@pytest.fixture
def page():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("There is no `chromium` or `google-chrome` on PATH.")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page()
        expect.set_options(timeout=30_000)
        yield page


def test_a_lawyer_searches_grades_corrects_and_undoes(workspace, page):
    rows = read_csv(workspace.raw / "documents.csv")
    hostile = {"id": "<b>1</b>", "title": HOSTILE, "text": f"Zeppelins {HOSTILE}", "court": HOSTILE}
    write_csv(workspace.raw / "documents.csv", [*rows, hostile])
    release_equal_models(workspace)
    refresh(workspace, Params())
    failures, addresses = [], []
    page.on("pageerror", lambda error: failures.append(error))
    page.on("request", lambda request: addresses.append(request.url))
    with serving(workspace, FEWRANK_TOKEN="a-token-for-the-page") as client:
        page.goto(str(client.base_url))
        page.get_by_label("access token").fill("a-token-for-the-page")
        page.keyboard.press("Enter")
        page.get_by_role("searchbox").fill("zeppelin")
        page.keyboard.press("Enter")
        first, second = (page.locator("#results article").nth(at) for at in (0, 1))
        expect(first.locator("h3")).to_have_text(HOSTILE)
        expect(first.locator("mark")).to_have_text("Zeppelins")
        expect(first).to_be_focused()

        page.keyboard.type("20")
        expect(second.locator("[aria-pressed=true]")).to_have_text("0 Not relevant")
        page.keyboard.type("u")
        expect(second.locator("[aria-pressed=true]")).to_have_count(0)
        page.keyboard.type("kktair law\n")
        expect(page.get_by_role("status")).to_have_text("Theme saved.")
        collected = read_collected(workspace.collected)
        assert collected.grades == {"zeppelin": {"<b>1</b>": 2}}
        assert collected.themes == {"<b>1</b>": "air law"}

        page.get_by_role("button", name="More results").click()
        expect(page.locator("#results article")).to_have_count(20)
        page.get_by_label("court").fill("High Court")
        page.get_by_label("Compare with the previous release").check()
        expect(page.locator("#other article").first).to_contain_text("court: High Court")
        page.get_by_role("link", name="To judge").click()
        expect(page.locator("#waiting article").first).to_be_focused()
        page.get_by_role("link", name="Releases").click()
        page.get_by_role("button", name="Report").first.click()
        expect(page.frame_locator("#report").locator("h1")).to_have_text("fewrank report")
        assert page.title() == "fewrank" and not failures
        assert all(address.startswith(str(client.base_url)) for address in addresses)
