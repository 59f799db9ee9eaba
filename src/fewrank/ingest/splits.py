"""Assigns queries to splits so that new data moves no old query and copies stay together."""

import hashlib
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array

from fewrank.ingest.validation import one_of
from fewrank.records import Split, plain_text

SPLIT_NAMES: dict[str, Split] = {
    "train": "train", "training": "train", "test": "test",
    "valid": "valid", "validation": "valid", "val": "valid", "dev": "valid",
}  # fmt: skip
SPLIT_RULE = one_of("split", list(SPLIT_NAMES), "split is not train, valid or test")

# The Jaccard overlap of two queries' letter triples from which they count as one question.
_NEAR_COPY = 0.7
_BLOCK = 512


def assign_splits(
    texts: Sequence[str], given: Sequence[Split | None], test_share: float
) -> tuple[list[Split], list[str]]:
    """The split and the group of each query, in the order in which they were read.

    A given split stands. Any other query joins its first near-copy, preferring one with a given
    split, and failing that goes where the hash of its text sends it.
    """
    order = sorted(range(len(texts)), key=lambda index: given[index] is None)
    plain = [plain_text(texts[index]) for index in order]
    placed: dict[int, tuple[Split, str]] = {}
    for index, text, first_copy in zip(order, plain, _first_near_copies(plain), strict=True):
        digest = hashlib.sha256(text.encode()).hexdigest()[:16]
        own: Split = "test" if int(digest, 16) / 16**16 < test_share else "train"
        split, group = placed.get(order[first_copy], (own, digest))
        placed[index] = given[index] or split, group
    places = [placed[index] for index in range(len(texts))]
    return [split for split, _ in places], [group for _, group in places]


def _first_near_copies(texts: Sequence[str]) -> Iterator[int]:
    """For each text, the position of the first that is nearly the same, which may be its own."""
    vocabulary: dict[str, int] = {}
    triples = [[vocabulary.setdefault(t, len(vocabulary)) for t in _triples(x)] for x in texts]
    sizes = np.array([len(row) for row in triples], np.int64)
    columns = [column for row in triples for column in row]
    matrix = csr_array(
        (np.ones(len(columns), np.float32), columns, np.r_[0, sizes.cumsum()]),
        shape=(len(texts), len(vocabulary)),
    )
    for start in range(0, len(texts), _BLOCK):
        end = start + _BLOCK
        shared = (matrix[start:end] @ matrix[:end].T).toarray()
        overlap = shared / (sizes[start:end, None] + sizes[:end] - shared)
        yield from (overlap >= _NEAR_COPY).argmax(axis=1).tolist()


def _triples(text: str) -> set[str]:
    words = [f" {word} " for word in text.split()]
    return {word[start : start + 3] for word in words for start in range(len(word) - 2)} or {""}
