"""Joins the judgments of the files with those collected on the page, and splits the queries."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from fewrank.activity.collected import Collected
from fewrank.activity.votes import Votes
from fewrank.ingest.splits import assign_splits, query_hash
from fewrank.records import COLLECTED, GradedQuery, Query, Split, query_key


@dataclass(frozen=True)
class ListedQuery:
    """A query as the files give it. It may have no grades yet, and no split.

    `votes` has, by document and judge, what the `grades` were combined from.
    """

    id: str
    text: str
    split: Split | None
    grades: dict[str, float] = field(default_factory=dict)
    votes: dict[str, dict[str, float]] = field(default_factory=dict)

    @classmethod
    def voted(
        cls, key: str, text: str, split: Split | None, votes: dict[str, dict[str, float]]
    ) -> "ListedQuery":
        grades = {document: Votes(own).combined or 0 for document, own in votes.items()}
        return cls(key, text, split, grades, votes)


def by_key(listed: Iterable[ListedQuery]) -> dict[str, list[ListedQuery]]:
    """The files may list one query under several ids."""
    copies = defaultdict[str, list[ListedQuery]](list)
    for query in sorted(listed, key=lambda each: each.id):
        copies[query_key(query.text)].append(query)
    return dict(copies)


def pooled_votes(copies: Iterable[ListedQuery]) -> dict[str, dict[str, float]]:
    """By document and judge, the highest grade among the copies of one query."""
    pooled: dict[str, dict[str, float]] = {}
    for query in copies:
        for document, grade in query.grades.items():
            own = pooled.setdefault(document, {})
            for judge, given in query.votes.get(document, {"": grade}).items():
                own[judge] = max(given, own.get(judge, given))
    return pooled


def _votes(copies: Sequence[ListedQuery], collected: Collected) -> dict[str, Votes]:
    """A judge's answer on the page replaces their own in the files, and joins everyone else's."""
    key, filed = query_key(copies[0].text), pooled_votes(copies)
    votes = collected.votes.get(key, {})
    if not any(query.votes for query in copies):
        # These grades are already combined, so joining them would count the page's twice.
        filed = {document: own for document, own in filed.items() if document not in votes}
    # `collected.grades` leaves out the documents that are gone.
    return {
        document: votes.get(document, Votes()).over(filed.get(document, {}))
        for document in filed | collected.grades.get(key, {})
    }


def _combined(votes: Mapping[str, Votes]) -> dict[str, float]:
    return {key: grade for key, own in votes.items() if (grade := own.combined) is not None}


def graded_queries(listed: Sequence[ListedQuery], collected: Collected) -> list[GradedQuery]:
    """One for each distinct query."""
    unlisted = {key: [ListedQuery(key, text, None)] for key, text in collected.texts.items()}
    return [
        GradedQuery(copies[0].text, grades, collected.sketches.get(key, {}))
        for key, copies in sorted((unlisted | by_key(listed)).items())
        if (grades := _combined(_votes(copies, collected)))
    ]


def replaced_grades(listed: Sequence[ListedQuery], collected: Collected) -> int:
    """How many of the collected grades stand in place of one from the files."""
    return sum(
        votes.settled is not None or not votes.given.keys().isdisjoint(filed)
        for key, copies in by_key(listed).items()
        if key in collected.votes
        for document, filed in pooled_votes(copies).items()
        if (votes := collected.votes[key].get(document))
    )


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
    queries, sides, disputed = [], dict[str, Split](), 0
    for query, split, group in zip(
        asked, *assign_splits(texts, given, placed, test_share), strict=True
    ):
        votes = _votes([query], collected)
        disputed += sum(each.disputed for each in votes.values())
        if grades := _combined(votes):
            queries.append(Query(query.id, query.text, grades, split, group))
            sides |= {} if query.split else {query_hash(query.text): split}
    if disputed:
        notes.append(
            f"Judges disagree on {disputed} results. The median stands until one is settled, "
            "under Team on the page."
        )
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
