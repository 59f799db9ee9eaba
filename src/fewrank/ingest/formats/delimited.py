"""Reads CSV and TSV files."""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice

from fewrank.errors import DataError
from fewrank.ingest.formats.rows import HEADER_WITHIN, MAX_COLUMNS, Row, Source, rows_below_header
from fewrank.ingest.text import MAX_CELL_CHARACTERS

# What MySQL and PostgreSQL write for a missing value.
_NULL = r"\N"

csv.field_size_limit(MAX_CELL_CHARACTERS)


def read_delimited(source: Source) -> Iterator[Row]:
    delimiter, line, header = likeliest_header(source)
    unquoted = delimiter == "\t" and _has_a_row_a_line(source, line, len(header))
    grid = _line_by_line(source) if unquoted else _split(source, delimiter, len(header))
    return rows_below_header(((n, _within_limits(source, n, cells)) for n, cells in grid), source)


def likeliest_header(source: Source) -> tuple[str, int, list[str]]:
    """The delimiter, the line and the cells that name the most of the table's columns."""
    top = [line[:100_000] for line in islice(source.lines(), HEADER_WITHIN)] or [""]
    delimiters = "\t,;|" if ".tsv" in source.name.casefold() else ",\t;|"
    splits = (
        (mark, number, next(csv.reader([line], delimiter=mark)))
        for mark in delimiters
        for number, line in enumerate(top, 1)
    )
    return max(splits, key=lambda split: source.table.known_columns(split[2]))


def _has_a_row_a_line(source: Source, header: int, columns: int) -> bool:
    """Most programs write TSV without quoting, so that a quote in it is only a quote."""
    lines = islice(source.row_lines("\t"), header, None)
    return columns > 1 and all(x.count("\t") == columns - 1 for x in lines if x.strip())


def _line_by_line(source: Source) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(source.row_lines("\t"), 1):
        cells = line.removesuffix("\n").split("\t")
        if max(map(len, cells)) > MAX_CELL_CHARACTERS:
            raise DataError(
                f"{source.name}, line {number}: a cell is over {MAX_CELL_CHARACTERS:,} characters."
            )
        yield number, list(map(_unquoted, cells))


def _unquoted(cell: str) -> str:
    quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    return (
        cell[1:-1].replace('""', '"')
        if quoted and '"' not in cell[1:-1].replace('""', "")
        else cell
    )


def _split(source: Source, delimiter: str, columns: int) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(source.row_lines(delimiter), delimiter=delimiter, strict=True)
    line, warned = 1, False
    try:
        for cells in reader:
            if reader.line_num > line and not warned and _holds_rows(cells, delimiter, columns):
                warned = True
                source.notes[
                    f"the quoted cell on line {line} holds what look like further rows. "
                    "If they are, double the stray quote"
                ] += 1
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{source.name}, line {line}: {error}. Put quotes around a cell that holds a quote, "
            f"and double the quotes inside it. A cell holds at most {MAX_CELL_CHARACTERS:,} "
            "characters."
        ) from error


def _holds_rows(cells: Sequence[str], delimiter: str, columns: int) -> bool:
    """A row begins with an id, and in prose a space follows a comma."""
    further = [line.split(delimiter) for cell in cells for line in cell.split("\n")[1:]]
    return columns > 1 and all(
        len(row) > 1 and " " not in row[0] and row[0] and row[1][:1].strip() for row in further
    )


def _within_limits(source: Source, line: int, cells: list[str]) -> list[str]:
    if len(cells) > MAX_COLUMNS:
        if any(cells[MAX_COLUMNS:]):
            raise DataError(f"{source.name}, line {line}: over {MAX_COLUMNS:,} columns.")
        cells = cells[:MAX_COLUMNS]
    return [cell if cell != _NULL else "" for cell in cells] if _NULL in cells else cells
