"""Reads metadata as numbers. Whether 1.200 is twelve hundred depends on the rest of its column.

A store is given both readings of each number, and what each cell shows of its column's style, as
fields whose names no column can have. The search then chooses.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping

from fewrank.stores.values import matching_values

_AROUND_NUMBER = re.compile(r"[\s$€£¥%']|^[A-Z]{3}(?=\s)|(?<=\s)[A-Z]{3}$|^R(?=\$)")
_POINT = re.compile(r"[+-]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?|\.\d+)([eE][+-]?\d{1,3})?")
_COMMA = re.compile(r"[+-]?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?")
_BY_COMMA, _SHOWS_POINT, _SHOWS_COMMA, _DOUBTFUL_POINT = " comma ", " has . ", " has , ", " may . "
_COMMA_LANGUAGES = (
    "bg ca cs da de el es et eu fi fr hr hu id it lt lv nb nl no pl pt ro ru sk sl sr sv tr uk vi"
)


def number_in(text: str, decimal_comma: bool = False) -> float | None:
    """As people write amounts. `decimal_comma` decides only where there are two readings."""
    return _chosen(*_readings(text), decimal_comma)


def numbers_of(metadata: Mapping[str, str]) -> dict[str, list[float]]:
    """By stored field, the numbers that a range is held against."""
    numbers = defaultdict[str, list[float]](list)
    for name, cell in metadata.items():
        for text in matching_values(field := name.casefold(), cell):
            readings = _readings(text)
            for decimal_comma in (False, True):
                value = _chosen(*readings, decimal_comma)
                # A code such as 5e400 reads as infinity, which Weaviate cannot store.
                if value is not None and math.isfinite(value):
                    numbers[stored_field(field, decimal_comma)].append(value)
            if style := _style(text, *readings):
                numbers[style + field] = [1]
    return dict(numbers)


def stored_field(field: str, decimal_comma: bool) -> str:
    return _BY_COMMA * decimal_comma + field


def has_decimal_comma(field: str, has_numbers: Callable[[str], bool], language: str) -> bool:
    """A cell with only one reading tells. Without one, the collection's language does."""
    if has_numbers(_SHOWS_POINT + field):
        return False
    is_usual = language in _COMMA_LANGUAGES.split()
    return has_numbers(_SHOWS_COMMA + field) or (is_usual and has_numbers(_DOUBTFUL_POINT + field))


def _readings(text: str) -> tuple[float | None, float | None]:
    bare = _AROUND_NUMBER.sub("", text)
    return (
        float(bare.replace(",", "")) if _POINT.fullmatch(bare) else None,
        float(bare.replace(".", "").replace(",", ".")) if _COMMA.fullmatch(bare) else None,
    )


def _chosen(by_point: float | None, by_comma: float | None, decimal_comma: bool) -> float | None:
    return by_comma if by_point is None or (decimal_comma and by_comma is not None) else by_point


def _style(text: str, by_point: float | None, by_comma: float | None) -> str:
    if by_point == by_comma:
        return ""
    if by_point is None or by_comma is None:
        return _SHOWS_COMMA if by_point is None else _SHOWS_POINT
    return _DOUBTFUL_POINT if "." in text else ""
