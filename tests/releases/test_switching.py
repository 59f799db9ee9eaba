import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import fewrank as fewrank_command
from support import fewrank_json, read_csv, release_equal_models, run_stages, set_params, write_csv

import fewrank
from fewrank.errors import ReleaseError
from fewrank.models.network import Network
from fewrank.params import Params
from fewrank.releases.registry import read_state
from fewrank.releases.switching import roll_back
from fewrank.storage import write_json

NEW = {"id": "new", "text": "A zeppelin damaged the greenhouse."}
QUERY = "landlord kept the deposit"


def release_other_models(workspace, tolerance=1.0):
    """Offer the gate a candidate that searches by keywords alone."""
    ranking = workspace.artifacts / "ranker/ranking"
    for file in ranking.iterdir():
        file.unlink()
    write_json(ranking / "recipe.json", {"vector_weight": 0, "rerank_depth": 0})
    set_params(workspace, release={"tolerance": tolerance})
    return run_stages(workspace, "release")


def replace_a_document(workspace):
    """Delete the best answer to QUERY, add NEW, and rebuild the candidate's index."""
    gone = fewrank.open(workspace.root).search(QUERY)[0].id
    rows = read_csv(workspace.raw / "documents.csv")
    write_csv(workspace.raw / "documents.csv", [*(row for row in rows if row["id"] != gone), NEW])
    run_stages(workspace, "ingest", "index")
    return gone


def assert_follows(workspace, gone):
    live = fewrank.open(workspace.root)
    assert "new" in [found.id for found in live.search("zeppelin greenhouse", 3)]
    assert gone not in [found.id for found in live.search(QUERY, 1000)]


def test_a_worse_candidate_is_rejected_and_new_documents_still_reach_search(workspace):
    first = read_state(workspace).live
    gone = replace_a_document(workspace)
    verdict = release_other_models(workspace, tolerance=Params().release.tolerance)
    assert (verdict["promoted"], verdict["live"]) == (False, first)
    assert "nDCG@10" in verdict["message"]
    assert_follows(workspace, gone)


def test_a_rollback_applies_missed_changes_and_is_not_undone_by_the_next_run(
    workspace, monkeypatch
):
    first, second = read_state(workspace).live, release_equal_models(workspace)["live"]
    assert first != second
    gone = replace_a_document(workspace)
    (workspace.cache / "unused.sqlite").touch()
    run_stages(workspace, "release")
    assert not (workspace.cache / "unused.sqlite").exists()
    # Every vector is cached by now, so catching up must encode nothing.
    with monkeypatch.context() as patched:
        patched.setattr(Network, "__call__", None)
        assert roll_back(workspace) == first
    assert_follows(workspace, gone)
    verdict = run_stages(workspace, "release")
    assert (verdict["candidate"], verdict["live"]) == (second, first)
    retrained = release_equal_models(workspace, mark=0.456)
    assert retrained["candidate"] != second and "was rolled back" in retrained["message"]
    status = fewrank_json(workspace, "status")
    assert status["live"] == first
    assert [(x["id"], x["rolled_back"]) for x in status["releases"]] == [
        (first, False),
        (second, True),
    ]
    with pytest.raises(ReleaseError, match="no release before"):
        roll_back(workspace)
    with pytest.raises(ReleaseError, match=rf"no release x. The releases are: 1 \({first}"):
        roll_back(workspace, "x")
    workspace.params.write_text("broken: [")
    left, live = fewrank_command(workspace, "rollback", 2).stdout.splitlines()
    assert left.startswith("Left: release 1 (") and live.endswith(second)
    assert read_state(workspace).live == second


def test_after_a_rollback_other_training_can_be_released(workspace):
    release_equal_models(workspace)
    roll_back(workspace)
    set_params(workspace, seed=1)
    assert release_equal_models(workspace, mark=0.456)["promoted"]


def test_searches_during_switches_are_answered_whole_by_one_release(workspace):
    live, first = fewrank.open(workspace.root), read_state(workspace).live
    answers = [live.search(QUERY)]
    (workspace.raw / "judgments.csv").write_text("query_id,document_id,grade\nQ-01,C-0001,1\n")
    (workspace.raw / "queries.csv").write_text("id,text,split\nQ-01,deposit,test\n")
    run_stages(workspace, "ingest")
    second = release_other_models(workspace)["live"]
    answers.append(live.search(QUERY))
    assert answers[0] != answers[1]
    with ThreadPoolExecutor(4) as threads:
        searches = [threads.submit(live.search, QUERY) for _ in range(200)]
        for release in (first, second, first):
            roll_back(workspace, release)
    assert all(search.result() in answers for search in searches)
    assert live.search(QUERY) == answers[0]


@pytest.mark.parametrize("pattern", ["*/encoder/serving.onnx", "*/index-*/vectors.f32"])
def test_a_damaged_release_is_refused_by_name_and_rebuilt(workspace, pattern):
    expected = fewrank.open(workspace.root).search(QUERY)
    [file] = workspace.releases.glob(pattern)
    size = file.stat().st_size if file.suffix == ".f32" else 9
    file.unlink()
    file.write_bytes(bytes(size))
    with pytest.raises(ReleaseError, match=f"{read_state(workspace).live} is damaged.*{file.name}"):
        fewrank.open(workspace.root).search(QUERY)
    run_stages(workspace, "release")
    assert fewrank.open(workspace.root).search(QUERY) == expected


def test_retraining_on_shuffled_judgments_leaves_search_as_it_was(workspace):
    expected = fewrank.open(workspace.root).search(QUERY)
    tested = {x["id"] for x in read_csv(workspace.raw / "queries.csv") if x["split"] == "test"}
    rows = read_csv(workspace.raw / "judgments.csv")
    training = [row for row in rows if row["query_id"] not in tested]
    ids = random.Random(0).sample([row["document_id"] for row in training], len(training))
    for row, document in zip(training, ids, strict=True):
        row["document_id"] = document
    write_csv(workspace.raw / "judgments.csv", rows)
    verdict = run_stages(
        workspace, "ingest", "retriever", "whiten", "index", "ranker", "evaluate", "release"
    )
    assert verdict["candidate"] != verdict["live"]
    assert fewrank.open(workspace.root).search(QUERY) == expected
