"""Folds copies into one result, sorts the relevant results, and counts their values."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import TypeAlias

from fewrank.records import Result
from fewrank.search.index import Index
from fewrank.storage import batched
from fewrank.stores.base import Filters, fields_of
from fewrank.stores.dates import date_prefixes
from fewrank.stores.numbers import number_in
from fewrank.stores.values import matching_values

Scored: TypeAlias = tuple[Result, dict[str, float]]
"""A result, with the parts of its score."""

MOST_MATCHES, MOST_VALUES = 1000, 100
# After this many weak results in a row, no relevant one is looked for.
_WEAK_RUN = 50
_LOOKED_UP_AT_ONCE = 10
_UNCOUNTED = ("id", "title")


@dataclass(frozen=True)
class Order:
    field: str
    descending: bool
    decimal_comma: bool = False


@dataclass(frozen=True)
class Counts:
    """`counts` has, by field and value, how many of the `matches` a filter on it would leave.

    They are not `complete` if there may be more matches than were looked at.
    """

    matches: int
    counts: dict[str, dict[str, int]]
    complete: bool


def one_per_text(ranked: Iterable[Scored], index: Index, filters: Filters) -> Iterator[Scored]:
    """The best of the documents that share a text, naming those others that pass the filters."""
    shown = set[str]()
    # Several at once, since a store on a server takes a request to find them.
    for batch in batched(ranked, _LOOKED_UP_AT_ONCE):
        found = index.store.copies([result.id for result, _ in batch])
        for result, parts in batch:
            if result.id in shown:
                continue
            if copies := found.get(result.id):
                result = replace(result, copies=index.store.passing(copies, filters))
                shown.update(copies)
            yield result, parts


def relevant_first(ranked: Iterator[Scored], order: Order) -> Iterator[Scored]:
    """The relevant results in this order, those without the field last, and then the others."""
    relevant, weak = _matches(ranked)
    cells = [_cells(result).get(order.field) for result, _ in relevant]
    keys = {at: _sort_key(order, cell) for at, cell in enumerate(cells) if cell}
    # Sorted twice, so that what is no number or date stays last in either direction.
    places = sorted(keys, key=keys.__getitem__, reverse=order.descending)
    places.sort(key=lambda at: keys[at][0])
    places += [at for at in range(len(relevant)) if at not in keys]
    return chain((relevant[at] for at in places), weak, ranked)


def counted(ranked: Iterator[Scored], index: Index, fields: Sequence[str] | None) -> Counts:
    """Copies count once, under the values of each of them."""
    (relevant, weak), totals = _matches(ranked), Counter[tuple[str, str]]()
    for result, _ in relevant:
        copies = index.store.whole_entries(result.copies) if result.copies else ()
        rows = [_cells(result), *(fields_of(x.id, x.theme, x.metadata) for x in copies)]
        totals.update(
            {
                (name, value)
                for cells in rows
                for name, cell in cells.items()
                if (name not in _UNCOUNTED if fields is None else name in fields)
                for value in _counted_values(name, cell)
            }
        )
    counts: dict[str, dict[str, int]] = {name: {} for name in fields or ()}
    for (name, value), count in sorted(totals.items(), key=lambda pair: (-pair[1], pair[0])):
        if len(counts.setdefault(name, {})) < MOST_VALUES:
            counts[name][value] = count
    complete = len(relevant) + len(weak) < MOST_MATCHES or next(ranked, None) is None
    return Counts(len(relevant), dict(sorted(counts.items())), complete)


def _matches(ranked: Iterator[Scored]) -> tuple[list[Scored], list[Scored]]:
    """Takes the first results, as the relevant and the weak ones."""
    relevant, weak, run = list[Scored](), list[Scored](), 0
    for scored in islice(ranked, MOST_MATCHES):
        (weak if scored[0].weak else relevant).append(scored)
        if (run := run + 1 if scored[0].weak else 0) == _WEAK_RUN:
            break
    return relevant, weak


def _cells(result: Result) -> dict[str, str]:
    return fields_of(result.id, result.theme, result.metadata)


def _sort_key(order: Order, cell: str) -> tuple[bool, float, str]:
    if order.field == "date":
        return not date_prefixes(cell), 0, cell
    number = number_in(cell, order.decimal_comma)
    return number is None, number or 0, cell.casefold()


def _counted_values(field: str, cell: str) -> list[str]:
    if field == "date":
        return [f"{cell[:4]}..{cell[:4]}"] if date_prefixes(cell) else []
    return matching_values(field, cell)
