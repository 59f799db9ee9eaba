import re
import sys
from dataclasses import asdict

import pytest
import pytrec_eval
from support import command, fewrank, fewrank_json, read_csv

from fewrank import open as open_workspace
from fewrank.activity.collected import add_grade, add_theme, undo
from fewrank.pipeline.create import create_workspace
from fewrank.storage import read_json


def test_the_command_and_python_give_the_same_results(trained):
    found = fewrank_json(trained, "search", "landlord kept the deposit", "-k", "3")
    assert list(found[0]) == [
        *("id", "score", "text", "theme", "metadata"),
        *("page", "weak", "copies", "passages", "corrections"),
    ]
    assert "deposit" in found[0]["text"]
    live = open_workspace(trained.root)
    assert found == [asdict(each) for each in live.search("landlord kept the deposit", k=3)]


def test_filters_are_exact_and_every_document_has_a_theme(trained):
    theme = read_csv(trained.raw / "labels.csv")[0]["label"]
    filters = ["--filter", "Court=High Court", "--filter", f"theme={theme}"]
    found = fewrank_json(trained, "search", "costs", *filters)
    assert {(each["theme"], each["metadata"]["court"]) for each in found} == {(theme, "High Court")}
    assert fewrank_json(trained, "search", "costs", "--filter", "court=High") == []
    assert all(each.theme for each in open_workspace(trained.root).search("costs", k=1000))


def test_an_explanation_sums_to_the_score(trained):
    found = fewrank_json(
        trained, "search", "deposit kept for wear and tear", "--explain", "-k", "200"
    )
    assert [sum(x["parts"].values()) for x in found] == pytest.approx(
        [x["score"] for x in found], abs=1e-4
    )
    assert "Score: " in fewrank(trained, "search", "deposit", "--explain").stdout


def test_a_trec_run_scores_what_the_report_says(trained, tmp_path):
    queries = trained.raw / "queries.csv"
    fewrank(trained, "search", "--queries", queries, "--trec", tmp_path / "run")
    grades = {row["id"]: {} for row in read_csv(queries) if row["split"] == "test"}
    for row in read_csv(trained.raw / "judgments.csv"):
        grades.get(row["query_id"], {})[row["document_id"]] = int(row["grade"])
    run = pytrec_eval.parse_run((tmp_path / "run").read_text().splitlines())
    scores = pytrec_eval.RelevanceEvaluator(grades, {"ndcg_cut.10"}).evaluate(run).values()
    reported = read_json(trained.reports / "metrics.json")["candidate"]["ndcg_at_10"]
    assert sum(x["ndcg_cut_10"] for x in scores) / len(grades) == pytest.approx(reported, abs=1e-5)


def test_classify_answers_in_input_order(trained, tmp_path):
    texts = {row["id"]: row["text"] for row in read_csv(trained.raw / "documents.csv")}
    labels = [row for row in read_csv(trained.raw / "labels.csv") if len(texts[row["id"]]) < 400][
        :6
    ]
    (tmp_path / "texts.txt").write_text("\n".join(texts[row["id"]] for row in labels))
    found = fewrank_json(trained, "classify", "--file", tmp_path / "texts.txt")
    assert [each["label"] for each in found] == [row["label"] for row in labels]
    assert list(found[0]) == ["label", "probability", "uncertain", "parent_label"]
    assert [each["parent_label"] for each in found] == [row["parent_label"] for row in labels]
    assert fewrank_json(trained, "classify", texts[labels[0]["id"]]) == [
        found[0] | {"probability": pytest.approx(found[0]["probability"], abs=1e-5)}
    ]


def test_check_prints_what_it_read(trained):
    summary = fewrank_json(trained, "check")
    assert (summary["documents"], summary["language"], summary["bad_rows"]) == (240, "en", [])


def test_check_counts_what_was_collected_on_the_page(tmp_path):
    workspace = create_workspace(tmp_path / "search", sample=True)
    query = read_csv(workspace.raw / "queries.csv")[0]
    judgments = read_csv(workspace.raw / "judgments.csv")
    first, second, *_ = (x["document_id"] for x in judgments if x["query_id"] == query["id"])
    add_grade(workspace.collected, query["text"], first, 0)
    for document, grade in ((first, 1), (first, 2), (second, 1)):
        add_grade(workspace.collected, "a new question", document, grade)
    undo(workspace.collected, add_grade(workspace.collected, "a slip", first, 1))
    for document in (first, second):
        add_theme(workspace.collected, document, "Housing")
    printed = fewrank(workspace, "check").stdout
    assert "3 grades, of which 1 replace one from the files, and 2 themes." in printed
    splits = re.search(r"Judged queries: (\d+) train, (\d+) valid, (\d+) test", printed).groups()
    assert sum(map(int, splits)) == len({x["query_id"] for x in judgments}) + 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["search", " "], "The query is empty"),
        (["search", "x" * 10_001], "at most 10,000 characters"),
        (["search", "rent", "-k", "0"], "k is 0"),
        (["search", "rent", "--filter", "judge=x"], "Use one of: court, date, id"),
        (["search", "rent", "--filter", "court"], "FIELD=VALUE"),
        (["search"], "Give either TEXT"),
        (["classify", ""], "is empty"),
        (["-C", "nowhere", "status"], "not a fewrank workspace"),
    ],
    ids=range(8),
)
def test_a_bad_request_gets_a_message(trained, arguments, message):
    failed = fewrank(trained, *arguments, check=False)
    assert failed.returncode and not failed.stdout
    assert message in failed.stderr and "Traceback" not in failed.stderr


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["status"], {"numpy", "dvc"}),
        (["search", "rent"], {"torch", "pandas", "scipy", "dvc", "prefect"}),
    ],
)
def test_quick_commands_import_nothing_heavy(trained, arguments, unwanted):
    code = "from fewrank.cli.main import main; main()"
    log = command(trained.root, sys.executable, "-X", "importtime", "-c", code, *arguments).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported and not imported & unwanted
