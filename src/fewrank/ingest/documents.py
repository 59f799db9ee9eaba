"""Keeps the valid documents in a temporary database, so that they need not fit in memory."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from fewrank.errors import DataError
from fewrank.ingest.dates import DateReader
from fewrank.ingest.document_files import read_document_files
from fewrank.ingest.frames import (
    FILE,
    LINE,
    WHOLE_FILE,
    BadRow,
    TableTally,
    metadata_of,
    read_shards,
)
from fewrank.ingest.readers import read_rows
from fewrank.ingest.validation import present
from fewrank.records import Document

CONFLICT = "conflicting rows have this id"
IDENTIFIED_TEXT_RULES = [present("id", "empty id"), present("text", "empty text")]
_TRIED_ROWS = 100
_CONFLICTS = """
CREATE INDEX ids ON rows (id);
CREATE TABLE conflicts AS SELECT id FROM rows
WHERE id IN (SELECT id FROM rows GROUP BY id HAVING count(*) > 1)
GROUP BY id HAVING count(DISTINCT text) > 1 OR count(DISTINCT metadata) > 1;
"""


class Documents:
    """The usable documents, in the order of their ids. The caller fills `themes`, and
    `label_texts` with the text of the label that gave each.

    A document with no good row keeps its version among the `served` ones, which are read only then.
    """

    def __init__(
        self,
        raw: Path,
        tally: TableTally,
        dates: DateReader,
        served: Iterable[Document] = (),
        cache: Path | None = None,
    ) -> None:
        self.themes: dict[str, str] = {}
        self.label_texts: dict[str, str] = {}
        self.metadata_names: set[str] = set()
        self._dates, self._rows = dates, sqlite3.connect("")
        self._rows.execute("CREATE TABLE rows (id TEXT, text TEXT, metadata TEXT, file, line)")
        for name, document in read_document_files(raw, tally, cache):
            self.metadata_names.update(document.metadata)
            row = document.id, document.text, json.dumps(document.metadata), name, WHOLE_FILE
            self._rows.execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?)", row)
        if tally.document_files:
            _set_aside_other_tables(raw, tally)
        for shard in read_shards(raw, tally):
            rows = tally.valid_rows(shard, IDENTIFIED_TEXT_RULES)
            tally.faulty_ids.update(shard["id"].drop(rows.index).dropna())
            dates.learn(rows["date"].dropna().unique())
            filled = rows.columns[rows.notna().any()]
            self.metadata_names.update(filled.difference(["id", "text", FILE, LINE]))
            metadata = map(json.dumps, metadata_of(rows, "id", "text"))
            ids, texts, files, lines = (rows[name].tolist() for name in ("id", "text", FILE, LINE))
            cells = zip(ids, texts, metadata, files, lines, strict=True)
            self._rows.executemany("INSERT INTO rows VALUES (?, ?, ?, ?, ?)", cells)
        dates.check_order("documents")
        self._rows.executescript(_CONFLICTS)
        conflicting = self._rows.execute("SELECT id, file, line FROM rows WHERE id IN conflicts")
        for key, file, line in conflicting.fetchall():
            tally.bad.append(BadRow(file, line, CONFLICT))
            tally.faulty_ids.add(key)
        self._rows.execute("DELETE FROM rows WHERE id IN conflicts")
        [(tally.usable,)] = self._rows.execute("SELECT count(DISTINCT id) FROM rows")
        self._count = tally.usable + self._keep_last_good(served, tally)

    def _keep_last_good(self, served: Iterable[Document], tally: TableTally) -> int:
        lost = tally.faulty_ids.difference(self.named(tally.faulty_ids), [""])
        kept = [document for document in (served if lost else ()) if document.id in lost]
        cells = ((each.id, each.text, json.dumps(each.metadata)) for each in kept)
        self._rows.executemany("INSERT INTO rows VALUES (?, ?, ?, NULL, NULL)", cells)
        if kept:
            tally.notes.append(
                f"{len(kept)} documents, such as {kept[0].id}, keep their last good version, as "
                "their rows or files are bad, or conflict."
            )
        return len(kept)

    def __len__(self) -> int:
        return int(self._count)

    def __iter__(self) -> Iterator[Document]:
        return self._select("1")

    def named(self, ids: Iterable[str]) -> dict[str, Document]:
        found = self._select("id IN (SELECT value FROM json_each(?))", json.dumps(list(ids)))
        return {document.id: document for document in found}

    def sample(self, count: int) -> list[Document]:
        # Not by row, since files arrive in no set order.
        ids = self._rows.execute("SELECT DISTINCT id FROM rows ORDER BY id")
        chosen = islice(ids, 0, None, max(1, len(self) // count))
        return list(self.named(key for (key,) in chosen).values())

    def _select(self, condition: str, *values: object) -> Iterator[Document]:
        select = f"SELECT id, text, metadata FROM rows WHERE {condition} GROUP BY id ORDER BY id"
        for key, text, cells in self._rows.execute(select, values):
            metadata = json.loads(cells)
            if "date" in metadata:
                metadata["date"] = self._dates.iso(metadata["date"])
            yield Document(key, text, metadata, self.themes.get(key))


def _set_aside_other_tables(raw: Path, tally: TableTally) -> None:
    """Among document files, a spreadsheet is more often one of fees than one of documents."""
    for name in [name for name in tally.files if "/" in name]:
        try:
            rows = islice(read_rows(raw / name, tally.table), _TRIED_ROWS)
            columns = {column for _, row in rows if isinstance(row, dict) for column in row}
            fault = "it is no table with id and text" if tally.table.missing(columns) else ""
        except DataError as error:
            fault = str(error).rstrip(".")
        if fault:
            tally.files.remove(name)
            tally.bad.append(BadRow(name, WHOLE_FILE, fault))
