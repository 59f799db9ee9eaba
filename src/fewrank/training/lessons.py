"""Validation queries with their candidates, found by a searcher that never saw their judgments."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fewrank.evaluation.metrics import ndcg
from fewrank.models.ranker import Ranker
from fewrank.records import Floats, Passage, Query
from fewrank.search.searcher import Recipe, Searcher, best_first

_CLOSEST = 2
WORTH_ANOTHER_SPACE = 0.015
"""What other vectors must gain. Past judgments give the ranker most of any smaller gain."""


@dataclass(frozen=True)
class Lesson:
    """`harder` is the same query with less help from past ones."""

    query: Query
    ids: list[str]
    passages: list[Passage]
    signals: dict[str, Floats]
    harder: "Lesson | None" = None

    @property
    def grades(self) -> Floats:
        return np.array([self.query.grades.get(key, 0) for key in self.ids], np.float32)


def gather(
    searcher: Searcher, queries: Sequence[Query], closest: Mapping[str, set[str]]
) -> list[Lesson]:
    """A lesson for each query, with the query and its near-copies hidden from the memory.

    A query that `closest` lists also gets a harder lesson, with those groups hidden as well.
    """

    def lesson(query: Query, hidden: set[str], harder: Lesson | None) -> Lesson | None:
        shortlist = searcher.shortlist(query.text, {}, hidden | {query.group})
        if shortlist is None:
            return None
        found = shortlist.candidates
        passages = [found.passage(row) for row in range(len(found.entries))]
        return Lesson(query, found.ids, passages, searcher.signals(shortlist), harder)

    lessons = (
        lesson(each, set(), lesson(each, closest[each.id], None) if each.id in closest else None)
        for each in queries
    )
    return list(filter(None, lessons))


def closest_groups(
    queries: Sequence[Query], past: Sequence[Query], relevant_grade: float
) -> dict[str, set[str]]:
    """For each query id, the groups of the past queries that share most of its relevant documents.

    Judged queries tend to come in families. A ranker that always sees a query's family trusts
    past judgments too far when a new kind of query arrives.
    """
    answers = [query.relevant(relevant_grade) for query in past]
    askers = defaultdict(list)
    for number, documents in enumerate(answers):
        for document in documents:
            askers[document].append(number)
    closest = {}
    for query in queries:
        own = query.relevant(relevant_grade)
        shared = Counter(number for document in own for number in askers[document])
        overlaps = [
            (count / (len(own) + len(answers[number]) - count), past[number].group)
            for number, count in shared.items()
            if past[number].group != query.group
        ]
        closest[query.id] = {group for _, group in heapq.nlargest(_CLOSEST, overlaps)}
    return closest


def scored(lessons: Sequence[Lesson], rankers: Sequence[Ranker]) -> list[Floats]:
    """The scores that each lesson's own ranker gives its candidates."""
    pairs = zip(lessons, rankers, strict=True)
    return [ranker.contributions(lesson.signals).sum(axis=1) for lesson, ranker in pairs]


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


def first_by_group(queries: Sequence[Query], count: int) -> list[Query]:
    """A fair sample, since groups are hashes, and one that new queries hardly change."""
    return sorted(queries, key=lambda query: query.group)[:count]


def deal(queries: Sequence[Query], folds: int) -> list[int]:
    """A fold for each query. Near-copies share one, and no fold has many more than another."""
    numbers = {group: at % folds for at, group in enumerate(sorted({q.group for q in queries}))}
    return [numbers[query.group] for query in queries]
