"""A collection's layout: an object for each passage. A document's first passage also carries what
belongs to the whole document."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from uuid import NAMESPACE_OID, UUID, uuid5
from zlib import crc32

from weaviate import WeaviateClient
from weaviate.classes.config import Configure, DataType, Property, StopwordsPreset, Tokenization
from weaviate.classes.data import DataObject

from fewrank.stores.base import Entry, Wording, filter_key, term_words
from fewrank.stores.numbers import numbers_of
from fewrank.stores.weaviate.shards import TRAINED, Shape

_TEXTS = ("document", "theme", "metadata", "text", "heading")
_NUMBERS = ("position", "passages", "page")
STORED = (*_TEXTS, *_NUMBERS, "terms")
FIRST = "first"
"""Among the filters of a document's first passage."""
MARKS = "0123456789abcdefghijklmnopqrstuv"


@dataclass(frozen=True, slots=True)
class Sent:
    """A document as it is sent. `later_words` are those of each passage but the first."""

    entry: Entry
    text: str
    wording: Wording
    later_words: list[list[str]]


def create_collection(
    client: WeaviateClient, name: str, settings: Mapping[str, Any], shape: Shape
) -> None:
    """`settings` are the `weaviate` section of params.yaml."""
    graph = Configure.VectorIndex.hnsw(
        ef=settings["ef"],
        ef_construction=settings["ef_construction"],
        max_connections=settings["max_connections"],
    )
    at_first = "none" if shape.quantization in TRAINED else shape.quantization
    quantizer = getattr(Configure.VectorIndex.Quantizer, at_first)()
    client.collections.create(
        name,
        properties=[
            *(_property(x, DataType.TEXT) for x in (*_TEXTS, "whole_text")),
            *(_property(x, DataType.INT) for x in _NUMBERS),
            # Analysed by fewrank, since Weaviate neither stems nor splits unspaced scripts.
            _property("terms", DataType.TEXT, Tokenization.WHITESPACE, searchable=True),
            _property("words", DataType.TEXT, Tokenization.WHITESPACE, filterable=True),
            # Hashed, so that any column name and any whole value can be matched.
            _property("filters", DataType.TEXT_ARRAY, Tokenization.FIELD, filterable=True),
            _property("copy", DataType.TEXT, Tokenization.FIELD, filterable=True),
            _property("revision", DataType.TEXT, Tokenization.FIELD, filterable=True),
        ],
        vector_config=Configure.Vectors.self_provided(
            vector_index_config=graph, quantizer=quantizer
        ),
        inverted_index_config=Configure.inverted_index(stopwords_preset=StopwordsPreset.NONE),
        replication_config=Configure.replication(factor=shape.replicas),
        sharding_config=Configure.sharding(desired_count=shape.shards),
    )


def add_number_properties(client: WeaviateClient, name: str, fields: Iterable[str]) -> None:
    """A range needs a property for its field. Those that the collection has are left alone."""
    config = client.collections.use(name).config
    present = {each.name for each in config.get().properties}
    for new in sorted(set(map(number_property, fields)) - present):
        config.add_property(_property(new, DataType.NUMBER_ARRAY, filterable=True))


def _property(
    name: str,
    kind: DataType,
    tokenization: Tokenization | None = None,
    searchable: bool = False,
    filterable: bool = False,
) -> Property:
    return Property(
        name=name,
        data_type=kind,
        tokenization=tokenization,
        index_searchable=searchable,
        index_filterable=filterable,
    )


@lru_cache(maxsize=1024)
def number_property(field: str) -> str:
    return f"numbers_{filter_key(field, '')}"


def passage_uuid(document: str, position: int) -> UUID:
    """Always the same, so that sending a passage again replaces it."""
    return uuid5(NAMESPACE_OID, f"{position} {document}")


def marked_words(words: Sequence[str]) -> list[str]:
    """Each word with a last letter that stands for the next word.

    Weaviate has no phrase search, and a filter on these leaves few texts that lack the phrase.
    """
    marks = (MARKS[crc32(word.encode()) % len(MARKS)] for word in [*words[1:], ""])
    return [word + mark for word, mark in zip(words, marks, strict=False)]


def unmarked(marked: str) -> str:
    """The words, each between two spaces."""
    return f" {' '.join(word[:-1] for word in marked.split())} "


def objects_of(sent: Sent, revision: str) -> Iterator[DataObject[Any, None]]:
    entry = sent.entry
    keys = [filter_key(name, value) for name, value in entry.filter_values()]
    shared = {
        "document": entry.id,
        "theme": entry.theme,
        "metadata": json.dumps(entry.metadata, ensure_ascii=False),
        "passages": len(entry.passages),
        "filters": keys,
        "revision": revision,
        **{number_property(name): own for name, own in numbers_of(entry.metadata).items()},
    }
    whole = {"filters": [*keys, FIRST], "copy": sent.wording.copy.hex()}
    whole |= {"whole_text": sent.text} if sent.text != entry.passages[0].text else {}
    words = [sent.wording.words, *sent.later_words]
    for at, passage in enumerate(entry.passages):
        own = {
            "position": at,
            "text": passage.text,
            "heading": passage.heading,
            "page": passage.page,
            "terms": term_words(entry.terms[at]),
            "words": " ".join(marked_words(words[at])),
        }
        cells = shared | own | ({} if at else whole)
        # The client is slow over empty cells, and over a vector that is given with its name.
        filled = {name: cell for name, cell in cells.items() if cell is not None}
        yield DataObject(filled, passage_uuid(entry.id, at), entry.vectors[at].tolist())
