"""Turns judged queries into passages to pull closer and to push away."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from fewrank.records import Document, Query, plain_text
from fewrank.search.candidates import Candidates, fuse
from fewrank.search.searcher import Searcher

# An unjudged document ranked this high is too likely to be relevant to serve as a negative.
_TRUSTED_RANKS = 5
_MINED_NEGATIVES = 40
_JUDGED_NEGATIVES = 8


@dataclass(frozen=True)
class MinedPassage:
    """A passage. `marks` identify its text and its document's, and so are shared by copies."""

    document: str
    content: str
    marks: frozenset[int]


@dataclass(frozen=True)
class TuningExample:
    """`gains` grades the relevant documents. Nothing with a `protected` mark may be a negative."""

    query: str
    gains: dict[str, float]
    positives: list[MinedPassage]
    negatives: list[MinedPassage]
    protected: frozenset[int]

    def gain(self, piece: MinedPassage) -> float:
        return float(self.gains[piece.document]) if piece in self.positives else 0.0

    def may_repel(self, piece: MinedPassage) -> bool:
        return self.protected.isdisjoint(piece.marks)


def mine(
    searcher: Searcher,
    documents: Sequence[Document],
    queries: Sequence[Query],
    relevant_grade: float,
) -> list[TuningExample]:
    """An example for each query with a relevant document.

    A document graded above zero, by the query or by a near-copy of it, is protected even where
    its grade is too low to make it a positive.
    """
    texts = {document.id: document.text for document in documents}

    @cache
    def mark(text: str) -> int:
        return hash(plain_text(text))

    def pieces(found: Candidates) -> list[MinedPassage]:
        passages = zip(found.ids, map(found.passage, range(len(found.ids))), strict=True)
        return [
            MinedPassage(key, passage.content, frozenset([mark(texts[key]), mark(passage.text)]))
            for key, passage in passages
        ]

    graded: dict[str, set[str]] = defaultdict(set)
    for query in queries:
        graded[query.group] |= query.answers()
    examples = []
    for query in queries:
        shortlist = searcher.shortlist(query.text, {})
        gains = {key: query.grades[key] for key in query.relevant(relevant_grade)}
        if not gains or shortlist is None:
            continue
        rejected = [key for key, grade in query.grades.items() if grade == 0][:_JUDGED_NEGATIVES]
        question, index = shortlist.question, searcher.index
        entries = index.store.fetch([*graded[query.group], *rejected], question.vector, {})
        judged = pieces(fuse(entries, question, index.statistics, searcher.recipe.vector_weight))
        protected = frozenset(
            mark(text)
            for entry in entries
            if entry.id in graded[query.group]
            for text in (texts[entry.id], *(passage.text for passage in entry.passages))
        )
        mined = [
            piece
            for rank, piece in enumerate(pieces(shortlist.candidates)[:_MINED_NEGATIVES])
            if rank >= _TRUSTED_RANKS or piece.document in query.grades
        ]
        negatives = [piece for piece in mined + judged if protected.isdisjoint(piece.marks)]
        positives = [piece for piece in judged if piece.document in gains]
        examples.append(TuningExample(query.text, gains, positives, negatives, protected))
    return examples
