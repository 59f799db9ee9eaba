"""Nearest-neighbour search over vectors that stay on disk."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewrank.records import Floats, Rows

VECTORS_FILE = "vectors.f32"
_GRAPH_FILE = "vectors.usearch"
_BLOCK = 16384
# A filter that leaves fewer rows than this is faster to scan than to look for in the graph.
_SCAN_UP_TO = 20_000


class VectorFile:
    def __init__(self, folder: Path, count: int) -> None:
        mapped = np.memmap(folder / VECTORS_FILE, np.float32, "r")
        self.rows: Floats = np.asarray(mapped).reshape(count, -1)
        self._graph = None
        if (folder / _GRAPH_FILE).exists():
            from usearch.index import Index

            self._graph = Index.restore(folder / _GRAPH_FILE, view=True, expansion_search=256)

    def nearest(self, vector: Floats, k: int, allowed: NDArray[np.bool_] | None) -> Rows:
        """Up to `k` rows, nearest first."""
        subset = None if allowed is None else np.flatnonzero(allowed)
        if self._graph is not None and (subset is None or len(subset) > _SCAN_UP_TO):
            share = 1.0 if subset is None else len(subset) / len(self.rows)
            # Twice as many as needed, since the graph's 8-bit distances are rough.
            found = self._graph.search(vector, int(2 * k / share)).keys.astype(np.int64)
            found = found if allowed is None else found[allowed[found]]
            # Too few means that the filter's documents lie far from the query: scan them.
            if len(found) >= k:
                subset = np.sort(found)
        if subset is None:
            return _best(self.rows @ vector, k)
        blocks = np.array_split(subset, len(subset) // _BLOCK + 1)
        return subset[_best(np.concatenate([self.rows[block] @ vector for block in blocks]), k)]


def _best(scores: Floats, k: int) -> Rows:
    floor = np.partition(scores, -k)[-k] if k < len(scores) else -np.inf
    top = np.flatnonzero(scores >= floor)
    return top[np.argsort(-scores[top], kind="stable")[:k]]


def build_graph(folder: Path, count: int) -> None:
    """Add an HNSW graph over 8-bit copies of the vectors, for approximate search."""
    from usearch.index import Index

    vectors = VectorFile(folder, count).rows
    graph = Index(ndim=vectors.shape[1], metric="cos", dtype="i8")
    graph.add(np.arange(count), vectors)
    graph.save(folder / _GRAPH_FILE)
