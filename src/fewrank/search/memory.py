"""The judgments of past queries, as votes for the documents that a new query finds."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewrank.records import Floats, Query, Rows, query_key
from fewrank.search.analysis import Analyzer
from fewrank.search.candidates import EncodedQuery
from fewrank.search.rewording import KnownQueries
from fewrank.search.term_counts import TermCounts, TermStatistics

_COMPARED_RESULTS = 20
# Keeps a query to which nothing is similar from having its faint votes scaled up to look strong.
_FAINT = 0.05
# Votes count in full if some past query is at least this alike, and not at all at half of it.
_CLOSE = 0.3
_SAMPLED_QUERIES = 500


@dataclass(frozen=True)
class PastQueries:
    """Query `askers[i]` gave `gains[i]`, from 0 to 1, to a document. The judgments of
    `documents[j]` are those from `starts[j]` up to `starts[j + 1]`.

    `unrelated` is the cosine of two queries that share only their field. It is about 0.2 with
    some encoders and 0.8 with others. `close` is the likeness from which votes count in full.
    """

    texts: list[str]
    groups: list[str]
    documents: list[str]
    vectors: Floats
    starts: Rows
    askers: Rows
    gains: Floats
    unrelated: float = 0.0
    close: float = 0.0

    @classmethod
    def of(cls, queries: Sequence[Query], vectors: Floats) -> "PastQueries":
        judgments = sorted(
            (document, number, grade)
            for number, query in enumerate(queries)
            for document, grade in query.grades.items()
        )
        judged, askers, grades = zip(*judgments, strict=True)
        documents = list(dict.fromkeys(judged))
        starts = np.array([0, *Counter(judged).values()]).cumsum()
        gains = np.array(grades, np.float32) / max(1, *grades)
        texts, groups = [query.text for query in queries], [query.group for query in queries]
        sample = vectors[:: len(vectors) // _SAMPLED_QUERIES + 1]
        cosines = (sample @ sample.T)[np.triu_indices(len(sample), 1)]
        unrelated = float(np.median(cosines)) if len(cosines) else 0.0
        return cls(
            texts, groups, documents, vectors, starts, np.array(askers), gains, unrelated, _CLOSE
        )

    @classmethod
    def load(cls, folder: Path) -> "PastQueries | None":
        if not (folder / "past.json").exists():
            return None
        with np.load(folder / "past.npz") as arrays:
            return cls(**json.loads((folder / "past.json").read_bytes()), **arrays)

    def without(self, lapsed: Mapping[str, Sequence[str]]) -> "PastQueries":
        """Without the judgments of these documents, which are listed by query key."""
        if not lapsed:
            return self
        gone = [set(lapsed.get(query_key(text), ())) for text in self.texts]
        judged = np.arange(len(self.documents)).repeat(np.diff(self.starts))
        pairs = zip(judged.tolist(), self.askers.tolist(), strict=True)
        kept = np.array([self.documents[number] not in gone[asker] for number, asker in pairs])
        starts = np.r_[0, np.bincount(judged[kept], minlength=len(self.documents)).cumsum()]
        return replace(self, starts=starts, askers=self.askers[kept], gains=self.gains[kept])

    def save(self, folder: Path) -> None:
        rest = {name: x for name, x in vars(self).items() if not isinstance(x, np.ndarray)}
        arrays = {name: x for name, x in vars(self).items() if name not in rest}
        (folder / "past.json").write_text(json.dumps(rest))
        np.savez(folder / "past.npz", **arrays)


@dataclass(frozen=True)
class Likeness:
    """How like a new query each past one is: by vector, by terms, and by relevant documents.

    `say` is how much all votes count, from 0 to 1.
    """

    present: NDArray[np.bool_]
    meaning: Floats
    wording: Floats
    results: Floats
    say: float

    @cached_property
    def weights(self) -> dict[str, Floats]:
        """Powers leave the say to the closest queries."""
        meaning, wording = self.meaning**6, self.wording**2
        return {
            "meaning": meaning,
            "wording": wording,
            "results": self.results**2,
            "both": np.sqrt(self.results * (meaning + wording)),
        }


class Memory:
    def __init__(self, past: PastQueries, analyzer: Analyzer, statistics: TermStatistics) -> None:
        self.past = past
        self._statistics = statistics
        self._numbers = {document: number for number, document in enumerate(past.documents)}
        self._judged = np.arange(len(past.documents)).repeat(np.diff(past.starts))
        squares = np.bincount(past.askers, past.gains**2, len(past.texts))
        self._gain_norms = np.sqrt(squares).clip(min=1e-6)
        self._known = KnownQueries(past.texts, analyzer)
        self._term_counts = TermCounts.of([analyzer.hashes(text) for text in past.texts])
        self._term_weights = self._term_counts.unit(statistics.rarity(self._term_counts.terms))

    def likeness(self, question: EncodedQuery, top: Sequence[str], hidden: Set[str]) -> Likeness:
        """`top` are the query's first results. Queries of `hidden` groups count exactly zero.

        So do the query itself and its near-copies, always: the ranker learns what the votes of
        other queries are worth, and a query that only looks alike must not pass its answers on.
        """
        present = ~self._known.near_copies(question.asked or question.text)
        if hidden:
            present &= np.array([group not in hidden for group in self.past.groups])
        lead = self.past.vectors @ question.vector - self.past.unrelated
        meaning = (lead / max(1 - self.past.unrelated, 1e-3)).clip(0, 1)
        asked = np.linalg.norm(self._statistics.rarity(np.unique(question.terms))) or 1.0
        shared = np.isin(self._term_counts.terms, question.terms) * self._statistics.rarity(
            self._term_counts.terms
        )
        wording = self._term_counts.total(self._term_weights * shared / asked)
        rows, askers, gains = self._judgments(top[:_COMPARED_RESULTS])
        discounts = 1 / np.arange(2, _COMPARED_RESULTS + 2)
        overlap = np.bincount(askers, gains * discounts[rows], len(present))
        results = (overlap / self._gain_norms / np.linalg.norm(discounts)).astype(np.float32)
        # By meaning alone, since wording is shared by any two queries that begin "how long".
        closest = float(meaning.max(initial=0, where=present))
        say = float(np.clip(2 * closest / max(self.past.close, 1e-9) - 1, 0, 1))
        present &= say > 0
        return Likeness(present, meaning * present, wording * present, results * present, say)

    def proposals(self, likeness: Likeness, k: int) -> list[str]:
        """The documents with the most votes, which vector and keyword search may have missed."""
        weight = sum(each / max(each.max(), 1e-9) for each in likeness.weights.values())
        votes = np.bincount(self._judged, np.take(weight, self.past.askers) * self.past.gains)
        best = np.argsort(-votes, kind="stable")[:k]
        return [self.past.documents[number] for number in best if votes[number] > 0]

    def signals(self, likeness: Likeness, ids: Sequence[str], vectors: Floats) -> dict[str, Floats]:
        """Ranker signals for the documents `ids`, whose best passages have these vectors."""
        rows, askers, gains = self._judgments(ids)

        def total(values: Floats) -> Floats:
            return np.bincount(rows, values, len(ids)).astype(np.float32)

        def closest(similarity: Floats) -> Floats:
            highest = np.zeros(len(ids), np.float32)
            np.maximum.at(highest, rows, similarity[askers] * (gains > 0))
            return highest

        signals, weights = {}, likeness.weights
        for name, weight in weights.items():
            votes = total(weight[askers] * gains)
            signals[f"votes_by_{name}"] = np.sqrt(votes)
            signals[f"share_by_{name}"] = votes / (votes.max() + _FAINT)
        similar = (weights["meaning"] + weights["wording"])[askers]
        endorsed, prior = total(similar * gains), total(likeness.present[askers] * gains)
        signals |= {
            "closest_by_meaning": closest(likeness.meaning) ** 2,
            "closest_by_wording": closest(likeness.wording),
            "votes_against": np.sqrt(total(similar * (gains == 0))),
            "times_relevant": np.log1p(prior),
            "ever_relevant": np.sign(prior),
            # Reaches documents that nobody has judged.
            "like_endorsed": vectors @ (endorsed @ vectors) / (endorsed.sum() + _FAINT),
        }
        return {name: values * np.float32(likeness.say) for name, values in signals.items()}

    def voters(self, likeness: Likeness, document: str, k: int = 3) -> list[str]:
        """The most similar past queries that found `document` relevant."""
        _, askers, gains = self._judgments([document])
        votes = np.take(sum(likeness.weights.values()), askers) * gains
        return [self.past.texts[askers[at]] for at in np.argsort(-votes)[:k] if votes[at] > 0]

    def _judgments(self, ids: Sequence[str]) -> tuple[Rows, Rows, Floats]:
        """For every judgment of these documents: its position in `ids`, its query and its gain."""
        rows = np.array([row for row, key in enumerate(ids) if key in self._numbers], np.int64)
        numbers = np.array([self._numbers[ids[row]] for row in rows], np.int64)
        starts = self.past.starts[numbers]
        sizes = self.past.starts[numbers + 1] - starts
        places = np.arange(sizes.sum()) + (starts - sizes.cumsum() + sizes).repeat(sizes)
        return rows.repeat(sizes), self.past.askers[places], self.past.gains[places]
