"""What one segment knows of whole documents: their words in order, their numbers and their copies.

It goes on naming a document that has been deleted from the segment.
"""

import hashlib
import json
import sqlite3
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from fewrank.records import Document
from fewrank.search.analysis import folded, written_words
from fewrank.storage import batched
from fewrank.stores.base import Wording
from fewrank.stores.embedded_writer import IN_JSON_LIST, WRITING
from fewrank.stores.numbers import numbers_of

WORDS_FILE = "texts.sqlite"
_TABLES = """
CREATE TABLE documents (number INTEGER PRIMARY KEY, id TEXT UNIQUE, copy BLOB);
CREATE VIRTUAL TABLE phrases USING fts5(
    words, content = '', columnsize = 0, tokenize = "ascii tokenchars '.,/:-+#|'"
);
CREATE TABLE numbers (
    field TEXT, value REAL, document INTEGER, PRIMARY KEY (field, value, document)
) WITHOUT ROWID;
"""


def words_of(title: str, text: str) -> list[str]:
    """The bar keeps a phrase from running out of the title into the text."""
    return [*(written_words(title) if title else ()), "|", *written_words(text)]


def document_words(document: Document) -> list[str]:
    return words_of(document.metadata.get("title", ""), document.text)


def wording_of(document: Document, words: Sequence[str]) -> Wording:
    squeezed = "".join(unicodedata.normalize("NFKC", document.text).casefold().split())
    copy = hashlib.blake2b(squeezed.encode(), digest_size=12).digest()
    return Wording(list(map(folded, words)), copy)


class WordIndex:
    """Open for reading from any number of threads."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute

    @classmethod
    def open(cls, folder: Path) -> "WordIndex":
        return cls(open_finished(folder / WORDS_FILE))

    @classmethod
    def temporary(cls, documents: Iterable[Document]) -> "WordIndex":
        writer = WordIndexWriter(None)
        for batch in batched(documents, 100):
            writer.add(batch, [wording_of(each, document_words(each)) for each in batch])
        return cls(writer.finish())

    def holding(self, phrase: str, limit: int = -1) -> set[str]:
        """The documents whose text or title has these folded words, one after the other."""
        return self._ids("SELECT rowid FROM phrases(?) LIMIT ?", f'"{phrase}"', limit)

    def has_numbers(self, field: str) -> bool:
        return bool(self._run("SELECT 1 FROM numbers WHERE field = ? LIMIT 1", [field]).fetchall())

    def within(self, field: str, lowest: float, highest: float) -> set[str]:
        select = "SELECT document FROM numbers WHERE field = ? AND value BETWEEN ? AND ?"
        return self._ids(select, field, lowest, highest)

    def copy_keys(self, ids: Sequence[str]) -> dict[str, bytes]:
        select = f"SELECT id, copy FROM documents WHERE id {IN_JSON_LIST}"
        return dict(self._run(select, [json.dumps(ids)]).fetchall())

    def with_copy_keys(self, keys: Sequence[bytes]) -> dict[str, bytes]:
        select = f"SELECT id, copy FROM documents WHERE copy IN ({','.join('?' * len(keys))})"
        return dict(self._run(select, keys).fetchall())

    def _ids(self, numbers: str, *values: object) -> set[str]:
        select = f"SELECT json_group_array(id) FROM documents WHERE number IN ({numbers})"
        [(ids,)] = self._run(select, values)
        return set(json.loads(ids))


class WordIndexWriter:
    def __init__(self, file: Path | None) -> None:
        self._database = _connect(file.resolve().as_uri() if file else "")
        self._database.executescript(WRITING + _TABLES)
        self._count = 0

    def add(self, documents: Sequence[Document], wordings: Sequence[Wording]) -> None:
        insert = self._database.executemany
        rows = list(enumerate(zip(documents, wordings, strict=True), self._count))
        insert("INSERT INTO documents VALUES (?, ?, ?)", ((n, x.id, y.copy) for n, (x, y) in rows))
        phrases = ((number, " ".join(wording.words)) for number, (_, wording) in rows)
        insert("INSERT INTO phrases (rowid, words) VALUES (?, ?)", phrases)
        numbers = (
            (field, value, number)
            for number, (document, _) in rows
            for field, values in numbers_of(document.metadata).items()
            for value in values
        )
        insert("INSERT OR IGNORE INTO numbers VALUES (?, ?, ?)", numbers)
        self._count += len(rows)

    def finish(self) -> sqlite3.Connection:
        self._database.execute("CREATE INDEX copies ON documents (copy)")
        self._database.commit()
        return self._database


def open_finished(file: Path) -> sqlite3.Connection:
    """A database that nobody writes to any more, which needs no lock and no writable folder."""
    return _connect(f"{file.resolve().as_uri()}?immutable=1")


def _connect(address: str) -> sqlite3.Connection:
    return sqlite3.connect(address, uri=True, check_same_thread=False, cached_statements=0)
