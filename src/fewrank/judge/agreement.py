"""How far one judge agrees with the others who graded the same results."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Agreement:
    """Shares of the comparisons with the same grade, and with the same view on relevance.

    `lean` is how much higher the judge grades on average. `kappa` is Cohen's, with quadratic
    weights, and is None where every grade is the same.
    """

    same_grade: float
    same_side: float
    lean: float
    kappa: float | None


def agreement_of(pairs: Mapping[tuple[float, float], int], relevant_grade: float) -> Agreement:
    """`pairs` counts the judge's grade beside another's for the same result."""
    (own, other), counts = np.array(list(pairs), float).T, list(pairs.values())

    def mean(values: NDArray[Any]) -> float:
        return float(np.average(values, weights=counts))

    # The squared difference if the two graded independently. Unlike scikit-learn's table of
    # classes, this takes the fractional grades that files may hold.
    by_chance = mean(own**2) - 2 * mean(own) * mean(other) + mean(other**2)
    return Agreement(
        same_grade=mean(own == other),
        same_side=mean((own >= relevant_grade) == (other >= relevant_grade)),
        lean=mean(own - other),
        kappa=1 - mean((own - other) ** 2) / by_chance if by_chance > 1e-9 else None,
    )
