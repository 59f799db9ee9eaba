"""Guesses the themes of unlabelled documents, so that a head can learn from them too.

A head's guesses are smoothed over the graph of nearest neighbours (Zhou et al., 2004), which mends
those that their surroundings contradict.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fewrank.models.classifier import chances, logits
from fewrank.models.whitening import unit
from fewrank.records import Floats, Rows
from fewrank.training.themes.head import Examples

_NEIGHBOURS = 10
_ROWS_AT_ONCE = 1000
# The share of a document's themes that comes from its neighbours, and the rounds to settle that.
_FROM_NEIGHBOURS, _ROUNDS = 0.85, 15
# A regularized head is less sure than it has reason to be.
_SHARPNESS = 1.5
_GUESS_WEIGHT = 0.2
_OUTLYING_SHARE = 0.05


@dataclass(frozen=True)
class Unlabelled:
    """Documents as one encoder sees them. `neighbours` has the rows nearest to each."""

    ids: list[str]
    vectors: Floats
    neighbours: Rows

    @classmethod
    def of(cls, ids: Sequence[str], vectors: Floats) -> "Unlabelled":
        count = max(0, min(_NEIGHBOURS, len(vectors) - 1))
        nearest = np.zeros((len(vectors), count), np.int64)
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            distances = -vectors[start : start + _ROWS_AT_ONCE] @ vectors.T
            np.fill_diagonal(distances[:, start:], np.inf)
            nearest[start : start + _ROWS_AT_ONCE] = distances.argpartition(count)[:, :count]
        return cls(list(ids), vectors, nearest)

    @classmethod
    def load(cls, path: Path) -> "Unlabelled":
        with np.load(path) as saved:
            return cls(saved["ids"].tolist(), saved["vectors"], saved["neighbours"])

    def save(self, path: Path) -> None:
        np.savez(
            path, ids=np.array(self.ids, str), vectors=self.vectors, neighbours=self.neighbours
        )

    @cached_property
    def graph(self) -> csr_array:
        """Symmetric, and scaled so that repeated smoothing converges."""
        size, count = self.neighbours.shape
        cosines = np.einsum("nd,nkd->nk", self.vectors, self.vectors[self.neighbours])
        places = np.arange(size).repeat(count), self.neighbours.ravel()
        links = csr_array((cosines.clip(min=0).ravel() ** 3, places), shape=(size, size))
        links = links.maximum(links.T)
        scale = links.sum(axis=1).clip(min=1e-9) ** -0.5
        return csr_array(links * scale * scale[:, None])

    def smoothed(self, values: Floats) -> Floats:
        spread = values
        for _ in range(_ROUNDS):
            spread = _FROM_NEIGHBOURS * (self.graph @ spread) + (1 - _FROM_NEIGHBOURS) * values
        return spread

    def beliefs(self, head: Floats) -> Floats:
        """Shaped (documents, themes), each row summing to one.

        Every theme gets the same total first, or the themes with most labels swallow their thin
        neighbours.
        """
        spread = self.smoothed(chances(_SHARPNESS * logits(head, self.vectors), multi_label=False))
        spread /= spread.sum(axis=0).clip(min=1e-9)
        beliefs: Floats = spread / spread.sum(axis=1, keepdims=True).clip(min=1e-30)
        return beliefs

    def guesses(self, head: Floats, multi_label: bool) -> Examples:
        """Each document with its likeliest theme, weighed by that theme's lead over the next."""
        beliefs = self.beliefs(head)
        targets = np.eye(beliefs.shape[1], dtype=np.float32)[beliefs.argmax(axis=1)]
        if multi_label:
            targets = np.maximum(targets, chances(logits(head, self.vectors), multi_label))
        return Examples(self.vectors, targets, _GUESS_WEIGHT * (1 - doubt(beliefs)))


def doubt(beliefs: Floats) -> Floats:
    """The second theme's share over the first's: 0 where it is clear, and 1 for a tie."""
    second, first = np.sort(np.pad(beliefs, ((0, 0), (1, 0))))[:, -2:].T
    ratios: Floats = second / first.clip(min=1e-30)
    return ratios


def within_themes(documents: Floats, labels: Examples) -> NDArray[np.bool_]:
    """Which documents lie as near to a theme as all but the most outlying labels do.

    A label is measured against its theme's other labels, as an unseen text would be.
    """
    members = labels.targets > 0
    sums = members.T.astype(np.float32) @ labels.vectors
    own = members.argmax(axis=1)
    cosines = labels.vectors @ unit(sums).T * ~members
    cosines[np.arange(len(own)), own] = (labels.vectors * unit(sums[own] - labels.vectors)).sum(1)
    # A theme's only example has nothing to be measured against.
    weights = labels.weights * (members.sum(axis=0)[own] > 1) + 1e-9
    least = np.quantile(
        cosines.max(axis=1), _OUTLYING_SHARE, weights=weights, method="inverted_cdf"
    )
    near: NDArray[np.bool_] = (documents @ unit(sums).T).max(axis=1) >= least
    # If hardly more are outlying than among the labels, they are the themes' own hard cases.
    return np.ones_like(near) if near.sum() > (1 - 2 * _OUTLYING_SHARE) * len(near) else near
