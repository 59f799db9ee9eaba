"""Screens the queries and their judgments, and joins them with those collected on the page."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from fewrank.activity.collected import Collected
from fewrank.ingest.documents import CONFLICT, IDENTIFIED_TEXT_RULES, Documents
from fewrank.ingest.frames import FILE, LINE, Account, whole
from fewrank.ingest.splits import SPLIT_NAMES, SPLIT_RULE, assign_splits
from fewrank.ingest.validation import at_most, present, unique
from fewrank.records import COLLECTED, MAX_GRADE, Query, Split, plain_text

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


def judged_queries(
    rows: pd.DataFrame,
    judgments: pd.DataFrame,
    collected: Collected,
    test_share: float,
    notes: list[str],
) -> list[Query]:
    """Of two grades in the files the higher stands, and one given on the page replaces both."""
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

    ids, texts = rows["id"].tolist(), rows["text"].tolist()
    given = [
        SPLIT_NAMES.get(split) or file_splits.get(key)
        for key, split in zip(ids, rows["split"].tolist(), strict=True)
    ]
    in_files = set(map(plain_text, texts))
    for plain, text in collected.texts.items():
        if plain not in in_files:
            ids, texts, given = [*ids, COLLECTED + plain], [*texts, text], [*given, None]
    for key, text in zip(ids, texts, strict=True):
        if later := collected.grades.get(plain_text(text)):
            grades[key] |= later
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
