"""Finds the queries that are spelt nearly as another one is."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fewrank.records import Rows, plain_text

NEAR_COPY = 0.7
"""The share of their letter triples from which two queries are near-copies."""


class LetterTriples:
    """The letter triples of each text's words, sorted for looking up."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._triples, self._owners = _triples(texts)
        self._sizes = np.bincount(self._owners, minlength=len(texts))

    def overlaps(self, text: str) -> NDArray[np.float64]:
        """The Jaccard overlap of `text` with each of the texts, from 0 to 1."""
        asked, _ = _triples([text])
        starts, ends = self._triples.searchsorted(asked), self._triples.searchsorted(asked, "right")
        holders = [self._owners[start:end] for start, end in zip(starts, ends, strict=True)]
        shared = np.bincount(np.concatenate([self._owners[:0], *holders]), None, len(self._sizes))
        overlaps: NDArray[np.float64] = shared / (self._sizes + len(asked) - shared).clip(min=1)
        return overlaps


def _triples(texts: Sequence[str]) -> tuple[Rows, Rows]:
    """Each distinct pair of a triple and the text that holds it, in the order of the triples."""
    padded = [f" {plain_text(text)} " for text in texts]
    letters = np.frombuffer("".join(padded).encode("utf-32-le", "replace"), "<u4").astype(np.int64)
    owners = np.arange(len(texts)).repeat([len(text) for text in padded])[1:-1]
    # A triple with a space in the middle would span two words.
    within = letters[1:-1] != ord(" ")
    triples = (letters[:-2] << 42 | letters[1:-1] << 21 | letters[2:])[within]
    order = np.argsort(triples, kind="stable")
    triples, owners = triples[order], owners[within][order]
    new = (np.diff(triples, prepend=-1) != 0) | (np.diff(owners, prepend=-1) != 0)
    return triples[new], owners[new]
