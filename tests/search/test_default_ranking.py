"""The search that documents alone give, with the default English encoder."""

from dataclasses import replace

import numpy as np
import pytest
from isolated import DEFAULT_ENCODER
from support import COOKING, ROOT, TEXTS, read_csv, searcher_over

from fewrank.evaluation.metrics import ndcg
from fewrank.models.defaults import ENGLISH_RERANKER, MULTILINGUAL_RERANKER
from fewrank.models.transformer import Encoder
from fewrank.records import Document, Query
from fewrank.search.default_ranking import DEFAULT_RANKER, default_recipe
from fewrank.search.memory import PastQueries
from fewrank.search.signals import SIGNALS
from fewrank.storage import read_json, write_json
from fewrank.training.export.saving import export
from fewrank.training.ranker.selection import with_past_judgments
from fewrank.training.trainable import load_encoder

RAW = ROOT / "data" / "raw"
CITED = Document("cited", f"{TEXTS[2]} {TEXTS[3]} See 8.666/93 and the letter from Okonkwo.")
VOTES = [name for name, signal in SIGNALS.items() if signal.heading == "past judgments"]


@pytest.fixture(scope="module")
def default_encoder(tmp_path_factory):
    model, folder = load_encoder(DEFAULT_ENCODER), tmp_path_factory.mktemp("default")
    export(model, folder, model.tokenizer.singles(TEXTS, "document"), quantize=True)
    return Encoder(folder, folder / "cache")


@pytest.fixture(scope="module")
def documents():
    rows = read_csv(RAW / "documents.csv")
    return [Document(row["id"], row["text"], {"title": row["title"]}) for row in rows]


@pytest.fixture(scope="module")
def queries():
    grades = {}
    for row in read_csv(RAW / "judgments.csv"):
        grades.setdefault(row["query_id"], {})[row["document_id"]] = float(row["grade"])
    rows = (row for row in read_csv(RAW / "queries.csv") if row["split"] == "train")
    return [Query(row["id"], row["text"], grades[row["id"]], group=row["id"]) for row in rows]


@pytest.fixture(scope="module")
def searcher(default_encoder, documents, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    return searcher_over([*documents, CITED], default_encoder, folder, ranker=DEFAULT_RANKER)


def test_it_ranks_the_sample_better_than_plain_fusion(searcher, queries):
    runs = (each.run(queries, 10) for each in (searcher, replace(searcher, ranker=None)))
    default, plain = (np.mean([ndcg(run[x.id], x.grades) for x in queries]) for run in runs)
    assert default > plain


@pytest.mark.parametrize("query", ["8666/93", "Okonkwo", "letter from Okonkwo", "law 8.666/93"])
def test_feedback_does_not_bury_the_one_mention_of_a_name_or_number(searcher, query):
    assert searcher.search(query, 1)[0].id == "cited"


def test_a_document_comes_first_for_its_own_title(searcher, documents):
    firsts = [searcher.search(x.metadata["title"], 1)[0].id == x.id for x in documents]
    assert np.mean(firsts) > 0.95


@pytest.mark.parametrize("texts", [TEXTS[:1], TEXTS[:2], [TEXTS[0]] * 3, ["the", "?!", TEXTS[0]]])
def test_a_tiny_or_uniform_corpus_gets_modest_scores(default_encoder, texts, tmp_path):
    corpus = [Document(str(number), text) for number, text in enumerate(texts)]
    tiny = searcher_over(corpus, default_encoder, tmp_path, ranker=DEFAULT_RANKER)
    found = tiny.search("my landlord kept the deposit", 5)
    assert found[0].text == TEXTS[0] and len(found) == len(texts)
    assert all(abs(each.score) < 5 for each in found)
    assert len({round(x.score, 3) for x in found if x.text == TEXTS[0]}) == 1


def test_no_vote_reaches_a_query_that_is_close_to_no_past_one(searcher, queries):
    """This encoder puts even unrelated queries at a cosine of about 0.7."""
    recalling = with_past_judgments(searcher, queries)

    def votes(text):
        signals = recalling.signals(recalling.shortlist(text, {}))
        return max(np.abs(signals[name]).max() for name in VOTES)

    assert votes("may the landlord keep my deposit for cleaning") > 0.5
    assert np.mean([votes(text) == 0 for text in COOKING]) > 0.8


def test_past_queries_saved_without_a_scale_vote_as_they_did(tmp_path):
    past = PastQueries.of([Query(x, x, {"d": 1}) for x in "ab"], np.array([[1, 0], [0.6, 0.8]]))
    past.save(tmp_path)
    assert PastQueries.load(tmp_path).unrelated == pytest.approx(0.6)
    saved = read_json(tmp_path / "past.json")
    write_json(
        tmp_path / "past.json", {key: saved[key] for key in ("texts", "groups", "documents")}
    )
    assert (PastQueries.load(tmp_path).unrelated, PastQueries.load(tmp_path).close) == (0, 0)


@pytest.mark.parametrize(
    ("setting", "multilingual", "depth"),
    [
        ("auto", False, 0),
        ("auto", True, 40),
        (ENGLISH_RERANKER, False, 30),
        (MULTILINGUAL_RERANKER, False, 40),
        ("the user's own", True, 30),
    ],
)
def test_which_rerankers_are_used_without_judgments(setting, multilingual, depth):
    assert default_recipe(setting, multilingual).rerank_depth == depth
