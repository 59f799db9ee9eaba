"""The learned ranker as it is served: a linear score, corrected by small boosted trees."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewrank.records import Floats, Rows


@dataclass(frozen=True)
class Ranker:
    """The trees share one table of nodes. A node sends a candidate to `children[node, 0]` if its
    signal `tests[node]` is at most `thresholds[node]`, else to `children[node, 1]`. A leaf is
    its own child. `values` are the nodes' mean outputs."""

    signals: list[str]
    weights: Floats
    roots: Rows
    tests: Rows
    thresholds: Floats
    children: Rows
    values: Floats

    @classmethod
    def linear(cls, weights: Mapping[str, float]) -> "Ranker":
        """With no trees."""
        rows, floats = np.zeros(0, np.int64), np.zeros(0, np.float32)
        table = np.array(list(weights.values()), np.float32)
        return cls(list(weights), table, rows, rows, floats, rows.reshape(0, 2), floats)

    @classmethod
    def load(cls, path: Path) -> "Ranker":
        with np.load(path) as saved:
            return cls(**{**saved, "signals": saved["signals"].tolist()})

    def save(self, path: Path) -> None:
        np.savez(path, **vars(self))

    def contributions(self, signals: Mapping[str, Floats]) -> Floats:
        """What each signal adds to each candidate's score, against the average candidate.

        Shaped (candidates, signals); a row's sum is the score. A split credits its change in
        value to the signal that it tests.
        """
        table = np.stack([signals[name] for name in self.signals], axis=1)
        parts = (table * self.weights).astype(np.float64).ravel()
        offsets = np.arange(len(table))[:, None] * table.shape[1]
        nodes = np.broadcast_to(self.roots, (len(table), len(self.roots)))
        while True:
            cells = offsets + self.tests[nodes]
            after = self.children[
                nodes, (table.ravel()[cells] > self.thresholds[nodes]).astype(int)
            ]
            if np.array_equal(after, nodes):
                break
            changes = self.values[after] - self.values[nodes]
            parts += np.bincount(cells.ravel(), changes.ravel(), len(parts))
            nodes = after
        shaped = parts.reshape(table.shape)
        centred: Floats = (shaped - shaped.mean(axis=0)).astype(np.float32)
        return centred
