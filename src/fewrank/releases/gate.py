"""Decides whether a candidate is measurably no worse than the live release."""

from collections.abc import Mapping, Set
from dataclasses import dataclass

from fewrank.evaluation.comparison import Difference


@dataclass(frozen=True)
class Verdict:
    promote: bool
    reason: str


def judge(
    gains: Mapping[str, Difference], tolerance: float, lenient: Set[str] = frozenset()
) -> Verdict:
    """`gains` are the candidate's paired gains over the live release, by the name of the measure.

    Every interval must reach zero or above, and must rule out a loss greater than `tolerance`.
    The `lenient` measures, which have too few cases ever to rule one out, need only the first.
    """
    for measure, gain in gains.items():
        if gain.high < 0:
            return Verdict(False, f"{measure} is worse than the live release's: {gain} points.")
        if gain.low < -tolerance and measure not in lenient:
            return Verdict(
                False,
                f"{measure} changed by {gain} points, so a loss above release.tolerance "
                f"({tolerance * 100:g} points) is not ruled out. More test data narrows the range.",
            )
    changes = [f"{measure} changed by {gain} points." for measure, gain in gains.items()]
    return Verdict(True, " ".join(changes) or "There is no test data to compare the two on.")
