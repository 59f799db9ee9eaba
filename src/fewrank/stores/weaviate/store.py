"""Searches one Weaviate collection."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from weaviate.classes.query import Filter

from fewrank.records import Floats, Passage
from fewrank.storage import batched
from fewrank.stores.base import (
    NEAREST_PASSAGES,
    WITHOUT,
    Entry,
    Filters,
    Terms,
    filter_key,
    one_per_document,
    term_words,
    without_long_lists,
)
from fewrank.stores.weaviate.connection import connected
from fewrank.stores.weaviate.schema import STORED, passage_uuid

_READ_AT_ONCE = 1000
_MAX_LIMIT = 10_000


class WeaviateStore:
    """A collection from before layout 3 is not `paged`, and refuses to be asked for a page."""

    def __init__(self, collection: str, fields: set[str], paged: bool = True) -> None:
        self._name = collection
        self._stored = [name for name in STORED if paged or name != "page"]
        self.fields = fields

    def search(
        self, vector: Floats | None, terms: Terms | None, k: int, filters: Filters
    ) -> list[Entry]:
        if not all(values for name, values in filters.items() if name != WITHOUT):
            return []
        sent, passes, hits = without_long_lists(filters), _id_check(filters), []

        def best(ask: Callable[..., Any], *asked: object) -> list[Any]:
            # Only ids at first: half of these hits are dropped, and many are found twice.
            def passages(depth: int) -> list[Any]:
                # Where the server can go no deeper, it has to be sent the long lists after all.
                where = where_filter(sent if depth < _MAX_LIMIT else filters)
                limit = min(depth, _MAX_LIMIT)
                found = ask(*asked, limit=limit, filters=where, return_properties=["document"])
                return list(found.objects)

            return one_per_document(passages, _document, k, passes)

        with connected() as client:
            query = client.collections.use(self._name).query
            if vector is not None:
                hits += best(query.near_vector, vector.tolist())
            if terms is not None and len(terms):
                hits += best(query.bm25, term_words(terms))
            return self._entries(query, list({hit.uuid for hit in hits}), vector, {})

    def fetch(self, ids: Sequence[str], vector: Floats, filters: Filters) -> list[Entry]:
        firsts = [passage_uuid(key, 0) for key in filter(_id_check(filters), ids)]
        if not firsts or not all((sent := without_long_lists(filters)).values()):
            return []
        with connected() as client:
            return self._entries(client.collections.use(self._name).query, firsts, vector, sent)

    def some_metadata(self, count: int) -> list[dict[str, str]]:
        with connected() as client:
            found = client.collections.use(self._name).query.fetch_objects(
                limit=min(count, _MAX_LIMIT), return_properties=["document", "metadata"]
            )
        cells = {_document(hit): str(hit.properties["metadata"]) for hit in found.objects}
        return list(map(json.loads, cells.values()))

    def _entries(
        self, query: Any, keys: list[Any], vector: Floats | None, filters: Filters
    ) -> list[Entry]:
        found = _read(query, keys, self._stored, filters)
        further = _further_passages(query, found, vector).difference(hit.uuid for hit in found)
        return _as_entries(found + _read(query, list(further), self._stored, {}))


def where_filter(filters: Filters) -> Any:
    keys, conditions = Filter.by_property("filters"), []
    for name, values in filters.items():
        if name != WITHOUT:
            conditions.append(keys.contains_any([filter_key(name, value) for value in values]))
        elif values:
            conditions.append(keys.contains_none([filter_key("id", value) for value in values]))
    return Filter.all_of(conditions) if conditions else None


def _id_check(filters: Filters) -> Callable[[str], bool]:
    within, without = set(filters.get("id", ())), set(filters.get(WITHOUT, ()))
    return lambda key: key not in without and (key in within or "id" not in filters)


def _document(hit: Any) -> str:
    return str(hit.properties["document"])


def _read(query: Any, keys: list[Any], properties: list[str], filters: Filters) -> list[Any]:
    found = []
    for batch in batched(keys, _READ_AT_ONCE):
        wanted = Filter.by_id().contains_any(batch)
        found += query.fetch_objects(
            filters=wanted & where_filter(filters) if filters else wanted,
            limit=len(batch),
            include_vector=True,
            return_properties=properties,
        ).objects
    return found


def _further_passages(query: Any, found: list[Any], vector: Floats | None) -> set[Any]:
    """The keys of the passages nearest to `vector` in each of the documents."""
    sizes = {_document(hit): hit.properties["passages"] for hit in found}
    short = {key for key, size in sizes.items() if size <= NEAREST_PASSAGES}
    keys = {passage_uuid(key, at) for key in short for at in range(sizes[key])}
    if vector is not None and (long := sizes.keys() - short):
        nearest = query.near_vector(
            vector.tolist(),
            limit=min(sum(sizes[key] for key in long), _MAX_LIMIT),
            filters=where_filter({"id": list(long)}),
            return_properties=["document"],
        )
        taken = Counter[str]()
        for hit in nearest.objects:
            taken[_document(hit)] += 1
            if taken[_document(hit)] <= NEAREST_PASSAGES:
                keys.add(hit.uuid)
    return keys


def _as_entries(hits: list[Any]) -> list[Entry]:
    by_document = defaultdict(list)
    for hit in sorted(hits, key=lambda hit: hit.properties["position"]):
        by_document[_document(hit)].append(hit)
    entries = []
    for key, own in sorted(by_document.items()):
        cells = [hit.properties for hit in own]
        entries.append(
            Entry(
                key,
                cells[0].get("theme"),
                json.loads(cells[0]["metadata"]),
                [Passage(each["text"], each["heading"], each.get("page")) for each in cells],
                [np.array(each["terms"].split(), np.uint32) for each in cells],
                np.array([hit.vector["default"] for hit in own], np.float32),
            )
        )
    return entries
