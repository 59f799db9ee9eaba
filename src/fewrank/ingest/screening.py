"""Loads each table and sets its bad rows aside."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from fewrank.errors import DataError
from fewrank.ingest.readers import read_rows
from fewrank.ingest.tables import DOCUMENTS, JUDGMENTS, LABELS, QUERIES, Table
from fewrank.ingest.validation import Rule, at_most, broken_rows, one_of, present, unique

# Names that no heading can have, since headings are stripped.
FILE, LINE, _FOUND, _FOUND_QUERY = " file", " line", " found", " found query"

SPLIT_NAMES = {
    "train": "train", "training": "train", "test": "test",
    "valid": "valid", "validation": "valid", "val": "valid", "dev": "valid",
}  # fmt: skip
MAX_GRADE = 100

_SPLIT_RULE = one_of("split", list(SPLIT_NAMES), "split is not train, valid or test")
_IDENTIFIED_TEXT_RULES = [present("id", "empty id"), present("text", "empty text")]
_UNIQUE_ID_RULE = unique("id", "conflicting rows have this id")


@dataclass(frozen=True, order=True)
class BadRow:
    file: str
    line: int
    reason: str


@dataclass
class Screened:
    """The usable rows of one table. Empty cells are missing values."""

    table: Table
    rows: pd.DataFrame
    files: list[str]
    read: int
    bad: list[BadRow] = field(default_factory=list)

    def keep(self, rules: list[Rule]) -> None:
        reasons = broken_rows(self.rows, rules) if len(self.rows) else {}
        places = self.rows.loc[list(reasons), [FILE, LINE]].itertuples()
        self.bad += [BadRow(file, line, reasons[index]) for index, file, line in places]
        self.rows = self.rows.drop(index=list(reasons))

    def merge_repeats(self) -> None:
        self.rows = self.rows.drop_duplicates(self.rows.columns.difference([FILE, LINE]))

    def look_up(self, column: str, other: "Screened", into: str) -> None:
        """Add the text that each id names. A set of a million ids is too slow as an expectation."""
        self.rows[into] = self.rows[column].map(other.rows.set_index("id")["text"])


def screen(raw: Path) -> tuple[Screened, Screened, Screened, Screened]:
    """Documents, labels, queries and judgments."""
    documents, labels, queries, judgments = (
        _load(raw, table) for table in (DOCUMENTS, LABELS, QUERIES, JUDGMENTS)
    )
    for identified, rules in ((documents, []), (queries, [_SPLIT_RULE])):
        identified.keep(_IDENTIFIED_TEXT_RULES + rules)
        identified.merge_repeats()
        identified.keep([_UNIQUE_ID_RULE])

    labels.look_up("id", documents, _FOUND)
    labels.rows["text"] = labels.rows["text"].fillna(labels.rows.pop(_FOUND))
    labels.keep(
        [
            present("label", "empty label"),
            present("text", "no text, and no id of a known document"),
            _SPLIT_RULE,
        ]
    )

    judgments.look_up("document_id", documents, _FOUND)
    judgments.look_up("query_id", queries, _FOUND_QUERY)
    grades = judgments.rows["grade"].str.normalize("NFKC").str.replace(",", ".")
    numbers = pd.to_numeric(grades, errors="coerce")
    judgments.rows["grade"] = numbers.where(numbers % 1 == 0).clip(lower=0)
    judgments.keep(
        [
            present(_FOUND_QUERY, "judgment of an unknown query"),
            present(_FOUND, "judgment of an unknown document"),
            present("grade", "grade is not a whole number"),
            at_most("grade", MAX_GRADE, f"grade is above {MAX_GRADE}"),
        ]
    )
    return documents, labels, queries, judgments


def _load(raw: Path, table: Table) -> Screened:
    names, frames, bad = [], [], []
    for path in table.files(raw):
        name = path.relative_to(raw).as_posix()
        rows = list(read_rows(path, table))
        bad += [BadRow(name, line, row) for line, row in rows if isinstance(row, str)]
        frame = pd.DataFrame([row for _, row in rows if isinstance(row, dict)], dtype="str")
        missing = [column for column in table.required if column not in frame]
        if table is LABELS and "id" not in frame and "text" not in frame:
            missing.append("id or text")
        if missing and len(frame):
            raise DataError(
                f"{name} has no column {', '.join(missing)}; found: {', '.join(frame.columns)}."
            )
        lines = [line for line, row in rows if isinstance(row, dict)]
        frames.append(_tidy(frame, table).assign(**{FILE: name, LINE: lines}))
        names.append(name)
    blank = _tidy(pd.DataFrame(), table).assign(**{FILE: "", LINE: 0})
    merged = pd.concat(frames or [blank], ignore_index=True)
    return Screened(table, merged, names, len(merged) + len(bad), bad)


def _tidy(frame: pd.DataFrame, table: Table) -> pd.DataFrame:
    # A column without a heading is a row number that a spreadsheet or pandas added.
    columns = dict.fromkeys([*table.required, *table.optional, *filter(None, frame.columns)])
    frame = frame.reindex(columns=list(columns)).astype("str")
    for column in columns:
        cells = frame[column].str.strip()
        if column not in ("id", "query_id", "document_id"):
            cells = cells.str.normalize("NFC")
        if column == "split" and column in table.optional:
            cells = cells.str.lower()
        frame[column] = cells.mask(cells == "")
    return frame
