import shutil
from dataclasses import replace

import pytest
from support import read_csv, release_equal_models, run_stages, serving, set_params, write_csv

import fewrank
from fewrank.errors import ReleaseError
from fewrank.evaluation.reference import Reference
from fewrank.models.network import ModelCard
from fewrank.models.ranker import Ranker
from fewrank.records import Label, Query
from fewrank.search.searcher import Searcher
from fewrank.stages.artifacts import Artifacts
from fewrank.storage import read_records, write_json, write_records


def offer_recipe(workspace, **recipe):
    """Make the candidate a search with no ranker."""
    ranking = workspace.artifacts / "ranker/ranking"
    for file in ranking.iterdir():
        file.unlink()
    write_json(ranking / "recipe.json", {"rerank_depth": 0} | recipe)


def test_a_query_that_the_live_release_trained_on_is_no_test(workspace):
    rows = read_csv(workspace.raw / "queries.csv")
    moved = [row for row in rows if row["split"] == "train"][:5]
    for row in moved:
        row["split"] = "test"
    moved[0]["text"] = " ".join(moved[0]["text"].split()[::-1])
    write_csv(workspace.raw / "queries.csv", rows)
    run_stages(workspace, "ingest", "evaluate")
    message = release_equal_models(workspace)["message"]
    assert "on 18 test queries" in message and "5 test queries were left out" in message


def test_a_label_that_the_live_release_trained_on_is_no_test(workspace):
    artifacts = Artifacts(workspace)
    seen = [replace(x, split="test") for x in read_records(artifacts.training_labels, Label)[:9]]
    new = [replace(x, text=f"On appeal: {x.text}") for x in seen[:4]]
    write_records(artifacts.test_labels, Label, seen + new)
    message = release_equal_models(workspace)["message"]
    assert "on 4 test labels" in message and "9 test labels were left out" in message


def test_a_worse_classifier_is_rejected(workspace):
    artifacts = Artifacts(workspace)
    labels = read_records(artifacts.training_labels, Label)
    tested = [replace(x, text=f"On appeal: {x.text}", split="test") for x in labels[::3]]
    write_records(artifacts.test_labels, Label, tested)
    themes = [label.theme for label in labels]
    wrong = [replace(x, theme=y) for x, y in zip(labels, themes[::-1], strict=True)]
    write_records(artifacts.training_labels, Label, wrong)
    verdict = run_stages(workspace, "classifier", "release")
    assert not verdict["promoted"] and "Theme accuracy changed by -" in verdict["message"]


def test_small_losses_cannot_add_up(workspace, monkeypatch):
    queries = [Query(str(n), f"#{n}", {"right": 1}, "test") for n in range(200)]
    write_records(Artifacts(workspace).test_queries, Query, queries)

    def run(searcher, asked, _):
        """Each step spoils five queries and mends two, for a loss of half a point."""
        step = int(searcher.recipe.rerank_weight)
        spoilt = {*range(5 * step), *range(100 + 2 * step, 120)}
        return {x.id: ["wrong"] * (int(x.id) in spoilt) + ["right"] for x in asked}

    monkeypatch.setattr(Searcher, "run", run)
    set_params(workspace, release={"keep": 2})
    verdicts = [release_equal_models(workspace, mark) for mark in (1.1, 1.2, 1.3, 2.1)]
    assert [verdict["promoted"] for verdict in verdicts] == [True, True, True, False]
    assert "against the best so far, release 1 (" in verdicts[-1]["message"]


def test_the_untuned_search_goes_live_in_place_of_a_worse_first_release(workspace):
    for folder in (workspace.releases, workspace.live_snapshot):
        shutil.rmtree(folder)
    file = workspace.artifacts / "ranker/ranking/ranker.npz"
    ranker = Ranker.load(file)
    file.unlink()
    replace(ranker, weights=-ranker.weights).save(file)
    verdict, artifacts = run_stages(workspace, "release"), Artifacts(workspace)
    assert not verdict["promoted"] and "the untuned search goes live" in verdict["message"]
    live, measured = fewrank.open(workspace.root).current(), Reference.load(artifacts.reference)
    assert live.searcher.encoder.card == ModelCard.load(artifacts.base_encoder)
    assert live.searcher.run(measured.queries, 10) == {
        k: x[:10] for k, x in measured.untuned.items()
    }
    assert live.classify("unpaid overtime") and live.id != verdict["candidate"]


def test_a_classifier_is_lost_only_on_request(workspace):
    (workspace.raw / "labels.csv").unlink()
    run_stages(workspace, "ingest", "themes", "hallucinate", "classifier")
    verdict = run_stages(workspace, "release")
    assert not verdict["promoted"] and "classifier would be lost" in verdict["message"]
    set_params(workspace, release={"keep_classifier": False})
    assert run_stages(workspace, "release")["promoted"]
    with pytest.raises(ReleaseError, match="without labels"):
        fewrank.open(workspace.root).classify("unpaid overtime")


def test_a_rejection_queues_the_results_that_would_settle_it(workspace):
    offer_recipe(workspace, vector_weight=0)
    message = run_stages(workspace, "release")["message"]
    assert "of its own are judged" in message and "now head the judging queue" in message
    tested = {query.text for query in read_records(Artifacts(workspace).test_queries, Query)}
    with serving(workspace) as client:
        first, second, *others = client.get("/api/queue").json()
        assert {card["query"] for card in others} <= tested and "verdict" in first["reason"]
        grade = {"query": first["query"], "document_id": first["id"], "grade": 0}
        client.post("/api/judgments", json=grade).raise_for_status()
        assert client.get("/api/queue").json()[0] == second
