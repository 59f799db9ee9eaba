"""What is known of whole documents: their words in order, their numbers, and their copies.

It lies beside the embedded store and serves every kind of store, so that they all agree.
"""

import hashlib
import json
import sqlite3
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import regex

from fewrank.records import Document
from fewrank.search.analysis import folded, written_words
from fewrank.storage import batched
from fewrank.stores.embedded_writer import IN_JSON_LIST, WRITING
from fewrank.stores.values import matching_values, number_in

WORDS_FILE = "texts.sqlite"
_TABLES = """
CREATE TABLE IF NOT EXISTS documents (
    number INTEGER PRIMARY KEY, id TEXT UNIQUE, copy BLOB, words BLOB
);
CREATE INDEX IF NOT EXISTS copies ON documents (copy);
CREATE VIRTUAL TABLE IF NOT EXISTS phrases USING fts5(
    words, content = '', columnsize = 0, tokenize = "ascii tokenchars '.,/:-+#|'"
);
CREATE TABLE IF NOT EXISTS vocabulary (
    length INTEGER, word TEXT, documents INTEGER, PRIMARY KEY (length, word)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS numbers (
    field TEXT, value REAL, document INTEGER, PRIMARY KEY (field, value, document)
) WITHOUT ROWID;
"""
_LETTERS = regex.compile(r"[\p{L}\p{M}]{3,42}")


class WordIndex:
    """Open for reading from any number of threads."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute

    @classmethod
    def open(cls, folder: Path) -> "WordIndex":
        return cls(_connect(f"{(folder / WORDS_FILE).resolve().as_uri()}?immutable=1"))

    @classmethod
    def temporary(cls, documents: Iterable[Document]) -> "WordIndex":
        writer = WordIndexWriter(None)
        for batch in batched(documents, 100):
            writer.add(batch)
        return cls(writer.finish())

    def holding(self, phrase: Sequence[str]) -> set[str]:
        """The documents whose text or title has these folded words, one after the other."""
        return self._ids("SELECT rowid FROM phrases(?)", _quoted(phrase))

    def has(self, phrase: Sequence[str]) -> bool:
        return bool(self._run("SELECT 1 FROM phrases(?) LIMIT 1", [_quoted(phrase)]).fetchall())

    def has_numbers(self, field: str) -> bool:
        return bool(self._run("SELECT 1 FROM numbers WHERE field = ? LIMIT 1", [field]).fetchall())

    def within(self, field: str, lowest: float, highest: float) -> set[str]:
        select = "SELECT document FROM numbers WHERE field = ? AND value BETWEEN ? AND ?"
        return self._ids(select, field, lowest, highest)

    def copies(self, key: str) -> list[str]:
        """The other documents with the same text, but for case and spacing."""
        if key not in self._repeated:
            return []
        select = """
            SELECT other.id FROM documents AS own JOIN documents AS other USING (copy)
            WHERE own.id = ? AND other.number != own.number"""
        return [other for (other,) in self._run(select, [key]).fetchall()]

    def words_of_length(self, length: int) -> dict[str, int]:
        """In lower case, each with the number of documents that hold it."""
        select = "SELECT word, documents FROM vocabulary WHERE length = ?"
        return dict(self._run(select, [length]).fetchall())

    @cached_property
    def _repeated(self) -> set[str]:
        """Spares most results a look-up."""
        shared = "SELECT copy FROM documents GROUP BY copy HAVING count(*) > 1"
        return self._ids(f"SELECT number FROM documents WHERE copy IN ({shared})")

    def _ids(self, numbers: str, *values: object) -> set[str]:
        select = f"SELECT json_group_array(id) FROM documents WHERE number IN ({numbers})"
        [(ids,)] = self._run(select, values)
        return set(json.loads(ids))


class WordIndexWriter:
    """Starts an index, or changes a copy of one that nobody is reading. Delete before adding."""

    def __init__(self, file: Path | None) -> None:
        self._database = _connect(file.resolve().as_uri() if file else "")
        self._database.executescript(WRITING + _TABLES)
        self._run = self._database.execute

    def delete(self, ids: Sequence[str]) -> None:
        if not ids:
            return
        its, listed = f"FROM documents WHERE id {IN_JSON_LIST}", [json.dumps(list(ids))]
        for number, packed in self._run(f"SELECT number, words {its}", listed):
            words = zlib.decompress(packed).decode().split()
            forget = "INSERT INTO phrases (phrases, rowid, words) VALUES ('delete', ?, ?)"
            self._run(forget, [number, " ".join(map(folded, words))])
            self._count(Counter(set(words)), -1)
        self._run(f"DELETE FROM numbers WHERE document IN (SELECT number {its})", listed)
        self._run(f"DELETE {its}", listed)
        self._run("DELETE FROM vocabulary WHERE documents = 0")
        # Until it is merged, the full-text index keeps the words of what was deleted.
        self._run("INSERT INTO phrases (phrases) VALUES ('optimize')")

    def add(self, documents: Sequence[Document]) -> None:
        holders = Counter[str]()
        for document in documents:
            # The bar keeps a phrase from running out of the title into the text.
            title = written_words(document.metadata.get("title", ""))
            words = [*title, "|", *written_words(document.text)]
            holders.update(set(words))
            # Deleting from the full-text index takes the words that it was given.
            packed = zlib.compress(" ".join(words).encode(), 1)
            row = [document.id, _copy_key(document.text), packed]
            number = self._run("INSERT INTO documents VALUES (NULL, ?, ?, ?)", row).lastrowid
            remember = "INSERT INTO phrases (rowid, words) VALUES (?, ?)"
            self._run(remember, [number, " ".join(map(folded, words))])
            for name, cell in document.metadata.items():
                for value in map(number_in, matching_values(name.casefold(), cell)):
                    if value is not None:
                        insert = "INSERT OR IGNORE INTO numbers VALUES (?, ?, ?)"
                        self._run(insert, [name.casefold(), value, number])
        self._count(holders, 1)

    def finish(self) -> sqlite3.Connection:
        self._database.commit()
        return self._database

    def _count(self, holders: Counter[str], sign: int) -> None:
        # Sorted, so that the same documents always give the same file.
        words = sorted(x for x in holders if _LETTERS.fullmatch(x))
        self._database.executemany(
            "INSERT INTO vocabulary VALUES (?, ?, ?) "
            "ON CONFLICT DO UPDATE SET documents = documents + excluded.documents",
            [(len(word), word, sign * holders[word]) for word in words],
        )


def _connect(address: str) -> sqlite3.Connection:
    return sqlite3.connect(address, uri=True, check_same_thread=False, cached_statements=0)


def _quoted(phrase: Sequence[str]) -> str:
    return f'"{" ".join(phrase)}"'


def _copy_key(text: str) -> bytes:
    squeezed = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    return hashlib.blake2b(squeezed.encode(), digest_size=12).digest()
