"""The one searcher. Commands, Python, training and evaluation all rank through it."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field

import numpy as np

from fewrank.models.ranker import Ranker
from fewrank.models.transformer import Encoder, Reranker
from fewrank.records import Floats, Query, Result, Rows, Run
from fewrank.search.analysis import Analyzer
from fewrank.search.candidates import Candidates, Question, fuse
from fewrank.search.index import Index
from fewrank.search.memory import Likeness, Memory
from fewrank.search.signals import EVIDENCE, best_vectors, text_signals
from fewrank.stores.base import Entry, Filters

POOL = 50
"""How many documents each of vectors, keywords and past judgments proposes."""


@dataclass(frozen=True)
class Recipe:
    """A `vector_weight` of 0 is keyword search and 1 is vector search. The reranker scores the
    first `rerank_depth` results, and has `rerank_weight` of the say in their order."""

    vector_weight: float = 0.6
    rerank_depth: int = 30
    rerank_weight: float = 0.5


@dataclass(frozen=True)
class Explanation:
    """`parts` sum to the result's score. `past_queries` are those that vouched for it."""

    result: Result
    parts: dict[str, float]
    past_queries: list[str]


@dataclass(frozen=True)
class Shortlist:
    """A query's candidates before ranking. `likeness` is present where there is a memory."""

    question: Question
    candidates: Candidates
    likeness: Likeness | None = None


@dataclass(frozen=True)
class Searcher:
    """Propose, fuse, rank, rerank. A step whose part is None is off."""

    encoder: Encoder
    analyzer: Analyzer
    index: Index
    recipe: Recipe = field(default_factory=Recipe)
    reranker: Reranker | None = None
    ranker: Ranker | None = None
    memory: Memory | None = None

    def search(self, text: str, k: int, filters: Filters | None = None) -> list[Result]:
        """The best `k` documents. A larger `k` only adds results below those of a smaller one."""
        return self._search(text, k, filters or {})[0]

    def run(self, queries: Sequence[Query], k: int) -> Run:
        return {query.id: [found.id for found in self.search(query.text, k)] for query in queries}

    def explain(self, text: str, k: int, filters: Filters | None = None) -> list[Explanation]:
        results, parts, likeness = self._search(text, k, filters or {})
        return [
            Explanation(
                result,
                {name: float(part[rank]) for name, part in parts.items() if part[rank]},
                self.memory.voters(likeness, result.id) if self.memory and likeness else [],
            )
            for rank, result in enumerate(results)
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

    def shortlist(
        self, text: str, filters: Filters, hidden: Set[str] = frozenset()
    ) -> Shortlist | None:
        """None if nothing is found. Past queries of the `hidden` groups count as never asked."""
        question = self._question(text)
        entries = self._propose(question, POOL, filters)
        if not entries:
            return None
        candidates = self._fuse(entries, question)
        if self.memory is None:
            return Shortlist(question, candidates)
        likeness = self.memory.likeness(question, candidates.ids, hidden)
        missed = set(self.memory.proposals(likeness, POOL)).difference(candidates.ids)
        entries += self.index.store.fetch(sorted(missed), question.vector, filters)
        return Shortlist(question, self._fuse(entries, question), likeness)

    def signals(self, shortlist: Shortlist) -> dict[str, Floats]:
        candidates = shortlist.candidates
        signals = text_signals(candidates, shortlist.question, self.index.statistics)
        if self.memory and shortlist.likeness:
            vectors = best_vectors(candidates)
            signals |= self.memory.signals(shortlist.likeness, candidates.ids, vectors)
        return signals

    def _question(self, text: str) -> Question:
        return Question(text, self.encoder.encode([text], "query")[0], self.analyzer.hashes(text))

    def _propose(self, question: Question, k: int, filters: Filters) -> list[Entry]:
        weight = self.recipe.vector_weight
        vector, terms = question.vector if weight > 0 else None, question.terms
        return self.index.store.search(vector, terms if weight < 1 else None, k, filters)

    def _fuse(self, entries: list[Entry], question: Question) -> Candidates:
        return fuse(entries, question, self.index.statistics, self.recipe.vector_weight)

    def _search(
        self, text: str, k: int, filters: Filters
    ) -> tuple[list[Result], dict[str, Floats], Likeness | None]:
        """The results, the parts of their scores in the same order, and the query's likeness."""
        shortlist = self.shortlist(text, filters)
        if shortlist is None:
            return [], {}, None
        candidates = shortlist.candidates
        parts = self._first_parts(shortlist)
        if self.reranker and self.recipe.rerank_depth:
            top = best_first(total(parts))[: self.recipe.rerank_depth]
            logits = self.reranker.score(text, [candidates.passage(row).content for row in top])
            parts = with_reranker(parts, top, logits, self.recipe.rerank_weight)
        scores = total(parts)
        order = best_first(scores)[:k]
        results = [_result(candidates, row, scores[row]) for row in order]
        if len(results) < k:
            results += self._beyond(shortlist, k, filters, results[-1].score)
        padding = (0, len(results) - len(order))
        parts = {name: np.pad(part[order], padding) for name, part in parts.items()}
        rest = np.array([result.score for result in results], np.float32)
        rest[: len(order)] = 0
        return results, parts | {"beyond the shortlist": rest}, shortlist.likeness

    def _first_parts(self, shortlist: Shortlist) -> dict[str, Floats]:
        if self.ranker is None:
            return {"retrieval": shortlist.candidates.fused}
        table = self.ranker.contributions(self.signals(shortlist))
        return {
            heading: table[:, [name in names for name in self.ranker.signals]].sum(axis=1)
            for heading, names in EVIDENCE.items()
        }

    def _beyond(self, shortlist: Shortlist, k: int, filters: Filters, floor: float) -> list[Result]:
        """Further results in fused order, in rounds of fixed depth so `k` changes no order."""
        results: list[Result] = []
        seen, depth = set(shortlist.candidates.ids), POOL
        while len(seen) < k:
            depth *= 2
            deeper = self._fuse(
                self._propose(shortlist.question, depth, filters), shortlist.question
            )
            floor -= 2
            rows = [row for row, key in enumerate(deeper.ids) if key not in seen][: k - len(seen)]
            results += [_result(deeper, row, floor + deeper.fused[row]) for row in rows]
            seen.update(deeper.ids)
            if len(deeper.entries) < depth:
                break
        return results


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
