"""Metadata values as inputs of the head: each known value adds to each theme's logit."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from fewrank.records import Floats

Metadata: TypeAlias = Sequence[Mapping[str, str]]
Offsets: TypeAlias = Mapping[str, Sequence[float]]
"""For each category, what it adds to each theme."""

_SEPARATOR = re.compile(r'[,;|\[\]"]')
_LONGEST_VALUE = 1000


def categories_of(metadata: Mapping[str, str]) -> list[str]:
    """Each as `column=value`. A list, however it is written, gives one for each element."""
    found = (
        f"{column}={element.strip()}".casefold()
        for column, value in metadata.items()
        for element in _SEPARATOR.split(value[:_LONGEST_VALUE])
        if element.strip()
    )
    return sorted(set(found))


def with_offsets(scores: Floats, metadata: Metadata, offsets: Offsets) -> Floats:
    added = np.zeros_like(scores)
    for row, each in zip(added, metadata, strict=True):
        for category in categories_of(each):
            row += offsets.get(category, 0)
    return scores + added
