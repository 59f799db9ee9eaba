"""Reads a text file line by line, in whichever common encoding it was saved."""

import math
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from fewrank.errors import DataError

MAX_CELL_CHARACTERS = 20_000_000
# JSON can spend six characters on one.
_MAX_LINE_CHARACTERS = 6 * MAX_CELL_CHARACTERS + 1_000_000
_SAMPLE_BYTES = 1 << 20


def read_lines(path: Path, limit: int = _MAX_LINE_CHARACTERS) -> Iterator[str]:
    """With Unix line ends whatever the file has, and without a byte-order mark."""
    try:
        with path.open(encoding=_encoding(path)) as stream:
            while line := stream.readline(limit):
                if len(line) == limit:
                    raise DataError(f"{path.name} has a line of over {limit:,} characters.")
                yield line.lstrip("\ufeff")
    except UnicodeError as error:
        raise _not_text(path) from error


def _encoding(path: Path) -> str:
    """Judged on the first megabyte that is not plain ASCII, so that memory stays flat."""
    with path.open("rb") as stream:
        blocks = iter(
            lambda: stream.read(_SAMPLE_BYTES) + stream.readline(_MAX_LINE_CHARACTERS), b""
        )
        sample = next((block for block in blocks if not block.isascii()), b"")
        if stream.peek(1):
            # Where a line was cut short, its last character may be too.
            sample = sample.rstrip(bytes(range(128, 256)))
        # A sample of UTF-16 that ends at a line break lacks the second half of it.
        sample += b"\0" * (len(sample) % 2 and stream.peek(1)[:1] == b"\0")
    # Valid UTF-8 is UTF-8, however odd its characters look.
    for encodings, oddness in ((["utf_8"], math.inf), (["utf_16", "cp1252"], 0.2)):
        if match := charset_normalizer.from_bytes(
            sample, threshold=oddness, cp_isolation=encodings
        ).best():
            return match.encoding
    raise _not_text(path)


def _not_text(path: Path) -> DataError:
    return DataError(f"{path.name} is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8.")
