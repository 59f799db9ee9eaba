"""Date ranges as exact filters, so that every store answers them in the same way.

A date is filed under its century, decade, year, month and day. A range is then any of a few
hundred such prefixes.
"""

import re
from collections.abc import Iterator

from fewrank.errors import QueryError

DATE_RANGES = "date range"
_DATE = re.compile(r"\d{4}(-(0[1-9]|1[0-2])(-(0[1-9]|[12]\d|3[01]))?)?")
_LENGTHS = (2, 3, 4, 7, 10)
_EARLIEST, _LATEST = "0000-01-01", "9999-12-31"


def date_prefixes(date: str) -> list[str]:
    """A date given to the year or the month counts as its first day."""
    if not _DATE.fullmatch(date[:10]):
        return []
    day = date[:10] + _EARLIEST[len(date) :]
    return [day[:length] for length in _LENGTHS]


def range_prefixes(written: str) -> list[str]:
    """For `FROM..TO`. Both ends are included, and either can be a year, a month or left out."""
    first, _, last = written.partition("..")
    if not all(_DATE.fullmatch(end) for end in (first, last) if end):
        raise QueryError(f"{written!r} is no date range. Write one like 2020-03-01..2021.")
    return list(_cover("", first + _EARLIEST[len(first) :], last + _LATEST[len(last) :]))


def _cover(prefix: str, first: str, last: str) -> Iterator[str]:
    earliest, latest = prefix + _EARLIEST[len(prefix) :], prefix + _LATEST[len(prefix) :]
    if prefix and first <= earliest and latest <= last:
        yield prefix
    elif earliest <= last and first <= latest:
        endings = {
            0: map("{:02}".format, range(100)),
            4: map("-{:02}".format, range(1, 13)),
            7: map("-{:02}".format, range(1, 32)),
        }
        for ending in endings.get(len(prefix), "0123456789"):
            yield from _cover(prefix + ending, first, last)
