"""What the learned ranker knows of each candidate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fewrank.models.ranker import Ranker
from fewrank.models.whitening import unit
from fewrank.records import Floats, Rows
from fewrank.search.candidates import Candidates, EncodedQuery
from fewrank.search.term_counts import TermCounts, TermStatistics
from fewrank.stores.base import Terms


@dataclass(frozen=True)
class Signal:
    """`heading` explains it to a user. More of it never lowers a score if its `direction` is 1,
    never raises one if that is -1, and may do either if that is 0."""

    heading: str
    direction: int = 1


def _under(heading: str, names: str, direction: int = 1) -> dict[str, Signal]:
    return dict.fromkeys(names.split(), Signal(heading, direction))


SIGNALS = {
    **_under("retrieval", "fused fused_rank"),
    **_under("meaning", "cosine cosine_rank cosine_lead"),
    **_under("keywords", "bm25 bm25_per_term bm25_rank coverage phrases opening"),
    **_under("keywords", "length", direction=0),
    **_under("feedback", "like_top_by_meaning like_top_by_wording"),
    **_under("feedback", "lead_by_meaning lead_by_wording lead_of_neighbours"),
    **_under("theme", "theme_of_top"),
    **_under("past judgments", "votes_by_meaning votes_by_wording votes_by_results votes_by_both"),
    **_under("past judgments", "share_by_meaning share_by_wording share_by_results share_by_both"),
    **_under("past judgments", "closest_by_meaning closest_by_wording like_endorsed"),
    **_under("past judgments", "times_relevant ever_relevant"),
    **_under("past judgments", "votes_against", direction=-1),
}
"""A signal that is not declared here can be neither trained nor served."""

_FEEDBACK_DEPTH = 10
# A result that is this far behind the best one in fused score is trusted 1/e times as much.
_TRUST_FALLS_OVER = 0.125
_NEIGHBOURS = 5
_OPENING_TERMS = 12


def score_parts(ranker: Ranker, signals: Mapping[str, Floats]) -> dict[str, Floats]:
    """What the signals under each heading add to each candidate's score."""
    table, headings = ranker.contributions(signals), [SIGNALS[x].heading for x in ranker.signals]
    return {
        own: table[:, [x == own for x in headings]].sum(axis=1) for own in dict.fromkeys(headings)
    }


def text_signals(
    candidates: Candidates, question: EncodedQuery, statistics: TermStatistics
) -> dict[str, Floats]:
    """The signals that need neither past judgments nor a reranker."""
    terms = [entry.terms[at] for entry, at in zip(candidates.entries, candidates.best, strict=True)]
    whole = [np.concatenate(entry.terms) for entry in candidates.entries]
    asked = statistics.rarity(np.unique(question.terms)).sum() or 1.0

    def coverage(texts: Sequence[Terms]) -> Floats:
        counted = TermCounts.of(texts, only=question.terms)
        return counted.total(statistics.rarity(counted.terms) / asked)

    # The first results stand in for the relevant ones, each by the inverse of its rank.
    trust = np.zeros(len(terms), np.float32)
    trust[:_FEEDBACK_DEPTH] = 1 / np.arange(1, len(trust[:_FEEDBACK_DEPTH]) + 1)
    trust /= trust.sum()
    vectors = best_vectors(candidates)
    like_top = vectors @ (trust @ vectors)
    # A clear winner keeps this trust to itself.
    leaders = np.exp((candidates.fused - candidates.fused.max()) / _TRUST_FALLS_OVER)
    wording = _Wording.of(terms, statistics)
    themes = np.unique([entry.theme or "" for entry in candidates.entries], return_inverse=True)[1]
    return {
        "fused": candidates.fused,
        "fused_rank": rank_signal(candidates.fused),
        "cosine": candidates.cosine - candidates.cosine.max(),
        "cosine_rank": rank_signal(candidates.cosine),
        "cosine_lead": _lead(candidates.cosine),
        "bm25": candidates.bm25 / (candidates.bm25.max() or 1.0),
        "bm25_per_term": candidates.bm25 / asked,
        "bm25_rank": rank_signal(candidates.bm25),
        "coverage": coverage(whole),
        "phrases": _shared_pairs(whole, question.terms),
        "opening": coverage([text[:_OPENING_TERMS] for text in terms]),
        "length": np.log1p([len(text) for text in whole], dtype=np.float32),
        "like_top_by_meaning": like_top,
        "like_top_by_wording": wording.like(trust) - trust * wording.counted.lengths.astype(bool),
        "lead_by_meaning": _lead(like_top),
        "lead_by_wording": _lead(wording.like(leaders / leaders.sum())),
        "lead_of_neighbours": _lead(_neighbours_score(vectors, candidates.fused)),
        "theme_of_top": np.bincount(themes, trust)[themes].round(6).astype(np.float32),
    }


def best_vectors(candidates: Candidates) -> Floats:
    pairs = zip(candidates.entries, candidates.best, strict=True)
    return np.array([entry.vectors[best] for entry, best in pairs])


def rank_signal(scores: Floats) -> Floats:
    """Minus the log of the rank. Equal scores share one."""
    return -np.log1p(np.sort(-scores).searchsorted(-scores), dtype=np.float32)


def _shared_pairs(texts: Sequence[Terms], asked: Terms) -> Floats:
    """The share of the query's adjacent term pairs that each text holds."""

    def pairs(terms: Terms) -> Terms:
        return terms[:-1] * np.uint32(0x9E3779B1) + terms[1:]

    wanted = np.unique(pairs(asked))
    counted = TermCounts.of([pairs(text) for text in texts], only=wanted)
    return counted.total(np.full(len(counted.terms), 1 / max(1, len(wanted))))


def _lead(values: Floats) -> Floats:
    """Standard deviations above the candidates' mean, which mean the same with any encoder."""
    # The floor keeps rounding errors between equal candidates from being magnified.
    leads: Floats = ((values - values.mean()) / max(values.std(), 1e-3)).astype(np.float32)
    return leads


def _neighbours_score(vectors: Floats, scores: Floats) -> Floats:
    """The mean score of the candidates most like each one (Diaz, 2005).

    Likeness is taken about the candidates' centre, since what they all share tells none apart.
    """
    centred = unit(vectors - vectors.mean(axis=0))
    likeness = (centred @ centred.T).clip(min=0)
    np.fill_diagonal(likeness, 0)
    bar = np.sort(likeness)[:, -_NEIGHBOURS:][:, :1]
    weights = np.where(likeness >= bar, likeness**2, 0)
    # A candidate that is like no other stands for itself.
    np.fill_diagonal(weights, 1e-3)
    means: Floats = weights @ scores / weights.sum(axis=1)
    return means


@dataclass(frozen=True)
class _Wording:
    """Texts as unit vectors of BM25 `weights`. `places` numbers their distinct terms."""

    counted: TermCounts
    weights: Floats
    places: Rows

    @classmethod
    def of(cls, texts: Sequence[Terms], statistics: TermStatistics) -> "_Wording":
        counted = TermCounts.of(texts)
        places = np.unique(counted.terms, return_inverse=True)[1]
        return cls(counted, counted.unit(statistics.bm25(counted)), places)

    def like(self, trust: Floats) -> Floats:
        """Each text's cosines to all of them, itself too, summed by `trust`."""
        trusted = np.bincount(self.places, self.weights * trust[self.counted.owners])
        return self.counted.total(self.weights * trusted[self.places])
