from dataclasses import astuple, replace
from statistics import fmean

import numpy as np
import pytest
from scipy.stats import t as student

from fewrank.evaluation.metrics import ndcg
from fewrank.evaluation.unjudged import deciding_results
from fewrank.params import Release
from fewrank.records import Query
from fewrank.releases.gate.rule import Gain, is_worse, loses_too_much, passes, search_gain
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
    assert needed % 5 == 0 and not passes(Gain(gain.cases[:5] * (needed // 5 - 2)), TOLERANCE)
    assert Gain([0.5] * 12).cases_needed(TOLERANCE) == 15
    assert Gain([-0.5, 0.1]).cases_needed(TOLERANCE) is None


def test_the_interval_worked_out_by_hand():
    found = Gain([0.1, 0.2, 0.6], allowance=0.06).interval()
    # The cases' variance, a loss of 0.3 in one unseen case, and a third of the allowance.
    margin = student.ppf(0.96, df=2) * (0.07 / 3 + 0.1**2 + 0.02**2) ** 0.5
    assert astuple(found) == pytest.approx((0.3, 0.3 - margin, 0.3 + margin))


def test_one_case_rules_nothing_out():
    assert astuple(Gain([0.9]).interval()) == (0.9, -1, 1)
    assert Gain([0.9, 0.9]).interval().low > -1


@pytest.mark.parametrize(
    ("cases", "too_much", "worse"),
    [
        ([0.491, -0.509] * 5, False, False),
        ([0.489, -0.511] * 5, True, False),
        ([0.469, -0.531] * 5, True, True),
        ([-0.005] * 500, False, True),
    ],
)
def test_a_loss_counts_if_it_is_large_or_certain(cases, too_much, worse):
    assert (loses_too_much(Gain(cases), 0.03), is_worse(Gain(cases), 0.03)) == (too_much, worse)


@pytest.mark.parametrize(("rank", "same"), [(10, False), (11, True)])
def test_the_same_first_ten_results_pass_on_a_single_query(rank, same):
    old = list("abcdefghijkl")
    new = [*old[: rank - 1], "x", *old[rank:]]
    assert passes(search_gain({"q": new}, {"q": old}, [Query("q", "", {"a": 1})]), 0.03) == same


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
