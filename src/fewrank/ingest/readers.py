"""Reads a file of any supported format into rows of text that know their line."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, time
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow
import pyarrow.parquet
from python_calamine import CalamineError, CalamineWorkbook

from fewrank.errors import DataError
from fewrank.ingest.tables import JUDGMENTS, Table
from fewrank.ingest.text import MAX_CELL_CHARACTERS, read_lines

Row: TypeAlias = tuple[int, dict[str, str] | str]
"""A line number, with the row's cells by column or the reason why it cannot be read."""

MAX_COLUMNS = 1000
MAX_NESTING = 100
# Far more commas than the longest text holds.
_MOST_SEPARATORS = 5_000_000
_HEADER_WITHIN = 20
_DELIMITERS = ",\t;|"

csv.field_size_limit(MAX_CELL_CHARACTERS)


def read_rows(path: Path, table: Table) -> Iterator[Row]:
    reader = _READERS.get(path.suffix.casefold())
    if table.name == JUDGMENTS.name and reader in (None, _read_delimited) and _is_trec(path):
        reader = _read_trec
    if reader is None:
        raise DataError(f"{path.name}: unknown format. Save it as one of {', '.join(_READERS)}.")
    return reader(path, table)


def _read_delimited(path: Path, table: Table) -> Iterator[Row]:
    top = [line[:100_000] for line in islice(read_lines(path), _HEADER_WITHIN)]
    delimiter = max(
        _DELIMITERS,
        key=lambda mark: max(
            (_known_columns(next(csv.reader([line], delimiter=mark)), table) for line in top),
            default=0,
        ),
    )
    return _under_header(_split(path, delimiter), path, table)


def _row_lines(path: Path, separators: str) -> Iterator[str]:
    """A parser would fill the memory with a line's values before they could be counted."""
    for number, line in enumerate(read_lines(path), 1):
        if len(line) > _MOST_SEPARATORS and sum(map(line.count, separators)) > _MOST_SEPARATORS:
            raise DataError(
                f"{path.name}, line {number}: over {_MOST_SEPARATORS:,} values. "
                f"A row has at most {MAX_COLUMNS:,} columns."
            )
        yield line


def _split(path: Path, delimiter: str) -> Iterator[tuple[int, Sequence[str]]]:
    reader = csv.reader(_row_lines(path, delimiter), delimiter=delimiter, strict=True)
    line = 1
    try:
        for cells in reader:
            if len(cells) > MAX_COLUMNS and any(cells[MAX_COLUMNS:]):
                raise DataError(f"{path.name}, line {line}: over {MAX_COLUMNS:,} columns.")
            yield line, cells[:MAX_COLUMNS]
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{path.name}, line {line}: {error}. Put quotes around a cell that holds a quote, "
            f"and double the quotes inside it. A cell holds at most {MAX_CELL_CHARACTERS:,} "
            "characters."
        ) from error


def _read_workbook(path: Path, table: Table) -> Iterator[Row]:
    try:
        book = CalamineWorkbook.from_path(path)
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
            for name in book.sheet_names
        ]
    except CalamineError as error:
        raise DataError(f"{path.name} is not a readable workbook: {error}") from error
    grids = [[[_cell(value) for value in row] for row in sheet] for sheet in sheets]
    # Sheets without the table's columns are notes.
    tables = [grid for grid in grids if any(_is_header(r, table) for r in grid[:_HEADER_WITHIN])]
    for grid in tables or grids[:1]:
        yield from _under_header(enumerate(grid, 1), path, table)


def _read_parquet(path: Path, table: Table) -> Iterator[Row]:
    try:
        batches = pyarrow.parquet.ParquetFile(path).iter_batches(4096)
        for number, record in enumerate((row for each in batches for row in each.to_pylist()), 1):
            yield number, _from_record(record, table)
    except pyarrow.ArrowException as error:
        raise DataError(f"{path.name} is not a readable Parquet file: {error}") from error


# Numbers stay as they were written, so that the id 1.10 is not 1.1.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def _read_json_lines(path: Path, table: Table) -> Iterator[Row]:
    for number, line in enumerate(_row_lines(path, ",["), 1):
        if line.strip():
            try:
                yield number, _from_record(_JSON.decode(line), table)
            except (ValueError, RecursionError) as error:
                yield number, f"invalid JSON ({error})"


def _read_json(path: Path, table: Table) -> Iterator[Row]:
    try:
        records = _JSON.decode("".join(read_lines(path)))
    except (ValueError, RecursionError) as error:
        raise DataError(
            f"{path.name} is not valid JSON ({error}). If each line is an object, name it .jsonl."
        ) from error
    if not isinstance(records, list):
        raise DataError(f"{path.name} must hold a list of objects, one for each row.")
    return ((number, _from_record(record, table)) for number, record in enumerate(records, 1))


def _is_trec(path: Path) -> bool:
    fields = next((line for line in read_lines(path) if line.strip()), "")[:1000].split()
    return len(fields) == 4 and fields[3].lstrip("-").isdigit()


def _read_trec(path: Path, table: Table) -> Iterator[Row]:
    for number, line in enumerate(read_lines(path), 1):
        match line.split():
            case [query, _, document, grade]:
                yield number, dict(zip(table.required, (query, document, grade), strict=True))
            case [_, *_]:
                yield number, "not the four fields of TREC qrels"


def _known_columns(cells: Sequence[str], table: Table) -> int:
    return len({table.column(cell) for cell in cells} & {*table.required, *table.optional})


def _is_header(cells: Sequence[str], table: Table) -> bool:
    return {table.column(cell) for cell in cells} >= set(table.required)


def _under_header(
    grid: Iterable[tuple[int, Sequence[str]]], path: Path, table: Table
) -> Iterator[Row]:
    """The rows below the header, which may itself stand below a title."""
    rows = (row for row in grid if any(map(str.strip, row[1])))
    above: list[Sequence[str]] = []
    for _, header in islice(rows, _HEADER_WITHIN):
        if _is_header(header, table):
            break
        above.append(header)
    else:
        closest = max(above, key=lambda cells: _known_columns(cells, table), default=[])
        missing = [name for name in table.required if name not in map(table.column, closest)]
        raise DataError(
            f"{path.name} has no column {', '.join(missing)}. Its header must name "
            f"{', '.join(table.required)}; found: {', '.join(closest)[:200] or 'nothing'}. "
            f"{table.how_to_map(missing)}"
        )
    columns = table.columns(header)
    if repeated := {name for name in columns if name and columns.count(name) > 1}:
        raise DataError(f"{path.name} has the column {min(repeated)} twice. Rename one.")
    for line, cells in rows:
        if len(cells) > len(columns) and any(cells[len(columns) :]):
            yield line, f"{len(cells)} cells under a header of {len(columns)}"
        else:
            yield line, dict(zip(columns, cells, strict=False))


def _from_record(record: object, table: Table) -> dict[str, str] | str:
    if not isinstance(record, dict):
        return "not a JSON object"
    if len(record) > MAX_COLUMNS:
        return f"over {MAX_COLUMNS:,} columns"
    if _too_deep(record):
        return f"nested over {MAX_NESTING} deep"
    # BEIR nests its metadata.
    nested = record.pop("metadata") if isinstance(record.get("metadata"), dict) else {}
    values = nested | record
    cells = dict(zip(table.columns(values), map(_cell, values.values()), strict=True))
    if max(map(len, cells.values()), default=0) > MAX_CELL_CHARACTERS:
        return f"a cell is over {MAX_CELL_CHARACTERS:,} characters"
    try:
        "".join(cells.values()).encode()
    except UnicodeEncodeError:
        return "half of a Unicode surrogate pair"
    return cells


def _too_deep(record: dict[str, object]) -> bool:
    level: list[Any] = [record]
    for _ in range(MAX_NESTING):
        inner = (x for each in level for x in (each.values() if isinstance(each, dict) else each))
        if not (level := [each for each in inner if isinstance(each, dict | list)]):
            return False
    return True


def _cell(value: object) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case float() if value != value:
            return ""
        case float() if value.is_integer():
            return str(int(value))
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case date():
            return value.isoformat()
        case bool() | list() | dict():
            return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


_READERS: dict[str, Callable[[Path, Table], Iterator[Row]]] = {
    ".csv": _read_delimited,
    ".tsv": _read_delimited,
    ".jsonl": _read_json_lines,
    ".json": _read_json,
    ".parquet": _read_parquet,
    ".xlsx": _read_workbook,
}
