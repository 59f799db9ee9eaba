"""Turns filters into what Weaviate can apply, and checks afterwards what it cannot."""

import json
import math
from collections.abc import Iterable, Sequence
from typing import Any

from weaviate.classes.query import Filter

from fewrank.storage import batched
from fewrank.stores.base import WITHOUT, Filters, filter_key, without_long_lists
from fewrank.stores.conditions import take_conditions
from fewrank.stores.numbers import numbers_of
from fewrank.stores.weaviate.schema import FIRST, MARKS, marked_words, number_property, unmarked

MAX_LIMIT = 10_000
# The words of long documents must fit into one message.
_CHECKED_AT_ONCE = 100


def where_filter(filters: Filters, *others: Any) -> Any:
    """For filters on whole values, and any `others` of Weaviate's own."""
    keys, parts = Filter.by_property("filters"), [each for each in others if each is not None]
    for name, values in filters.items():
        if name != WITHOUT:
            parts.append(keys.contains_any([filter_key(name, value) for value in values]))
        elif values:
            parts.append(keys.contains_none([filter_key("id", value) for value in values]))
    return Filter.all_of(parts) if parts else None


def is_first() -> Any:
    return Filter.by_property("filters").contains_any([FIRST])


def may_hold(phrase: str) -> Any:
    """Passes every text with the phrase, and a few without it."""
    words, marked = Filter.by_property("words"), marked_words(phrase.split())[:-1]
    return words.contains_all(marked) if marked else words.contains_any([phrase + x for x in MARKS])


class Sieve:
    """One request's filters. `where` passes a passage of every document that passes them, and
    some of other documents, which `passing` then takes out."""

    def __init__(self, query: Any, filters: Filters) -> None:
        self._query, self._checked = query, dict[str, bool]()
        self._plain, self._conditions = take_conditions(filters)
        self.passes_none = not all(x for name, x in self._plain.items() if name != WITHOUT)
        self._within = set(self._plain.get("id", ()))
        self._without = set(self._plain.get(WITHOUT, ()))

    def where(self, deepest: bool = False) -> Any:
        """The `deepest` search cannot leave much to `passing`, so it is sent long lists of ids
        too, and passes no text that may hold an excluded phrase."""
        asked = self._conditions
        on_words = [*map(may_hold, asked.required)]
        on_words += [Filter.not_(may_hold(phrase)) for phrase in asked.excluded if deepest]
        if asked.excluded_terms:
            on_words.append(Filter.by_property("terms").contains_none(self._excluded_terms()))
        if on_words and asked.spared:
            on_words = [Filter.all_of(on_words) | where_filter({"id": [*asked.spared]})]
        on_numbers = [
            Filter.any_of([_between(field, *ends) for ends in ranges])
            for field, ranges in asked.ranges
        ]
        plain = self._plain if deepest else without_long_lists(self._plain)
        return where_filter(plain, *on_words, *on_numbers)

    def passing(self, ids: Iterable[str]) -> set[str]:
        """Of documents that have passed `where`."""
        listed = {
            x for x in ids if x not in self._without and (x in self._within or not self._within)
        }
        if not self._conditions:
            return listed
        for batch in batched(listed - self._checked.keys(), _CHECKED_AT_ONCE):
            passed = self._check(batch)
            self._checked |= {key: key in passed for key in batch}
        return {key for key in listed if self._checked[key]}

    def _check(self, ids: list[str]) -> set[str]:
        asked, passed = self._conditions, set(ids)
        for phrase in asked.required:
            passed &= self._holding(passed, phrase)
        for phrase in asked.excluded:
            passed -= self._holding(passed, phrase)
        if asked.excluded_terms:
            passed -= self._with_excluded_term(passed)
        passed |= asked.spared.intersection(ids)
        if not asked.ranges:
            return passed
        # In a list, Weaviate lets one number meet the lower end and another the upper.
        found = {k: numbers_of(json.loads(x)) for k, x in self._cells(passed, "metadata").items()}
        return {
            key
            for key, numbers in found.items()
            if all(
                any(low <= x <= high for x in numbers.get(field, ()) for low, high in ranges)
                for field, ranges in asked.ranges
            )
        }

    def _holding(self, ids: set[str], phrase: str) -> set[str]:
        words = self._cells(ids, "words", may_hold(phrase))
        return {key for key, marked in words.items() if f" {phrase} " in unmarked(marked)}

    def _with_excluded_term(self, ids: set[str]) -> set[str]:
        holds, found = Filter.by_property("terms").contains_any(self._excluded_terms()), set[str]()
        while rest := ids - found:
            hits = self._read(rest, MAX_LIMIT, [], holds)
            found.update(hit["document"] for hit in hits)
            if len(hits) < MAX_LIMIT:
                break
        return found

    def _excluded_terms(self) -> list[str]:
        return list(map(str, self._conditions.excluded_terms))

    def _cells(self, ids: set[str], name: str, *conditions: Any) -> dict[str, str]:
        hits = self._read(ids, len(ids), [name], is_first(), *conditions) if ids else []
        return {hit["document"]: hit[name] for hit in hits}

    def _read(self, ids: set[str], limit: int, names: Sequence[str], *conditions: Any) -> list[Any]:
        found = self._query.fetch_objects(
            filters=where_filter({"id": list(ids)}, *conditions),
            limit=limit,
            return_properties=["document", *names],
        )
        return [hit.properties for hit in found.objects]


def _between(field: str, lowest: float, highest: float) -> Any:
    numbers = Filter.by_property(number_property(field))
    lowest, highest = (math.nextafter(x, 0) if math.isinf(x) else x for x in (lowest, highest))
    return numbers.greater_or_equal(lowest) & numbers.less_or_equal(highest)
