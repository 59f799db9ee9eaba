"""Checks the filters and the order that a search asks for, against the fields of its index."""

import math
import unicodedata
from collections.abc import Mapping, Sequence

from fewrank.errors import QueryError
from fewrank.search.index import Index
from fewrank.search.results.arranging import Order
from fewrank.stores.base import Filters
from fewrank.stores.conditions import range_filter
from fewrank.stores.dates import DATE_RANGES, range_prefixes
from fewrank.stores.numbers import has_decimal_comma, number_in, stored_field

FilterValues = Mapping[str, str | Sequence[str]] | None


def parse_filters(conditions: Sequence[str]) -> dict[str, list[str]]:
    """From texts of the form FIELD=VALUE."""
    filters: dict[str, list[str]] = {}
    for condition in conditions:
        name, equals, value = condition.partition("=")
        if not equals:
            raise QueryError(f"Write FIELD=VALUE, not {condition!r}.")
        filters.setdefault(name, []).append(value)
    return filters


def store_filters(filters: FilterValues, index: Index, language: str) -> Filters:
    """As a store takes them."""
    by_field: dict[str, list[str]] = {}
    for name, values in (filters or {}).items():
        listed = values if isinstance(values, list | tuple | set) else [values]
        by_field.setdefault(field_named(name, index), []).extend(clean(str(x)) for x in listed)
    wanted = dict(by_field)
    for field, texts in by_field.items():
        if field == "id" or not any(".." in text for text in texts):
            continue
        ranges = [text if ".." in text else f"{text}..{text}" for text in texts]
        if field == "date":
            wanted[DATE_RANGES] = [x for each in ranges for x in range_prefixes(each)]
        elif index.store.has_numbers(field):
            comma = has_decimal_comma(field, index.store.has_numbers, language)
            wanted |= range_filter(stored_field(field, comma), [_ends(x, comma) for x in ranges])
        else:
            continue
        del wanted[field]
    return wanted


def order_named(sort: str, index: Index, language: str) -> Order:
    """From FIELD, FIELD:asc or FIELD:desc. Left to itself, only a date descends."""
    name, colon, direction = sort.rpartition(":")
    if not colon or direction not in ("asc", "desc"):
        name, direction = sort, ""
    field = field_named(name, index)
    descending = direction == "desc" if direction else field == "date"
    return Order(field, descending, has_decimal_comma(field, index.store.has_numbers, language))


def field_named(name: str, index: Index) -> str:
    field, fields = clean(name).casefold(), index.store.fields - {DATE_RANGES}
    if field not in fields:
        known = ", ".join(sorted(fields))
        raise QueryError(f"No document has the field {name!r}. Use one of: {known}.")
    return field


def clean(text: str) -> str:
    """The form in which ingest stores text. A byte that was not text becomes a question mark."""
    return unicodedata.normalize("NFC", text.strip()).encode(errors="replace").decode()


def _ends(written: str, decimal_comma: bool) -> tuple[float, float]:
    first, _, last = written.partition("..")
    lowest = number_in(first, decimal_comma) if first.strip() else -math.inf
    highest = number_in(last, decimal_comma) if last.strip() else math.inf
    if lowest is None or highest is None or lowest > highest:
        raise QueryError(f"{written!r} is no range of numbers. Write one like 10..20, or 10..")
    return lowest, highest
