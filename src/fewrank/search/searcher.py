"""The one searcher. Commands, Python, training and evaluation all rank through it."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TypeAlias

import numpy as np

from fewrank.models.ranker import Ranker
from fewrank.models.transformer import Encoder, Reranker
from fewrank.records import Floats, GradedQuery, Query, Result, Rows, Run
from fewrank.search.analysis import Analyzer
from fewrank.search.candidates import Candidates, EncodedQuery, fuse
from fewrank.search.grades import Grade, TeamGrades, lifts
from fewrank.search.index import Index
from fewrank.search.memory import Likeness, Memory
from fewrank.search.signals import best_vectors, score_parts, text_signals
from fewrank.stores.base import Entry, Filters

POOL = 50
"""How many documents each of vectors, keywords and past judgments proposes."""
_BEYOND, _GRADE = "beyond the shortlist", "the team's grade"
_Scored: TypeAlias = tuple[Result, dict[str, float]]


@dataclass(frozen=True)
class Recipe:
    """A `vector_weight` of 0 is keyword search and 1 is vector search. The reranker scores the
    first `rerank_depth` results, and has `rerank_weight` of the say in their order."""

    vector_weight: float = 0.6
    rerank_depth: int = 30
    rerank_weight: float = 0.5


@dataclass(frozen=True)
class Explanation:
    """`parts` sum to the result's score. `past_queries` are those that vouched for it, and
    `grade` is the team's for this very query, or for a rewording of it."""

    result: Result
    parts: dict[str, float]
    past_queries: list[str]
    grade: Grade | None = None


@dataclass(frozen=True)
class Shortlist:
    """A query's candidates before ranking. `likeness` is present where there is a memory."""

    question: EncodedQuery
    candidates: Candidates
    likeness: Likeness | None = None


@dataclass(frozen=True)
class Searcher:
    """Propose, fuse, rank, rerank, apply grades. A step whose part is None is off."""

    encoder: Encoder
    analyzer: Analyzer
    index: Index
    recipe: Recipe = field(default_factory=Recipe)
    reranker: Reranker | None = None
    ranker: Ranker | None = None
    memory: Memory | None = None
    grades: TeamGrades | None = None

    def search(self, text: str, k: int, filters: Filters | None = None) -> list[Result]:
        """The best `k` documents. A larger `k` only adds results below those of a smaller one."""
        return [result for result, _ in self._search(text, k, filters or {})[0]]

    def with_grades(self, graded: Sequence[GradedQuery]) -> "Searcher":
        grades = TeamGrades(graded, self.analyzer, self._is_word) if graded else None
        return replace(self, grades=grades)

    def measured(self) -> "Searcher":
        """The search as any measurement must see it: with no query's own grades to go by."""
        return replace(self, grades=None)

    def run(self, queries: Sequence[Query], k: int) -> Run:
        search = self.measured().search
        return {query.id: [found.id for found in search(query.text, k)] for query in queries}

    def explain(self, text: str, k: int, filters: Filters | None = None) -> list[Explanation]:
        found, likeness, grades = self._search(text, k, filters or {})
        return [
            Explanation(
                result,
                {name: value for name, value in parts.items() if value},
                self.memory.voters(likeness, result.id) if self.memory and likeness else [],
                grades.get(result.id),
            )
            for result, parts in found
        ]

    def look_up(
        self, text: str, ids: Sequence[str], filters: Filters | None = None
    ) -> list[Result]:
        """Those of the documents that exist, each with its best passage for the query."""
        question = self._question(text)
        entries = self.index.store.fetch(ids, question.vector, filters or {})
        found = self._fuse(entries, question) if entries else None
        return (
            [_result(found, row, found.fused[row]) for row in range(len(entries))] if found else []
        )

    def _is_word(self, word: str) -> bool:
        """Whether the documents hold it, or the encoder knows it whole."""
        in_corpus = self.index.statistics.frequency(self.analyzer.hashes(word)).all()
        return bool(in_corpus) or len(self.encoder.tokenizer.bare([word])[0]) == 1

    def shortlist(
        self,
        text: str,
        filters: Filters,
        hidden: Set[str] = frozenset(),
        including: Set[str] = frozenset(),
    ) -> Shortlist | None:
        """None if nothing is found. Past queries of the `hidden` groups count as never asked.

        The documents `including` are candidates, even if nothing proposes them.
        """
        question = self._question(text)
        entries = self._propose(question, POOL, filters)
        if not entries:
            return None
        candidates = self._fuse(entries, question)
        likeness, wanted = None, set(including)
        if self.memory:
            likeness = self.memory.likeness(question, candidates.ids, hidden)
            wanted.update(self.memory.proposals(likeness, POOL))
        if missed := wanted.difference(candidates.ids):
            entries += self.index.store.fetch(sorted(missed), question.vector, filters)
            candidates = self._fuse(entries, question)
        return Shortlist(question, candidates, likeness)

    def signals(self, shortlist: Shortlist) -> dict[str, Floats]:
        candidates = shortlist.candidates
        signals = text_signals(candidates, shortlist.question, self.index.statistics)
        if self.memory and shortlist.likeness:
            vectors = best_vectors(candidates)
            signals |= self.memory.signals(shortlist.likeness, candidates.ids, vectors)
        return signals

    def _question(self, text: str) -> EncodedQuery:
        return EncodedQuery(
            text, self.encoder.encode([text], "query")[0], self.analyzer.hashes(text)
        )

    def _propose(self, question: EncodedQuery, k: int, filters: Filters) -> list[Entry]:
        weight = self.recipe.vector_weight
        vector, terms = question.vector if weight > 0 else None, question.terms
        return self.index.store.search(vector, terms if weight < 1 else None, k, filters)

    def _fuse(self, entries: list[Entry], question: EncodedQuery) -> Candidates:
        return fuse(entries, question, self.index.statistics, self.recipe.vector_weight)

    def _search(
        self, text: str, k: int, filters: Filters
    ) -> tuple[list[_Scored], Likeness | None, Mapping[str, Grade]]:
        grades = self.grades.of(text) if self.grades else {}
        lifted = {key for key, grade in grades.items() if grade.value}
        shortlist = self.shortlist(text, filters, including=lifted)
        if shortlist is None:
            return [], None, {}
        ranked = _sinking(self._ranked(shortlist, filters, grades), grades.keys() - lifted)
        return list(islice(ranked, k)), shortlist.likeness, grades

    def _ranked(
        self, shortlist: Shortlist, filters: Filters, grades: Mapping[str, Grade]
    ) -> Iterator[_Scored]:
        """Every document that passes the filters, best first."""
        candidates, parts = shortlist.candidates, self._first_parts(shortlist)
        own = [grades.get(key) for key in candidates.ids]
        if self.reranker and self.recipe.rerank_depth:
            sunk = np.array([grade is not None and not grade.value for grade in own])
            order = best_first(total(parts))
            if len(top := order[~sunk[order]][: self.recipe.rerank_depth]):
                passages = [candidates.passage(row).content for row in top]
                logits = self.reranker.score(shortlist.question.text, passages)
                parts = with_reranker(parts, top, logits, self.recipe.rerank_weight)
        if grades:
            parts |= {_GRADE: lifts(total(parts), own)}
        scores = total(parts)
        for row in best_first(scores):
            its_parts = {name: float(part[row]) for name, part in parts.items()}
            yield _result(candidates, row, scores[row]), its_parts
        yield from self._beyond(shortlist, filters, float(scores.min()))

    def _first_parts(self, shortlist: Shortlist) -> dict[str, Floats]:
        if self.ranker is None:
            return {"retrieval": shortlist.candidates.fused}
        return score_parts(self.ranker, self.signals(shortlist))

    def _beyond(self, shortlist: Shortlist, filters: Filters, floor: float) -> Iterator[_Scored]:
        """Further results in fused order, in rounds of fixed depth so `k` changes no order."""
        seen, depth, question = set(shortlist.candidates.ids), POOL, shortlist.question
        while True:
            depth, floor = 2 * depth, floor - 2
            deeper = self._fuse(self._propose(question, depth, filters), question)
            for row, key in enumerate(deeper.ids):
                if key not in seen:
                    result = _result(deeper, row, floor + deeper.fused[row])
                    yield result, {_BEYOND: result.score}
            seen.update(deeper.ids)
            if len(deeper.entries) < depth:
                return


def _sinking(ranked: Iterator[_Scored], rejected: Set[str]) -> Iterator[_Scored]:
    """The same results, with the `rejected` ones last."""
    last, lowest = list[_Scored](), 0.0
    for result, parts in ranked:
        lowest = result.score
        if result.id in rejected:
            last.append((result, parts))
        else:
            yield result, parts
    for result, parts in last:
        drop = lowest - last[0][0].score - 1
        yield replace(result, score=result.score + drop), parts | {_GRADE: drop}


def total(parts: dict[str, Floats]) -> Floats:
    scores: Floats = np.sum(list(parts.values()), axis=0)
    return scores


def best_first(scores: Floats) -> Rows:
    return np.argsort(-scores, kind="stable")


def with_reranker(
    parts: dict[str, Floats], top: Rows, logits: Floats, weight: float
) -> dict[str, Floats]:
    """Blend the `top` candidates' scores with the reranker's, each over its spread among them.

    The reranker's part is at least one, and the others get none, so they stay below.
    """
    first = total(parts)
    # Never zero, so that the candidates below keep their order.
    scale = np.float32(max(1 - weight, 1e-4) / (first[top].std() or 1.0))
    lift = np.zeros_like(first)
    lift[top] = 1 + weight * (logits - logits.min()) / (logits.std() or 1.0)
    return {name: part * scale for name, part in parts.items()} | {"reranker": lift}


def _result(candidates: Candidates, row: int, score: float) -> Result:
    entry = candidates.entries[row]
    return Result(entry.id, float(score), candidates.passage(row).text, entry.theme, entry.metadata)
