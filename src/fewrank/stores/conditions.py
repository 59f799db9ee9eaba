"""Conditions on a document's words and numbers. They travel among the filters, under keys that no
field can have, and each store meets them in its own way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fewrank.stores.base import Filters, Terms

_REQUIRED, _EXCLUDED, _EXCLUDED_TERMS = " phrases", " without phrases", " without terms"
_SPARED, _RANGES = " spared", " ranges of "


@dataclass(frozen=True)
class Conditions:
    """A phrase is folded words with a space between them. The first three conditions do not hold
    for the `spared` documents. For each field of `ranges`, a number must lie in one of them."""

    required: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    excluded_terms: tuple[int, ...] = ()
    spared: frozenset[str] = frozenset()
    ranges: tuple[tuple[str, tuple[tuple[float, ...], ...]], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.required or self.excluded or self.excluded_terms or self.ranges)


def word_filters(
    required: Iterable[Sequence[str]],
    excluded: Iterable[Sequence[str]],
    excluded_terms: Iterable[Terms],
    spared: Iterable[str],
) -> Filters:
    return {
        _REQUIRED: sorted(map(" ".join, required)),
        _EXCLUDED: sorted(map(" ".join, excluded)),
        _EXCLUDED_TERMS: sorted(str(term) for terms in excluded_terms for term in terms),
        _SPARED: sorted(spared),
    }


def range_filter(field: str, ranges: Iterable[tuple[float, float]]) -> dict[str, list[str]]:
    return {_RANGES + field: [f"{lowest} {highest}" for lowest, highest in ranges]}


def take_conditions(filters: Filters) -> tuple[dict[str, Sequence[str]], Conditions]:
    """The filters on whole values, and the others."""
    plain = dict(filters)
    ranges = tuple(
        (key.removeprefix(_RANGES), tuple(tuple(map(float, x.split())) for x in plain.pop(key)))
        for key in filters
        if key.startswith(_RANGES)
    )
    return plain, Conditions(
        tuple(plain.pop(_REQUIRED, ())),
        tuple(plain.pop(_EXCLUDED, ())),
        tuple(map(int, plain.pop(_EXCLUDED_TERMS, ()))),
        frozenset(plain.pop(_SPARED, ())),
        ranges,
    )
