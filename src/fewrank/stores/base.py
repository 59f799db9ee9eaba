"""What a store is given, and what it finds. Stores only propose: the searcher does all scoring."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fewrank.records import Floats, Passage

Terms: TypeAlias = NDArray[np.uint32]
"""The hashes of a text's keyword terms, in reading order."""
Filters: TypeAlias = Mapping[str, Sequence[str]]
"""A document must hold, in every field, one of the values listed."""


@dataclass(frozen=True, slots=True)
class Entry:
    """A document as indexed. `terms` and the rows of `vectors` follow `passages`."""

    id: str
    theme: str | None
    metadata: dict[str, str]
    passages: list[Passage]
    terms: list[Terms]
    vectors: Floats

    def filter_values(self) -> dict[str, str]:
        """What filters match, by field name in lower case. Metadata named `theme` comes first."""
        own = {"id": self.id} | ({"theme": self.theme} if self.theme else {})
        return own | {name.casefold(): value for name, value in self.metadata.items()}


class Store(Protocol):
    """Found entries hold a document's most promising passages, not always all of them."""

    fields: set[str]

    def search(
        self, vector: Floats | None, terms: Terms | None, k: int, filters: Filters
    ) -> list[Entry]:
        """The `k` documents nearest to `vector` and the `k` that best match `terms`, each once."""

    def fetch(self, ids: Sequence[str], vector: Floats, filters: Filters) -> list[Entry]:
        """Those of the documents that exist and pass the filters."""
