"""Divides the training queries among the encoders that are tuned."""

from collections.abc import Sequence

from fewrank.records import Query
from fewrank.training.validation import assign_folds

# From this many queries, a third of them is enough to validate on and to fit the ranker.
_ENOUGH_FOR_ONE_FOLD = 600


def held_out_folds(queries: Sequence[Query]) -> list[list[Query]]:
    """The queries that each encoder must not see.

    With few queries there are two halves, so that every query both trains and validates. With
    many there is one third, filled first from the `valid` split.
    """
    if len(queries) < _ENOUGH_FOR_ONE_FOLD:
        halves = list(zip(queries, assign_folds(queries, 2), strict=True))
        return [[query for query, half in halves if half == wanted] for wanted in (0, 1)]
    ordered = sorted(queries, key=lambda query: (query.split != "valid", query.group))
    groups = {query.group for query in ordered[: len(queries) // 3]}
    return [[query for query in queries if query.group in groups]]
