"""Nothing is saved that was not meant, and nothing claims to be saved that was not."""

from types import SimpleNamespace

import httpx
from playwright.sync_api import expect
from support import free_ports, started, wait_for

from fewrank.activity.collected import add_grade, read_collected

SEARCH = "search?q=zeppelin"


def grades(workspace):
    return list(read_collected(workspace.collected).grades.get("zeppelin", {}).values())


def results(page):
    expect(page.get_by_role("article")).to_have_count(10)
    return page.get_by_role("article").all()


def test_typing_the_next_query_saves_and_undoes_nothing(workspace, serve, visit):
    add_grade(workspace.collected, "earlier work", "C-0001", 2, judge="A")
    page, typed = visit(serve(workspace), judge="A"), "section 21 notice, 0 unpaid rent"
    box = page.get_by_role("searchbox")
    box.fill("zeppelin")
    page.keyboard.press("Enter")
    first, *_ = results(page)
    page.keyboard.type(typed)
    expect(box).to_have_value(typed)

    first.get_by_role("button", name="2 Best").click()
    expect(first).to_contain_text("Saved")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("status")).to_contain_text("Undone")
    before = workspace.collected.read_bytes()
    page.keyboard.type(typed)
    expect(box).to_have_value(typed)

    # Even in the middle of grading, the first letter that is no command ends it.
    page.keyboard.press("Alt+g")
    expect(page.get_by_role("button", name="by keyboard")).to_have_attribute("aria-pressed", "true")
    page.keyboard.type(typed)
    expect(page.get_by_role("status")).to_contain_text("has stopped")
    page.get_by_role("link", name="My grades").click()
    expect(page.get_by_role("article")).to_contain_text("earlier work")
    assert workspace.collected.read_bytes() == before


def test_keys_grade_clear_and_undo_in_order_and_undo_outlasts_a_reload(workspace, serve, visit):
    page = visit(serve(workspace), SEARCH)
    first, second, third, *_ = results(page)
    page.get_by_role("button", name="by keyboard").click()
    page.get_by_label("Your name").fill("Zoë 李")
    page.keyboard.press("Enter")
    expect(page.locator("#keys")).to_contain_text("2 Best")
    page.keyboard.type("20u1?")
    expect(third).to_contain_text("Saved")
    assert grades(workspace) == [2, 1]
    page.keyboard.type("kkx")
    expect(page.get_by_role("status")).to_contain_text("Saved: No grade")
    assert grades(workspace) == [2]

    page.reload()
    expect(third.get_by_role("button", pressed=True)).to_have_text("Cannot tell")
    page.get_by_role("button", name="Undo").click()
    title = second.get_attribute("aria-label")
    expect(page.get_by_role("status")).to_contain_text(f"Undone: No grade for “{title}”")
    expect(second.get_by_role("button", pressed=True)).to_have_text("1 Relevant")

    title = first.get_attribute("aria-label")
    page.get_by_role("link", name="My grades").click()
    expect(page.get_by_role("article")).to_have_count(3)
    page.get_by_role("article", name=title).get_by_role("button", name="0 Not").click()
    expect(page.get_by_role("status")).to_contain_text("Saved: 0")
    assert grades(workspace) == [0, 1]
    votes = read_collected(workspace.collected).votes["zeppelin"].values()
    assert {judge for each in votes for judge in each.grades} == {"zoë 李"}


def test_a_theme_is_chosen_and_a_new_one_takes_its_own_step(workspace, serve, visit):
    page = visit(serve(workspace), SEARCH, "A")
    first, second, *_ = results(page)
    for typed in ("tenancy dep", "tenancy depsoits\n"):
        first.get_by_role("button", name="Theme").click()
        page.keyboard.type(typed)
        page.keyboard.press("Tab")
        page.get_by_role("button", name="Close").click()
    first.get_by_role("button", name="Theme").click()
    page.keyboard.type("TENANCY dep\n")
    expect(first.locator(".theme")).to_have_text("Theme: tenancy depositsSaved")
    second.get_by_role("button", name="Theme").click()
    page.keyboard.type("air law")
    page.get_by_role("button", name="Make a new theme").click()
    page.get_by_role("button", name="Create the theme").click()
    expect(second.locator(".theme")).to_have_text("Theme: air lawSaved")
    assert [*read_collected(workspace.collected).themes.values()] == ["tenancy deposits", "air law"]
    assert workspace.collected.read_text().count('"judge": "A"') == 2


def test_a_grade_is_marked_until_it_is_saved_when_the_server_dies_mid_save(workspace, visit):
    [port] = free_ports(1)
    address = f"http://127.0.0.1:{port}"

    def answers():
        return httpx.get(f"{address}/health", trust_env=False).is_success

    with started(workspace, "serve", "--port", port) as server:
        wait_for(answers)
        page = visit(SimpleNamespace(base_url=address), SEARCH, "A")
        first, second, third, *_ = results(page)
        server.suspend()
        first.get_by_role("button", name="2 Best").click()
        expect(first).to_contain_text("Saving…")
    expect(first).to_contain_text("Not saved")
    second.get_by_role("button", name="1 Relevant").click()
    banner = page.get_by_role("region", name="not saved")
    expect(banner).to_contain_text("2 changes are not saved")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("status")).to_contain_text("The undo is not confirmed")

    with started(workspace, "serve", "--port", port):
        wait_for(answers)
        page.reload()
        expect(first).to_contain_text("Not saved")
        assert grades(workspace) == []
        third.get_by_role("button", name="0 Not").click()
        for result in (first, second, third):
            expect(result.locator(".state")).to_have_text("Saved")
        expect(banner).to_be_hidden()
    assert grades(workspace) == [2, 1, 0]


def test_a_save_whose_answer_is_lost_is_neither_doubled_nor_left_behind(workspace, serve, visit):
    page = visit(serve(workspace), SEARCH, "A")
    first, second, *_ = results(page)

    def lose_the_answer_to(result):
        page.route("**/api/judgments", lambda route: (route.fetch(), route.abort()))
        result.get_by_role("button", name="2 Best").click()
        expect(result).to_contain_text("Not saved")
        page.unroute("**/api/judgments")

    lose_the_answer_to(first)
    first.get_by_role("button", name="Retry").click()
    expect(first.locator(".state")).to_have_text("Saved")
    assert len(workspace.collected.read_text().splitlines()) == 1
    lose_the_answer_to(second)
    assert grades(workspace) == [2, 2]
    page.get_by_text("1 change is not saved").click()
    page.get_by_role("button", name="Discard").click()
    expect(page.get_by_role("status")).to_contain_text("Undone")
    assert grades(workspace) == [2]

    second.get_by_role("button", name="1 Relevant").click()
    page.route("**/api/events/*", lambda route: (route.fetch(), route.abort()), times=1)
    page.get_by_role("button", name="Undo").click()
    expect(second).to_contain_text("Not confirmed")
    page.get_by_role("button", name="Undo").click()
    expect(second.get_by_role("button", pressed=True)).to_have_count(0)
    assert grades(workspace) == [2]
