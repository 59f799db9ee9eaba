"""The rule by which a measured gain is good enough. benchmarks/gate.py gives its error rates."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from fewrank.evaluation.comparison import Difference
from fewrank.evaluation.metrics import answered, ndcg
from fewrank.evaluation.unjudged import expected_grades, judged_share
from fewrank.records import Query, Run

SEARCH, THEMES = "nDCG@10", "Theme accuracy"
METRICS = {SEARCH: "ndcg_at_10", THEMES: "theme_accuracy"}
"""The key of each measure among a release's metrics."""
# One-sided. It is above 95% because gains are skewed: a few queries lose much.
_CONFIDENCE = 0.96
# A loss can sit in cases that a small test happens to lack, so one of this size is always feared.
_UNSEEN_LOSS = 0.3
# How far off the allowance for unjudged results may be, as a share of it.
_ALLOWANCE_ERROR = 1 / 3
_MOST_CASES = 5000


@dataclass(frozen=True)
class Gain:
    """The candidate's gain over a rival on each test case. `allowance` is the part of their mean
    that comes from estimating unjudged results, and `judged` each side's share that was not."""

    cases: list[float]
    allowance: float = 0.0
    judged: tuple[float, float] | None = None
    same_answers: bool = False

    @property
    def mean(self) -> float:
        return fmean(self.cases)

    def interval(self) -> Difference:
        margin = self._margin(len(self.cases), self.allowance)
        return Difference(self.mean, max(-1, self.mean - margin), min(1, self.mean + margin))

    def cases_needed(self, tolerance: float) -> int | None:
        """How many judged cases like these would rule out a loss of `tolerance`."""
        counts = (n for n in range(max(5, len(self.cases)), _MOST_CASES) if n % 5 == 0)
        return next((n for n in counts if self.mean - self._margin(n, 0) > -tolerance), None)

    def _margin(self, count: int, allowance: float) -> float:
        from scipy.special import stdtrit

        if self.same_answers or count < 2:
            return 0 if self.same_answers else 2
        spread = np.var(self.cases, ddof=1) if len(self.cases) > 1 else _UNSEEN_LOSS**2
        variance = spread / count + (_UNSEEN_LOSS / count) ** 2
        error = (variance + (_ALLOWANCE_ERROR * allowance) ** 2) ** 0.5
        return float(stdtrit(count - 1, _CONFIDENCE) * error)


def search_gain(new: Run, old: Run, queries: Sequence[Query]) -> Gain | None:
    """In nDCG@10, over the queries that have an answer. None if there are none."""
    if not (queries := answered(queries)):
        return None
    cases, plain = [], []
    for query, grades in zip(queries, expected_grades([new, old], queries), strict=True):
        cases.append(ndcg(new[query.id], grades) - ndcg(old[query.id], grades))
        plain.append(ndcg(new[query.id], query.grades) - ndcg(old[query.id], query.grades))
    judged = judged_share(new, queries), judged_share(old, queries)
    same = all(new[query.id][:10] == old[query.id][:10] for query in queries)
    return Gain(cases, fmean(cases) - fmean(plain), judged, same)


def loses_too_much(gain: Gain, tolerance: float) -> bool:
    """Whether the measured loss is too large, however uncertain it is."""
    return gain.mean < -tolerance / 3


def is_worse(gain: Gain, tolerance: float) -> bool:
    return gain.interval().high < 0 or gain.mean < -tolerance


def passes(gain: Gain, tolerance: float) -> bool:
    """Whether it is measurably no worse."""
    ruled_out = gain.same_answers or gain.interval().low >= -tolerance
    return ruled_out and not is_worse(gain, tolerance) and not loses_too_much(gain, tolerance)
