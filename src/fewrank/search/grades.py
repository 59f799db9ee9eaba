"""The team's grades, which decide the order when a judged query is asked again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewrank.records import Floats, GradedQuery, query_key
from fewrank.search.analysis import Analyzer
from fewrank.search.rewording import KnownQueries


@dataclass(frozen=True, slots=True)
class Grade:
    """A grade, with the query that it was given for. A lower `distance` is a closer wording."""

    value: float
    query: str
    distance: int


class TeamGrades:
    def __init__(
        self, queries: Sequence[GradedQuery], analyzer: Analyzer, is_word: Callable[[str], bool]
    ) -> None:
        self._queries, self._analyzer, self._is_word = queries, analyzer, is_word
        self._rows = {query_key(query.text): row for row, query in enumerate(queries)}

    @cached_property
    def _known(self) -> KnownQueries:
        return KnownQueries([query.text for query in self._queries], self._analyzer, self._is_word)

    def of(self, text: str) -> dict[str, Grade]:
        """By document: the query's own grades, and for other documents those of its rewordings."""
        own = self._rows.get(query_key(text))
        rows = [(row, 1) for row in self._known.rewordings(text) if row != own]
        return {
            document: Grade(value, self._queries[row].text, distance)
            for row, distance in [*rows[::-1], *([] if own is None else [(own, 0)])]
            for document, value in self._queries[row].grades.items()
        }


def lifts(scores: Floats, grades: Sequence[Grade | None]) -> Floats:
    """What to add to `scores`, so that results graded above 0 come first, the best at the top.

    The query's own grades come before those of its rewordings.
    """
    places = [(-grade.distance, grade.value) if grade and grade.value else None for grade in grades]
    levels = {place: level for level, place in enumerate(sorted(set(filter(None, places))), 1)}
    steps = np.array([levels[place] if place else 0 for place in places], np.float32)
    return steps * np.float32(np.ceil(np.ptp(scores)) + 1)
