"""Validation queries with their candidates, found by a searcher that never saw their judgments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fewrank.evaluation.metrics import ndcg
from fewrank.records import Floats, Passage, Query
from fewrank.search.searcher import Recipe, Searcher, best_first


@dataclass(frozen=True)
class Lesson:
    query: Query
    ids: list[str]
    passages: list[Passage]
    signals: dict[str, Floats]

    @property
    def grades(self) -> Floats:
        return np.array([self.query.grades.get(key, 0) for key in self.ids], np.float32)


def gather(searcher: Searcher, queries: Sequence[Query]) -> list[Lesson]:
    """A lesson for each query. The searcher's memory hides the query and its near-copies."""
    lessons = []
    for query in queries:
        if shortlist := searcher.shortlist(query.text, {}, hidden_group=query.group):
            found = shortlist.candidates
            passages = [found.passage(row) for row in range(len(found.entries))]
            lessons.append(Lesson(query, found.ids, passages, searcher.signals(shortlist)))
    return lessons


def ndcg_of(lessons: Sequence[Lesson], scores: Sequence[Floats]) -> NDArray[np.float64]:
    """nDCG@10 of each lesson when its candidates are ordered by `scores`."""
    return np.array(
        [
            ndcg([lesson.ids[row] for row in best_first(score)[:10]], lesson.query.grades)
            for lesson, score in zip(lessons, scores, strict=True)
        ]
    )


def retrieval_quality(searcher: Searcher, queries: Sequence[Query]) -> NDArray[np.float64]:
    """An encoder's nDCG@10 on each query: the mean of vector search and of hybrid search."""
    vector_only = replace(searcher, recipe=Recipe(vector_weight=1))
    runs = [each.run(queries, 10) for each in (vector_only, searcher)]
    return np.array([sum(ndcg(run[q.id], q.grades) for run in runs) / 2 for q in queries])


def deal(queries: Sequence[Query], folds: int) -> list[int]:
    """A fold for each query. Near-copies share one, and no fold has many more than another."""
    numbers = {group: at % folds for at, group in enumerate(sorted({q.group for q in queries}))}
    return [numbers[query.group] for query in queries]
