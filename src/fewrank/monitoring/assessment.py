"""Turns many tests into one verdict, with one bound on false alarms for them all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.stats import ttest_1samp

from fewrank.evaluation.metrics import TITLES
from fewrank.monitoring.drift import FEWEST_ROWS, measure_drift
from fewrank.monitoring.signals import DescribedTexts, with_likeness

RELEVANCE = ("success_at_5", "precision_at_5", "ndcg_at_10")
# For each signal, what a change means, and whether only a fall is bad.
_MEANINGS = {
    "query_likeness": ("Queries are about other things", True),
    "query_length": ("Queries are longer or shorter", False),
    "query_theme": ("Queries are about other themes", False),
    "best_meaning": ("The best result is further from the query's meaning", True),
    "best_keywords": ("The best result matches fewer of the query's words", True),
    "margin": ("The best result stands out less", True),
    "no_results": ("Another share of queries finds nothing", False),
    "document_likeness": ("New documents are about other things", True),
    "document_length": ("New documents are longer or shorter", False),
    "document_theme": ("New documents have other themes", False),
    **{name: (f"{TITLES[name]} is lower on newly judged queries", True) for name in RELEVANCE},
}
# New documents that nobody has judged push judged ones down a little. That is no loss.
_HARMLESS_LOSS = 0.02
_FEWEST_REPLAYED = 5
_DRIFTED_SHARE = 0.1


@dataclass(frozen=True)
class Check:
    """`before` and `now` are means, and None for a mix of themes."""

    signal: str
    meaning: str
    before: float | None
    now: float | None
    p_value: float
    alarm: bool = False


@dataclass(frozen=True)
class Evidence:
    """Each pair is the reference and the present. `replayed` has the same queries on both sides."""

    queries: tuple[DescribedTexts, DescribedTexts]
    documents: tuple[DescribedTexts, DescribedTexts] | None = None
    replayed: tuple[pd.DataFrame, pd.DataFrame] | None = None
    judged: tuple[pd.DataFrame, pd.DataFrame] | None = None


@dataclass(frozen=True)
class Assessment:
    """`drifted_queries` are the recent ones least like the reference, the least alike first."""

    verdict: Literal["healthy", "alarm", "too little data"]
    message: str
    checks: list[Check]
    drifted_queries: list[str] = field(default_factory=list)
    snapshots: list[Any] = field(default_factory=list)


def assess(evidence: Evidence, false_alarms: float) -> Assessment:
    """A check alarms below an equal share of `false_alarms` (Bonferroni's bound)."""
    sizes = [len(side.texts) for side in evidence.queries]
    enough, pairs, drifted_queries = min(sizes) >= FEWEST_ROWS, [], []
    if enough:
        pairs.append(with_likeness("query_likeness", *evidence.queries))
        usual, likeness = (side["query_likeness"] for side in pairs[0])
        rows = likeness[likeness < usual.quantile(_DRIFTED_SHARE)].sort_values().index
        drifted_queries = [evidence.queries[1].texts[row] for row in rows]
    if evidence.documents and min(len(side.texts) for side in evidence.documents) >= FEWEST_ROWS:
        pairs.append(with_likeness("document_likeness", *evidence.documents))
    pairs += [evidence.judged] if evidence.judged else []
    checks, snapshots = _replay(*evidence.replayed) if evidence.replayed else [], []
    share = false_alarms / max(1, len(checks) + sum(len(now.columns) for _, now in pairs))
    for before, now in pairs:
        drift = measure_drift(before, now, share)
        checks += [_check(name, before[name], now[name], p) for name, p in drift.p_values.items()]
        snapshots += [drift.snapshot] if drift.snapshot else []
    checks = [replace(check, alarm=check.p_value < false_alarms / len(checks)) for check in checks]
    if alarms := sorted((check for check in checks if check.alarm), key=lambda x: x.p_value):
        message = " ".join(f"{check.meaning}." for check in alarms[:3])
        return Assessment(
            "alarm", f"Search needs attention. {message}", checks, drifted_queries, snapshots
        )
    if not enough:
        message = (
            f"There is too little data to tell: {sizes[1]} recent distinct queries and {sizes[0]} "
            f"to compare them with, where each takes {FEWEST_ROWS}."
        )
        return Assessment("too little data", message, checks, [], snapshots)
    message = (
        f"No measurable change, in {len(checks)} checks on {sizes[1]} recent distinct queries."
    )
    return Assessment("healthy", message, checks, [], snapshots)


def relevance_table(scores: Mapping[str, Sequence[float]]) -> pd.DataFrame:
    return pd.DataFrame({name: scores.get(name, []) for name in RELEVANCE}, dtype=float)


def _check(name: str, before: "pd.Series[Any]", now: "pd.Series[Any]", p_value: float) -> Check:
    meaning, one_sided = _MEANINGS[name]
    if not pd.api.types.is_numeric_dtype(now):
        return Check(name, meaning, None, None, p_value)
    if one_sided:
        p_value = p_value / 2 if now.mean() < before.mean() else 1 - p_value / 2
    shown = np.exp if name.endswith("length") else float
    return Check(name, meaning, float(shown(before.mean())), float(shown(now.mean())), p_value)


def _replay(before: pd.DataFrame, now: pd.DataFrame) -> list[Check]:
    """Paired, since these are the same queries: Evidently has no such test."""
    checks = []
    for name in RELEVANCE * (len(now) >= _FEWEST_REPLAYED):
        gains = now[name] - before[name]
        p_value = float(gains.mean() >= -_HARMLESS_LOSS)
        if gains.std() > 1e-9:
            p_value = float(ttest_1samp(gains, -_HARMLESS_LOSS, alternative="less").pvalue)
        meaning = f"{TITLES[name]} fell on the release's own test queries"
        checks.append(
            Check(f"replayed_{name}", meaning, before[name].mean(), now[name].mean(), p_value)
        )
    return checks
