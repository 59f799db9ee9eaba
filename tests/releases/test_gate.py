from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest

from fewrank.evaluation.metrics import ndcg
from fewrank.evaluation.unjudged import deciding_results
from fewrank.params import Release
from fewrank.records import Query
from fewrank.releases.gate.rule import Gain, passes, search_gain
from fewrank.releases.registry import Record, State
from fewrank.releases.switching import prune

TOLERANCE = Release().tolerance


def promoted_share(mean, count, unchanged):
    """Gains of which most are small, some are large, and a share is exactly zero."""
    random = np.random.default_rng(0)
    changed = random.random((1500, count)) >= unchanged
    gains = changed * random.laplace(mean / (1 - unchanged), 0.09, changed.shape)
    return fmean(passes(Gain(list(cases)), TOLERANCE) for cases in gains)


@pytest.mark.parametrize("unchanged", [0, 0.5, 0.8])
@pytest.mark.parametrize(("count", "power"), [(20, 0.5), (40, 0.85), (60, 0.93)])
def test_a_worse_candidate_seldom_passes_and_a_better_one_mostly(count, power, unchanged):
    assert promoted_share(-0.03, count, unchanged) <= 0.05
    assert promoted_share(0.03, count, unchanged) >= power


def test_the_number_of_cases_that_a_rejection_asks_for_would_settle_it():
    gain = Gain([0.2, -0.2, 0, 0, 0.01] * 4)
    needed = gain.cases_needed(TOLERANCE)
    assert not passes(gain, TOLERANCE) and 20 < needed < 100
    assert passes(Gain(gain.cases[:5] * (needed // 5)), TOLERANCE)


def searches(*noises):
    """Sixty fully judged queries, and for each noise a run that sees relevance through it."""
    random, keys = np.random.default_rng(0), np.array([f"d{n}" for n in range(300)])
    worth = random.normal(size=(60, 300))
    queries = [
        Query(str(n), str(n), {str(key): 1 for key in keys[own > 2]}) for n, own in enumerate(worth)
    ]
    seen = (worth + noise * random.normal(size=worth.shape) for noise in noises)
    runs = [{str(n): keys[np.argsort(-x)[:100]].tolist() for n, x in enumerate(y)} for y in seen]
    return queries, *runs


def pooled(queries, run):
    return [replace(x, grades={k: x.grades.get(k, 0) for k in run[x.id][:10]}) for x in queries]


def test_queries_without_an_answer_dilute_no_loss():
    queries, new, old = searches(1.2, 1)
    empty = [Query(f"e{n}", "", {"d0": 0}) for n in range(200)]
    new, old = (run | {query.id: ["d0"] for query in empty} for run in (new, old))
    assert search_gain(new, old, queries + empty) == search_gain(new, old, queries)
    assert not passes(search_gain(new, old, queries + empty), TOLERANCE)


def test_judgments_that_favour_neither_side_are_taken_as_they_are():
    queries, new, old = searches(0.8, 1)
    plain = [ndcg(new[x.id], x.grades) - ndcg(old[x.id], x.grades) for x in queries]
    assert search_gain(new, old, queries).cases == plain


def test_a_better_candidate_is_not_marked_down_for_what_only_it_found():
    queries, new, old = searches(0.8, 1)
    gain = search_gain(new, old, pooled(queries, old))
    assert gain.mean - gain.allowance < 0 < gain.mean
    assert gain.judged[0] < 0.6 and gain.judged[1] == 1
    text, key = deciding_results([new, old], pooled(queries, old))[0]
    assert new[text][0] == key and key not in old[text][:10]


@pytest.mark.parametrize("rubbish", [1, 3, 100])
def test_unjudged_rubbish_earns_no_pass(rubbish):
    queries, old = searches(1)
    new = {key: [f"x{n}" for n in range(rubbish)] + found for key, found in old.items()}
    assert not passes(search_gain(new, old, pooled(queries, old)), TOLERANCE)


def test_pruning_keeps_the_live_and_the_best_release_and_drops_the_rolled_back_first():
    records = [Record(name, "", "", None, {}) for name in "abcdef"]
    state = State("a", records, rolled_back={"e": ""}, best={"nDCG@10": "b"})
    prune(state, keep=4)
    assert [record.id for record in state.releases] == ["a", "b", "d", "f"]
