"""Searches the store that needs no server."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tantivy
from numpy.typing import NDArray

from fewrank.records import Floats, Passage, Rows
from fewrank.stores.base import (
    NEAREST_PASSAGES,
    Entry,
    Filters,
    Terms,
    filter_key,
    one_per_document,
)
from fewrank.stores.embedded_writer import (
    DELETED_FILE,
    IN_JSON_LIST,
    RECORDS_FILE,
    STARTS_FILE,
    TERMS_FOLDER,
)
from fewrank.stores.vectors import VectorFile

_READ_AT_ONCE = 500


class EmbeddedStore:
    """A finished store, open for reading from any number of threads."""

    def __init__(self, folder: Path) -> None:
        address = f"{(folder / RECORDS_FILE).resolve().as_uri()}?immutable=1"
        self._records = sqlite3.connect(
            address, uri=True, check_same_thread=False, cached_statements=0
        )
        self._starts: Rows = np.load(folder / STARTS_FILE)
        self._vectors = VectorFile(folder, self._starts[-1])
        self._kept = np.ones(len(self._starts) - 1, bool)
        if (folder / DELETED_FILE).exists():
            self._kept[np.load(folder / DELETED_FILE)] = False
        self._kept_rows = None if self._kept.all() else self._kept.repeat(np.diff(self._starts))
        index = tantivy.Index.open(str(folder / TERMS_FOLDER))
        index.config_reader("manual")
        self._schema, self._terms = index.schema, index.searcher()
        self.fields = {name for (name,) in self._records.execute("SELECT name FROM fields")}

    def search(
        self, vector: Floats | None, terms: Terms | None, k: int, filters: Filters
    ) -> list[Entry]:
        rows: list[int] = []
        if vector is not None:
            passing = self._passing(filters)
            allowed = self._kept_rows if passing is None else passing.repeat(np.diff(self._starts))
            rows += self._one_per_document(lambda n: self._vectors.nearest(vector, n, allowed), k)
        if terms is not None:
            query = self._term_query(terms, filters)
            rows += self._one_per_document(lambda n: self._matching(query, n), k)
        return self._read(np.array(rows, np.int64), vector)

    def fetch(self, ids: Sequence[str], vector: Floats, filters: Filters) -> list[Entry]:
        found = self._select(f"SELECT number FROM documents WHERE id {IN_JSON_LIST}", ids)
        passing = self._passing(filters)
        numbers = [number for (number,) in found if passing is None or passing[number]]
        return self._read(self._starts[numbers], vector)

    def some_metadata(self, count: int) -> list[dict[str, str]]:
        select = "SELECT metadata FROM documents ORDER BY number DESC LIMIT ?"
        return [json.loads(cells) for (cells,) in self._records.execute(select, [count])]

    @property
    def documents(self) -> int:
        return int(self._kept.sum())

    @property
    def deleted_share(self) -> float:
        return float(1 - self._kept.mean())

    def whole_entries(self, ids: Sequence[str] | None = None, skip: int = 0) -> Iterator[Entry]:
        """These documents, or all, with every passage, in the order in which they were written."""
        numbers = np.flatnonzero(self._kept)
        if ids is not None:
            found = self._select(f"SELECT number FROM documents WHERE id {IN_JSON_LIST}", ids)
            numbers = np.sort(np.array(found, np.int64).ravel())
        for start in range(skip, len(numbers), _READ_AT_ONCE):
            batch = numbers[start : start + _READ_AT_ONCE].tolist()
            yield from self._entries(
                {n: set(range(*self._starts[n : n + 2].tolist())) for n in batch}
            )
            self._vectors.release_pages()

    def exact_cosines(self, vectors: Floats, k: int) -> Floats:
        """For each vector its `k` highest cosines to any passage, highest first."""
        return self._vectors.highest_cosines(vectors, k, self._kept_rows)

    def _select(self, statement: str, values: Iterable[object]) -> list[Any]:
        return self._records.execute(statement, [json.dumps(list(values))]).fetchall()

    def _passing(self, filters: Filters) -> NDArray[np.bool_] | None:
        """Which documents pass the filters; None where there are none."""
        if not filters:
            return None
        passing = np.ones(len(self._starts) - 1, bool)
        for name, values in filters.items():
            [(numbers,)] = self._select(
                f"SELECT json_group_array(document) FROM filters WHERE key {IN_JSON_LIST}",
                (filter_key(name, value) for value in values),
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
            keys = [filter_key(name, value) for value in values]
            holds = query.term_set_query(self._schema, "filters", keys)
            clauses.append((must, query.const_score_query(holds, 0.0)))
        return query.boolean_query(clauses)

    def _matching(self, query: tantivy.Query, k: int) -> Rows:
        addresses = [address for _, address in self._terms.search(query, k, count=False).hits]
        return np.array(self._terms.fast_field_values("number", addresses), np.int64)

    def _owners(self, rows: Rows) -> Rows:
        return self._starts.searchsorted(rows, side="right") - 1

    def _one_per_document(self, best_passages: Callable[[int], Rows], k: int) -> list[int]:
        def hits(depth: int) -> list[tuple[int, int]]:
            rows = best_passages(depth)
            return list(zip(self._owners(rows).tolist(), rows.tolist(), strict=True))

        return [row for _, row in one_per_document(hits, lambda hit: hit[0], k)]

    def _read(self, rows: Rows, vector: Floats | None) -> list[Entry]:
        """The documents of these passages, with them and with the passages nearest to `vector`."""
        chosen: dict[int, set[int]] = defaultdict(set)
        for owner, row in zip(self._owners(rows).tolist(), rows.tolist(), strict=True):
            chosen[owner].add(row)
        for owner, its_rows in chosen.items():
            start, end = self._starts[owner : owner + 2].tolist()
            if end - start <= NEAREST_PASSAGES:
                its_rows.update(range(start, end))
            elif vector is not None:
                order = np.argsort(self._vectors.rows[start:end] @ vector)
                its_rows.update((start + order[-NEAREST_PASSAGES:]).tolist())
        return self._entries(chosen)

    def _entries(self, chosen: dict[int, set[int]]) -> list[Entry]:
        """Each of these documents with these of its passages."""
        passages = {
            number: (Passage(text, heading), np.frombuffer(terms, np.uint32))
            for number, text, heading, terms in self._select(
                f"SELECT * FROM passages WHERE number {IN_JSON_LIST}", set().union(*chosen.values())
            )
        }
        entries = []
        for number, key, theme, metadata in self._select(
            f"SELECT * FROM documents WHERE number {IN_JSON_LIST} ORDER BY number", chosen
        ):
            kept = sorted(chosen[number])
            texts, terms = [passages[row][0] for row in kept], [passages[row][1] for row in kept]
            vectors = self._vectors.rows[kept]
            entries.append(Entry(key, theme, json.loads(metadata), texts, terms, vectors))
        return entries
