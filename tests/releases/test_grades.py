import random
import string
from statistics import fmean

import pytest
from support import fewrank as fewrank_command
from support import read_csv, release_equal_models, run_stages, serving, write_csv

import fewrank
from fewrank.activity.collected import add_grade, undo
from fewrank.evaluation.metrics import ndcg
from fewrank.params import Params
from fewrank.records import GradedQuery
from fewrank.releases.switching import roll_back
from fewrank.stages.refresh import refresh
from fewrank.storage import read_json, read_records

QUERY = "landlord kept the deposit for ordinary wear and tear"
BEST, REJECTED = {"C-0080", "C-0086", "C-0182"}, {"C-0203", "C-0236"}
OTHER_TEXT = "The lighthouse keeper was paid in herring."


def ids(workspace, text=QUERY, k=10, filters=None):
    return [found.id for found in fewrank.open(workspace.root).search(text, k, filters)]


def rewrite(workspace, **texts):
    """Give documents other texts, or with None delete them, and refresh."""
    rows = read_csv(workspace.raw / "documents.csv")
    rows = [row | {"text": texts.get(row["id"], row["text"])} for row in rows]
    write_csv(workspace.raw / "documents.csv", [row for row in rows if row["text"]])
    refresh(workspace, Params())


def with_typo(words, draw):
    word = max(words, key=len)
    at = draw.randrange(1, len(word) - 1)
    return [x[:at] + x[at + 1 :] if x == word else x for x in words]


@pytest.mark.parametrize(
    ("reword", "at_least"),
    [
        (lambda words, _: words, 0.999),
        (lambda words, draw: draw.sample(words, len(words)), 0.85),
        (lambda words, _: words[:-1], 0.85),
        (lambda words, _: [*words, "claim"], 0.85),
        (with_typo, 0.85),
    ],
    ids=["again", "another order", "a word less", "a word more", "a typo"],
)
def test_every_judged_query_finds_its_graded_answers(trained, reword, at_least):
    live, draw = fewrank.open(trained.root), random.Random(0)
    queries = read_records(trained.artifacts / "data/grades.jsonl", GradedQuery)
    found = (live.search(" ".join(reword(query.text.split(), draw))) for query in queries)
    scores = [ndcg([x.id for x in own], q.grades) for own, q in zip(found, queries, strict=True)]
    assert len(scores) == 60 and fmean(scores) >= at_least


def test_the_best_come_first_and_the_rejected_last_and_filters_hold(trained):
    explained = fewrank.open(trained.root).explain(QUERY, 1000)
    order, scores = [x.result.id for x in explained], [x.result.score for x in explained]
    assert (set(order[:3]), set(order[-2:]), len(order)) == (BEST, REJECTED, 240)
    assert scores == sorted(scores, reverse=True) and order[:7] == ids(trained, k=7)
    assert [sum(x.parts.values()) for x in explained] == pytest.approx(scores, abs=1e-3)
    assert ids(trained, filters={"id": ["C-0203", "C-0001"]}) == ["C-0001", "C-0203"]
    shown = fewrank_command(trained, "search", QUERY, "--explain", "-k", 1).stdout
    assert f"Placed by the team's grade of 2 for: {QUERY}" in shown


def test_no_measurement_sees_the_grades_or_votes_of_its_own_query(workspace, tmp_path):
    def trec_run():
        files = "--queries", workspace.raw / "queries.csv", "--trec", tmp_path / "run"
        fewrank_command(workspace, "search", *files, "-k", 10)
        return (tmp_path / "run").read_text()

    before = trec_run()
    add_grade(workspace.collected, QUERY, "C-0001", 3)
    refresh(workspace, Params())
    assert ids(workspace)[0] == "C-0001" and trec_run() == before
    searcher = fewrank.open(workspace.root).current().searcher
    for text in (QUERY, QUERY.replace("ordinary", "normal")):
        assert all(QUERY not in each.past_queries for each in searcher.explain(text, 10))


def test_a_grade_counts_from_the_next_refresh_through_a_promotion_and_a_rollback(workspace):
    first = {text: ids(workspace, text)[0] for text in ("C++ courses", "C# courses")}
    event = add_grade(workspace.collected, "C++ courses", "C-0007", 1)
    add_grade(workspace.collected, "C++ courses", first["C++ courses"], 0)
    assert refresh(workspace, Params()) and not refresh(workspace, Params())
    for switch in (lambda _: None, release_equal_models, roll_back):
        switch(workspace)
        found = ids(workspace, "C++ courses")
        assert found[0] == "C-0007" and first["C++ courses"] not in found
        assert ids(workspace, "C# courses")[0] == first["C# courses"]
    undo(workspace.collected, event)
    refresh(workspace, Params())
    assert ids(workspace, "C++ courses")[0] != "C-0007"


def test_a_grade_lapses_with_its_text_and_survives_a_small_edit(workspace):
    def is_lifted(document):
        found = {x.result.id: x for x in fewrank.open(workspace.root).explain(QUERY, 1000)}
        return found[document].grade or found[document].past_queries

    texts = {row["id"]: row["text"] for row in read_csv(workspace.raw / "documents.csv")}
    amended = texts["C-0086"].replace(" the ", " teh ", 1) + " Costs were reserved."
    rewrite(workspace, **{"C-0080": OTHER_TEXT, "C-0086": amended, "C-0182": None})
    assert ids(workspace)[0] == "C-0086" and not is_lifted("C-0080")
    assert "C-0182" not in ids(workspace, k=1000)
    run_stages(workspace, "ingest", "index", "release")
    assert not is_lifted("C-0080")
    rewrite(workspace, **{"C-0080": texts["C-0080"]})
    assert set(ids(workspace, k=2)) == {"C-0080", "C-0086"}


def test_a_grade_from_the_page_is_for_the_text_that_was_shown(workspace):
    def grade(document):
        judgment = {"query": "harbour dues", "document_id": document, "grade": 2}
        client.post("/api/judgments", json=judgment).raise_for_status()

    with serving(workspace) as client:
        grade("C-0080")
        rewrite(workspace, **{"C-0080": "A tenant kept bees."})
        assert "C-0080" not in ids(workspace, "harbour dues")
        grade("C-0080")
    refresh(workspace, Params())
    assert ids(workspace, "harbour dues")[0] == "C-0080"


def test_the_report_shows_the_three_kinds_of_query(trained):
    figures = read_json(trained.reports / "metrics.json")["candidate"]
    assert figures["judged_ndcg_at_10"] == 1 > figures["related_ndcg_at_10"]
    assert figures["novel_ndcg_at_10"] < 1


TEMPLATE = "please find me every decision of the higher courts that deals in any way with {}"


@pytest.mark.parametrize(
    ("text", "grade"),
    [(TEMPLATE, lambda _: 1), ("{}", lambda number: int(number == 0))],
    ids=["one template", "nearly all rejections"],
)
def test_any_shape_of_judgments_gives_a_release(workspace, text, grade):
    words = ["".join(random.Random(n).sample(string.ascii_lowercase, 6)) for n in range(14)]
    queries = [{"id": x, "text": text.format(x), "split": "train"} for x in words]
    write_csv(workspace.raw / "queries.csv", queries)
    write_csv(
        workspace.raw / "judgments.csv",
        [
            {"query_id": x, "document_id": f"C-{n + 1:04}", "grade": grade(n)}
            for n, x in enumerate(words)
        ],
    )
    (workspace.releases / "state.json").unlink()
    (workspace.live_snapshot / "state.json").unlink()
    stages = "ingest", "retriever", "whiten", "index", "ranker", "evaluate", "release"
    assert run_stages(workspace, *stages)["promoted"]
    assert ids(workspace, queries[0]["text"])[0] == "C-0001"
