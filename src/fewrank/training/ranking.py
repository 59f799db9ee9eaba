"""Chooses, on validation queries alone, how the candidates are ranked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fewrank.evaluation.metrics import answered
from fewrank.evaluation.steps import Step, weigh
from fewrank.models.ranker import Ranker
from fewrank.models.transformer import Reranker
from fewrank.records import Floats, Query
from fewrank.search.memory import Memory, PastQueries
from fewrank.search.searcher import Recipe, Searcher, best_first, total, with_reranker
from fewrank.training.lessons import Lesson, closest_groups, first_by_group, gather, ndcg_of, scored
from fewrank.training.ranker import fit_ranker, out_of_fold_rankers

_MAX_LESSONS = 1500
_RERANKED_LESSONS = 120
_DEPTHS = (10, 20, 30, 50, 80)
_WEIGHTS = (0.15, 0.3, 0.5, 0.7, 0.85, 1.0)
# Reranking is most of a search's time, so each further depth must gain this much.
_WORTH_THE_WAIT = 0.004


@dataclass(frozen=True)
class Fold:
    """Queries, with a searcher whose encoder was not tuned on them."""

    searcher: Searcher
    queries: Sequence[Query]


@dataclass(frozen=True)
class Learned:
    """`scores` are the out-of-fold scores that `ranker`, or plain fusion, gives the `lessons`."""

    ranker: Ranker | None
    uses_memory: bool
    lessons: list[Lesson]
    scores: list[Floats]
    steps: list[Step]


def remembering(searcher: Searcher, queries: Sequence[Query]) -> Searcher:
    vectors = searcher.encoder.encode([query.text for query in queries], "query")
    past = PastQueries.of(queries, vectors)
    return replace(searcher, memory=Memory(past, searcher.analyzer, searcher.index.statistics))


def learn_ranker(
    folds: Sequence[Fold], past: Sequence[Query], relevant_grade: float, seed: int
) -> Learned:
    """Add signals, past judgments and trees in turn, keeping each only if it gains."""
    plain: list[Lesson] = []
    recalled: list[Lesson] = []
    for fold in folds:
        queries = first_by_group(answered(fold.queries), _MAX_LESSONS // len(folds))
        plain += gather(fold.searcher, queries, {})
        closest = closest_groups(queries, past, relevant_grade)
        recalled += gather(remembering(fold.searcher, past), queries, closest)
    lessons, scores = plain, [lesson.signals["fused"] for lesson in plain]
    quality = ndcg_of(lessons, scores)
    trees: int | None = None
    steps = []

    def attempt(name: str, new_lessons: list[Lesson], new_trees: int) -> None:
        nonlocal lessons, scores, quality, trees
        rankers = out_of_fold_rankers(new_lessons, new_trees, seed)
        new_scores = scored(new_lessons, rankers)
        # Judged as it is trained: half on queries that have lost their closest past ones.
        new_quality = ndcg_of(new_lessons, new_scores)
        if harder := [lesson.harder for lesson in new_lessons if lesson.harder]:
            new_quality = (new_quality + ndcg_of(harder, scored(harder, rankers))) / 2
        steps.append(weigh(name, new_quality, quality))
        if steps[-1].kept:
            lessons, scores, quality, trees = new_lessons, new_scores, new_quality, new_trees

    attempt("Learned ranker", plain, 0)
    attempt("Judgments of past queries", recalled, 0)
    attempt("Boosted trees", lessons, max(60, len(lessons) // 8))
    ranker = None if trees is None else fit_ranker(lessons, trees, seed)
    return Learned(ranker, lessons is recalled, lessons, scores, steps)


def choose_reranking(learned: Learned, reranker: Reranker, max_depth: int) -> tuple[Recipe, Step]:
    """The depth and weight to rerank with. Deeper ones are scored only while they gain."""
    sample = sorted(
        zip(learned.lessons, learned.scores, strict=True), key=lambda x: x[0].query.group
    )
    lessons, scores = zip(*sample[:_RERANKED_LESSONS], strict=True)

    def at_best_weight(depth: int) -> tuple[Recipe, NDArray[np.float64]]:
        blends: dict[float, list[Floats]] = {weight: [] for weight in _WEIGHTS}
        for lesson, score in zip(lessons, scores, strict=True):
            top = best_first(score)[:depth]
            logits = reranker.score(lesson.query.text, [lesson.passages[at].content for at in top])
            for weight, blend in blends.items():
                blend.append(total(with_reranker({"first": score}, top, logits, weight)))
        quality = {weight: ndcg_of(lessons, blend) for weight, blend in blends.items()}
        best = max(quality, key=lambda weight: quality[weight].mean())
        return Recipe(rerank_depth=depth, rerank_weight=best), quality[best]

    without = ndcg_of(lessons, scores)
    chosen, reached = Recipe(rerank_depth=0), without
    for depth in sorted({min(depth, max_depth) for depth in _DEPTHS}):
        recipe, quality = at_best_weight(depth)
        if weigh("", quality, reached, _WORTH_THE_WAIT).kept:
            chosen, reached = recipe, quality
        # The first ten are only reordered, which says little of what deeper ones would bring.
        elif depth > _DEPTHS[0]:
            break
    shown, quality = (chosen, reached) if chosen.rerank_depth else (recipe, quality)
    name = f"Reranker, on the first {shown.rerank_depth} with weight {shown.rerank_weight}"
    return chosen, weigh(name, quality, without, _WORTH_THE_WAIT)
