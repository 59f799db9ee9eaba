"""What the learned ranker knows of each candidate."""

from collections.abc import Sequence

import numpy as np

from fewrank.records import Floats
from fewrank.search.bags import Bags, TermStatistics
from fewrank.search.candidates import Candidates, Question
from fewrank.stores.base import Terms

EVIDENCE = {
    "retrieval": ("fused", "fused_rank"),
    "meaning": ("cosine", "cosine_rank"),
    "keywords": ("bm25", "bm25_per_term", "bm25_rank", "coverage", "phrases", "opening", "length"),
    "feedback": ("like_top_by_meaning", "like_top_by_wording"),
    "theme": ("theme_of_top",),
    "past judgments": (
        *(f"{kind}_by_{way}" for kind in ("votes", "share")
          for way in ("meaning", "wording", "results", "both")),
        "closest_by_meaning", "closest_by_wording", "votes_against",
        "times_relevant", "ever_relevant", "like_endorsed",
    ),
}  # fmt: skip
"""Every signal, under the heading that explains it to a user."""

DIRECTIONS = {"length": 0, "votes_against": -1}
"""More of a signal never lowers a score, but for these: 0 may go either way, and -1 never up."""

_FEEDBACK_DEPTH = 10
_OPENING_TERMS = 12


def text_signals(
    candidates: Candidates, question: Question, statistics: TermStatistics
) -> dict[str, Floats]:
    """The signals that need neither past judgments nor a reranker."""
    terms = [entry.terms[at] for entry, at in zip(candidates.entries, candidates.best, strict=True)]
    whole = [np.concatenate(entry.terms) for entry in candidates.entries]
    asked = statistics.rarity(np.unique(question.terms)).sum() or 1.0

    def coverage(texts: Sequence[Terms]) -> Floats:
        bags = Bags.of(texts).only(question.terms)
        return bags.total(statistics.rarity(bags.terms) / asked)

    # The first results stand in for the relevant ones, each by the inverse of its rank.
    trust = np.zeros(len(terms), np.float32)
    trust[:_FEEDBACK_DEPTH] = 1 / np.arange(1, len(trust[:_FEEDBACK_DEPTH]) + 1)
    trust /= trust.sum()
    vectors = best_vectors(candidates)
    themes = np.unique([entry.theme or "" for entry in candidates.entries], return_inverse=True)[1]
    return {
        "fused": candidates.fused,
        "fused_rank": rank_signal(candidates.fused),
        "cosine": candidates.cosine - candidates.cosine.max(),
        "cosine_rank": rank_signal(candidates.cosine),
        "bm25": candidates.bm25 / (candidates.bm25.max() or 1.0),
        "bm25_per_term": candidates.bm25 / asked,
        "bm25_rank": rank_signal(candidates.bm25),
        "coverage": coverage(whole),
        "phrases": _shared_pairs(whole, question.terms),
        "opening": coverage([text[:_OPENING_TERMS] for text in terms]),
        "length": np.log1p([len(text) for text in whole], dtype=np.float32),
        "like_top_by_meaning": vectors @ (trust @ vectors),
        "like_top_by_wording": _like_others(Bags.of(terms), trust, statistics),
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
    bags = Bags.of([pairs(text) for text in texts]).only(wanted)
    return bags.total(np.full(len(bags.terms), 1 / max(1, len(wanted))))


def _like_others(bags: Bags, trust: Floats, statistics: TermStatistics) -> Floats:
    """Each text's cosine to the trusted texts other than itself, over BM25 weights."""
    weights = bags.unit(statistics.bm25(bags))
    places = np.unique(bags.terms, return_inverse=True)[1]
    trusted = weights * trust[bags.owners]
    return bags.total(weights * (np.bincount(places, trusted)[places] - trusted))
