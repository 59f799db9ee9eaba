"""Reads a text file line by line, in whichever encoding it was saved."""

import bz2
import codecs
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import chardet

from fewrank.errors import DataError

MAX_CELL_CHARACTERS = 20_000_000
UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# JSON can spend six characters on one.
_MAX_LINE_CHARACTERS = 6 * MAX_CELL_CHARACTERS + 1_000_000
_SAMPLE_BYTES = 1 << 20
_LEAD_BYTES = 2000


def read_lines(path: Path, limit: int = _MAX_LINE_CHARACTERS, encoding: str = "") -> Iterator[str]:
    """With Unix line ends whatever the file has, and without a byte-order mark."""
    with _opened(path) as raw:
        stream = io.TextIOWrapper(raw, encoding or encoding_of(path))
        while line := stream.readline(limit):
            if len(line) == limit:
                raise DataError(f"{path.name} has a line of over {limit:,} characters.")
            yield line.lstrip("\ufeff")


def encoding_of(path: Path) -> str:
    """Judged on the first megabyte that is not plain ASCII, so that memory stays flat."""
    with _opened(path) as stream:
        blocks = iter(lambda: stream.read(_SAMPLE_BYTES), b"")
        sample = next((block for block in blocks if not block.isascii()), b"")
        sample += stream.read(_SAMPLE_BYTES)
    with suppress(UnicodeError):
        # Valid UTF-8 is UTF-8, however odd its characters look.
        codecs.getincrementaldecoder("utf-8")().decode(sample)
        return "utf-8"
    first = len(sample) - len(sample.lstrip(bytes(range(128))))
    # Latin-9 differs from the far commoner Windows-1252 in signs that no model can tell apart.
    found = chardet.detect(
        sample[max(0, first - _LEAD_BYTES) :],
        prefer_superset=True,
        exclude_encodings=["iso8859-15"],
    )
    if not found["encoding"]:
        raise _not_text(path)
    return found["encoding"].lower()


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    unpack = UNPACKERS.get(path.suffix.casefold())
    damage = (OSError, EOFError, zlib.error, lzma.LZMAError) if unpack else ()
    try:
        with (unpack or open)(path, "rb") as stream:
            yield stream
    except UnicodeError as error:
        raise _not_text(path) from error
    except damage as error:
        raise DataError(f"{path.name} cannot be unpacked: {error}") from error


def _not_text(path: Path) -> DataError:
    return DataError(f"{path.name} is not text in one known encoding. Save it as UTF-8.")
