"""Reads a file of any supported format into rows of text that know their line."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from fewrank.errors import DataError
from fewrank.ingest.extraction.extracted import FORMATS
from fewrank.ingest.formats.delimited import likeliest_header, read_delimited
from fewrank.ingest.formats.exports import single_labels
from fewrank.ingest.formats.records import read_json, read_json_lines, read_parquet
from fewrank.ingest.formats.rows import Row, Source
from fewrank.ingest.formats.trec import is_qrels, is_topics, read_qrels, read_topics
from fewrank.ingest.formats.workbook import read_workbook
from fewrank.ingest.tables import DOCUMENTS, JUDGMENTS, LABELS, QUERIES, Table
from fewrank.ingest.text import UNPACKERS

_TEXT_READERS: dict[str, Callable[[Source], Iterator[Row]]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".json": read_json,
}
_READERS = _TEXT_READERS | {".parquet": read_parquet, ".xlsx": read_workbook}


def read_rows(path: Path, table: Table, notes: Counter[str] | None = None) -> Iterator[Row]:
    source = Source(path, table, Counter() if notes is None else notes)
    rows = map(_without_padding, _reader(source)(source))
    return single_labels(rows, source) if table.name == LABELS.name else rows


def _without_padding(row: Row) -> Row:
    """Fixed-width exports pad with NUL."""
    line, cells = row
    if isinstance(cells, dict) and "\0" in "".join(cells.values()):
        return line, {name: cell.rstrip("\0") for name, cell in cells.items()}
    return row


def _reader(source: Source) -> Callable[[Source], Iterator[Row]]:
    name, table = Path(source.name.casefold()), source.table
    packed = name.suffix in UNPACKERS
    reader = _TEXT_READERS.get(Path(name.stem).suffix) if packed else _READERS.get(name.suffix)
    if reader in (None, read_delimited):
        if table.name == QUERIES.name and is_topics(source):
            return read_topics
        # A title above a header can have four words, too.
        could_be_qrels = table.name == JUDGMENTS.name and is_qrels(source)
        if could_be_qrels and not table.is_header(likeliest_header(source)[2]):
            return read_qrels
    if reader is None:
        files = f" In the folder documents, {', '.join(FORMATS)} are read too." * (
            table.name == DOCUMENTS.name
        )
        raise DataError(
            f"{source.name}: unknown format. Save it as one of {', '.join(_READERS)}.{files}"
        )
    return reader
