"""Allows for the results that nobody has judged, when two searches are compared.

A team grades what its search shows, so another search's finds are mostly unjudged. Counted as
wrong, they make a better search look worse. Left out, they let a search that shows rubbish look
as good. So each is given the grade that its ranks in both searches lead one to expect.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fewrank.evaluation.metrics import DEPTH, DISCOUNTS
from fewrank.records import Query, Run

# benchmarks/gate.py measures what these give. The expected grade falls with this power of the rank.
_DECAY = 0.7
# The share that the less judged search has in that rank, and how firmly it is held towards none.
_TRUSTS, _DOUBT = np.linspace(0, 1, 11), 3
# Without a limit on the scale, a search that ranks every judged result last would fit as well.
_MOST_RESCALING = 1.2
_ALWAYS_SEEN = 3


def judged_share(run: Run, queries: Sequence[Query]) -> float:
    shown = [key in query.grades for query in queries for key in run[query.id][:10]]
    return sum(shown) / max(1, len(shown))


def expected_grades(runs: Sequence[Run], queries: Sequence[Query]) -> list[dict[str, float]]:
    """Each query's grades, with estimates for the unjudged among either run's first ten.

    The estimates shrink to nothing where the judgments favour neither search, as when they list
    every relevant document and no other.
    """
    grades = [dict[str, float](query.grades) for query in queries]
    (less, other), (more, pooled) = sorted(
        ((_thoroughness(run, queries), run) for run in runs), key=lambda pair: pair[0]
    )
    if more <= max(less, 0.5):
        return grades
    places, ranks = [], []
    for own, query in zip(grades, queries, strict=True):
        both = [{key: n for n, key in enumerate(run[query.id], 1)} for run in (pooled, other)]
        for key in dict.fromkeys([*pooled[query.id][:10], *other[query.id][:10]]):
            places.append((own, key))
            ranks.append([each.get(key, 2 * DEPTH) for each in both])
    given = np.array([own.get(key, np.nan) for own, key in places])
    bias = (2 * more - 1) * (more - less) / (1 - less)
    for (own, key), estimate in zip(places, _estimates(np.log(ranks), given).tolist(), strict=True):
        own.setdefault(key, bias * estimate)
    return grades


def _thoroughness(run: Run, queries: Sequence[Query]) -> float:
    """Of the first results that are not known to be relevant, the share that was graded 0."""
    rejected = unknown = 0.0
    for query in queries:
        for key, discount in zip(run[query.id][:_ALWAYS_SEEN], DISCOUNTS, strict=False):
            rejected += discount * (query.grades.get(key) == 0)
            unknown += discount * (key not in query.grades)
    return rejected / (rejected + unknown) if rejected else 0.0


def _estimates(log_ranks: NDArray[np.float64], grades: NDArray[np.float64]) -> NDArray[np.float64]:
    """A Poisson fit to the `grades` that are not NaN. The first rank is the more judged run's."""
    judged = ~np.isnan(grades)
    top = float(grades[judged].max())
    if not top:
        return np.zeros(len(grades))
    known = grades[judged] / top

    def expected(trust: float) -> NDArray[np.float64]:
        shape: NDArray[np.float64] = np.exp(-_DECAY * log_ranks @ [1 - trust, trust])
        least = np.exp(-_DECAY * log_ranks[judged, 0]).sum() / _MOST_RESCALING
        return shape * float(known.sum() / max(shape[judged].sum(), least))

    fits = [known @ np.log(x := expected(each)[judged]) - x.sum() for each in _TRUSTS]
    weights = np.exp(np.array(fits) - max(fits) - _DOUBT * _TRUSTS)
    return np.minimum(top, top * expected(weights @ _TRUSTS / weights.sum()))


def deciding_results(runs: Sequence[Run], queries: Sequence[Query]) -> list[tuple[str, str]]:
    """Each unjudged result that two runs rank differently, as its query's text and its id.

    Those on which they differ most come first.
    """
    gaps = {}
    for query in queries:
        one, other = (dict(zip(run[query.id], DISCOUNTS, strict=False)) for run in runs)
        for key in one | other:
            if key not in query.grades and (gap := abs(one.get(key, 0) - other.get(key, 0))):
                gaps[query.text, key] = gap
    return sorted(gaps, key=lambda pair: -gaps[pair])
