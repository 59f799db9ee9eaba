"""What a store is given, and what it finds. Stores find candidates; the searcher scores them."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from fewrank.records import Floats, Passage
from fewrank.stores.dates import DATE_RANGES, date_prefixes

NEAREST_PASSAGES = 3
"""A found document brings this many of its passages that are nearest to the query."""

Hit = TypeVar("Hit")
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

    def filter_values(self) -> list[tuple[str, str]]:
        """What filters match, by field name in lower case. Metadata named `theme` comes first."""
        values = {"theme": self.theme} if self.theme else {}
        values |= {name.casefold(): value for name, value in self.metadata.items()}
        ranges = [(DATE_RANGES, prefix) for prefix in date_prefixes(values.get("date", ""))]
        return [*(values | {"id": self.id}).items(), *ranges]


def filter_key(name: str, value: str) -> str:
    """A short token for a whole value of any length and content."""
    return hashlib.blake2b(json.dumps([name, value]).encode(), digest_size=12).hexdigest()


def term_words(terms: Terms) -> str:
    """Terms as text that a whitespace tokenizer takes apart again."""
    return " ".join(map(str, terms.tolist()))


def one_per_document(
    best_passages: Callable[[int], Sequence[Hit]], owner: Callable[[Hit], object], k: int
) -> list[Hit]:
    """The best passage of `k` documents, going deeper where long documents fill the list."""
    depth = 2 * k
    while True:
        hits = best_passages(depth)
        firsts: dict[object, Hit] = {}
        for hit in hits:
            firsts.setdefault(owner(hit), hit)
        if len(firsts) >= k or len(hits) < depth:
            return list(firsts.values())[:k]
        depth *= 4


class Store(Protocol):
    """Found entries hold a document's most promising passages, not always all of them."""

    fields: set[str]

    def search(
        self, vector: Floats | None, terms: Terms | None, k: int, filters: Filters
    ) -> list[Entry]:
        """The `k` documents nearest to `vector` and the `k` that best match `terms`, each once."""

    def fetch(self, ids: Sequence[str], vector: Floats, filters: Filters) -> list[Entry]:
        """Those of the documents that exist and pass the filters."""

    def some_metadata(self, count: int) -> list[dict[str, str]]:
        """That of any `count` documents."""
