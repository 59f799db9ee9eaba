from dataclasses import replace

import pytest
from support import TEXTS, searcher_over

from fewrank.records import Document, Query
from fewrank.search.searcher import Recipe
from fewrank.training.ranker.selection import with_past_judgments

FILLER = " ".join(f"The court heard submission {n} about costs." for n in range(1500))
REJECTED = {f"n{n}": 0 for n in range(300)}
DOCUMENTS = [
    *(Document(f"d{n}", text, {"court": "High"}) for n, text in enumerate(TEXTS)),
    *(Document(f"n{n}", f"Order {n} on costs.", {"court": "Low"}) for n in range(300)),
    Document("long", FILLER + " A zeppelin damaged the greenhouse." * 6),
]


@pytest.fixture(scope="module")
def searcher(encoder, tmp_path_factory):
    return searcher_over(DOCUMENTS, encoder, tmp_path_factory.mktemp("searcher"))


@pytest.mark.parametrize("vector_weight", [0, 0.6, 1])
def test_a_fact_on_the_last_page_is_found(searcher, vector_weight):
    [found] = replace(searcher, recipe=Recipe(vector_weight)).search("zeppelin greenhouse", 1)
    assert found.id == "long" and "zeppelin" in found.text


def test_the_one_mention_of_a_reference_comes_first(encoder, tmp_path):
    orders = [Document(f"n{n}", f"Order {n}.{n + 1}") for n in range(100, 300)]
    cited = Document("cited", " ".join(TEXTS) + " See 8.666/93.")
    searcher = searcher_over([*orders, cited], encoder, tmp_path)
    assert replace(searcher, recipe=Recipe(vector_weight=1)).search("8666/93", 50)[0].id != "cited"
    assert searcher.search("8666/93", 1)[0].id == "cited"


def test_each_document_is_named_once_and_a_larger_k_only_appends(searcher, reranker):
    reranking = replace(searcher, reranker=reranker, recipe=Recipe(rerank_depth=5))
    everything = reranking.search("the court heard a submission about costs", 1000)
    assert sorted(found.id for found in everything) == sorted(each.id for each in DOCUMENTS)
    assert [each.score for each in everything] == sorted(
        (x.score for x in everything), reverse=True
    )
    for k in (3, 150):
        assert reranking.search("the court heard a submission about costs", k) == everything[:k]


def test_the_reranker_orders_the_first_results(searcher, reranker):
    query = "employee sacked for whistleblowing about costs"
    before = searcher.search(query, 20)
    recipe = Recipe(rerank_depth=10, rerank_weight=1)
    after = replace(searcher, reranker=reranker, recipe=recipe).search(query, 20)
    logits = reranker.score(query, [found.text for found in after[:10]]).tolist()
    assert logits == sorted(logits, reverse=True)
    assert [found.id for found in after[:10]] != [found.id for found in before[:10]]
    assert [found.id for found in after[10:]] == [found.id for found in before[10:]]


@pytest.mark.parametrize("query", ["the", "?!", 'court:"High" AND (costs', "[SEP]"])
def test_any_text_is_a_query(searcher, query):
    assert len(searcher.search(query, 3)) == 3


def test_filters_hold_for_remembered_documents_too(searcher):
    past = [Query("q", "who pays the costs", {"d1": 1, "gone": 1}, group="g")]
    recalling = with_past_judgments(searcher, past)
    assert "d1" in recalling.shortlist("order on costs", {}).candidates.ids
    assert "d1" not in recalling.shortlist("order on costs", {"court": ["Low"]}).candidates.ids


def test_a_hidden_query_casts_exactly_no_vote(searcher):
    past = [
        Query("q", "deposit kept by a landlord", {"d0": 2} | REJECTED, group="own"),
        Query("r", "x", {"gone": 1}),
    ]
    recalling = with_past_judgments(searcher, past)
    plain = set(searcher.signals(searcher.shortlist("deposit", {})))
    for hidden, votes in (("own", False), ("another", True)):
        signals = recalling.signals(recalling.shortlist("deposit", {}, {hidden}))
        assert {bool(signals[name].any()) for name in set(signals) - plain} == {votes}
