"""Reads JSON, JSON lines and Parquet, whose rows are records that can nest."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow
import pyarrow.parquet

from fewrank.errors import DataError
from fewrank.ingest.formats.exports import class_names, unwrapped
from fewrank.ingest.formats.rows import MAX_COLUMNS, Fault, Row, Source, plain_cell
from fewrank.ingest.tables import JUDGMENTS, Table
from fewrank.ingest.text import MAX_CELL_CHARACTERS

MAX_NESTING = 100
# Numbers stay as they were written, so that the id 1.10 is not 1.1.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
_ID = re.compile(r'"_?id"\s*:\s*"?([^",}]+)')


def read_parquet(source: Source) -> Iterator[Row]:
    try:
        file = pyarrow.parquet.ParquetFile(source.path)
        name_classes = class_names(file.schema_arrow.metadata or {})
        records = (record for batch in file.iter_batches(4096) for record in batch.to_pylist())
        for number, record in enumerate(records, 1):
            yield number, _row(name_classes(record), source)
    except pyarrow.ArrowException as error:
        raise DataError(f"{source.name} is not a readable Parquet file: {error}") from error


def read_json_lines(source: Source) -> Iterator[Row]:
    for number, line in enumerate(source.row_lines(",["), 1):
        if line.strip():
            try:
                yield number, _row(_JSON.decode(line), source)
            except (ValueError, RecursionError) as error:
                key = _ID.search(line)
                yield number, Fault(f"invalid JSON ({error})", key[1].strip() if key else "")


def read_json(source: Source) -> Iterator[Row]:
    text = "".join(source.lines()).strip()
    try:
        content, end = _JSON.raw_decode(text)
    except (ValueError, RecursionError) as error:
        raise DataError(f"{source.name} is not valid JSON ({error}).") from error
    if end < len(text):
        if "\n" in text[:end] or not isinstance(content, dict):
            raise DataError(f"{source.name} is not valid JSON: more follows its first value.")
        return read_json_lines(source)
    return ((n, _row(record, source)) for n, record in enumerate(_records(content, source), 1))


def _records(content: object, source: Source) -> list[Any]:
    """A list of records, also inside an envelope; or records by their id."""
    table = source.table
    if isinstance(content, list):
        return content
    if isinstance(content, dict):
        if table.is_header(list(content)) or "_source" in content:
            return [content]
        if isinstance(content.get("hits"), dict):
            return _records(content["hits"], source)
        lists = [x for x in content.values() if isinstance(x, list) and x and type(x[0]) is dict]
        if len(lists) == 1:
            return lists[0]
        nested = all(isinstance(value, dict) for value in content.values())
        if table.name == JUDGMENTS.name and nested:
            triples = ((query, *pair) for query, own in content.items() for pair in own.items())
            return [dict(zip(table.required, each, strict=True)) for each in triples]
        if "id" in table.required and not table.known_columns(list(content)):
            return [{"id": k, **(x if nested else {"text": x})} for k, x in content.items()]
    raise DataError(f"{source.name} must hold a list of objects, one for each row.")


def _row(record: object, source: Source) -> dict[str, str] | Fault:
    if not isinstance(record, dict):
        return Fault("not a JSON object")
    if _too_deep(record):
        return Fault(f"nested over {MAX_NESTING} deep", _id_of(record, source.table))
    values, cells = unwrapped(record, source), {}
    if len(values) > MAX_COLUMNS:
        return Fault(f"over {MAX_COLUMNS:,} columns", _id_of(values, source.table))
    for column, value in zip(source.table.columns(values), values.values(), strict=True):
        cell = value if type(value) is str else _cell(column, value, source)
        if cell is None:
            return Fault(f"{column} is nested or binary, not text", _id_of(values, source.table))
        cells[column] = cell
    if max(map(len, cells.values()), default=0) > MAX_CELL_CHARACTERS:
        return Fault(f"a cell is over {MAX_CELL_CHARACTERS:,} characters", cells.get("id", ""))
    try:
        "".join(cells.values()).encode()
    except UnicodeEncodeError:
        return Fault("half of a Unicode surrogate pair", _id_of(values, source.table))
    return cells


def _cell(column: str, value: object, source: Source) -> str | None:
    """Lists of labels and nested metadata become JSON. None where a column needs one text."""
    own = column in source.table.required + source.table.optional
    if own and column != "label" and isinstance(value, list | dict):
        # MongoDB wraps a value in its type, and Solr in a list.
        inner = [*value.values()] if isinstance(value, dict) else value
        wrapped = isinstance(value, list) or all(key.startswith("$") for key in value)
        return (
            _cell(column, inner[0] if inner else None, source)
            if wrapped and len(inner) < 2
            else None
        )
    with suppress(UnicodeError):
        if isinstance(value, list | dict):
            return json.dumps(value, ensure_ascii=False, default=_text)
        return _text(value)
    if own:
        return None
    source.notes[f"{{n}} cells of {column} are binary and are left out"] += 1
    return ""


def _text(value: object) -> str:
    return value.decode() if isinstance(value, bytes) else plain_cell(value)


def _id_of(record: dict[str, object], table: Table) -> str:
    key = next((value for name, value in record.items() if table.column(name) == "id"), "")
    return str(key).encode(errors="replace").decode() if isinstance(key, str | int) else ""


def _too_deep(record: dict[str, object]) -> bool:
    level: list[Any] = [record]
    for _ in range(MAX_NESTING):
        inner = (x for each in level for x in (each.values() if isinstance(each, dict) else each))
        if not (level := [each for each in inner if isinstance(each, dict | list)]):
            return False
    return True
