"""Draws the unlabelled documents that the classifier may learn from, at a bounded cost."""

import heapq
from collections.abc import Iterable
from dataclasses import replace
from zlib import crc32

import numpy as np

from fewrank.records import Document
from fewrank.training.themes.labelled import Labelled

_MOST_DOCUMENTS, _FEWEST_DOCUMENTS, _FOR_EACH_THEME = 12_000, 2_000, 200
# About a quarter of a minute's encoding, on two cores.
_MOST_CHARACTERS = 700_000
_LONGEST_OPENING = 2_000


def sample_unlabelled(documents: Iterable[Document], labelled: Labelled) -> list[Document]:
    """Distinct texts, chosen by hash, and cut where they are far longer than the labelled ones.

    A document with a test label is left out too, so that it stays an unseen text.
    """
    known = set(labelled.texts)
    longest = min(_LONGEST_OPENING, 2 * int(np.quantile([*map(len, known)], 0.95)))
    count = np.clip(_FOR_EACH_THEME * len(labelled.themes), _FEWEST_DOCUMENTS, _MOST_DOCUMENTS)
    openings = (
        replace(document, text=document.text[:longest])
        for document in documents
        if document.theme is None and document.text not in known
    )
    drawn = heapq.nsmallest(int(count), openings, lambda document: crc32(document.id.encode()))
    distinct = list({document.text: document for document in drawn}.values())
    sizes = np.cumsum([len(document.text) for document in distinct])
    return distinct[: sizes.searchsorted(_MOST_CHARACTERS, "right")]
