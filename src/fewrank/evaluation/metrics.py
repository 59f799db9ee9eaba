"""Ranking metrics, as trec_eval defines them. An unjudged document counts as not relevant."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from fewrank.records import Query, Run

DEPTH = 100
"""How many results of each query are scored."""
DISCOUNTS = [1 / math.log2(rank + 1) for rank in range(1, 11)]

TITLES = {
    "ndcg_at_10": "nDCG@10",
    "success_at_5": "Success@5",
    "precision_at_5": "P@5",
    "mrr": "MRR",
    "recall_at_100": "Recall@100",
    "judged_at_10": "Judged@10",
}


def ndcg(ranking: Sequence[str], grades: Mapping[str, float]) -> float:
    """nDCG@10 with the grade as the gain (Järvelin and Kekäläinen, 2002)."""
    ideal = _dcg(sorted(grades.values(), reverse=True)[:10])
    return _dcg(grades.get(document, 0) for document in ranking[:10]) / ideal if ideal else 0.0


def _dcg(gains: Iterable[float]) -> float:
    return sum(gain * discount for gain, discount in zip(gains, DISCOUNTS, strict=False))


def score_query(ranking: Sequence[str], query: Query, relevant_grade: float) -> dict[str, float]:
    relevant = query.relevant(relevant_grade)
    hits = [document in relevant for document in ranking[:DEPTH]]
    top = ranking[:10]
    return {
        "ndcg_at_10": ndcg(ranking, query.grades),
        "success_at_5": float(any(hits[:5])),
        "precision_at_5": sum(hits[:5]) / 5,
        "mrr": 1 / (hits.index(True) + 1) if any(hits) else 0.0,
        "recall_at_100": sum(hits) / len(relevant) if relevant else 0.0,
        "judged_at_10": sum(document in query.grades for document in top) / max(1, len(top)),
    }


def score_run(
    run: Run, queries: Sequence[Query], relevant_grade: float
) -> dict[str, NDArray[np.float64]]:
    """Each metric's value for each query, in the order of `queries`."""
    scores = [score_query(run.get(query.id, []), query, relevant_grade) for query in queries]
    return {metric: np.array([score[metric] for score in scores]) for metric in TITLES}


def answered(queries: Iterable[Query]) -> list[Query]:
    """Those with a grade above 0. On the others every search scores 0, which hides a difference."""
    return [query for query in queries if query.answers()]


def novel(tested: Sequence[Query], trained: Sequence[Query], relevant_grade: float) -> list[bool]:
    """Which test queries share no relevant document with a training query."""
    known = {document for query in trained for document in query.relevant(relevant_grade)}
    return [known.isdisjoint(query.relevant(relevant_grade)) for query in tested]
