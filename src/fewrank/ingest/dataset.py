"""Builds the records that the pipeline works on, and an account of what was read."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import pandas as pd

from fewrank.errors import DataError
from fewrank.ingest.language import Language, choose_language
from fewrank.ingest.screening import FILE, LINE, SPLIT_NAMES, BadRow, Screened, screen
from fewrank.ingest.splits import assign_splits
from fewrank.ingest.tables import files_under
from fewrank.params import Params
from fewrank.records import Document, Label, Query, Split, plain_text


@dataclass(frozen=True)
class Dataset:
    """Records in a fixed order, whatever the order of the rows. Any of `problems` stops a run."""

    documents: list[Document]
    labels: list[Label]
    queries: list[Query]
    language: Language | None
    tables: Sequence[Screened]
    notes: list[str]
    problems: list[str]

    @property
    def bad_rows(self) -> list[BadRow]:
        return sorted(row for table in self.tables for row in table.bad)

    def summary(self) -> dict[str, Any]:
        return {
            "language": self.language.code if self.language else None,
            **{screened.table.name: len(screened.rows) for screened in self.tables},
            "themes": len({label.theme for label in self.labels}),
            "judged_queries": {
                split: sum(query.split == split for query in self.queries)
                for split in ("train", "valid", "test")
            },
            "metadata": sorted({name for each in self.documents for name in each.metadata}),
            "notes": self.notes,
            "problems": self.problems,
        }


def read_dataset(raw: Path, params: Params) -> Dataset:
    tables = screen(raw)
    documents, labels, queries, judgments = tables
    if not documents.files and not labels.files:
        raise DataError(f"{raw} holds no documents or labels. Add documents.csv (id, text).")
    read = {raw / name for table in tables for name in table.files}
    notes = [
        f"{file.relative_to(raw).as_posix()} was not read: its name is that of no table."
        for file in files_under(raw)
        if file not in read
    ]
    labels.rows["label"] = _one_spelling(labels.rows["label"])
    document_records = _documents(documents.rows, labels.rows)
    label_records = _labels(labels.rows)
    query_records = _queries(queries.rows, judgments.rows, params.ingest.test_share, notes)
    problems = [text for each in tables if (text := _refusal(each, params.ingest.max_bad_share))]
    problems += _untrainable(label_records, query_records, params.relevant_grade)
    texts = [each.text for each in document_records] or [each.text for each in label_records]
    language = choose_language(params.language, texts) if texts else None
    return Dataset(
        document_records, label_records, query_records, language, tables, notes, problems
    )


def _refusal(screened: Screened, max_bad_share: float) -> str | None:
    files, bad = ", ".join(screened.files[:3]), screened.bad
    example = (
        f" The first: {min(bad).file}, line {min(bad).line}: {min(bad).reason}." if bad else ""
    )
    if screened.files and screened.rows.empty:
        return f"{files} has no usable rows.{example}"
    if len(bad) > max_bad_share * screened.read:
        return (
            f"{files}: {len(bad)} of {screened.read} rows are bad, more than "
            f"ingest.max_bad_share ({max_bad_share:.0%}).{example}"
        )
    return None


def _untrainable(labels: list[Label], queries: list[Query], relevant_grade: int) -> list[str]:
    problems = []
    themes = {label.theme for label in labels if label.split == "train"}
    if labels and len(themes) < 2:
        problems.append(
            f"The training labels name {len(themes)} theme, and a classifier needs two or more. "
            "Add another theme, or remove the labels."
        )
    if queries and not any(query.relevant(relevant_grade) for query in queries):
        problems.append(
            f"No judgment reaches relevant_grade ({relevant_grade}). Lower it in params.yaml."
        )
    return problems


def _one_spelling(themes: "pd.Series[str]") -> "pd.Series[str]":
    """Themes that differ only by case or spacing take their commonest spelling."""
    spaced = themes.str.replace(r"\s+", " ", regex=True)
    return spaced.groupby(spaced.str.casefold()).transform(lambda names: names.mode().iloc[0])


def _documents(rows: pd.DataFrame, labels: pd.DataFrame) -> list[Document]:
    first_labels = labels.dropna(subset="id").drop_duplicates("id")
    themes = dict(zip(first_labels["id"].tolist(), first_labels["label"].tolist(), strict=True))
    rows = rows.drop(columns=[FILE, LINE]).sort_values("id").fillna("")
    names = sorted(rows.columns.difference(["id", "text"]))
    return [
        Document(
            key, text, {n: v for n, v in zip(names, values, strict=True) if v}, themes.get(key)
        )
        for key, text, *values in zip(
            *(rows[name].tolist() for name in ["id", "text", *names]), strict=True
        )
    ]


def _labels(rows: pd.DataFrame) -> list[Label]:
    cells = rows.assign(split=rows["split"].map(SPLIT_NAMES).fillna("train"))
    distinct = set(cells[["label", "text", "split"]].itertuples(index=False, name=None))
    return [Label(text, theme, split) for theme, text, split in sorted(distinct)]


def _queries(
    rows: pd.DataFrame, judgments: pd.DataFrame, test_share: float, notes: list[str]
) -> list[Query]:
    """The judged queries. Of two grades for one document, the higher stands."""
    grades: dict[str, dict[str, int]] = defaultdict(dict)
    file_splits: dict[str, str | None] = {}
    stems = {name: SPLIT_NAMES.get(Path(name).stem) for name in judgments[FILE].unique()}
    conflicts = 0
    columns = (judgments[name].tolist() for name in ("query_id", "document_id", "grade", FILE))
    for query, document, number, file in sorted(zip(*columns, strict=True)):
        grade = int(number)
        earlier = grades[query].get(document, grade)
        conflicts += earlier != grade
        grades[query][document] = max(earlier, grade)
        # BEIR gives a query's split as the name of its qrels file.
        file_splits.setdefault(query, stems[file])
    if conflicts:
        notes.append(f"{conflicts} judgments disagree with another; the highest grade stands.")

    ids, texts = rows["id"].tolist(), rows["text"].tolist()
    given = [
        cast(Split | None, SPLIT_NAMES.get(split) or file_splits.get(key))
        for key, split in zip(ids, rows["split"].tolist(), strict=True)
    ]
    # Unjudged queries are placed too, so that judging one later moves no other.
    splits, groups = assign_splits(texts, given, test_share)
    queries = [
        Query(key, text, grades[key], split, group)
        for key, text, split, group in sorted(zip(ids, texts, splits, groups, strict=True))
        if key in grades
    ]
    return _without_test_copies(queries, notes)


def _without_test_copies(queries: list[Query], notes: list[str]) -> list[Query]:
    tested = [query for query in queries if query.split == "test"]
    texts, groups = {plain_text(each.text) for each in tested}, {each.group for each in tested}
    kept = [each for each in queries if each.split == "test" or plain_text(each.text) not in texts]
    if copies := len(queries) - len(kept):
        notes.append(f"{copies} training queries are copies of a test query and are left out.")
    if alike := sum(each.split != "test" and each.group in groups for each in kept):
        notes.append(f"The given splits put {alike} near-copies of test queries into training.")
    return kept
