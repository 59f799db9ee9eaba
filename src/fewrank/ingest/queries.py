"""Screens the queries and their judgments."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from fewrank.ingest.documents import CONFLICT, IDENTIFIED_TEXT_RULES, Documents
from fewrank.ingest.frames import FILE, LINE, Account, whole
from fewrank.ingest.judged import ListedQuery
from fewrank.ingest.splits import SPLIT_NAMES, SPLIT_RULE
from fewrank.ingest.validation import at_most, present, unique
from fewrank.records import MAX_GRADE, Split

_JUDGMENT_RULES = [
    present(" query", "judgment of an unknown query"),
    present(" document", "judgment of an unknown document"),
    present("grade", "grade is not a whole number"),
    at_most("grade", MAX_GRADE, f"grade is above {MAX_GRADE}"),
]


def screen_queries(raw: Path, account: Account) -> pd.DataFrame:
    rows = account.keep(whole(raw, account), [*IDENTIFIED_TEXT_RULES, SPLIT_RULE])
    rows = rows.drop_duplicates(rows.columns.difference([FILE, LINE]))
    rows = account.keep(rows, [unique("id", CONFLICT)])
    account.usable = len(rows)
    return rows


def screen_judgments(
    raw: Path, account: Account, queries: pd.DataFrame, documents: Documents
) -> pd.DataFrame:
    rows = whole(raw, account)
    # Looked up here, since a set of a million ids is too slow as an expectation.
    known = documents.named(rows["document_id"].dropna().unique())
    rows[" document"] = rows["document_id"].where(rows["document_id"].isin(known))
    rows[" query"] = rows["query_id"].where(rows["query_id"].isin(queries["id"]))
    grades = rows["grade"].str.normalize("NFKC").str.replace(",", ".")
    numbers = pd.to_numeric(grades, errors="coerce")
    rows["grade"] = numbers.where(numbers % 1 == 0).clip(lower=0)
    rows = account.keep(rows, _JUDGMENT_RULES)
    account.usable = len(rows)
    return rows


def listed_queries(
    rows: pd.DataFrame, judgments: pd.DataFrame, notes: list[str]
) -> list[ListedQuery]:
    """Of two grades for one query and document, the higher stands."""
    grades: dict[str, dict[str, int]] = defaultdict(dict)
    file_splits: dict[str, Split | None] = {}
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
    return [
        ListedQuery(key, text, SPLIT_NAMES.get(split) or file_splits.get(key), grades[key])
        for key, text, split in rows[["id", "text", "split"]].itertuples(index=False)
    ]
