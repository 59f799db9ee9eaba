import lightgbm
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some
from support import SEEDED, TEXTS

from fewrank.models.ranker import Ranker
from fewrank.records import Passage, Query
from fewrank.search.signals import EVIDENCE
from fewrank.training.lessons import Lesson, closest_groups, ndcg_of, scored
from fewrank.training.ranker import fit_ranker, out_of_fold_rankers
from fewrank.training.ranking import Learned, choose_reranking


def lessons_where(relevant):
    """Sixty queries of random signals, in which `relevant` picks the relevant candidate."""
    random, lessons = np.random.default_rng(0), []
    for number in range(60):
        names = ("fused", "coverage", "length")
        signals = dict(zip(names, random.random((3, 30), np.float32), strict=True))
        query = Query(str(number), "", {str(relevant(signals, random)): 1}, group=str(number))
        lessons.append(Lesson(query, [str(n) for n in range(30)], [], signals))
    return lessons


def quality(lessons, trees):
    return ndcg_of(lessons, scored(lessons, out_of_fold_rankers(lessons, trees, seed=0))).mean()


def test_the_ranker_finds_the_signal_that_matters():
    assert quality(lessons_where(lambda signals, _: signals["coverage"].argmax()), trees=0) > 0.9


def test_trees_find_what_a_line_cannot():
    lessons = lessons_where(lambda signals, _: abs(signals["length"] - 0.5).argmin())
    assert quality(lessons, trees=60) > quality(lessons, trees=0) + 0.3


def test_out_of_fold_scores_cannot_learn_noise():
    lessons = lessons_where(lambda _, random: random.integers(30))
    ranker = fit_ranker(lessons, trees=200, seed=0)
    fitted = ndcg_of(lessons, scored(lessons, [ranker] * len(lessons))).mean()
    assert quality(lessons, trees=200) < 0.25 < fitted


@settings(SEEDED, max_examples=12)
@given(some.integers(0, 2**32 - 1), some.sampled_from([0, 30]))
def test_evidence_in_a_documents_favour_never_lowers_it(seed, trees):
    """Even where the judgments say the opposite, as a few or careless ones can."""
    random, names = np.random.default_rng(seed), [x for own in EVIDENCE.values() for x in own]
    misleading, lessons = random.normal(size=len(names)), []
    for number in range(25):
        table = random.random((len(names), 20), np.float32)
        query = Query(str(number), "", {str((misleading @ table).argmax()): 1})
        signals = dict(zip(names, table, strict=True))
        lessons.append(Lesson(query, [str(n) for n in range(20)], [], signals))
    ranker = fit_ranker(lessons, trees, seed=0)
    for name in set(names) - {"length"}:
        for_it = np.linspace(0, 1, 20, dtype=np.float32) * (-1 if name == "votes_against" else 1)
        alike = {key: values[:1].repeat(20) for key, values in signals.items()}
        scores = ranker.contributions(alike | {name: for_it - for_it.min()}).sum(axis=1)
        assert np.diff(scores).min() > -1e-5, name


def test_a_harder_lesson_hides_the_two_queries_with_the_most_answers_in_common():
    answers = {"own": "abc", "wide": "abcdefghij", "near": "ab", "half": "cx", "none": "z"}
    past = [Query(name, "", dict.fromkeys(keys, 1), group=name) for name, keys in answers.items()]
    assert closest_groups(past[::4], past, 1) == {"own": {"near", "wide"}, "none": set()}


def test_a_saved_ranker_scores_as_lightgbm_does(tmp_path, monkeypatch):
    boosters, train = [], lightgbm.train
    monkeypatch.setattr(lightgbm, "train", lambda *a: boosters.append(train(*a)) or boosters[0])
    lessons = lessons_where(lambda signals, _: abs(signals["length"] - 0.5).argmin())
    fit_ranker(lessons, trees=40, seed=0).save(tmp_path / "ranker.npz")
    ranker, table = Ranker.load(tmp_path / "ranker.npz"), np.c_[*lessons[0].signals.values()]
    expected = boosters[0].predict(table) + table @ ranker.weights
    found = ranker.contributions(lessons[0].signals).sum(axis=1)
    assert found == pytest.approx(expected - expected.mean(), abs=1e-4)


@pytest.mark.parametrize(("first_stage_is_right", "depth"), [(True, 0), (False, 6)])
def test_the_reranker_is_used_only_where_it_gains(reranker, first_stage_is_right, depth):
    ids, passages = [str(n) for n in range(6)], [Passage(text) for text in TEXTS]
    lessons = [Lesson(Query(k, TEXTS[int(k)][:30], {k: 1}), ids, passages, {}) for k in ids]
    scores = list(np.eye(6, dtype=np.float32) * (1 if first_stage_is_right else -1))
    recipe, step = choose_reranking(
        Learned(None, False, lessons, scores, []), reranker, max_depth=6
    )
    assert (recipe.rerank_depth, step.kept) == (depth, depth > 0)
