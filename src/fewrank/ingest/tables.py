"""The input tables and their columns."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from fewrank.errors import ParamsError

_ALIASES = {
    "_id": "id",
    "corpus_id": "document_id",
    "doc_id": "document_id",
    "docid": "document_id",
    "labels": "label",
    "qid": "query_id",
    "query_text": "query",
    "rating": "grade",
    "score": "grade",
    "synonyms": "synonym",
    "relevance": "grade",
}


@dataclass(frozen=True)
class Table:
    name: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    beir_name: str = ""
    headings: tuple[tuple[str, str], ...] = ()

    def with_headings(self, headings: Mapping[str, str]) -> "Table":
        """The table as it is in files that give these columns other headings."""
        if unknown := set(headings).difference(self.required + self.optional):
            raise ParamsError(
                f"ingest.columns.{self.name} names {min(unknown)!r}, and the columns are: "
                f"{', '.join(self.required + self.optional)}."
            )
        return replace(self, headings=tuple(headings.items()))

    def how_to_map(self, missing: Sequence[str]) -> str:
        if self.name not in (table.name for table in TABLES):
            return "Rename the heading."
        return (
            "Rename the heading, or map it in params.yaml: "
            f"ingest.columns.{self.name}.{(missing or self.required)[0]}: HEADING"
        )

    def column(self, heading: str) -> str:
        """The column that a heading stands for. Metadata keeps the name it was given."""
        return _column(self, heading)

    def columns(self, headings: Iterable[str]) -> list[str]:
        """A header in another case, as ID or Text shows it to be, is read in lower case."""
        return _columns(self, tuple(headings))

    def known_columns(self, headings: Sequence[str]) -> int:
        return len({*map(self.column, headings)} & {*self.required, *self.optional})

    def missing(self, columns: Iterable[str]) -> list[str]:
        """A query's text can stand in for its id."""
        present = {*columns}
        present |= {"query_id"} if "query" in present else set()
        return [name for name in self.required if name not in present]

    def is_header(self, headings: Sequence[str]) -> bool:
        return not self.missing(map(self.column, headings))


DOCUMENTS = Table("documents", ("id", "text"), ("title", "date"), beir_name="corpus")
LABELS = Table("labels", ("label",), ("id", "text", "parent_label", "date", "split", "judge"))
QUERIES = Table("queries", ("id", "text"), ("split",))
JUDGMENTS = Table(
    "judgments",
    ("query_id", "document_id", "grade"),
    ("query", "split", "judge"),
    beir_name="qrels",
)
SYNONYMS = Table("synonyms", ("term", "synonym"))
TABLES = (DOCUMENTS, LABELS, QUERIES, JUDGMENTS, SYNONYMS)


@lru_cache(maxsize=256)
def _columns(table: Table, headings: tuple[str, ...]) -> list[str]:
    recased = any(x != x.lower() and _plain(x) in table.required for x in headings)
    cased = [heading.lower() if recased else heading for heading in headings]
    columns = [_column(table, heading) for heading in cased]
    # Beside the column that it could stand for, an alias is a column of its own.
    named = {_plain(x) for x in headings}.difference(column for column, _ in table.headings)
    return [
        heading if _plain(heading) in _ALIASES and column in named else column
        for heading, column in zip(cased, columns, strict=True)
    ]


def _column(table: Table, heading: str) -> str:
    heading = unicodedata.normalize("NFC", heading.strip())
    mapped = {_plain(given): column for column, given in table.headings}
    if _plain(heading) in mapped:
        return mapped[_plain(heading)]
    for name in (_plain(heading), _ALIASES.get(_plain(heading))):
        if name in table.required + table.optional:
            # Another heading was mapped to this column, so this one is metadata.
            return f"original_{name}" if name in mapped.values() else name
    return heading


def _plain(heading: str) -> str:
    return re.sub(r"[\s\-]+", "_", heading.strip().casefold())
