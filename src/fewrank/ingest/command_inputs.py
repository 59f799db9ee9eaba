"""Reads files given to commands. Answers go by position: no row is skipped."""

from collections.abc import Iterator
from pathlib import Path

from fewrank.errors import DataError
from fewrank.ingest.formats.rows import Fault
from fewrank.ingest.readers import read_rows
from fewrank.ingest.tables import QUERIES, Table
from fewrank.ingest.text import read_lines


def read_queries(path: Path) -> dict[str, str]:
    queries: dict[str, str] = {}
    for line, (key, text), _ in _cells(path, QUERIES):
        if queries.setdefault(key, text) != text:
            raise DataError(f"{path.name}, line {line}: the id {key} is that of another query.")
    return queries


def read_texts(path: Path) -> tuple[list[str], list[dict[str, str]]]:
    """The texts, and the other cells of each one's row."""
    if path.suffix.casefold() == ".txt":
        return [line for line in read_lines(path) if line.strip()], []
    rows = list(_cells(path, Table("texts", ("text",))))
    return [text for _, (text,), _ in rows], [row for _, _, row in rows]


def read_pairs(path: Path) -> list[tuple[str, str, float]]:
    pairs, table = [], Table("pairs", ("text_a", "text_b", "score"))
    for line, (left, right, score), _ in _cells(path, table):
        try:
            pairs.append((left, right, float(score.replace(",", "."))))
        except ValueError:
            raise DataError(f"{path.name}, line {line}: the score is not a number.") from None
    return pairs


def _cells(path: Path, table: Table) -> Iterator[tuple[int, list[str], dict[str, str]]]:
    for line, row in read_rows(path, table):
        if isinstance(row, Fault):
            raise DataError(f"{path.name}, line {line}: {row.reason}.")
        cells = [row.get(column, "").strip() for column in table.required]
        if "" in cells:
            raise DataError(f"{path.name}, line {line}: no {table.required[cells.index('')]}.")
        yield line, cells, {name: cell for name, cell in row.items() if name != "text"}
