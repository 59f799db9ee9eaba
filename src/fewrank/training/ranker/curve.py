"""Shows whether more judged queries would pay."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fewrank.evaluation.steps import MIN_QUERIES, distinct
from fewrank.records import Query
from fewrank.search.default_ranking import DEFAULT_RANKER
from fewrank.search.searcher import Searcher
from fewrank.training.ranker.selection import Fold, learn_ranker, with_past_judgments
from fewrank.training.validation import first_by_group


def growing_searchers(
    untuned: Searcher, queries: Sequence[Query], relevant_grade: float, seed: int
) -> Iterator[tuple[int, Searcher]]:
    """Searchers that learned to rank from none, an eighth, a quarter, half and all of `queries`.

    The encoder stays untuned and the reranker off, which keeps each point cheap and comparable.
    """
    plain = replace(untuned, reranker=None)
    yield 0, replace(plain, ranker=DEFAULT_RANKER)
    for count in (len(queries) // part for part in (8, 4, 2, 1)):
        if distinct(known := first_by_group(queries, count)) >= MIN_QUERIES:
            learned = learn_ranker([Fold(plain, known)], known, relevant_grade, seed)
            searcher = with_past_judgments(plain, known) if learned.uses_memory else plain
            yield count, replace(searcher, ranker=learned.ranker)
