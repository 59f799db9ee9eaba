"""Turns a model's expected grade into a grade on people's scale."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass

from fewrank.judge.answers import Answer


@dataclass(frozen=True)
class Calibration:
    """An expected grade above `cut_offs[n]` is more than n. Without any, the model's own stands."""

    cut_offs: tuple[float, ...] = ()

    @classmethod
    def fit(cls, answered: Iterable[tuple[int, Answer | None]]) -> "Calibration":
        """Cut-offs at which the model gives each grade as often as people did.

        Only how often matters, and not to which result, so a few dozen grades cannot be overfitted.
        """
        pairs = [(grade, x.expected) for grade, x in answered if x and x.expected is not None]
        if not pairs:
            return cls()
        grades, expected = zip(*pairs, strict=True)
        ordered = [-math.inf, *sorted(expected)]
        counts = (sum(grade <= level for grade in grades) for level in range(max(grades)))
        return cls(tuple((ordered[count] + ordered[count + 1]) / 2 for count in counts))

    def grade(self, answer: Answer) -> int:
        if answer.expected is None or not self.cut_offs:
            return answer.grade
        return bisect_left(self.cut_offs, answer.expected)
