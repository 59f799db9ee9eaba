"""Joins the judgments of the files with those collected on the page, and splits the queries."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fewrank.activity.collected import Collected
from fewrank.ingest.splits import assign_splits, query_hash
from fewrank.records import COLLECTED, GradedQuery, Query, Split, query_key


@dataclass(frozen=True)
class ListedQuery:
    """A query as the files give it. It may have no grades yet, and no split."""

    id: str
    text: str
    split: Split | None
    grades: dict[str, float] = field(default_factory=dict)


def graded_queries(listed: Sequence[ListedQuery], collected: Collected) -> list[GradedQuery]:
    """One for each distinct query. A grade given on the page replaces that of the files."""
    texts, grades = dict[str, str](), defaultdict[str, dict[str, float]](dict)
    for query in sorted(listed, key=lambda each: each.id):
        own = grades[key := query_key(query.text)]
        own |= {document: max(x, own.get(document, x)) for document, x in query.grades.items()}
        texts.setdefault(key, query.text)
    return [
        GradedQuery(text, both, collected.sketches.get(key, {}))
        for key, text in sorted((collected.texts | texts).items())
        if (both := grades[key] | collected.grades.get(key, {}))
    ]


def replaced_grades(listed: Sequence[ListedQuery], collected: Collected) -> int:
    """How many of the collected grades stand in place of one from the files."""
    pairs = {(key, x) for each in listed for key in [query_key(each.text)] for x in each.grades}
    return sum((key, x) in pairs for key, grades in collected.grades.items() for x in grades)


def split_queries(
    listed: Sequence[ListedQuery],
    collected: Collected,
    placed: Mapping[str, Split],
    test_share: float,
    notes: list[str],
) -> tuple[list[Query], dict[str, Split]]:
    """The judged queries, and by hash the side of each of them that no file gives one."""
    in_files = {query_key(query.text) for query in listed}
    asked = [*listed]
    asked += [
        ListedQuery(COLLECTED + key, text, None)
        for key, text in collected.texts.items()
        if key not in in_files
    ]
    texts, given = [query.text for query in asked], [query.split for query in asked]
    queries, sides = [], dict[str, Split]()
    for query, split, group in zip(
        asked, *assign_splits(texts, given, placed, test_share), strict=True
    ):
        if grades := query.grades | collected.grades.get(query_key(query.text), {}):
            queries.append(Query(query.id, query.text, grades, split, group))
            sides |= {} if query.split else {query_hash(query.text): split}
    return _without_test_copies(sorted(queries, key=lambda query: query.id), notes), sides


def _without_test_copies(queries: list[Query], notes: list[str]) -> list[Query]:
    tested = [query for query in queries if query.split == "test"]
    keys, groups = {query_key(each.text) for each in tested}, {each.group for each in tested}
    kept = [each for each in queries if each.split == "test" or query_key(each.text) not in keys]
    if copies := len(queries) - len(kept):
        notes.append(f"{copies} training queries are copies of a test query and are left out.")
    if alike := sum(each.split != "test" and each.group in groups for each in kept):
        notes.append(
            f"{alike} training queries are near-copies of a test query. "
            "Their judgments are hidden when it is measured."
        )
    return kept
