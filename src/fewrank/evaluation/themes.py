"""Scores predicted themes. `predictions` follow `labels`, where a text has a row for each theme."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from fewrank.records import Label, Prediction, Rows

_Found = TypeVar("_Found")

THEME_TITLES = {
    "theme_accuracy": "Accuracy",
    "mean_recall": "Mean recall",
    "parent_accuracy": "Parent accuracy",
    "micro_f1": "Micro F1",
    "calibration_error": "Calibration error",
    "uncertain": "Uncertain",
}
_BINS = 10
_CONFUSED_THEMES = 12


@dataclass(frozen=True)
class Confusion:
    """`counts[i][j]` texts of `themes[i]` were given `themes[j]`; the last column is any other."""

    themes: list[str]
    counts: list[list[int]]


def correct_themes(predictions: Sequence[Prediction], labels: Sequence[Label]) -> list[bool]:
    """For each distinct text, whether the predicted theme is one of its own."""
    return [found.label in {x.theme for x in own} for found, own in _by_text(predictions, labels)]


def recall_weights(labels: Sequence[Label]) -> NDArray[np.float64]:
    """For each distinct text. Hits times these average to the mean recall over themes."""
    themes = [own[0].theme for _, own in _by_text(labels, labels)]
    return even_weights(np.unique(themes, return_inverse=True)[1])


def even_weights(themes: Rows) -> NDArray[np.float64]:
    """A weight for each text, given its theme's number, with which all themes count the same."""
    sizes = np.bincount(themes)
    weights: NDArray[np.float64] = len(themes) / (np.count_nonzero(sizes) * sizes[themes])
    return weights


def theme_figures(predictions: Sequence[Prediction], labels: Sequence[Label]) -> dict[str, float]:
    texts, right = _by_text(predictions, labels), np.array(correct_themes(predictions, labels))
    stated = np.array([found.probability for found, _ in texts])
    gaps = np.bincount((stated * _BINS).astype(int).clip(max=_BINS - 1), stated - right)
    figures = {
        "theme_accuracy": float(right.mean()),
        "mean_recall": float((right * recall_weights(labels)).mean()),
        "calibration_error": float(abs(gaps).sum() / len(texts)),
        "uncertain": fmean(found.uncertain for found, _ in texts),
    }
    parented = [(found, {x.parent for x in own if x.parent}) for found, own in texts]
    if hits := [found.parent_label in parents for found, parents in parented if parents]:
        figures["parent_accuracy"] = fmean(hits)
    if predictions[0].labels is not None:
        sets = [(set(found.labels or ()), {x.theme for x in own}) for found, own in texts]
        figures["micro_f1"] = sum(2 * len(a & b) for a, b in sets) / sum(
            len(a) + len(b) for a, b in sets
        )
    return figures


def theme_pairs(
    predictions: Sequence[Prediction], labels: Sequence[Label]
) -> list[tuple[str, str]]:
    """The true and the predicted theme of each distinct text."""
    return [
        (found.label if found.label in {x.theme for x in own} else own[0].theme, found.label)
        for found, own in _by_text(predictions, labels)
    ]


def confusion(pairs: Iterable[Sequence[str]]) -> Confusion:
    """Among the themes of the commonest mistakes."""
    counts = Counter((truth, found) for truth, found in pairs)
    ordered = sorted(counts, key=lambda pair: (pair[0] == pair[1], -counts[pair], pair))
    themes = list(dict.fromkeys(theme for pair in ordered for theme in pair))[:_CONFUSED_THEMES]
    rows = [[counts[truth, found] for found in themes] for truth in themes]
    for truth, row in zip(themes, rows, strict=True):
        row.append(sum(n for (own, _), n in counts.items() if own == truth) - sum(row))
    return Confusion(themes, rows)


def _by_text(
    predictions: Sequence[_Found], labels: Sequence[Label]
) -> list[tuple[_Found, list[Label]]]:
    rows = defaultdict(list)
    for found, label in zip(predictions, labels, strict=True):
        rows[label.text, *label.metadata.items()].append((found, label))
    return [(own[0][0], [label for _, label in own]) for own in rows.values()]
