"""The store that needs no server: Tantivy for terms, USearch for vectors and SQLite for the rest.

Documents and passages are numbered in the order written, and a document's passages are adjacent.
"""

import hashlib
import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import tantivy
from numpy.typing import NDArray

from fewrank.records import Floats, Passage, Rows
from fewrank.stores.base import Entry, Filters, Terms
from fewrank.stores.vectors import VECTORS_FILE, VectorFile, build_graph

_TABLES = """
PRAGMA journal_mode = OFF;
CREATE TABLE documents (number INTEGER PRIMARY KEY, id TEXT UNIQUE, theme TEXT, metadata TEXT);
CREATE TABLE passages (number INTEGER PRIMARY KEY, text TEXT, heading TEXT, terms BLOB);
CREATE TABLE fields (name TEXT PRIMARY KEY);
CREATE TABLE filters (key TEXT, document INTEGER, PRIMARY KEY (key, document)) WITHOUT ROWID;
"""
_AMONG = "IN (SELECT value FROM json_each(?))"
_NEAREST_PASSAGES = 3


def write_store(folder: Path, entries: Iterable[Entry], exact_up_to: int) -> None:
    """Write a store that searches vectors exactly up to that many passages, else approximately."""
    (folder / "terms").mkdir()
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    schema.add_text_field("filters", tokenizer_name="raw", index_option="basic")
    schema.add_unsigned_field("number", fast=True)
    # One thread keeps the passages in order, so that ties break alike in every build.
    writer = tantivy.Index(schema.build(), str(folder / "terms")).writer(num_threads=1)
    starts, fields = [0], set[str]()
    with (
        closing(sqlite3.connect(folder / "records.sqlite")) as records,
        (folder / VECTORS_FILE).open("wb") as vectors,
    ):
        records.executescript(_TABLES)
        for number, entry in enumerate(entries):
            values = entry.filter_values()
            fields.update(values)
            keys = [_filter_key(name, value) for name, value in values.items()]
            records.executemany("INSERT INTO filters VALUES (?, ?)", [(k, number) for k in keys])
            records.execute(
                "INSERT INTO documents VALUES (?, ?, ?, ?)",
                (number, entry.id, entry.theme, json.dumps(entry.metadata)),
            )
            for row, (passage, terms) in enumerate(
                zip(entry.passages, entry.terms, strict=True), starts[-1]
            ):
                records.execute(
                    "INSERT INTO passages VALUES (?, ?, ?, ?)",
                    (row, passage.text, passage.heading, terms.tobytes()),
                )
                indexed = tantivy.Document(terms=" ".join(map(str, terms.tolist())), filters=keys)
                indexed.add_unsigned("number", row)
                writer.add_document(indexed)
            vectors.write(entry.vectors.tobytes())
            starts.append(starts[-1] + len(entry.passages))
        records.executemany("INSERT INTO fields VALUES (?)", [(name,) for name in sorted(fields)])
        records.commit()
    writer.commit()
    writer.wait_merging_threads()
    np.save(folder / "starts.npy", np.array(starts))
    if starts[-1] > exact_up_to:
        build_graph(folder, starts[-1])


class EmbeddedStore:
    """A finished store, open for reading from any number of threads."""

    def __init__(self, folder: Path) -> None:
        address = f"{(folder / 'records.sqlite').resolve().as_uri()}?immutable=1"
        self._records = sqlite3.connect(
            address, uri=True, check_same_thread=False, cached_statements=0
        )
        self._starts: Rows = np.load(folder / "starts.npy")
        self._vectors = VectorFile(folder, self._starts[-1])
        index = tantivy.Index.open(str(folder / "terms"))
        index.config_reader("manual")
        self._schema, self._terms = index.schema, index.searcher()
        self.fields = {name for (name,) in self._records.execute("SELECT name FROM fields")}

    def search(
        self, vector: Floats | None, terms: Terms | None, k: int, filters: Filters
    ) -> list[Entry]:
        rows: list[int] = []
        if vector is not None:
            passing = self._passing(filters)
            allowed = None if passing is None else passing.repeat(np.diff(self._starts))
            rows += self._one_per_document(lambda n: self._vectors.nearest(vector, n, allowed), k)
        if terms is not None:
            query = self._term_query(terms, filters)
            rows += self._one_per_document(lambda n: self._matching(query, n), k)
        return self._read(np.array(rows, np.int64), vector)

    def fetch(self, ids: Sequence[str], vector: Floats, filters: Filters) -> list[Entry]:
        found = self._select(f"SELECT number FROM documents WHERE id {_AMONG}", ids)
        passing = self._passing(filters)
        numbers = [number for (number,) in found if passing is None or passing[number]]
        return self._read(self._starts[numbers], vector)

    def _select(self, statement: str, values: Iterable[object]) -> list[Any]:
        return self._records.execute(statement, [json.dumps(list(values))]).fetchall()

    def _passing(self, filters: Filters) -> NDArray[np.bool_] | None:
        """Which documents pass the filters; None where there are none."""
        if not filters:
            return None
        passing = np.ones(len(self._starts) - 1, bool)
        for name, values in filters.items():
            [(numbers,)] = self._select(
                f"SELECT json_group_array(document) FROM filters WHERE key {_AMONG}",
                (_filter_key(name, value) for value in values),
            )
            passing &= np.bincount(np.array(json.loads(numbers), int), minlength=len(passing)) > 0
        return passing

    def _term_query(self, terms: Terms, filters: Filters) -> tantivy.Query:
        query, must, should = tantivy.Query, tantivy.Occur.Must, tantivy.Occur.Should
        wanted = [
            (should, query.boost_query(query.term_query(self._schema, "terms", str(t), "freq"), n))
            for t, n in Counter(terms.tolist()).items()
        ]
        clauses = [(must, query.boolean_query(wanted))]
        for name, values in filters.items():
            keys = [_filter_key(name, value) for value in values]
            holds = query.term_set_query(self._schema, "filters", keys)
            clauses.append((must, query.const_score_query(holds, 0.0)))
        return query.boolean_query(clauses)

    def _matching(self, query: tantivy.Query, k: int) -> Rows:
        addresses = [address for _, address in self._terms.search(query, k, count=False).hits]
        return np.array(self._terms.fast_field_values("number", addresses), np.int64)

    def _owners(self, rows: Rows) -> Rows:
        return self._starts.searchsorted(rows, side="right") - 1

    def _one_per_document(self, best_passages: Callable[[int], Rows], k: int) -> list[int]:
        """The best passage of `k` documents, going deeper where long documents fill the list."""
        depth = 2 * k
        while True:
            rows = best_passages(depth)
            firsts = np.sort(np.unique(self._owners(rows), return_index=True)[1])
            if len(firsts) >= k or len(rows) < depth:
                return list(rows[firsts[:k]].tolist())
            depth *= 4

    def _read(self, rows: Rows, vector: Floats | None) -> list[Entry]:
        """The documents of these passages, with them and with the passages nearest to `vector`."""
        chosen: dict[int, set[int]] = defaultdict(set)
        for owner, row in zip(self._owners(rows).tolist(), rows.tolist(), strict=True):
            chosen[owner].add(row)
        for owner, its_rows in chosen.items():
            start, end = self._starts[owner : owner + 2].tolist()
            if end - start <= _NEAREST_PASSAGES:
                its_rows.update(range(start, end))
            elif vector is not None:
                order = np.argsort(self._vectors.rows[start:end] @ vector)
                its_rows.update((start + order[-_NEAREST_PASSAGES:]).tolist())
        passages = {
            number: (Passage(text, heading), np.frombuffer(terms, np.uint32))
            for number, text, heading, terms in self._select(
                f"SELECT * FROM passages WHERE number {_AMONG}", set().union(*chosen.values())
            )
        }
        entries = []
        for number, key, theme, metadata in self._select(
            f"SELECT * FROM documents WHERE number {_AMONG} ORDER BY number", chosen
        ):
            kept = sorted(chosen[number])
            texts, terms = [passages[row][0] for row in kept], [passages[row][1] for row in kept]
            vectors = self._vectors.rows[kept]
            entries.append(Entry(key, theme, json.loads(metadata), texts, terms, vectors))
        return entries


def _filter_key(name: str, value: str) -> str:
    """A short token for a whole value of any length and content."""
    return hashlib.blake2b(json.dumps([name, value]).encode(), digest_size=12).hexdigest()
