"""Tells whether a passage is still in a document, without keeping the passage."""

from base64 import b64decode, b64encode
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fewrank.records import plain_text

_RUN_LETTERS, _SAMPLED_RUNS = 12, 24
# A corrected typo leaves more than this, and a sentence taken out of three leaves less.
_STILL_THERE = 0.75


def sketch_of(passage: str) -> str:
    """The lowest hashes of the passage's runs of letters, which are a fair sample of them all."""
    return b64encode(_run_hashes(passage)[:_SAMPLED_RUNS].astype("<u4").tobytes()).decode()


def holds(text: str, sketch: str) -> bool:
    sample = np.frombuffer(b64decode(sketch), "<u4")
    return bool(np.isin(sample, _run_hashes(text), assume_unique=True).mean() >= _STILL_THERE)


@lru_cache(maxsize=4)
def _run_hashes(text: str) -> NDArray[np.uint32]:
    padded = plain_text(text).ljust(_RUN_LETTERS)
    letters = np.frombuffer(padded.encode("utf-32-le", "replace"), "<u4")
    hashes = np.zeros(len(letters) - _RUN_LETTERS + 1, np.uint32)
    for start in range(_RUN_LETTERS):
        hashes = (hashes ^ hashes >> 15 ^ letters[start:][: len(hashes)]) * np.uint32(0x9E3779B1)
    return np.unique(hashes)
