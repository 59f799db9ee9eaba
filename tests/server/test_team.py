"""Several judges over HTTP: their rights, their queues, and what is exported."""

import csv
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import pytrec_eval
from support import fewrank, read_csv, write_csv

from fewrank.activity import collected
from fewrank.activity.collected import add_grade, add_theme, read_collected
from fewrank.errors import DataError
from fewrank.ingest.dataset import read_dataset
from fewrank.jobs.export import export
from fewrank.params import Params
from fewrank.pipeline.create import create_workspace
from fewrank.server.access import Access
from fewrank.stages.refresh import refresh

GRADE = {"query": "zeppelin", "document_id": "C-0001", "grade": 1}


def named(judge):
    return {"X-Fewrank-Judge": judge}


def test_each_token_has_its_rights_and_its_name(workspace, serve):
    access, client = Access(workspace.access), serve(workspace, shared := "s" * 16)
    tokens = access.add("A", True), access.add("B", True), access.add("R", False), shared
    one, two, reader, anyone = ({"Authorization": f"Bearer {token}"} for token in tokens)
    assert not any(token in workspace.access.read_text() for token in tokens)

    def post(headers, **more):
        return client.post("/api/judgments", json=GRADE | more, headers=headers)

    assert "is needed" in post({}).json()["detail"]
    assert "is wrong" in post({"Authorization": "Bearer x"}).json()["detail"]
    event = post(one).json()["event"]
    refused = [
        post(reader),
        post(one, judge="B"),
        post(one | named("B")),
        post(anyone, judge=" a "),
        client.delete(f"/api/events/{event}", headers=two),
        client.delete(f"/api/events/{event}", headers=reader),
        client.post("/api/labels", json={"document_id": "C-0001", "label": "x"}, headers=reader),
        client.post("/api/queries", json={"queries": ["x"]}, headers=reader),
        client.post("/api/next", json={}, headers=reader),
        *(client.get(f"/api/{x}", headers=reader) for x in ("queue", "judges", "disagreements")),
    ]
    assert {each.status_code for each in refused} == {403}
    found = client.get("/api/results?q=zeppelin", headers=reader).json()["results"]
    assert {each["mark"] for each in found} == {None}
    post(anyone, judge="A program", grade=2).raise_for_status()
    votes = read_collected(workspace.collected).votes["zeppelin"]["C-0001"]
    assert votes.grades == {"a": 1, "a program": 2}


def test_a_server_that_has_needed_tokens_never_opens_again(workspace, serve):
    client = serve(workspace)
    assert client.get("/api/releases").is_success
    Access(workspace.access).add("A", True)
    for damage in (lambda: None, lambda: workspace.access.write_text("["), workspace.access.unlink):
        damage()
        assert client.get("/api/releases", headers={"Authorization": "Bearer x"}).is_error


def test_judges_get_different_queries_and_then_a_blind_second_opinion(workspace, serve):
    client = serve(workspace)

    def batch(judge, **more):
        return client.post("/api/next", json=more, headers=named(judge)).json()

    def grade(judge, cards):
        for card in cards:
            given = {"query": card["query"], "document_id": card["id"], "grade": 1}
            client.post("/api/judgments", json=given, headers=named(judge)).raise_for_status()

    with ThreadPoolExecutor(3) as threads:
        first = list(threads.map(batch, "ABC"))
        list(threads.map(grade, "ABC", first))
    assert len({cards[0]["query"] for cards in first}) == 3
    for judge in "BC":
        batch(judge, skipped=[cards[0]["key"] for cards in first])
    again = batch("A")
    assert "second opinion" in again[0]["reason"]
    assert again[0]["query"] in {first[1][0]["query"], first[2][0]["query"]}
    assert all(card["mark"] == {"grade": None} for card in again)
    ahead = batch("A", ahead=True, skipped=[again[0]["key"]])
    assert "second opinion" not in ahead[0]["reason"]
    grade("A", again)
    assert "second opinion" not in batch("A")[0]["reason"]


def test_judges_in_the_files_meet_those_of_the_page_and_search_follows(workspace, serve):
    client = serve(workspace)
    assert client.get("/api/disagreements").json()["count"] == 0
    judged = read_csv(workspace.raw / "queries.csv")[0]["text"]
    shown = client.get("/api/results", params={"q": judged}).json()["results"]
    assert [each["mark"] for each in shown] == [{"grade": None}] * 10
    rows = [GRADE | {"grade": grade, "judge": judge} for judge, grade in (("A", 0), ("B", 2))]
    write_csv(workspace.raw / "judgments.extra.csv", rows)
    refresh(workspace, Params())
    [card] = client.get("/api/disagreements", headers=named("a")).json()["results"]
    assert card["mark"]["others"] == [{"judge": "B", "grade": 2}]

    def told(judge):
        return client.get("/api/reasons?q=zeppelin", headers=named(judge)).json()["C-0001"]

    assert (told("A")["grade"], told("C")["grade"]) == (1, None)
    assert not any("grade" in name for name in told("C")["parts"])
    client.post("/api/judgments", json=GRADE | {"grade": 2, "judge": "a"})
    assert client.get("/api/disagreements").json()["count"] == 0
    refresh(workspace, Params())
    assert told("A")["grade"] == 2


def test_requests_parse_no_line_twice_and_16_at_once_lose_none(workspace, serve, monkeypatch):
    client, parsed, read_events = serve(workspace), [], collected.read_events
    monkeypatch.setattr(
        collected, "read_events", lambda *x: parsed.extend(found := read_events(*x)) or found
    )

    def work(judge):
        for number in range(1, 4):
            given = GRADE | {"document_id": f"C-000{number}", "judge": f"J{judge}"}
            client.post("/api/judgments", json=given).raise_for_status()
        for path in ("results?q=zeppelin", "recent", "judges"):
            client.get(f"/api/{path}", headers=named(f"J{judge}")).raise_for_status()

    with ThreadPoolExecutor(16) as threads:
        list(threads.map(work, range(16)))
    assert not parsed
    votes = read_collected(workspace.collected).votes["zeppelin"]
    assert [len(each.grades) for each in votes.values()] == [16] * 3


def test_an_export_is_inert_in_a_spreadsheet_and_reads_back_the_same(tmp_path):
    workspace = create_workspace(tmp_path / "search", sample=True)
    rows = read_csv(workspace.raw / "documents.csv")
    write_csv(workspace.raw / "documents.csv", [*rows, rows[0] | {"id": "-a b", "text": "Other"}])
    for name in ("queries", "judgments", "labels"):
        (workspace.raw / f"{name}.csv").unlink()
    file, formula = workspace.collected, '=HYPERLINK("x"), é'
    for judge, grade in (("@A", 1), ("B", 2)):
        for query, document in ((formula, "-a b"), ("-tenant", "C-0001")):
            add_grade(file, query, document, grade, judge=judge)
    add_grade(file, "-tenant", "C-0001", 0, judge="C", settles=True)
    add_grade(file, "-tenant", "C-0002", "unsure", judge="C")
    add_theme(file, "C-0001", "+theme", judge="B")
    add_theme(file, "-a b", "other", judge="B")
    before = read_dataset(workspace.raw, Params(), read_collected(file))

    out = tmp_path / "out"
    assert "round them down" in fewrank(workspace, "export", out).stderr
    for table in out.glob("*.csv"):
        assert table.read_bytes().startswith(b"\xef\xbb\xbf")
        cells = [x for row in csv.reader(table.read_text().splitlines()) for x in row]
        assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    qrels = pytrec_eval.parse_qrel((out / "trec/qrels.txt").read_text().splitlines())
    assert list(qrels.values()) == [{"-a%20b": 1}, {"C-0001": 0}]
    with pytest.raises(DataError, match="already holds"):
        export(workspace, Params(), out)

    shutil.copytree(out, workspace.raw, dirs_exist_ok=True)
    for collected_too in (None, read_collected(file)):
        after = read_dataset(workspace.raw, Params(), collected_too)
        assert {x.text: x.grades for x in after.graded} == {x.text: x.grades for x in before.graded}
        assert after.labels == before.labels and not after.bad_rows
