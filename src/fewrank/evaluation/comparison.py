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
    if np.ptp(gains) < 1e-9:
        return Difference(mean, mean, mean)
    # Imported late, since every stage loads this module and most never come here.
    from scipy.stats import ttest_1samp

    low, high = ttest_1samp(gains, 0).confidence_interval()
    return Difference(mean, max(-1.0, float(low)), min(1.0, float(high)))
