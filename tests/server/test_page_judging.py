"""The queue, and several people on one server."""

import shutil

from playwright.sync_api import expect
from support import fewrank, set_params

from fewrank.activity.collected import add_theme, read_collected
from fewrank.models.classifier import Classifier


def test_two_judges_grade_blind_at_once_and_a_third_settles(workspace, serve, visit):
    client = serve(workspace)
    pages = [visit(client, "search?q=zeppelin", name) for name in "AB"]
    one, two = (page.get_by_role("article").first for page in pages)
    one.get_by_role("button", name="2 Best").click()
    expect(one).to_contain_text("Saved")
    with pages[1].expect_response("**/api/results*") as answer:
        pages[1].reload()
    assert answer.value.json()["results"][0]["mark"] == {"grade": None}
    two.get_by_role("button", name="0 Not").click()
    expect(two).to_contain_text("A: 2 BestWith yours, it counts as 1 Relevant.")
    for page in pages:
        page.keyboard.press("Alt+g")
        page.keyboard.type("j")
    for _ in range(9):
        for page in pages:
            page.keyboard.type("1")
    for page in pages:
        expect(page.locator("article .saved")).to_have_count(10)
    votes = read_collected(workspace.collected).votes["zeppelin"].values()
    assert [each.grades for each in votes] == [{"a": 2, "b": 0}, *[{"a": 1, "b": 1}] * 9]

    third = visit(client, "team", "C")
    row = third.get_by_role("row").filter(has=third.get_by_role("rowheader", name="A", exact=True))
    expect(row.get_by_role("cell")).to_contain_text(["10", "10", "90%", "90%", "0.2 higher"])
    disputed = third.get_by_role("article")
    expect(disputed).to_contain_text("Give your own grade")
    expect(disputed).not_to_contain_text("A: 2")
    disputed.get_by_role("button", name="1 Relevant").click()
    disputed.get_by_role("group", name="Settle at").get_by_role("button", name="2 Best").click()
    expect(disputed).to_contain_text("Settled at 2 Best by C")
    assert next(iter(read_collected(workspace.collected).grades["zeppelin"].values())) == 2
    third.reload()
    expect(third.get_by_text("There are none to settle")).to_be_visible()


def test_a_new_team_starts_from_nothing_and_judges_one_query_at_a_time(workspace, serve, visit):
    for name in ("queries", "judgments"):
        (workspace.raw / f"{name}.csv").unlink()
    shutil.rmtree(workspace.artifacts)
    page = visit(serve(workspace), "queue", "A")
    page.get_by_label("Paste the questions").fill(
        "unpaid overtime\n\nUnpaid overtime?\n<b>damp</b>"
    )
    suggested = page.get_by_role("group", name="Suggested queries").get_by_role("button").last
    last = suggested.inner_text()
    suggested.click()
    page.get_by_role("button", name="Add these queries").click()
    expect(page.get_by_role("status")).to_contain_text("3 queries were added")

    query, waiting = page.get_by_role("heading", level=1), page.get_by_role("article")
    expect(query).to_have_text("unpaid overtime")
    expect(waiting).to_have_count(10)
    waiting.first.get_by_role("button", name="2 Best").dblclick()
    expect(waiting).to_have_count(9)
    page.keyboard.press("Alt+g")
    page.keyboard.type("?s101010")
    title = waiting.get_attribute("aria-label")
    page.keyboard.type("2")
    expect(query).to_have_text("<b>damp</b>")
    expect(page.get_by_text("9 of 40 today")).to_be_visible()

    page.keyboard.type("u")
    expect(query).to_have_text("unpaid overtime")
    expect(waiting).to_have_attribute("aria-label", title)
    page.keyboard.type("0")
    expect(query).to_have_text("<b>damp</b>")
    expect(page.get_by_role("status")).to_contain_text("Saved: 0")
    page.keyboard.type("n")
    expect(query).to_have_text(last)
    page.reload()
    expect(query).to_have_text(last)
    expect(page.get_by_text("8 grades on 1 query")).to_be_visible()
    [grades] = read_collected(workspace.collected).grades.values()
    assert list(grades.values()) == [2, 1, 0, 1, 0, 1, 0, 0]


def test_a_token_gives_the_name_the_rights_and_the_teams_own_scale(workspace, serve, visit):
    scale = [{"grade": 0, "name": "No"}, {"grade": 50, "name": "Cite", "guidance": "Use it."}]
    set_params(workspace, grading={"scale": scale})
    judge, reader = (
        fewrank(workspace, "access", "add", *arguments).stdout.strip()
        for arguments in (["A"], ["B", "--search-only"])
    )
    page = visit(serve(workspace), "search?q=zeppelin", judge="Somebody else")

    def sign_in(token):
        page.get_by_label("Access token").fill(token)
        page.keyboard.press("Enter")

    expect(page.get_by_text("needs an access token")).to_be_visible()
    sign_in("not the tøken ✓")
    expect(page.get_by_role("alert")).to_contain_text("That token is wrong")
    sign_in(reader)
    expect(page.get_by_role("article")).to_have_count(10)
    expect(page.get_by_role("navigation", name="Views").get_by_role("link")).to_have_count(2)
    expect(page.get_by_role("group", name="Your grade")).to_have_count(0)
    page.get_by_role("button", name="B", exact=True).click()
    page.get_by_role("button", name="Sign out").click()

    sign_in(judge)
    expect(page.get_by_role("button", name="50 Cite").first).to_have_attribute("title", "Use it.")
    page.keyboard.press("Alt+g")
    page.keyboard.type("1")
    expect(page.get_by_role("status")).to_contain_text("Saved: 50 Cite")
    [votes] = read_collected(workspace.collected).votes["zeppelin"].values()
    assert votes.grades == {"a": 50}
    fewrank(workspace, "access", "remove", "a")
    page.keyboard.type("0")
    expect(page.get_by_role("alert")).to_contain_text("withdrawn")
    expect(page.get_by_text("1 change is not saved")).to_be_visible()


def test_wanted_themes_are_confirmed_or_changed_by_keyboard(workspace, serve, visit, monkeypatch):
    wanted = ["C-0003", "deleted", "C-0001", "C-0002", "C-0004"]
    monkeypatch.setattr(Classifier, "wanted", wanted)
    add_theme(workspace.collected, "C-0001", "planning")
    page = visit(client := serve(workspace), "queue?themes", "A")
    expect(page.get_by_role("article")).to_contain_text(["C-0003", "C-0002", "C-0004"])
    page.keyboard.press("Alt+g")
    page.keyboard.type("ytdisrep\n")
    expect(page.get_by_role("status")).to_contain_text("Saved: the theme disrepair")
    expect(page.locator("article.current")).to_contain_text("C-0004")
    shown = client.get("/api/documents/C-0003").json()["theme"]
    themes = read_collected(workspace.collected).themes
    assert themes == {"C-0001": "planning", "C-0003": shown, "C-0002": "disrepair"}
