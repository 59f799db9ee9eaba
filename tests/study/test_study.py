import numpy as np
import pytest
from support import TEXTS, answering, fewrank_json, write_csv

from fewrank.errors import ParamsError
from fewrank.study.embedding import Embedder
from fewrank.study.probes import isoscore, pair_cosines


def test_pooling_ignores_padding_and_vectors_are_computed_once(tiny_model, tmp_path):
    poolings, texts = ["layer:1", "layer:-1", "last:2", "pair:1,2"], ["rent", TEXTS[1] * 3]
    together = Embedder(str(tiny_model), poolings, None, tmp_path / "a")(texts)
    alone = Embedder(str(tiny_model), poolings, None, tmp_path / "b")(texts[:1])
    assert together["layer:-1"][0] == pytest.approx(alone["layer:-1"][0], abs=1e-4)
    mean = (together["layer:1"] + together["layer:-1"]) / 2
    assert together["last:2"] == pytest.approx(mean, abs=1e-5) == together["pair:1,2"]
    again = Embedder(str(tiny_model), poolings, None, tmp_path / "a")
    assert np.array_equal(again(texts)["last:2"], together["last:2"]) and "_model" not in vars(
        again
    )
    with pytest.raises(ParamsError, match="layers 0 to 2"):
        Embedder(str(tiny_model), ["layer:3"], None, tmp_path)(texts)


def test_an_endpoint_embeds_in_order(tmp_path):
    def answer(body):
        rows = [{"index": at, "embedding": [len(text), 1]} for at, text in enumerate(body["input"])]
        return 200, {"data": rows[::-1]}

    with answering(answer) as url:
        [vectors] = Embedder("any", [], url, tmp_path)(TEXTS).values()
    assert vectors[:, 0].tolist() == [*map(len, TEXTS)]


def test_whitening_spreads_vectors_that_crowd_in_one_direction():
    random = np.random.default_rng(0)
    left, right = (random.normal(size=(2, 2000, 8)) * [30, *[1] * 7] + 40).astype(np.float32)
    assert isoscore(left) < 0.01 < 0.98 < isoscore(random.normal(size=(2000, 8)))
    assert pair_cosines(left, right, "none", 5).mean() > 0.9
    assert abs(pair_cosines(left, right, "zca", 5).mean()) < 0.05


def test_the_study_scores_labels_pairs_and_queries(workspace, tiny_model, tmp_path):
    pairs = [
        {"text_a": a, "text_b": b[:30], "score": 5 * (a == b)} for a in TEXTS for b in TEXTS[:3]
    ]
    write_csv(tmp_path / "pairs.csv", pairs)
    rows = fewrank_json(workspace, "study", "--pairs", tmp_path / "pairs.csv", "--folds", 2)
    raw, whitened = rows
    assert (raw["encoder"], raw["whitening"], whitened["whitening"]) == (
        str(tiny_model),
        "none",
        "zca",
    )
    assert min(raw[name] for name in ("accuracy", "correlation", "ndcg_at_10")) > 0.3
    assert whitened["isoscore"] > raw["isoscore"]
    assert (workspace.reports / "study.html").read_text().count("data:image/png") == 4
