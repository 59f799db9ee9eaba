"""Paired comparison of two systems on the same queries."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Difference:
    """A mean gain with its 95% Student interval."""

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.mean * 100:+.1f} ({self.low * 100:+.1f} to {self.high * 100:+.1f})"


def paired_difference(new: ArrayLike, old: ArrayLike) -> Difference:
    """Compare scores between 0 and 1. One pair proves nothing, so its interval is the widest."""
    gains = np.subtract(new, old, dtype=float)
    mean = float(gains.mean())
    if not gains.any():
        return Difference(0.0, 0.0, 0.0)
    if len(gains) < 2:
        return Difference(mean, -1.0, 1.0)
    # Imported late, since every stage loads this module and most never come here.
    from scipy.special import stdtrit

    margin = float(stdtrit(len(gains) - 1, 0.975) * gains.std(ddof=1) / len(gains) ** 0.5)
    return Difference(mean, max(-1.0, mean - margin), min(1.0, mean + margin))
