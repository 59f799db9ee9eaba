"""Reads files given to `search` and `classify`. Answers go by position: no row is skipped."""

from collections.abc import Iterator
from pathlib import Path

from fewrank.errors import DataError
from fewrank.ingest.readers import read_lines, read_rows
from fewrank.ingest.tables import QUERIES, Table


def read_queries(path: Path) -> dict[str, str]:
    queries: dict[str, str] = {}
    for line, (key, text) in _cells(path, QUERIES):
        if queries.setdefault(key, text) != text:
            raise DataError(f"{path.name}, line {line}: the id {key} is that of another query.")
    return queries


def read_texts(path: Path) -> list[str]:
    if path.suffix.casefold() == ".txt":
        return [line for line in read_lines(path) if line.strip()]
    return [text for _, (text,) in _cells(path, Table("texts", ("text",)))]


def _cells(path: Path, table: Table) -> Iterator[tuple[int, list[str]]]:
    for line, row in read_rows(path, table):
        if isinstance(row, str):
            raise DataError(f"{path.name}, line {line}: {row}.")
        cells = [row.get(column, "").strip() for column in table.required]
        if "" in cells:
            raise DataError(f"{path.name}, line {line}: no {table.required[cells.index('')]}.")
        yield line, cells
