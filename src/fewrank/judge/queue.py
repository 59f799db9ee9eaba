"""Orders unjudged results by how much a grade would be worth."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fewrank.evaluation.metrics import DISCOUNTS

DEPTH = len(DISCOUNTS)
_DRIFTED = 4


@dataclass(frozen=True)
class Subject:
    """A query, how often it was asked, and the grades that it has."""

    text: str
    grades: Mapping[str, float]
    times: int = 1
    drifted: bool = False

    @property
    def weight(self) -> float:
        """Each grade that a query has makes the next worth less."""
        urgency = _DRIFTED if self.drifted else 1
        return (1 + math.log(self.times)) * urgency / math.sqrt(1 + len(self.grades))


@dataclass(frozen=True)
class Wanted:
    query: str
    document_id: str
    reason: str
    worth: float


def wanted_grades(subject: Subject, live: Sequence[str], other: Sequence[str]) -> list[Wanted]:
    """A result counts by its rank's discount, and again by how far two releases differ on it.

    `other` is the ranking of another release, or `live` again where there is none.
    """
    discounts = [dict(zip(ranking, DISCOUNTS, strict=False)) for ranking in (live, other)]
    wanted = []
    for key in dict.fromkeys([*live[:DEPTH], *other[:DEPTH]]):
        now, then = (each.get(key, 0.0) for each in discounts)
        reason = "A top result that nobody has judged"
        if subject.drifted:
            reason = "A new kind of query"
        elif not (now and then):
            reason = "Two releases disagree on it"
        if key not in subject.grades:
            wanted.append(
                Wanted(subject.text, key, reason, subject.weight * (now + abs(now - then) / 2))
            )
    return wanted
