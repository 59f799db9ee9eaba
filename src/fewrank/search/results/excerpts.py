"""Picks the passages that a result shows."""

from dataclasses import replace
from itertools import islice

import numpy as np

from fewrank.records import Excerpt, Result
from fewrank.search.candidates import EncodedQuery, passage_scores
from fewrank.search.queries.syntax import phrase_of
from fewrank.search.term_counts import TermStatistics
from fewrank.stores.base import Entry


def with_passages(
    result: Result, entry: Entry, question: EncodedQuery, statistics: TermStatistics, count: int
) -> Result:
    """With the best `count` of all of its passages. Those with a required phrase come first."""
    cosines, matches = passage_scores([entry], question, statistics)
    scores = (cosines - cosines.min()) / max(np.ptp(cosines), 1e-6)
    # The root favours any mention of the query over none, since one passage may have most.
    scores += 2 * np.sqrt(matches / max(matches.max(), 1e-6))
    excerpts = [Excerpt(passage.text, passage.page) for passage in entry.passages]
    # The passage that the document was ranked by stays its best, unless it lacks a phrase.
    ranked_by = [excerpt == Excerpt(result.text, result.page) for excerpt in excerpts]
    order = np.lexsort((-scores, np.logical_not(ranked_by))).tolist()
    holding = (at for at in order if shows_phrase(excerpts[at].text, question))
    best = [excerpts[at] for at in dict.fromkeys([*islice(holding, max(1, count)), *order])]
    return replace(result, text=best[0].text, page=best[0].page, passages=best[:count])


def shows_phrase(text: str, question: EncodedQuery) -> bool:
    """Whether it has one of the required phrases, or none is required."""
    if not question.operators.required:
        return True
    words = f" {' '.join(phrase_of(text))} "
    return any(f" {' '.join(phrase)} " in words for phrase in question.operators.required)
