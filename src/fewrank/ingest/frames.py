"""Loads a table as frames of tidy text, and keeps account of the rows that are set aside."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from fewrank.errors import DataError
from fewrank.ingest.readers import MAX_COLUMNS, Row, read_rows
from fewrank.ingest.tables import LABELS, Table
from fewrank.ingest.validation import Rule, broken_rows
from fewrank.storage import weighed_batches

# Names that no heading can have, since headings are stripped.
FILE, LINE = " file", " line"
_SHARD_CHARACTERS, _ROW_CHARACTERS = 25_000_000, 1000


@dataclass(frozen=True, order=True)
class BadRow:
    file: str
    line: int
    reason: str


@dataclass
class Account:
    """What became of one table's rows."""

    table: Table
    files: list[str] = field(default_factory=list)
    read: int = 0
    usable: int = 0
    bad: list[BadRow] = field(default_factory=list)

    def keep(self, rows: pd.DataFrame, rules: list[Rule]) -> pd.DataFrame:
        reasons = broken_rows(rows, rules) if len(rows) else {}
        places = rows.loc[list(reasons), [FILE, LINE]].itertuples()
        self.bad += [BadRow(file, line, reasons[index]) for index, file, line in places]
        return rows.drop(index=list(reasons))

    def refusal(self, max_bad_share: float) -> str | None:
        files, first = ", ".join(self.files[:3]), min(self.bad, default=None)
        example = f" The first: {first.file}, line {first.line}: {first.reason}." if first else ""
        if self.files and not self.usable:
            return f"{files} has no usable rows.{example}"
        if len(self.bad) > max_bad_share * self.read:
            return (
                f"{files}: {len(self.bad)} of {self.read} rows are bad, more than "
                f"ingest.max_bad_share ({max_bad_share:.0%}).{example}"
            )
        return None


def shards(raw: Path, account: Account) -> Iterator[pd.DataFrame]:
    """The table's rows, some thousands at a time. Empty cells are missing values."""
    table = account.table
    for path in table.files(raw):
        name, seen = path.relative_to(raw).as_posix(), set[str]()
        account.files.append(name)
        for rows in weighed_batches(read_rows(path, table), _size, _SHARD_CHARACTERS):
            account.read += len(rows)
            account.bad += [BadRow(name, line, row) for line, row in rows if isinstance(row, str)]
            records = [row for _, row in rows if isinstance(row, dict)]
            seen.update(*records)
            if len(seen) > MAX_COLUMNS:
                raise DataError(f"{name} has over {MAX_COLUMNS:,} columns among its rows.")
            frame = pd.DataFrame(records, dtype="str")
            lines = [line for line, row in rows if isinstance(row, dict)]
            yield _tidy(frame, table).assign(**{FILE: name, LINE: lines})
        missing = [column for column in table.required if column not in seen]
        if table.name == LABELS.name and seen.isdisjoint(["id", "text"]):
            missing.append("text")
        if missing and seen:
            raise DataError(
                f"{name} has no column {', '.join(missing)}; "
                f"found: {', '.join(sorted(seen))[:200]}. {table.how_to_map(missing)}"
            )


def _size(row: Row) -> int:
    cells = row[1]
    return _ROW_CHARACTERS + (sum(map(len, cells.values())) if isinstance(cells, dict) else 0)


def whole(raw: Path, account: Account) -> pd.DataFrame:
    blank = _tidy(pd.DataFrame(), account.table).assign(**{FILE: "", LINE: 0})
    return pd.concat(list(shards(raw, account)) or [blank], ignore_index=True)


def metadata_of(rows: pd.DataFrame, *others: str) -> list[dict[str, str]]:
    """Each row's cells that are not empty, but for those of the `others` columns."""
    names = sorted(rows.columns.difference([FILE, LINE, *others]))
    cells = zip(rows.index, *(rows[name].fillna("").tolist() for name in names), strict=True)
    return [{n: v for n, v in zip(names, values, strict=True) if v} for _, *values in cells]


def _tidy(frame: pd.DataFrame, table: Table) -> pd.DataFrame:
    # A column without a heading is a row number that a spreadsheet or pandas added.
    columns = dict.fromkeys([*table.required, *table.optional, *filter(None, frame.columns)])
    frame = frame.reindex(columns=list(columns)).astype("str")
    for column in columns:
        # Fixed-width exports pad with NUL.
        cells = frame[column].str.rstrip("\0").str.strip()
        if column not in ("id", "query_id", "document_id"):
            cells = cells.str.normalize("NFC")
        if column == "split" and column in table.optional:
            cells = cells.str.lower()
        frame[column] = cells.mask(cells == "")
    return frame
