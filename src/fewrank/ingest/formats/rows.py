"""What every format gives: rows of text cells, each knowing its line."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from fewrank.errors import DataError
from fewrank.ingest.tables import Table
from fewrank.ingest.text import encoding_of, read_lines

MAX_COLUMNS = 1000
HEADER_WITHIN = 20
# Far more commas than the longest text holds.
_MOST_SEPARATORS = 5_000_000


@dataclass(frozen=True)
class Fault:
    """Why a row cannot be read, with its id if that can be made out."""

    reason: str
    id: str = ""


Row: TypeAlias = tuple[int, dict[str, str] | Fault]
"""A line number, with the row's cells by column."""


@dataclass
class Source:
    """A file that is being read as a table. `notes` counts what was skipped or guessed in it;
    a note's `{n}` stands for its count."""

    path: Path
    table: Table
    notes: Counter[str] = field(default_factory=Counter)
    _encoding: str = ""

    @property
    def name(self) -> str:
        return self.path.name

    def lines(self) -> Iterator[str]:
        if not self._encoding:
            self._encoding = encoding_of(self.path)
            if not self._encoding.startswith("utf"):
                self.notes[f"not UTF-8, so it was read as {self._encoding}"] += 1
        return read_lines(self.path, encoding=self._encoding)

    def row_lines(self, separators: str) -> Iterator[str]:
        """A parser would fill the memory with a line's values before they could be counted."""
        for number, line in enumerate(self.lines(), 1):
            if len(line) > _MOST_SEPARATORS and sum(map(line.count, separators)) > _MOST_SEPARATORS:
                raise DataError(
                    f"{self.name}, line {number}: over {_MOST_SEPARATORS:,} values. "
                    f"A row has at most {MAX_COLUMNS:,} columns."
                )
            yield line


def rows_below_header(grid: Iterable[tuple[int, Sequence[str]]], source: Source) -> Iterator[Row]:
    """The rows below the header, which may itself stand below a title."""
    table, rows = source.table, (row for row in grid if any(map(str.strip, row[1])))
    above: list[Sequence[str]] = []
    for _, header in islice(rows, HEADER_WITHIN):
        if table.is_header(header):
            break
        above.append(header)
    else:
        raise _no_header(source, max(above, key=table.known_columns, default=[]))
    columns = table.columns(header)
    if repeated := {name for name in columns if name and columns.count(name) > 1}:
        raise DataError(f"{source.name} has the column {min(repeated)} twice. Rename one.")
    for line, cells in rows:
        row = dict(zip(columns, cells, strict=False))
        if len(cells) > len(columns) and any(cells[len(columns) :]):
            reason = f"{len(cells)} cells under a header of {len(columns)}"
            yield line, Fault(reason, row.get("id", "").strip())
        elif cells == header:
            source.notes["{n} rows repeat the header and are left out"] += 1
        else:
            yield line, row


def _no_header(source: Source, closest: Sequence[str]) -> DataError:
    table = source.table
    missing = table.missing(table.columns(closest))
    advice = table.how_to_map(missing)
    if not table.known_columns(closest):
        advice = f"If that is a row of data, add a header line above it. If not: {advice}"
    return DataError(
        f"{source.name} has no column {', '.join(missing)}. Its header must name "
        f"{', '.join(table.required)}; found: {', '.join(closest)[:200] or 'nothing'}. {advice}"
    )


def plain_cell(value: object) -> str:
    """A single value as a person would have typed it."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float() if value != value:
            return ""
        case float() if value.is_integer():
            return str(int(value))
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case date():
            return value.isoformat()
    return str(value)
