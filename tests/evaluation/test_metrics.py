import math
import random

import pytest
import pytrec_eval
from scipy.stats import ttest_rel

from fewrank.errors import DataError
from fewrank.evaluation.comparison import paired_difference
from fewrank.evaluation.metrics import novel, score_query, score_run
from fewrank.evaluation.trec import run_lines
from fewrank.records import Query, Result

TREC_NAMES = {
    "ndcg_at_10": "ndcg_cut_10",
    "success_at_5": "success_5",
    "precision_at_5": "P_5",
    "mrr": "recip_rank",
    "recall_at_100": "recall_100",
}


def test_scores_worked_out_by_hand():
    query = Query("q", "", {"a": 3, "b": 1, "c": 0, "d": 2})
    assert score_query(["c", "b", "x", "a"], query, relevant_grade=2) == pytest.approx(
        {
            "ndcg_at_10": (1 / math.log2(3) + 3 / math.log2(5)) / (3 + 2 / math.log2(3) + 1 / 2),
            "success_at_5": 1,
            "precision_at_5": 1 / 5,
            "mrr": 1 / 4,
            "recall_at_100": 1 / 2,
            "judged_at_10": 3 / 4,
        }
    )


@pytest.mark.parametrize("relevant_grade", [1, 2])
def test_metrics_agree_with_trec_eval_on_a_written_run_with_ties(relevant_grade):
    chance, ids = random.Random(relevant_grade), [f"d{number}" for number in range(120)]
    queries = [
        Query(f"q{n}", "", {key: chance.randrange(4) for key in chance.sample(ids, 1 + n % 40)})
        for n in range(200)
    ]
    run = {query.id: chance.sample(ids, chance.randint(1, 100)) for query in queries}
    lines = [
        line
        for query, ranking in run.items()
        for line in run_lines(
            query, [Result(d, -(r // 3), "", None, {}) for r, d in enumerate(ranking)]
        )
    ]
    theirs = pytrec_eval.RelevanceEvaluator(
        {query.id: query.grades for query in queries},
        {"ndcg_cut.10", "success.5", "P.5", "recip_rank", "recall.100"},
        relevance_level=relevant_grade,
    ).evaluate(pytrec_eval.parse_run(lines))
    ours = score_run(run, queries, relevant_grade)
    for metric, name in TREC_NAMES.items():
        assert ours[metric] == pytest.approx([theirs[query.id][name] for query in queries])


def test_an_id_with_a_space_cannot_corrupt_a_run():
    with pytest.raises(DataError, match="'two words'"):
        list(run_lines("q", [Result("two words", 1.0, "", None, {})]))


def test_a_query_is_novel_if_it_shares_no_relevant_document():
    trained = [Query("t", "", {"a": 2, "b": 1})]
    tested = [Query("1", "", {"a": 2}), Query("2", "", {"b": 2, "a": 0})]
    assert novel(tested, trained, relevant_grade=2) == [False, True]


def test_the_paired_interval_is_students():
    new, old = [0.9, 0.5, 0.7, 0.4, 0.8], [0.6, 0.5, 0.8, 0.1, 0.7]
    found = paired_difference(new, old)
    assert (found.low, found.high) == pytest.approx(ttest_rel(new, old).confidence_interval())
    assert paired_difference([1.0], [0.0]).low == -1
