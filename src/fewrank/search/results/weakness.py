"""Tells which results are probably not relevant, with no judgments to go by."""

import math

import numpy as np
from numpy.typing import NDArray

from fewrank.search.candidates import Candidates, EncodedQuery
from fewrank.search.results.baseline import Baseline
from fewrank.search.term_counts import TermStatistics
from fewrank.stores.base import Terms

WEIGHTS = {"closeness": 15.6, "field": 14.8, "coverage": 3.3, "size": -0.62, "constant": -3.8}
"""The log odds that a first result answers a query of the corpus's own field, and not of another.
They were fitted on public collections with five encoders, as benchmarks/weak.py does."""

# The weights were fitted on corpora of about these numbers of passages.
_SMALLEST, _LARGEST = 100, 20_000
# A later result must come this far from an average passage towards the closest one.
_LEAST_SHARE, _COVERAGE_COUNTS, _LEAST_SPAN = 0.7, 0.5, 0.1


class Weakness:
    """For one query. Ask it about the results in their order, since the first sets the standard."""

    def __init__(
        self, question: EncodedQuery, baseline: Baseline, statistics: TermStatistics
    ) -> None:
        self._baseline = baseline
        self._field = baseline.closeness(float(question.vector @ baseline.centre))
        self._size = math.log(min(max(statistics.passages, _SMALLEST), _LARGEST))
        self._wordings = [
            (terms, statistics.rarity(terms)) for terms in map(np.unique, question.wordings)
        ]
        self._is_nonsense = question.is_nonsense
        self._closest: float | None = None
        self._first_is_weak = False

    def evidence(self, candidates: Candidates, row: int) -> tuple[float, dict[str, float]]:
        """The share of the query that the document holds, and the facts that `WEIGHTS` weigh."""
        coverage, terms = self._coverage(candidates, row)
        return coverage, {
            "closeness": self._baseline.closeness(candidates.cosine[row]),
            "field": self._field,
            # Holding half of ten terms says more than holding one of two.
            "coverage": coverage * math.log1p(terms),
            "size": self._size,
            "constant": 1,
        }

    def __call__(self, candidates: Candidates, row: int, grade: float | None) -> bool:
        """A grade decides. Otherwise a passage with all of the query's terms is never weak."""
        coverage, facts = self.evidence(candidates, row)
        odds = sum(WEIGHTS[name] * x for name, x in facts.items())
        weak = self._first_is_weak or self._is_nonsense or odds < 0
        if self._closest is not None and not weak:
            span = max(self._closest - self._field, _LEAST_SPAN)
            share = 1 - (self._closest - facts["closeness"]) / span
            weak = share + _COVERAGE_COUNTS * coverage < _LEAST_SHARE
        if grade is not None:
            weak = not grade
        elif weak:
            weak = not self._holds_all(candidates, row)
        if self._closest is None:
            self._closest = self._baseline.closeness(candidates.cosine.max())
            self._first_is_weak = weak and grade is None
        return bool(weak)

    def _coverage(self, candidates: Candidates, row: int) -> tuple[float, int]:
        """The share of a wording's rarity that the document holds, and that wording's length."""
        held = np.concatenate(candidates.entries[row].terms)
        shares = [
            (float(rarity @ _among(terms, held) / (rarity.sum() or 1.0)), len(terms))
            for terms, rarity in self._wordings
        ]
        return max(shares, default=(1.0, 0))

    def _holds_all(self, candidates: Candidates, row: int) -> bool:
        passages = candidates.entries[row].terms
        asked = (terms for terms, _ in self._wordings if len(terms))
        return not self._wordings or any(_among(x, held).all() for x in asked for held in passages)


def _among(terms: Terms, held: Terms) -> NDArray[np.bool_]:
    """For so few terms, this is quicker than `np.isin`."""
    found: NDArray[np.bool_] = (terms[:, None] == held).any(axis=1)
    return found
